//! What the loops and the workers of one run share.

use std::sync::Arc;

use parking_lot::MutexGuard;
use tokio::sync::Notify;

use super::{
    ConsumerHandle,
    board::Board,
    deadline::Deadline,
    handle::{Loops, Monitor},
    lane::Lane,
    report::Meters,
    settings::Settings,
};
use crate::{Middleware, TaskStore, handler::AnyHandler};

pub(super) struct Crew {
    pub(super) store: Arc<dyn TaskStore>,
    /// In the order of the board's lanes.
    pub(super) handlers: Vec<AnyHandler>,
    pub(super) meters: Vec<Meters>,
    pub(super) middleware: Vec<Box<dyn Middleware>>,
    pub(super) settings: Settings,
    pub(super) monitor: Arc<Monitor>,
    pub(super) deadline: Deadline,
    /// Wakes the claim loop, and after it the wind-down.
    pub(super) board_changed: Notify,
    pub(super) settle_wanted: Notify,
    pub(super) renewal_wanted: Notify,
}

impl Crew {
    pub(super) fn new(
        store: Arc<dyn TaskStore>,
        handlers: Vec<AnyHandler>,
        middleware: Vec<Box<dyn Middleware>>,
        settings: Settings,
        handle: ConsumerHandle,
    ) -> Arc<Self> {
        let lane = |handler: &AnyHandler| {
            Lane::new(handler.settings.concurrency.min(settings.concurrency))
        };
        handle.0.board.lock().lanes = handlers.iter().map(lane).collect();
        Arc::new(Self {
            store,
            meters: handlers
                .iter()
                .map(|handler| Meters::of(&handler.kind))
                .collect(),
            handlers,
            middleware,
            settings,
            monitor: handle.0,
            deadline: Deadline::new(),
            board_changed: Notify::new(),
            settle_wanted: Notify::new(),
            renewal_wanted: Notify::new(),
        })
    }

    pub(super) fn board(&self) -> MutexGuard<'_, Board> {
        self.monitor.board.lock()
    }

    /// Changes the board, and wakes the loops that may now have work.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let answer = change(&mut self.board());
        self.board_changed.notify_one();
        self.settle_wanted.notify_one();
        answer
    }

    pub(super) fn loops(&self) -> &Loops {
        &self.monitor.loops
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = &str> {
        self.handlers.iter().map(|handler| &*handler.kind)
    }
}
