//! What an intake asks of a broker.

use std::time::Duration;

use async_trait::async_trait;

use super::Message;
use crate::{
    BoxError, Error,
    task::limits::{check_key, check_size},
};

/// AMQP's limit on a queue's name. With an id of the same length, it still fits a key.
const NAME_BYTES: usize = 255;

/// A queue or a stream, from which an [`Intake`](super::Intake) takes one batch at a time.
///
/// The broker must deliver again what was received and not acknowledged. A call may be dropped
/// midway. After that, or after an error, the next call is [`close`](Self::close).
///
/// ```
/// use std::time::Duration;
/// use taskwheel::{BoxError, Message, MessageSource, async_trait};
///
/// /// A log with a committed offset, as Kafka has.
/// struct Log {
///     records: Vec<String>,
///     committed: usize,
///     read: usize,
/// }
///
/// #[async_trait]
/// impl MessageSource for Log {
///     fn name(&self) -> &str {
///         "orders"
///     }
///
///     async fn receive(&mut self, most: usize, _: Duration) -> Result<Vec<Message>, BoxError> {
///         self.read = self.records.len().min(self.committed + most);
///         let message = |at: usize| Message::new(self.records[at].clone()).with_id(at.to_string());
///         Ok((self.committed..self.read).map(message).collect())
///     }
///
///     async fn acknowledge(&mut self) -> Result<(), BoxError> {
///         self.committed = self.read;
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait MessageSource: Send + 'static {
    /// Names it in health, logs and metrics, in 1 to 255 bytes. A task's key is this name and the
    /// message's id, so it must differ between sources, and stay the same across restarts.
    fn name(&self) -> &str;

    /// Connects if need be, and answers with at most `most` messages as soon as there are any.
    /// After `wait` it answers with none, which shows that the broker is there.
    async fn receive(&mut self, most: usize, wait: Duration) -> Result<Vec<Message>, BoxError>;

    /// Tells the broker to forget every message of the last [`receive`](Self::receive).
    async fn acknowledge(&mut self) -> Result<(), BoxError>;

    /// Drops the connection, after a failure or at a stop. It is given one second.
    async fn close(&mut self) {}
}

#[async_trait]
impl<R: MessageSource + ?Sized> MessageSource for Box<R> {
    fn name(&self) -> &str {
        (**self).name()
    }

    async fn receive(&mut self, most: usize, wait: Duration) -> Result<Vec<Message>, BoxError> {
        (**self).receive(most, wait).await
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        (**self).acknowledge().await
    }

    async fn close(&mut self) {
        (**self).close().await;
    }
}

pub(super) fn check_source_name(name: &str) -> Result<(), Error> {
    check_size("name", name.len(), NAME_BYTES)?;
    check_key("name", name)
}
