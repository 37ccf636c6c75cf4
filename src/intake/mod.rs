//! The loop that turns a broker's messages into tasks.

#[cfg(any(feature = "rabbitmq", feature = "redis"))]
mod address;
#[cfg(feature = "rabbitmq")]
mod amqp;
#[cfg(feature = "rabbitmq")]
mod amqp_values;
mod handle;
mod mapping;
mod message;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;
#[cfg(feature = "redis")]
mod redis;
mod rejected;
mod rounds;
mod source;
mod storing;

use std::fmt;

#[cfg(feature = "rabbitmq")]
pub use self::rabbitmq::RabbitMqQueue;
#[cfg(feature = "redis")]
pub use self::redis::RedisStream;
pub use self::{
    handle::{IntakeCounts, IntakeHandle},
    message::Message,
    rejected::RejectedMessage,
    source::MessageSource,
};
use self::{mapping::Mapping, rounds::Rounds, source::check_source_name};
use crate::{BoxError, Error, NewTask, TaskStore, store::Capabilities};

/// Turns the messages of a broker into tasks. It runs no handler: a [`Consumer`](crate::Consumer)
/// does.
///
/// It receives messages, stores their tasks as a batch, and only then acknowledges them. A task
/// whose mapping gave it no key takes one from the message's id, so a redelivery is a duplicate. A
/// message that cannot become a task is stored as a failed one, with a [`RejectedMessage`].
///
/// ```no_run
/// use taskwheel::{Intake, MessageSource, prelude::*};
///
/// async fn take_orders(source: impl MessageSource, store: impl TaskStore) -> Result<(), taskwheel::Error> {
///     let intake = Intake::new(source, store, |message| {
///         let order: u64 = message.json()?;
///         Ok(NewTask::new("ship", order))
///     });
///     intake.run(shutdown_signal()).await
/// }
/// ```
#[must_use = "an intake does nothing until it is run"]
pub struct Intake<R, S> {
    source: R,
    store: S,
    mapping: Mapping,
    handle: IntakeHandle,
}

impl<R: MessageSource, S: TaskStore> Intake<R, S> {
    /// Takes messages from `source`, and enqueues in `store` the task that `map` makes of each.
    ///
    /// `map` may see a message more than once, and must not block. If it fails or panics, the
    /// message is rejected for good.
    pub fn new(
        source: R,
        store: S,
        map: impl Fn(&Message) -> Result<NewTask, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            mapping: Mapping {
                source: source.name().to_owned(),
                map: Box::new(map),
                allows_no_key: false,
            },
            handle: IntakeHandle::new(source.name()),
            source,
            store,
        }
    }

    /// Accepts a message that has no id, and whose mapping sets no key. Each delivery of such a
    /// message then becomes a task, so its work may be done twice.
    pub fn at_least_once(mut self) -> Self {
        self.mapping.allows_no_key = true;
        self
    }

    /// Its health and counts, for use while it runs.
    pub fn handle(&self) -> IntakeHandle {
        self.handle.clone()
    }

    /// Takes messages until `shutdown` completes. It then has 5 seconds to finish the batch in
    /// hand, and one more to disconnect. The broker delivers again whatever is left.
    ///
    /// # Errors
    ///
    /// Only before the first message: [`Error::Setup`] or [`Error::Schema`]. Other errors of the
    /// store or the source are logged, shown in [health](IntakeHandle::health) and retried.
    pub async fn run(self, shutdown: impl Future) -> Result<(), Error> {
        let _running = self.handle.status.start();
        check_source_name(&self.mapping.source)
            .map_err(|error| Error::Setup(format!("the intake's source has an {error}")))?;
        check_store(self.store.capabilities(), cfg!(feature = "testing"))?;
        let rounds = Rounds::new(self.source, &self.store, &self.mapping, &self.handle.status);
        rounds.run(shutdown).await
    }
}

fn check_store(capabilities: Capabilities, is_testing: bool) -> Result<(), Error> {
    let mistake = if capabilities.volatile && !is_testing {
        "an intake needs a durable store: one in memory would lose tasks that the broker has been \
         told to forget. Use a SQL store or, in tests, the feature `testing`"
    } else if !capabilities.imports {
        "an intake needs a store that can add a task as failed, to keep the messages that it \
         rejects, and this one does not support imports"
    } else {
        return Ok(());
    };
    Err(Error::Setup(mistake.to_owned()))
}

impl<R, S> fmt::Debug for Intake<R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Intake")
            .field("source", &self.mapping.source)
            .finish_non_exhaustive()
    }
}

#[cfg(all(test, feature = "memory"))]
mod tests {
    use super::*;
    use crate::MemoryStore;

    #[test]
    fn a_store_in_memory_is_refused_outside_testing() {
        let memory = MemoryStore::new().capabilities();
        let refusal = check_store(memory, false).unwrap_err();
        assert!(refusal.to_string().contains("needs a durable store"));
        check_store(memory, true).unwrap();
        check_store(Capabilities::BUILT_IN, false).unwrap();
    }

    #[test]
    fn a_store_that_cannot_keep_a_rejected_message_is_refused() {
        let refusal = check_store(Capabilities::default(), true).unwrap_err();
        assert!(refusal.to_string().contains("does not support imports"));
    }
}
