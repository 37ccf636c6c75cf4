//! A RabbitMQ queue.

use std::{fmt, sync::Arc, time::Duration};

use amqprs::{
    Ack, BasicProperties, Cancel, Close, CloseChannel, FieldName, FieldValue, Nack, Return,
    callbacks::{ChannelCallback, ConnectionCallback},
    channel::{
        BasicAckArguments, BasicConsumeArguments, BasicQosArguments, Channel, ConsumerMessage,
    },
    connection::{Connection, OpenConnectionArguments},
    error::Error as ClientError,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::{sync::mpsc::UnboundedReceiver, time::timeout};

use super::{Message, MessageSource, address, source::check_source_name};
use crate::{BoxError, Error, task::limits::check_size};

/// A connection counts as lost after two such times with nothing from the broker.
const HEARTBEAT_SECONDS: u16 = 10;

/// A queue of RabbitMQ, classic or quorum, as a [`MessageSource`].
///
/// A message's id is its `message_id`. Its fields are its headers, and `amqp.routing_key`,
/// `amqp.type`, `amqp.content_type` and `amqp.correlation_id`.
///
/// ```
/// let source = taskwheel::RabbitMqQueue::new("amqp://shop:secret@localhost", "orders")?;
/// # Ok::<(), taskwheel::Error>(())
/// ```
#[must_use]
pub struct RabbitMqQueue {
    server: OpenConnectionArguments,
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    is_tls: bool,
    #[cfg(feature = "tls")]
    roots: Option<std::path::PathBuf>,
    queue: String,
    prefetch: u16,
    /// The subscriptions that were lost since one last got through a prefetch of messages.
    losses: u32,
    subscription: Option<Subscription>,
}

struct Subscription {
    connection: Connection,
    channel: Channel,
    deliveries: UnboundedReceiver<ConsumerMessage>,
    ending: Ending,
    /// Tags count from 1 in each channel, so this is also how many messages were received.
    last_tag: u64,
    acknowledged_tag: u64,
}

impl RabbitMqQueue {
    /// Consumes `queue`, which it does not declare. It connects only when the intake runs.
    ///
    /// # Errors
    ///
    /// If the URL is not `amqp://user:password@host:port/vhost` or the same with `amqps`, or the
    /// name is empty or too long.
    pub fn new(url: &str, queue: &str) -> Result<Self, Error> {
        let (url, is_tls) = address::parse(url, "amqp")?;
        check_source_name(queue)?;
        let part = |text: &str, default: &str| match percent_decode_str(text).decode_utf8() {
            Ok(text) if text.is_empty() => Ok(default.to_owned()),
            Ok(text) => Ok(text.into_owned()),
            Err(_) => Err(address::invalid("its %XX escapes are not UTF-8")),
        };
        let virtual_host = part(url.path().strip_prefix('/').unwrap_or_default(), "/")?;
        check_size("virtual host", virtual_host.len(), u8::MAX.into())?;
        let mut server = OpenConnectionArguments::new(
            url.host_str().unwrap_or_default(),
            url.port().unwrap_or(if is_tls { 5671 } else { 5672 }),
            &part(url.username(), "guest")?,
            &part(url.password().unwrap_or_default(), "guest")?,
        );
        server
            .virtual_host(&virtual_host)
            .connection_name("taskwheel intake")
            .heartbeat(HEARTBEAT_SECONDS);
        for (option, value) in url.query_pairs() {
            match (&*option, value.parse()) {
                ("heartbeat", Ok(seconds @ 1..)) => server.heartbeat(seconds),
                _ => return Err(address::invalid("its one option is heartbeat=SECONDS")),
            };
        }
        Ok(Self {
            server,
            is_tls,
            #[cfg(feature = "tls")]
            roots: None,
            queue: queue.to_owned(),
            prefetch: 1000,
            losses: 0,
            subscription: None,
        })
    }

    /// How many messages the broker sends ahead, in place of 1,000. They are all held in memory,
    /// so lower it for large ones. The least is 1.
    pub fn prefetch(mut self, messages: u16) -> Self {
        self.prefetch = messages.max(1);
        self
    }

    /// Trusts the certificates in this PEM file, in place of Mozilla's.
    ///
    /// # Errors
    ///
    /// If the file holds none, or the URL is not `amqps://`.
    #[cfg(feature = "tls")]
    pub fn root_certificates(mut self, path: impl AsRef<std::path::Path>) -> Result<Self, Error> {
        address::check_roots(path.as_ref(), self.is_tls)?;
        self.roots = Some(path.as_ref().to_owned());
        Ok(self)
    }

    /// A lost subscription costs each message that it held one of the 20 deliveries that a quorum
    /// queue allows. So while subscriptions are lost again and again, each holds only one message.
    fn is_cautious(&self) -> bool {
        self.losses > 1
    }

    async fn connect(&self) -> Result<Connection, BoxError> {
        let server = &mut self.server.clone();
        #[cfg(feature = "tls")]
        if self.is_tls {
            let host = server.get_host().trim_matches(['[', ']']).to_owned();
            let tls = amqprs::tls::TlsAdaptor::without_client_auth(self.roots.as_deref(), host)?;
            server.tls_adaptor(tls);
        }
        // RabbitMQ answers a wrong password by closing the connection, with no reason.
        let advice = "check the URL's host, port, user, password and virtual host";
        let connection = Connection::open(server).await;
        connection.map_err(|error| format!("cannot connect to RabbitMQ: {error}; {advice}").into())
    }

    async fn subscribe(&self) -> Result<Subscription, BoxError> {
        let (connection, ending) = (self.connect().await?, Ending::default());
        let prefetch = if self.is_cautious() { 1 } else { self.prefetch };
        let consume = async {
            connection.register_callback(ending.clone()).await?;
            let channel = connection.open_channel(None).await?;
            channel.register_callback(ending.clone()).await?;
            let qos = BasicQosArguments::new(0, prefetch, false);
            channel.basic_qos(qos).await?;
            let queue = BasicConsumeArguments::new(&self.queue, "");
            let (_, deliveries) = channel.basic_consume_rx(queue).await?;
            Ok::<_, ClientError>((channel, deliveries))
        };
        let (channel, deliveries) = consume.await.map_err(|error| ending.reason_or(error))?;
        Ok(Subscription {
            connection,
            channel,
            deliveries,
            ending,
            last_tag: 0,
            acknowledged_tag: 0,
        })
    }
}

#[async_trait]
impl MessageSource for RabbitMqQueue {
    /// The queue's name.
    fn name(&self) -> &str {
        &self.queue
    }

    async fn receive(&mut self, most: usize, wait: Duration) -> Result<Vec<Message>, BoxError> {
        let acknowledged = self.subscription.as_ref().map(|it| it.acknowledged_tag);
        if acknowledged >= Some(self.prefetch.into()) {
            // Only a new subscription can have another prefetch.
            if self.is_cautious() {
                self.close().await;
            }
            self.losses = 0;
        }
        let is_cautious = self.is_cautious();
        let subscription = match self.subscription.take() {
            Some(subscription) => subscription,
            None => self.subscribe().await?,
        };
        let subscription = self.subscription.insert(subscription);
        let mut deliveries = Vec::new();
        let receiving = subscription
            .deliveries
            .recv_many(&mut deliveries, most.max(1));
        if timeout(wait, receiving).await == Ok(0) {
            return Err(subscription.ending.reason_or(match is_cautious {
                true => {
                    "the connection was lost again: the broker or the network fails, or the \
                     queue's first message has a property or a string header that is not UTF-8"
                }
                false => "the connection was lost",
            }));
        }
        if let Some(last) = deliveries.last().and_then(|last| last.deliver.as_ref()) {
            subscription.last_tag = last.delivery_tag();
        }
        Ok(deliveries.into_iter().map(message).collect())
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        let subscription = self.subscription.as_mut();
        let subscription = subscription.ok_or("the connection is closed")?;
        // The broker closes a channel that acknowledges a tag twice.
        if subscription.acknowledged_tag < subscription.last_tag {
            let all = BasicAckArguments::new(subscription.last_tag, true);
            let sent = subscription.channel.basic_ack(all).await;
            sent.map_err(|_| subscription.ending.reason_or("the connection was lost"))?;
            subscription.acknowledged_tag = subscription.last_tag;
        }
        Ok(())
    }

    async fn close(&mut self) {
        if let Some(subscription) = self.subscription.take() {
            self.losses = self.losses.saturating_add(1);
            // The broker answers only after it has taken in the acknowledgements before. An error
            // means that the connection is gone already.
            let _ = subscription.channel.close().await;
            let _ = subscription.connection.close().await;
        }
    }
}

impl fmt::Debug for RabbitMqQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RabbitMqQueue")
            .field("queue", &self.queue)
            .field("prefetch", &self.prefetch)
            .finish_non_exhaustive()
    }
}

