//! A consumer's settings, and the mistakes in them.

use std::{collections::HashSet, time::Duration};

use crate::{
    Error, Middleware, Retention,
    handler::{AnyHandler, Batching},
    task::{MAX_RECOVERIES, limits},
};

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) concurrency: usize,
    pub(super) lease: Duration,
    pub(super) grace: Duration,
    pub(super) poll_interval: Duration,
    pub(super) heartbeat_interval: Duration,
    pub(super) max_recoveries: u32,
    pub(super) retention: Retention,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            concurrency: 32,
            lease: Duration::from_secs(30),
            grace: Duration::from_secs(25),
            poll_interval: Duration::from_secs(1),
            heartbeat_interval: Duration::from_secs(30),
            max_recoveries: MAX_RECOVERIES,
            retention: Retention::default(),
        }
    }
}

impl Settings {
    pub(super) fn retention_of(&self, handler: &AnyHandler) -> Retention {
        handler.settings.retention.unwrap_or(self.retention)
    }

    pub(super) fn check(
        &self,
        handlers: &[AnyHandler],
        middleware: &[Box<dyn Middleware>],
    ) -> Result<(), Error> {
        let leases = Duration::from_millis(100)..=Duration::from_secs(86_400);
        let mistakes = [
            (
                handlers.is_empty(),
                "has no handler: add one with `.handler(..)`",
            ),
            (self.concurrency == 0, "needs a concurrency of at least 1"),
            (
                !leases.contains(&self.lease),
                "needs a lease between 100 ms and a day",
            ),
            (
                self.poll_interval.is_zero(),
                "needs a poll interval above zero",
            ),
            (
                self.heartbeat_interval.is_zero(),
                "needs a heartbeat interval above zero",
            ),
        ];
        refuse("the consumer", mistakes)?;

        let mut kinds = HashSet::new();
        let wraps_batches = middleware.iter().all(|one| one.wraps_batches());
        for AnyHandler {
            kind,
            settings,
            batching,
            ..
        } in handlers
        {
            limits::check_name("kind", kind)
                .map_err(|error| Error::Setup(format!("a handler has an {error}")))?;
            let mistakes = [
                (!kinds.insert(kind), "has two handlers"),
                (
                    settings.concurrency == 0,
                    "needs a concurrency of at least 1",
                ),
                (
                    settings.max_attempts == 0,
                    "needs a `max_attempts` of at least 1",
                ),
                (
                    settings.timeout == Some(Duration::ZERO),
                    "needs a timeout above zero, or `no_timeout()`",
                ),
                (
                    batching.is_some_and(|it| !(1..=Batching::MAX_SIZE).contains(&it.size)),
                    "needs a batch size between 1 and 10,000",
                ),
                (
                    batching.is_some_and(|it| it.wait > Batching::MAX_WAIT),
                    "needs a wait of at most an hour",
                ),
                (
                    batching.is_some() && !wraps_batches,
                    "has a batch handler, which would skip a middleware: give each middleware an \
                     `around_batch`, and return `true` from its `wraps_batches`",
                ),
            ];
            refuse(&format!("the kind {kind:?}"), mistakes)?;
        }
        Ok(())
    }
}

fn refuse<'a>(
    subject: &str,
    mistakes: impl IntoIterator<Item = (bool, &'a str)>,
) -> Result<(), Error> {
    match mistakes.into_iter().find(|&(made, _)| made) {
        Some((_, mistake)) => Err(Error::Setup(format!("{subject} {mistake}"))),
        None => Ok(()),
    }
}
