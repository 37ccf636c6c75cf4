//! As much of AMQP 0-9-1 as it takes to consume one queue.
//!
//! A general client would not do. It ends the connection at a string that is not UTF-8, so that one
//! message stops its queue, and it reads all that the broker sends ahead, whatever the size.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf, WriteHalf},
    sync::{
        OwnedSemaphorePermit, Semaphore,
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    },
    task::JoinSet,
    time::timeout,
};

use super::{
    Message,
    amqp_values::{Input, long, message, short, table},
};
use crate::BoxError;

/// The most bytes of messages that are read ahead. The rest wait in the broker.
const AHEAD_BYTES: u32 = 16 << 20;
/// Brokers keep frames far below this, so a larger one is not AMQP.
const FRAME_BYTES: usize = 16 << 20;
const LOST: &str = "the connection was lost";
const NOT_AMQP: &str = "the server's answer is not AMQP 0-9-1";

const METHOD: u8 = 1;
const HEADER: u8 = 2;
const BODY: u8 = 3;
const HEARTBEAT: u8 = 8;
const FRAME_END: u8 = 0xce;

/// The numbers of a class and of one of its methods.
type Method = (u16, u16);
const CONNECTION: u16 = 10;
const START_OK: Method = (CONNECTION, 11);
const TUNE_OK: Method = (CONNECTION, 31);
const OPEN: Method = (CONNECTION, 40);
const CLOSE: Method = (CONNECTION, 50);
const CLOSE_OK: Method = (CONNECTION, 51);
const OPEN_CHANNEL: Method = (20, 10);
const CLOSE_CHANNEL: Method = (20, 40);
const QOS: Method = (60, 10);
const CONSUME: Method = (60, 20);
const CANCEL: Method = (60, 30);
const DELIVER: Method = (60, 60);
const ACK: Method = (60, 80);

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Socket for S {}

pub(super) struct Login {
    pub(super) user: String,
    pub(super) password: String,
    pub(super) virtual_host: String,
    pub(super) heartbeat_seconds: u16,
}

pub(super) struct Connection {
    reader: Reader,
    writer: Writer,
}

/// Dropping it drops the connection.
pub(super) struct Subscription {
    deliveries: UnboundedReceiver<Delivery>,
    frames: UnboundedSender<Vec<u8>>,
    /// The one task that reads and writes. It goes on with heartbeats while the store is down.
    driver: JoinSet<Result<(), BoxError>>,
    /// Tags count from 1 in each channel, so this is also how many messages were received.
    last_tag: u64,
    pub(super) acknowledged_tag: u64,
}

struct Delivery {
    tag: u64,
    message: Message,
    _room: OwnedSemaphorePermit,
}

struct Reader {
    socket: BufReader<ReadHalf<Box<dyn Socket>>>,
    heartbeat: Duration,
}

struct Writer(WriteHalf<Box<dyn Socket>>);

impl Connection {
    pub(super) async fn open(socket: Box<dyn Socket>, login: &Login) -> Result<Self, BoxError> {
        let (reader, writer) = tokio::io::split(socket);
        let reader = Reader {
            socket: BufReader::with_capacity(64 << 10, reader),
            heartbeat: Duration::from_secs(login.heartbeat_seconds.into()),
        };
        let writer = Writer(writer);
        let mut connection = Self { reader, writer };
        connection.call(b"AMQP\0\0\x09\x01").await?;

        // Without these, RabbitMQ is silent about a wrong password and about a deleted queue.
        let capabilities = table(&[
            ("authentication_failure_close", b't', &[1]),
            ("consumer_cancel_notify", b't', &[1]),
        ]);
        let client = table(&[
            ("connection_name", b'S', &long(b"taskwheel intake")),
            ("capabilities", b'F', &capabilities),
        ]);
        let secret = long(format!("\0{}\0{}", login.user, login.password).as_bytes());
        let start = method(
            START_OK,
            &[&client, &short("PLAIN"), &secret, &short("en_US")],
        );
        let tune = connection.call(&start).await?;
        let limits = tune.get(..6).ok_or(NOT_AMQP)?;
        let tune = method(TUNE_OK, &[limits, &login.heartbeat_seconds.to_be_bytes()]);
        connection.writer.write(&tune).await?;
        let open = method(OPEN, &[&short(&login.virtual_host), &[0; 2]]);
        connection.call(&open).await?;
        Ok(connection)
    }

    pub(super) async fn consume(
        mut self,
        queue: &str,
        prefetch: u16,
    ) -> Result<Subscription, BoxError> {
        self.call(&method(OPEN_CHANNEL, &[&[0]])).await?;
        let qos = method(QOS, &[&[0; 4], &prefetch.to_be_bytes(), &[0]]);
        self.call(&qos).await?;
        let consume = method(CONSUME, &[&[0; 2], &short(queue), &[0; 2], &table(&[])]);
        self.call(&consume).await?;

        let ((delivered, deliveries), (frames, to_send)) =
            (unbounded_channel(), unbounded_channel());
        let (mut driver, pause) = (JoinSet::new(), self.reader.heartbeat / 2);
        driver.spawn(async move {
            tokio::select! {
                biased;
                result = self.writer.run(to_send, pause) => result,
                result = self.reader.run(delivered) => result,
            }
        });
        Ok(Subscription {
            deliveries,
            frames,
            driver,
            last_tag: 0,
            acknowledged_tag: 0,
        })
    }

    /// Sends a request, and gives the arguments of its answer.
    async fn call(&mut self, request: &[u8]) -> Result<Vec<u8>, BoxError> {
        self.writer.write(request).await?;
        Ok(self.reader.method().await?.1)
    }
}

