//! Receive, store, acknowledge, and again.

use std::{pin::pin, time::Duration};

use futures::TryFutureExt;
use tokio::time::{Instant, timeout};

use super::{
    Message, MessageSource,
    handle::IntakeStatus,
    mapping::Mapping,
    storing::{BATCH_BYTES, Storing},
};
use crate::{
    Error, TaskStore,
    health::{CALL_TIMEOUT, LoopHealth},
    time::Backoff,
};

const FIRST_BATCH: usize = 16;
const LARGEST_BATCH: usize = 1000;
/// How long a source waits for a message, well within the time after which a loop is stuck.
const RECEIVE_WAIT: Duration = Duration::from_secs(1);
/// How often a source is asked that answers at once with nothing.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a stop waits for the batch in hand.
const STOP_GRACE: Duration = Duration::from_secs(5);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Rounds<'a, R> {
    source: R,
    storing: Storing<'a>,
    health: &'a LoopHealth,
    batch_size: usize,
    backoff: Backoff,
    has_received: bool,
}

impl<'a, R: MessageSource> Rounds<'a, R> {
    pub(super) fn new(
        source: R,
        store: &'a dyn TaskStore,
        mapping: &'a Mapping,
        status: &'a IntakeStatus,
    ) -> Self {
        Self {
            source,
            storing: Storing {
                store,
                mapping,
                status,
            },
            health: &status.loop_health,
            batch_size: FIRST_BATCH,
            backoff: Backoff::default(),
            has_received: false,
        }
    }

    pub(super) async fn run(mut self, shutdown: impl Future) -> Result<(), Error> {
        let mut shutdown = pin!(async { drop(shutdown.await) });
        let result = loop {
            let messages = tokio::select! {
                biased;
                () = &mut shutdown => break Ok(()),
                batch = self.next_batch() => match batch {
                    Ok(messages) => messages,
                    Err(fatal) => break Err(fatal),
                },
            };
            let mut finishing = pin!(self.finish(messages));
            tokio::select! {
                biased;
                () = &mut finishing => {}
                () = &mut shutdown => {
                    // An insert is atomic, and what is not acknowledged comes again.
                    let _ = timeout(STOP_GRACE, finishing).await;
                    break Ok(());
                }
            }
        };
        self.close().await;
        result
    }

    /// Waits for messages. The only errors are those that end an intake at its start.
    async fn next_batch(&mut self) -> Result<Vec<Message>, Error> {
        loop {
            let asked = Instant::now();
            match self.receive().await {
                Ok(messages) if messages.is_empty() => {
                    self.end_round(Ok(())).await;
                    self.health.sleep_until(asked + POLL_INTERVAL).await;
                }
                Err(error) if self.has_received || !error.is_fatal_at_start() => {
                    self.end_round(Err(error)).await;
                }
                result => return result,
            }
        }
    }

    async fn receive(&mut self) -> Result<Vec<Message>, Error> {
        let health = self.health;
        // A service that is restarted again and again during an outage would otherwise take the
        // same messages each time, until the broker dropped them.
        if !self.has_received {
            let probe = self.storing.store.cursors(&[]);
            health.watch("reach the store", CALL_TIMEOUT, probe).await?;
        }
        let receive = async { self.source.receive(self.batch_size, RECEIVE_WAIT).await };
        let receive = receive.map_err(Error::store);
        let messages = health.watch("receive messages", CALL_TIMEOUT, receive);
        let messages = messages.await?;
        self.has_received = true;
        let bytes: usize = messages.iter().map(Message::bytes).sum();
        if let Some(average) = bytes.checked_div(messages.len()) {
            let most = LARGEST_BATCH.min(self.batch_size * 4);
            self.batch_size = (BATCH_BYTES / average.max(1)).clamp(1, most);
        }
        Ok(messages)
    }

    async fn finish(&mut self, messages: Vec<Message>) {
        self.storing.store(messages).await;
        let acknowledge = async { self.source.acknowledge().await.map_err(Error::store) };
        let call = self
            .health
            .watch("acknowledge messages", CALL_TIMEOUT, acknowledge);
        let result = call.await;
        self.end_round(result).await;
    }

    async fn end_round(&mut self, result: Result<(), Error>) {
        self.health.record(result.as_ref().err());
        if result.is_ok() {
            return self.backoff.reset();
        }
        self.close().await;
        self.health.sleep(self.backoff.next_wait()).await;
    }

    /// A connection that does not close in time is dropped, which the broker also notices.
    async fn close(&mut self) {
        let close = async {
            self.source.close().await;
            Ok(())
        };
        let _ = self.health.watch("disconnect", CLOSE_TIMEOUT, close).await;
    }
}
