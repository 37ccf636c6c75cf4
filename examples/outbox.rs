//! An outbox: events are committed with the rows that they describe, and then published to RabbitMQ
//! with confirms, in order for each key.
//!
//! `cargo run --example outbox --features rabbitmq,sqlite -- amqp://guest:guest@localhost:5672`

use std::{collections::BTreeMap, time::Duration};

use amqprs::{
    Ack, BasicProperties, Cancel, CloseChannel, Nack, Return,
    callbacks::ChannelCallback,
    channel::{
        BasicPublishArguments, Channel, ConfirmSelectArguments, QueueDeclareArguments,
        QueueDeleteArguments,
    },
    connection::{Connection, OpenConnectionArguments},
    error::Error as AmqpError,
};
use serde::{Deserialize, Serialize};
use taskwheel::{MessageSource, RabbitMqQueue, prelude::*, sqlx};
use tokio::sync::{Mutex, mpsc};

const STATES: [&str; 4] = ["placed", "paid", "packed", "shipped"];

#[derive(Serialize, Deserialize)]
struct Event {
    order: String,
    state: String,
}

/// The row and its event are committed together, or neither is.
async fn set_state(store: &SqliteStore, order: &str, state: &str) -> Result<(), BoxError> {
    let mut tx = store.begin().await?;
    sqlx::query("REPLACE INTO orders (id, state) VALUES (?, ?)")
        .bind(order)
        .bind(state)
        .execute(&mut *tx)
        .await?;
    let (order, state) = (order.to_owned(), state.to_owned());
    // An order's next event waits until the broker has confirmed this one.
    let line = format!("events-of-{order}");
    let task = Publish::task(Event { order, state }).serial_key(line);
    store.enqueue_in(&mut tx, task).await?;
    Ok(tx.commit().await?)
}

struct Publish {
    server: OpenConnectionArguments,
    queue: String,
    /// Each has one message in flight at a time, so the broker's next answer is about that one.
    idle: Mutex<Vec<Link>>,
}

#[async_trait]
impl TaskHandler for Publish {
    const KIND: &'static str = "publish";
    type Payload = Event;

    fn settings(&self) -> HandlerSettings {
        // An event that failed for good would hold up its order's later ones, so this outlasts
        // a long outage.
        let retry = RetryPolicy::exponential(Duration::from_millis(50), Duration::from_secs(30));
        HandlerSettings::new()
            .timeout(Duration::from_secs(10))
            .max_attempts(10_000)
            .retry(retry)
    }

    async fn handle(&self, task: Task<Event>) -> Result<(), TaskError> {
        let idle = self.idle.lock().await.pop();
        let mut link = match idle {
            Some(link) => link,
            None => Link::open(&self.server).await?,
        };
        // A retry sends the same id, by which a receiver such as an `Intake` knows the duplicate.
        let properties = BasicProperties::default()
            .with_message_id(&format!("shop-{}", task.id()))
            .with_persistence(true)
            .finish();
        // Without `mandatory`, the broker confirms a message that it had no queue for.
        let mut route = BasicPublishArguments::new("", &self.queue);
        route.mandatory(true);
        let body = serde_json::to_vec(task.payload())?;
        link.channel.basic_publish(properties, body, route).await?;
        link.answers.recv().await.ok_or("the channel closed")??;
        // After an error or a timeout the link is dropped, so a late answer misleads no other task.
        self.idle.lock().await.push(link);
        Ok(())
    }
}

/// A channel in confirm mode, with the broker's answers.
struct Link {
    channel: Channel,
    answers: mpsc::UnboundedReceiver<Result<(), String>>,
    _connection: Connection,
}

impl Link {
    async fn open(server: &OpenConnectionArguments) -> Result<Self, AmqpError> {
        let connection = Connection::open(server).await?;
        let channel = connection.open_channel(None).await?;
        let (sender, answers) = mpsc::unbounded_channel();
        channel.register_callback(Answers(sender)).await?;
        let confirms = ConfirmSelectArguments::default();
        channel.confirm_select(confirms).await?;
        Ok(Self {
            channel,
            answers,
            _connection: connection,
        })
    }
}

struct Answers(mpsc::UnboundedSender<Result<(), String>>);

#[async_trait]
impl ChannelCallback for Answers {
    async fn publish_ack(&mut self, _: &Channel, _: Ack) {
        let _ = self.0.send(Ok(()));
    }

    async fn publish_nack(&mut self, _: &Channel, _: Nack) {
        let _ = self.0.send(Err("the broker refused it".to_owned()));
    }

    async fn publish_return(&mut self, _: &Channel, why: Return, _: BasicProperties, _: Vec<u8>) {
        let _ = self.0.send(Err(format!("the broker returned it: {why}")));
    }

    async fn close(&mut self, _: &Channel, why: CloseChannel) -> Result<(), AmqpError> {
        let _ = self.0.send(Err(format!("the channel closed: {why}")));
        Ok(())
    }

    async fn cancel(&mut self, _: &Channel, _: Cancel) -> Result<(), AmqpError> {
        Ok(())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, AmqpError> {
        Ok(active)
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let url = std::env::args().nth(1).ok_or("give RabbitMQ's URL")?;
    let parts = url::Url::parse(&url)?;
    let server = OpenConnectionArguments::new(
        parts.host_str().ok_or("the URL has no host")?,
        parts.port().unwrap_or(5672),
        parts.username(),
        parts.password().unwrap_or_default(),
    );
    let admin = Link::open(&server).await?;
    let queue = format!("outbox-example-{:08x}", fastrand::u32(..));

    let store = SqliteStore::connect("sqlite::memory:").await?;
    let table = sqlx::query("CREATE TABLE orders (id TEXT PRIMARY KEY, state TEXT NOT NULL)");
    table.execute(store.pool()).await?;
    for state in STATES {
        for order in ["order-1", "order-2", "order-3"] {
            set_state(&store, order, state).await?;
        }
    }

    let consumer = Consumer::new(store).handler(Publish {
        server,
        queue: queue.clone(),
        idle: Mutex::default(),
    });
    let handle = consumer.handle();
    let publishing = tokio::spawn(consumer.run(std::future::pending::<()>()));

    // The queue is declared only after some publishes have come back, to show that they are
    // retried and that no later event overtakes them.
    while handle.counts().retried < 3 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let declaration = QueueDeclareArguments::durable_client_named(&queue);
    admin.channel.queue_declare(declaration).await?;

    let mut source = RabbitMqQueue::new(&url, &queue)?;
    let mut arrived = BTreeMap::<_, Vec<_>>::new();
    while arrived.values().flatten().count() < 3 * STATES.len() {
        let messages = source.receive(100, Duration::from_secs(30)).await?;
        if messages.is_empty() {
            return Err("some events did not arrive".into());
        }
        for message in messages {
            let Event { order, state } = message.json()?;
            arrived.entry(order).or_default().push(state);
        }
        source.acknowledge().await?;
    }
    for (order, states) in arrived {
        println!("{order}: {}", states.join(", "));
    }

    publishing.abort();
    source.close().await;
    let queue = QueueDeleteArguments::new(&queue);
    admin.channel.queue_delete(queue).await?;
    Ok(())
}