impl Subscription {
    pub(super) async fn receive(
        &mut self,
        most: usize,
        wait: Duration,
    ) -> Result<Vec<Message>, BoxError> {
        let mut batch = Vec::new();
        if timeout(wait, self.deliveries.recv_many(&mut batch, most.max(1))).await == Ok(0) {
            return Err(self.ending().await);
        }
        self.last_tag = batch.last().map_or(self.last_tag, |last| last.tag);
        Ok(batch.into_iter().map(|it| it.message).collect())
    }

    pub(super) async fn acknowledge(&mut self) -> Result<(), BoxError> {
        // The broker closes a channel that acknowledges a tag twice.
        if self.acknowledged_tag < self.last_tag {
            let all = method(ACK, &[&self.last_tag.to_be_bytes(), &[1]]);
            if self.frames.send(all).is_err() {
                return Err(self.ending().await);
            }
            self.acknowledged_tag = self.last_tag;
        }
        Ok(())
    }

    /// The broker answers only after it has taken in the acknowledgements before.
    pub(super) async fn close(mut self) {
        // The answer comes behind the messages that are on their way, which need this room.
        drop(self.deliveries);
        let normal = 200_u16.to_be_bytes();
        let _ = self.frames.send(method(CLOSE, &[&normal, &[0; 5]]));
        self.driver.join_next().await;
    }

    async fn ending(&mut self) -> BoxError {
        match self.driver.join_next().await {
            Some(Ok(Err(reason))) => reason,
            _ => LOST.into(),
        }
    }
}

impl Reader {
    async fn run(mut self, delivered: UnboundedSender<Delivery>) -> Result<(), BoxError> {
        let ahead = Arc::new(Semaphore::new(AHEAD_BYTES as usize));
        loop {
            let arguments = match self.method().await? {
                (DELIVER, arguments) => arguments,
                (CLOSE_OK, _) => return Ok(()),
                _ => continue,
            };
            let header = self.frame(HEADER).await?;
            let size = Input(&header).bytes_of_body().ok_or(NOT_AMQP)?;
            let bytes = size.saturating_add(header.len()).min(AHEAD_BYTES as usize);
            let room = ahead.clone().acquire_many_owned(bytes as u32).await?;
            let mut body = Vec::with_capacity(size.min(bytes));
            while body.len() < size {
                body.extend(self.frame(BODY).await?);
            }
            let (tag, message) = message(&arguments, &header, body).ok_or(NOT_AMQP)?;
            // Nobody takes it once the subscription is closing, and the broker delivers it again.
            let _ = delivered.send(Delivery {
                tag,
                message,
                _room: room,
            });
        }
    }

    /// The next method and its arguments. One that ends the subscription is an error.
    async fn method(&mut self) -> Result<(Method, Vec<u8>), BoxError> {
        let frame = self.frame(METHOD).await?;
        let mut input = Input(&frame);
        match input.u16().zip(input.u16()).ok_or(NOT_AMQP)? {
            CLOSE | CLOSE_CHANNEL => {
                let (_code, reason) = input.u16().zip(input.short()).ok_or(NOT_AMQP)?;
                Err(format!("RabbitMQ says {}", String::from_utf8_lossy(reason)).into())
            }
            CANCEL => Err("RabbitMQ ended the subscription, as when the queue is deleted".into()),
            method => Ok((method, input.0.to_vec())),
        }
    }

    /// The payload of the next frame that is no heartbeat.
    async fn frame(&mut self, expected: u8) -> Result<Vec<u8>, BoxError> {
        loop {
            let mut start = [0; 7];
            self.fill(&mut start).await?;
            let [kind, _, _, size @ ..] = start;
            let size = u32::from_be_bytes(size) as usize;
            if ![expected, HEARTBEAT].contains(&kind) || size > FRAME_BYTES {
                return Err(NOT_AMQP.into());
            }
            let mut payload = vec![0; size + 1];
            self.fill(&mut payload).await?;
            if payload.pop() != Some(FRAME_END) {
                return Err(NOT_AMQP.into());
            }
            if kind == expected {
                return Ok(payload);
            }
        }
    }

    async fn fill(&mut self, mut buffer: &mut [u8]) -> Result<(), BoxError> {
        while !buffer.is_empty() {
            let read = timeout(self.heartbeat * 2, self.socket.read(buffer)).await;
            let read = read.map_err(|_| format!("{LOST}: the broker missed two heartbeats"))?;
            match read.map_err(lost)? {
                0 => return Err(LOST.into()),
                count => buffer = &mut buffer[count..],
            }
        }
        Ok(())
    }
}

impl Writer {
    async fn run(
        mut self,
        mut frames: UnboundedReceiver<Vec<u8>>,
        pause: Duration,
    ) -> Result<(), BoxError> {
        let heartbeat = |_| Some(frame(HEARTBEAT, 0, &[]));
        while let Some(next) = timeout(pause, frames.recv())
            .await
            .unwrap_or_else(heartbeat)
        {
            self.write(&next).await?;
        }
        Ok(())
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), BoxError> {
        self.0.write_all(bytes).await.map_err(lost)?;
        self.0.flush().await.map_err(lost)
    }
}

fn lost(error: io::Error) -> BoxError {
    format!("{LOST}: {error}").into()
}

/// Channel 0 is the connection's own, and there is one other.
fn method((class, method): Method, arguments: &[&[u8]]) -> Vec<u8> {
    let name = [class.to_be_bytes(), method.to_be_bytes()].concat();
    let payload = [name, arguments.concat()].concat();
    frame(METHOD, (class != CONNECTION).into(), &payload)
}

fn frame(kind: u8, channel: u8, payload: &[u8]) -> Vec<u8> {
    [&[kind, 0, channel], &long(payload)[..], &[FRAME_END]].concat()
}