fn message(delivery: ConsumerMessage) -> Message {
    let properties = delivery.basic_properties.unwrap_or_default();
    let mut message = Message::new(delivery.content.unwrap_or_default())
        .with_id(properties.message_id().cloned().unwrap_or_default());
    let routing_key = delivery.deliver.as_ref().map(|it| it.routing_key());
    for (name, value) in [
        ("amqp.routing_key", routing_key),
        ("amqp.type", properties.message_type()),
        ("amqp.content_type", properties.content_type()),
        ("amqp.correlation_id", properties.correlation_id()),
    ] {
        if let Some(value) = value {
            message = message.with_field(name, value.as_str());
        }
    }
    for (name, value) in properties.headers().into_iter().flat_map(AsRef::as_ref) {
        let value = match value {
            FieldValue::x(bytes) => bytes.clone().into(),
            other => match header_json(other) {
                Value::String(text) => text.into_bytes(),
                json => json.to_string().into_bytes(),
            },
        };
        message = message.with_field(name.to_string(), value);
    }
    message
}

/// A header's value, with its scalars as strings. The client's own text for an empty list panics.
fn header_json(value: &FieldValue) -> Value {
    match value {
        FieldValue::V => Value::Null,
        FieldValue::A(list) => Vec::from(list.clone()).iter().map(header_json).collect(),
        FieldValue::F(table) => {
            let entry = |(name, value): (&FieldName, _)| (name.to_string(), header_json(value));
            table.as_ref().iter().map(entry).collect()
        }
        scalar => Value::String(scalar.to_string()),
    }
}

