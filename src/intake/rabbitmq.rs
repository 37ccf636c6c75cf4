//! A RabbitMQ queue.

use std::{fmt, time::Duration};

use async_trait::async_trait;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;

use super::{
    Message, MessageSource, address,
    amqp::{Connection, Login, Subscription},
    source::check_source_name,
};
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
    host: String,
    port: u16,
    login: Login,
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    is_tls: bool,
    #[cfg(feature = "tls")]
    roots: Option<rustls::RootCertStore>,
    queue: String,
    prefetch: u16,
    /// The subscriptions that were lost since one last got through a prefetch of messages.
    losses: u32,
    subscription: Option<Subscription>,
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
        let mut login = Login {
            user: part(url.username(), "guest")?,
            password: part(url.password().unwrap_or_default(), "guest")?,
            virtual_host,
            heartbeat_seconds: HEARTBEAT_SECONDS,
        };
        for (option, value) in url.query_pairs() {
            match (&*option, value.parse()) {
                ("heartbeat", Ok(seconds @ 1..)) => login.heartbeat_seconds = seconds,
                _ => return Err(address::invalid("its one option is heartbeat=SECONDS")),
            }
        }
        let host = url.host_str().unwrap_or_default();
        Ok(Self {
            host: host.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(if is_tls { 5671 } else { 5672 }),
            login,
            is_tls,
            #[cfg(feature = "tls")]
            roots: None,
            queue: queue.to_owned(),
            prefetch: 1000,
            losses: 0,
            subscription: None,
        })
    }

    /// How many messages the broker sends ahead, in place of 1,000. The least is 1.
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
        self.roots = Some(address::read_roots(path.as_ref(), self.is_tls)?);
        Ok(self)
    }

    /// A lost subscription costs each message that it held one of the 20 deliveries that a quorum
    /// queue allows. So while subscriptions are lost again and again, each holds only one message.
    fn is_cautious(&self) -> bool {
        self.losses > 1
    }

    async fn connect(&self) -> Result<Connection, BoxError> {
        let socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
        socket.set_nodelay(true)?;
        #[cfg(feature = "tls")]
        if self.is_tls {
            let tls = self.tls()?;
            let socket = tls.connect(self.host.clone().try_into()?, socket).await?;
            return Connection::open(Box::new(socket), &self.login).await;
        }
        Connection::open(Box::new(socket), &self.login).await
    }

    /// It uses the provider that the process has installed, if there is one.
    #[cfg(feature = "tls")]
    fn tls(&self) -> Result<tokio_rustls::TlsConnector, rustls::Error> {
        use rustls::crypto::{CryptoProvider, aws_lc_rs};

        let provider = CryptoProvider::get_default().cloned();
        let provider = provider.unwrap_or_else(|| aws_lc_rs::default_provider().into());
        let mozilla = || webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect();
        let config = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.roots.clone().unwrap_or_else(mozilla))
            .with_no_client_auth();
        Ok(std::sync::Arc::new(config).into())
    }

    async fn subscribe(&self) -> Result<Subscription, BoxError> {
        let advice = "check the URL's host, port, user, password and virtual host";
        let refused = |error| format!("cannot connect to RabbitMQ: {error}; {advice}");
        let connection = self.connect().await.map_err(refused)?;
        let prefetch = if self.is_cautious() { 1 } else { self.prefetch };
        connection.consume(&self.queue, prefetch).await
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
        let subscription = match self.subscription.take() {
            Some(subscription) => subscription,
            None => self.subscribe().await?,
        };
        self.subscription
            .insert(subscription)
            .receive(most, wait)
            .await
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        let subscription = self.subscription.as_mut();
        subscription
            .ok_or("the connection is closed")?
            .acknowledge()
            .await
    }

    async fn close(&mut self) {
        if let Some(subscription) = self.subscription.take() {
            self.losses = self.losses.saturating_add(1);
            subscription.close().await;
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
