//! Storing a task for each message of a batch, however long that takes.

use super::{
    Message, RejectedMessage,
    handle::{IntakeCounts, IntakeStatus},
    mapping::{Mapping, cannot_store},
};
use crate::{
    Enqueued, Error, NewTask, TaskStore, TaskStoreExt, health::CALL_TIMEOUT, metrics,
    store::Capabilities, time::Backoff,
};

/// The bytes that one receive aims for, and the most in one insert of several tasks.
pub(super) const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Storing<'a> {
    pub(super) store: &'a dyn TaskStore,
    pub(super) mapping: &'a Mapping,
    pub(super) status: &'a IntakeStatus,
}

/// A message, and the form in which it is next offered to the store.
struct Item {
    message: Message,
    form: Form,
}

enum Form {
    Task(Box<NewTask>),
    /// A failed task with this reason. It holds the message, in at most `limit` bytes.
    Failed {
        reason: String,
        limit: usize,
    },
}

impl Storing<'_> {
    /// Returns once every message has a task. While the store is down it keeps them and tries
    /// again, since a broker counts each delivery of a message that is handed back.
    pub(super) async fn store(&self, messages: Vec<Message>) {
        let (health, capabilities) = (&self.status.loop_health, self.store.capabilities());
        let item = |message| Item {
            form: self.first_form(&message, &capabilities),
            message,
        };
        let mut items = Vec::from_iter(messages.into_iter().map(item));
        let (mut left, mut backoff) = (vec![&mut items[..]], Backoff::default());
        while let Some(part) = left.pop() {
            let bytes: usize = part.iter().map(|item| item.message.bytes()).sum();
            if part.len() > 1 && bytes > BATCH_BYTES {
                left.extend(halves(part));
                continue;
            }
            let tasks = Vec::from_iter(part.iter().map(|item| self.task(item)));
            let enqueue = self.store.enqueue_all(tasks);
            let error = match health.watch("store tasks", CALL_TIMEOUT, enqueue).await {
                Ok(answers) => {
                    self.report(part, &answers);
                    continue;
                }
                Err(error) => error,
            };
            let is_refusal = matches!(error, Error::Invalid { .. } | Error::Unsupported(_))
                || self.store.is_refusal(&error);
            let is_handled = match part {
                [item] if is_refusal => self.give_way(item, error.clone(), &capabilities),
                _ => is_refusal,
            };
            if !is_handled {
                health.record(Some(&error));
                health.sleep(backoff.next_wait()).await;
            }
            // Halving finds a task that is refused, and a size that a slow link carries in time.
            if part.len() > 1 && (is_refusal || matches!(error, Error::Timeout(_))) {
                left.extend(halves(part));
            } else {
                left.push(part);
            }
        }
    }

    fn first_form(&self, message: &Message, capabilities: &Capabilities) -> Form {
        let limit = capabilities.max_payload_bytes;
        match self.mapping.task(message, capabilities) {
            Ok(task) => Form::Task(Box::new(task)),
            Err(reason) => Form::Failed { reason, limit },
        }
    }

    /// Moves a refused item on: from its task to a failed one, and then to a failed one without
    /// the message's contents. If that is refused too, the message is not what the store objects
    /// to. It then starts over, and the answer is `false`.
    fn give_way(&self, item: &mut Item, refusal: Error, capabilities: &Capabilities) -> bool {
        match &mut item.form {
            Form::Task(_) => {
                let (reason, limit) = (cannot_store(refusal), capabilities.max_payload_bytes);
                item.form = Form::Failed { reason, limit };
            }
            Form::Failed { limit: 0, .. } => {
                item.form = self.first_form(&item.message, capabilities);
                return false;
            }
            Form::Failed { limit, .. } => *limit = 0,
        }
        true
    }

    fn task(&self, Item { message, form }: &Item) -> NewTask {
        match form {
            Form::Task(task) => NewTask::clone(task),
            Form::Failed { reason, limit } => self.mapping.failed_task(message, reason, *limit),
        }
    }

    fn report(&self, items: &[Item], answers: &[Enqueued]) {
        let mut counts = IntakeCounts::default();
        for (item, answer) in items.iter().zip(answers) {
            match &item.form {
                _ if answer.is_duplicate() => counts.duplicates += 1,
                Form::Task(_) => counts.enqueued += 1,
                Form::Failed { reason: error, .. } => {
                    counts.rejected += 1;
                    let (task, kind) = (answer.id().get(), RejectedMessage::KIND);
                    let (source, id) = (&self.mapping.source, item.message.id());
                    metrics::runs(kind, "failed").add(1);
                    tracing::error!(task, kind, source, id, error, "task failed");
                }
            }
        }
        self.status.add(counts);
    }
}

/// The second half comes first, so that a stack gives them back in the broker's order.
fn halves(items: &mut [Item]) -> [&mut [Item]; 2] {
    let (first, second) = items.split_at_mut(items.len() / 2);
    [second, first]
}