/// Keeps the reason that the broker gives for ending a subscription, which the client tells only
/// to callbacks.
#[derive(Clone, Default)]
struct Ending(Arc<Mutex<Option<String>>>);

impl Ending {
    fn note(&self, reason: String) -> Result<(), ClientError> {
        self.0.lock().get_or_insert(reason);
        Ok(())
    }

    fn reason_or(&self, otherwise: impl fmt::Display) -> BoxError {
        let reason = self.0.lock().clone();
        reason.unwrap_or_else(|| otherwise.to_string()).into()
    }
}

#[async_trait]
impl ConnectionCallback for Ending {
    async fn close(&mut self, _: &Connection, close: Close) -> Result<(), ClientError> {
        self.note(format!("RabbitMQ says {}", close.reply_text()))
    }

    async fn blocked(&mut self, _: &Connection, _: String) {}

    async fn unblocked(&mut self, _: &Connection) {}

    async fn secret_updated(&mut self, _: &Connection) {}
}

#[async_trait]
impl ChannelCallback for Ending {
    async fn close(&mut self, _: &Channel, close: CloseChannel) -> Result<(), ClientError> {
        self.note(format!("RabbitMQ says {}", close.reply_text()))
    }

    async fn cancel(&mut self, _: &Channel, _: Cancel) -> Result<(), ClientError> {
        self.note("RabbitMQ ended the subscription, as when the queue is deleted".to_owned())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, ClientError> {
        Ok(active)
    }

    async fn publish_ack(&mut self, _: &Channel, _: Ack) {}

    async fn publish_nack(&mut self, _: &Channel, _: Nack) {}

    async fn publish_return(&mut self, _: &Channel, _: Return, _: BasicProperties, _: Vec<u8>) {}
}
