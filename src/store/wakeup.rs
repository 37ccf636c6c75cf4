//! Wake-ups from a store to its consumers.

use futures::stream::{self, BoxStream};
use tokio::sync::broadcast::{self, error::RecvError};

/// A hint that spares a consumer the wait for its next poll.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wakeup {
    /// This kind has a new pending task.
    Kind(String),
    /// Any kind may have one.
    AnyKind,
    /// Consumers should renew now: a running task was asked to stop.
    Renew,
}

/// Passes wake-ups to every listener in this process.
#[derive(Clone, Debug)]
pub(super) struct Broadcast<T>(broadcast::Sender<T>);

impl<T: Clone + Send + 'static> Broadcast<T> {
    pub(super) fn new() -> Self {
        Self(broadcast::Sender::new(256))
    }

    pub(super) fn send(&self, wakeup: T) {
        // An error only means that nobody listens.
        let _ = self.0.send(wakeup);
    }

    /// The wake-ups from now on. A listener that falls behind gets `missed` for what it lost.
    pub(super) fn listen(&self, missed: T) -> BoxStream<'static, T> {
        let start = (self.0.subscribe(), missed);
        Box::pin(stream::unfold(start, |(mut wakeups, missed)| async move {
            let wakeup = match wakeups.recv().await {
                Ok(wakeup) => wakeup,
                Err(RecvError::Lagged(_)) => missed.clone(),
                Err(RecvError::Closed) => return None,
            };
            Some((wakeup, (wakeups, missed)))
        }))
    }
}
