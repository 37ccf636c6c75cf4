//! What the loops and the workers of one run share.

use std::sync::Arc;

use parking_lot::MutexGuard;
use tokio::sync::{Mutex, Notify};

use super::{
    ConsumerHandle,
    deadline::Deadline,
    handle::{Loops, Monitor},
    held_tasks::HeldTasks,
    lane::Lane,
    report::KindMetrics,
    settings::Settings,
};
use crate::{
    Middleware, TaskStore,
    handler::{AnyHandler, Batching, ConsumerLink},
};

pub(super) struct Shared {
    pub(super) store: Arc<dyn TaskStore>,
    pub(super) link: Arc<ConsumerLink>,
    /// A handler's index is also that of its lane and of its metrics.
    pub(super) handlers: Vec<AnyHandler>,
    pub(super) metrics: Vec<KindMetrics>,
    pub(super) middleware: Vec<Box<dyn Middleware>>,
    pub(super) settings: Settings,
    pub(super) monitor: Arc<Monitor>,
    pub(super) deadline: Deadline,
    /// Wakes the claim loop or, once that has ended, the wait for the last results.
    pub(super) held_changed: Notify,
    pub(super) settle_wanted: Notify,
    pub(super) renewal_wanted: Notify,
    /// Held during a recovery, and during a claim that is to show whether anything is due. A claim
    /// does not see the tasks that a recovery beside it is making due.
    pub(super) recovery: Mutex<()>,
}

impl Shared {
    pub(super) fn new(
        store: Arc<dyn TaskStore>,
        handlers: Vec<AnyHandler>,
        middleware: Vec<Box<dyn Middleware>>,
        settings: Settings,
        handle: ConsumerHandle,
    ) -> Arc<Self> {
        Arc::new(Self {
            link: Arc::new(ConsumerLink {
                store: Arc::clone(&store),
                progress_set: Notify::new(),
            }),
            store,
            metrics: handlers.iter().map(KindMetrics::of).collect(),
            handlers,
            middleware,
            settings,
            monitor: handle.0,
            deadline: Deadline::new(),
            held_changed: Notify::new(),
            settle_wanted: Notify::new(),
            renewal_wanted: Notify::new(),
            recovery: Mutex::new(()),
        })
    }

    /// An empty lane for each handler.
    pub(super) fn new_lanes(&self) -> Vec<Lane> {
        let lane = |handler: &AnyHandler| {
            let limit = handler.settings.concurrency.min(self.settings.concurrency);
            Lane::new(limit, handler.batching.unwrap_or(Batching::SINGLE))
        };
        self.handlers.iter().map(lane).collect()
    }

    pub(super) fn held(&self) -> MutexGuard<'_, HeldTasks> {
        self.monitor.held.lock()
    }

    /// Changes the held tasks, and wakes the loops that may now have work.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut HeldTasks) -> T) -> T {
        let answer = change(&mut self.held());
        self.held_changed.notify_one();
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
