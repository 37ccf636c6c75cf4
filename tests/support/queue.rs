//! A fresh queue or stream on a real broker, filled and inspected without an intake.

#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

use std::{
    env,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use amqprs::{
    BasicProperties, FieldTable,
    channel::{BasicPublishArguments, Channel, QueueDeclareArguments, QueueDeleteArguments},
    connection::{Connection, OpenConnectionArguments},
};
use redis::aio::MultiplexedConnection;
use taskwheel::{MessageSource, RabbitMqQueue, RedisStream};

/// The consumer group of every stream.
pub(crate) const GROUP: &str = "group";

static PUBLISHED: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Broker {
    Redis,
    /// RabbitMQ, with a classic queue.
    Classic,
    /// RabbitMQ, with a quorum queue.
    Quorum,
}

impl Broker {
    /// Its name in `scripts/with-databases`.
    pub(crate) fn server(self) -> &'static str {
        match self {
            Self::Redis => "REDIS",
            Self::Classic | Self::Quorum => "RABBITMQ",
        }
    }

    pub(crate) fn url(self) -> Result<String, String> {
        let variable = format!("TASKWHEEL_{}_URL", self.server());
        let unset = |_| format!("{variable} is not set: run through scripts/with-databases");
        env::var(&variable).map_err(unset)
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Queue {
    pub(crate) broker: Broker,
    pub(crate) url: String,
    pub(crate) name: String,
}

impl Queue {
    pub(crate) async fn fresh(broker: Broker) -> Self {
        Self::fresh_at(broker, &broker.url().unwrap()).await
    }

    pub(crate) async fn fresh_at(broker: Broker, url: &str) -> Self {
        let queue = Self::undeclared(broker, url);
        queue.declare().await;
        queue
    }

    pub(crate) fn undeclared(broker: Broker, url: &str) -> Self {
        Self {
            broker,
            url: url.to_owned(),
            name: format!("test-{:08x}", fastrand::u32(..)),
        }
    }

    /// Declares a RabbitMQ queue, and answers with how many messages wait in it.
    pub(crate) async fn declare(&self) -> usize {
        let kind = match self.broker {
            Broker::Redis => return 0,
            Broker::Classic => "classic",
            Broker::Quorum => "quorum",
        };
        let mut options = FieldTable::new();
        options.insert("x-queue-type".try_into().unwrap(), kind.into());
        let mut queue = QueueDeclareArguments::durable_client_named(&self.name);
        let queue = queue.arguments(options).finish();
        let declare = async |channel: &Channel| channel.queue_declare(queue).await.unwrap();
        self.on_channel(declare).await.unwrap().1 as usize
    }

    pub(crate) async fn delete(&self) {
        if self.broker == Broker::Redis {
            return self.redis::<()>(&["DEL", &self.name]).await;
        }
        let queue = QueueDeleteArguments::new(&self.name);
        let delete = async |channel: &Channel| channel.queue_delete(queue).await.unwrap();
        self.on_channel(delete).await;
    }

    pub(crate) fn stream(&self) -> RedisStream {
        RedisStream::new(&self.url, &self.name, GROUP).unwrap()
    }

    /// A source that leaves nothing in the broker.
    pub(crate) fn source(&self) -> Box<dyn MessageSource> {
        match self.broker {
            Broker::Redis => Box::new(self.stream().delete_acknowledged()),
            _ => Box::new(RabbitMqQueue::new(&self.url, &self.name).unwrap()),
        }
    }

    /// Returns once the broker has stored the bodies, each with an id of its own.
    pub(crate) async fn publish(&self, bodies: impl IntoIterator<Item = impl Into<Vec<u8>>>) {
        let bodies = bodies.into_iter().map(Into::<Vec<u8>>::into);
        if self.broker != Broker::Redis {
            let with_id = |body| {
                let id = PUBLISHED.fetch_add(1, Relaxed).to_string();
                let mut properties = BasicProperties::default();
                (properties.with_message_id(&id).finish(), body)
            };
            return self.publish_with(bodies.map(with_id)).await;
        }
        let (mut connection, mut bodies) = (self.connect_to_redis().await, bodies.peekable());
        while bodies.peek().is_some() {
            let mut commands = redis::pipe();
            for body in bodies.by_ref().take(1000) {
                commands.cmd("XADD").arg((&self.name, "*", "body", body));
            }
            commands.exec_async(&mut connection).await.unwrap();
        }
    }

    pub(crate) async fn publish_with(
        &self,
        messages: impl IntoIterator<Item = (BasicProperties, Vec<u8>)>,
    ) {
        let publish = async |channel: &Channel| {
            channel.tx_select().await.unwrap();
            for (at, (mut properties, body)) in messages.into_iter().enumerate() {
                let properties = properties.with_persistence(true).finish();
                let route = BasicPublishArguments::new("", &self.name);
                let sent = channel.basic_publish(properties, body, route).await;
                sent.unwrap();
                if at % 1000 == 999 {
                    channel.tx_commit().await.unwrap();
                }
            }
            channel.tx_commit().await.unwrap();
        };
        self.on_channel(publish).await;
    }

    /// How many messages the broker holds. RabbitMQ leaves out those that a live consumer has.
    pub(crate) async fn len(&self) -> usize {
        match self.broker {
            Broker::Redis => self.redis(&["XLEN", &self.name]).await,
            _ => self.declare().await,
        }
    }

    /// How many of a stream's entries were received and not acknowledged.
    pub(crate) async fn pending(&self) -> usize {
        let summary: Vec<redis::Value> = self.redis(&["XPENDING", &self.name, GROUP]).await;
        redis::from_redis_value_ref(&summary[0]).unwrap()
    }

    pub(crate) async fn redis<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = self.connect_to_redis().await;
        let mut command = redis::Cmd::new();
        let answer = command.arg(words).query_async(&mut connection).await;
        answer.unwrap()
    }

    pub(crate) async fn connect_to_redis(&self) -> MultiplexedConnection {
        let config = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let client = redis::Client::open(&*self.url).unwrap();
        let connection = client.get_multiplexed_async_connection_with_config(&config);
        connection.await.unwrap()
    }

    pub(crate) async fn on_channel<T>(&self, work: impl AsyncFnOnce(&Channel) -> T) -> T {
        let url = url::Url::parse(&self.url).unwrap();
        let (host, port) = (url.host_str().unwrap(), url.port().unwrap());
        let server =
            OpenConnectionArguments::new(host, port, url.username(), url.password().unwrap());
        let connection = Connection::open(&server).await.unwrap();
        let channel = connection.open_channel(None).await.unwrap();
        let answer = work(&channel).await;
        channel.close().await.unwrap();
        connection.close().await.unwrap();
        answer
    }
}
