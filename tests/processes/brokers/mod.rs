//! An intake between real brokers and real databases.

/// Makes the test `name::redis`, and so on, from each `async fn name(Broker)`.
macro_rules! broker_tests {
    ($($test:ident: [$($name:ident),+]),+ $(,)?) => {$(
        mod $test {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs a broker: run through scripts/with-databases"]
            async fn $name() {
                super::$test(broker_tests!(@ $name)).await;
            }
        )+}
    )+};
    (@ redis) => { super::Broker::Redis };
    (@ classic) => { super::Broker::Classic };
    (@ quorum) => { super::Broker::Quorum };
}

mod connecting;
mod faults;
#[path = "../../support/queue.rs"]
mod queue;
mod rabbitmq;
mod redis;
mod refusals;

use taskwheel::{Intake, IntakeHandle, Message, MessageSource, TaskRecord, prelude::*};
use tokio::{sync::oneshot, task::JoinHandle};

use self::queue::{Broker, Queue};
use crate::{
    rig::{eventually, found},
    support::{Database, Server},
};

/// The payload is the body and every field, as text.
fn echo(message: &Message) -> Result<NewTask, BoxError> {
    let mut payload = serde_json::json!({ "body": message.text()? });
    for (name, value) in message.fields() {
        payload[name] = String::from_utf8_lossy(value).into();
    }
    Ok(NewTask::new("echo", payload))
}

/// An intake in this process.
struct Running {
    handle: IntakeHandle,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<(), taskwheel::Error>>,
}

impl Running {
    fn echo(source: impl MessageSource, store: &(impl TaskStore + Clone)) -> Self {
        Self::start(Intake::new(source, store.clone(), echo))
    }

    fn start(intake: Intake<impl MessageSource, impl TaskStore>) -> Self {
        let (handle, (stop, stopped)) = (intake.handle(), oneshot::channel());
        let task = tokio::spawn(intake.run(stopped));
        Self { handle, stop, task }
    }

    /// Waits until so many messages have become new tasks, failed or not.
    async fn has_stored(&self, count: u64) {
        let has = async || {
            let counts = self.handle.counts();
            counts.enqueued + counts.rejected >= count
        };
        eventually(&format!("{count} tasks"), has).await;
    }

    /// Waits for health that says `text`, and answers with all that it says.
    async fn reports(&self, text: &str) -> String {
        let report = async || Some(self.handle.health().to_string()).filter(|it| it.contains(text));
        found(text, report).await
    }

    async fn stop(self) {
        self.stop.send(()).unwrap();
        self.task.await.unwrap().unwrap();
    }
}

async fn sqlite() -> (Database, AnyStore) {
    let database = Database::fresh(Server::Sqlite).await;
    let store = database.store().await;
    (database, store)
}

/// Every task, in the order in which they were stored.
async fn tasks(store: &AnyStore) -> Vec<TaskRecord> {
    let request = ListRequest::new(TaskFilter::new()).oldest_first();
    let mut tasks = Vec::new();
    for task in store.list_tasks(&request.limit(1000)).await.unwrap().items {
        tasks.push(store.find_task(task.id).await.unwrap());
    }
    tasks
}

/// A field of each task's payload.
async fn stored(store: &AnyStore, field: &str) -> Vec<String> {
    let value = |task: TaskRecord| {
        let payload: serde_json::Value = serde_json::from_str(&task.payload).unwrap();
        payload[field].as_str().unwrap_or("none").to_owned()
    };
    tasks(store).await.into_iter().map(value).collect()
}
