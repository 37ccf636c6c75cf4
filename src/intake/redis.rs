//! A Redis stream, read by a consumer group.

use std::{fmt, hash::Hasher, time::Duration};

use async_trait::async_trait;
use redis::{AsyncConnectionConfig, Client, Cmd, Value, aio::MultiplexedConnection};
use siphasher::sip::SipHasher13;
use tokio::time::Instant;

use super::{Message, MessageSource, address, source::check_source_name};
use crate::{
    BoxError, Error,
    task::limits::check_key,
    time::{CENTURY, after},
};

/// Every intake reads under this name. So one that starts finds what the last left unacknowledged,
/// and dead readers do not pile up in the group.
const CONSUMER: &str = "taskwheel";
/// The id before every entry, with which a scan starts and ends.
const START: &str = "0-0";

/// A stream of Redis 7 or later, or of Valkey, as a [`MessageSource`].
///
/// An entry's field `body` is the message's body, and its other fields are the message's fields.
///
/// ```
/// let source = taskwheel::RedisStream::new("redis://:secret@localhost", "orders", "shipping")?;
/// # Ok::<(), taskwheel::Error>(())
/// ```
#[must_use]
pub struct RedisStream {
    client: Client,
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    is_tls: bool,
    stream: String,
    group: String,
    name: String,
    body_field: String,
    reclaim_after: Duration,
    deletes: bool,
    max_batch: usize,
    reader: Option<Reader>,
}

struct Reader {
    connection: MultiplexedConnection,
    next: Scan,
    /// When to look again for the entries of dead readers.
    reclaim_at: Instant,
    /// The ids of the last receive.
    received: Vec<String>,
}

/// Which entries are read next.
enum Scan {
    /// Those after this id that an intake received and did not acknowledge.
    Unacknowledged(String),
    /// Those from this id on that any reader has held for too long.
    Abandoned(String),
    New,
}

/// An entry's id, and its names and values in turn. It has none if it was deleted.
type Entry = (String, Vec<Vec<u8>>);

impl RedisStream {
    /// Reads `stream` in the consumer group `group`. If either is missing it is created, and a new
    /// group starts at the first entry. It connects only when the intake runs.
    ///
    /// # Errors
    ///
    /// If the URL is not `redis://` or `rediss://`, or a name is empty or too long.
    pub fn new(url: &str, stream: &str, group: &str) -> Result<Self, Error> {
        let (url, is_tls) = address::parse(url, "redis")?;
        let name = format!("{stream}/{group}");
        check_key("stream", stream)?;
        check_key("group", group)?;
        check_source_name(&name)?;
        Ok(Self {
            client: Client::open(url).map_err(|error| address::invalid(error.to_string()))?,
            is_tls,
            stream: stream.to_owned(),
            group: group.to_owned(),
            name,
            body_field: "body".to_owned(),
            reclaim_after: Duration::from_secs(60),
            deletes: false,
            max_batch: usize::MAX,
            reader: None,
        })
    }

    /// The field that holds the message's body, in place of `body`.
    pub fn body_field(mut self, name: impl Into<String>) -> Self {
        self.body_field = name.into();
        self
    }

    /// Takes over the entries that any reader of the group has held for this long, in place of a
    /// minute. The least is a second.
    pub fn reclaim_after(mut self, time: Duration) -> Self {
        self.reclaim_after = time.clamp(Duration::from_secs(1), CENTURY);
        self
    }

    /// Reads at most so many entries at once, in place of an intake's 1,000. Redis cannot limit a
    /// read by its bytes, so lower it if entries may be large. The least is 1.
    pub fn max_batch(mut self, entries: usize) -> Self {
        self.max_batch = entries.max(1);
        self
    }

    /// Deletes each entry once its task is stored. Any other group of the stream may then miss it.
    pub fn delete_acknowledged(mut self) -> Self {
        self.deletes = true;
        self
    }

    /// Trusts the certificates in this PEM file, in place of the system's.
    ///
    /// # Errors
    ///
    /// If the file holds none, or the URL is not `rediss://`.
    #[cfg(feature = "tls")]
    pub fn root_certificates(mut self, path: impl AsRef<std::path::Path>) -> Result<Self, Error> {
        address::read_roots(path.as_ref(), self.is_tls)?;
        let certificates = redis::TlsCertificates {
            client_tls: None,
            root_cert: Some(std::fs::read(path).map_err(Error::store)?),
        };
        let server = self.client.get_connection_info().clone();
        self.client = Client::build_with_tls(server, certificates).map_err(Error::store)?;
        Ok(self)
    }

    async fn connect(&self) -> Result<Reader, BoxError> {
        // The intake limits each call, and the client's own limits are shorter than a read's wait.
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let connecting = self
            .client
            .get_multiplexed_async_connection_with_config(&config);
        Ok(Reader {
            connection: connecting.await?,
            next: Scan::Unacknowledged(START.to_owned()),
            reclaim_at: Instant::now(),
            received: Vec::new(),
        })
    }

    /// Takes the next step of the reader's scan.
    async fn read(
        &self,
        reader: &mut Reader,
        most: usize,
        wait: Duration,
    ) -> Result<Vec<Entry>, BoxError> {
        let connection = &mut reader.connection;
        match &reader.next {
            Scan::New => self.read_group(connection, ">", most, wait).await,
            Scan::Unacknowledged(id) => {
                let entries = self.read_group(connection, id, most, wait).await?;
                reader.next = match entries.last() {
                    Some((id, _)) if entries.len() == most => Scan::Unacknowledged(id.clone()),
                    _ => Scan::New,
                };
                Ok(entries)
            }
            Scan::Abandoned(id) => {
                let mut claim = redis::cmd("XAUTOCLAIM");
                let idle = self.reclaim_after.as_millis() as u64;
                claim.arg((&self.stream, &self.group, CONSUMER, idle, id, "COUNT", most));
                let [next, entries, deleted] = parts(self.query(connection, &claim).await?)?;
                reader.reclaim_at = after(Instant::now(), self.reclaim_after / 4);
                reader.next = match redis::from_redis_value::<String>(next)? {
                    next if next == START => Scan::New,
                    next => Scan::Abandoned(next),
                };
                let deleted: Vec<String> = redis::from_redis_value(deleted)?;
                let deleted = deleted.into_iter().map(|id| Ok((id, Vec::new())));
                list(entries)?
                    .into_iter()
                    .map(entry)
                    .chain(deleted)
                    .collect()
            }
        }
    }

    /// Redis waits only for the id `>`, which asks for new entries.
    async fn read_group(
        &self,
        connection: &mut MultiplexedConnection,
        id: &str,
        most: usize,
        wait: Duration,
    ) -> Result<Vec<Entry>, BoxError> {
        // A wait of zero would be for ever.
        let wait = wait.clamp(Duration::from_millis(1), CENTURY).as_millis() as u64;
        let mut read = redis::cmd("XREADGROUP");
        read.arg(("GROUP", &self.group, CONSUMER, "COUNT", most, "BLOCK", wait))
            .arg(("STREAMS", &self.stream, id));
        let Some(stream) = list(self.query(connection, &read).await?)?.pop() else {
            return Ok(Vec::new());
        };
        let [_, entries] = parts(stream)?;
        list(entries)?.into_iter().map(entry).collect()
    }

    /// Creates the group only when it is missing, since a Redis that is full refuses even to try.
    async fn query(
        &self,
        connection: &mut MultiplexedConnection,
        command: &Cmd,
    ) -> redis::RedisResult<Value> {
        match command.query_async(connection).await {
            Err(error) if error.code() == Some("NOGROUP") => {}
            answer => return answer,
        }
        let mut create = redis::cmd("XGROUP");
        create.arg(("CREATE", &self.stream, &self.group, START, "MKSTREAM"));
        match create.exec_async(connection).await {
            Err(error) if error.code() != Some("BUSYGROUP") => Err(error),
            _ => command.query_async(connection).await,
        }
    }

    fn message(&self, (id, texts): Entry) -> Message {
        // An id is a time and a count, so two servers give the same ids to different entries.
        let mut checksum = SipHasher13::new();
        for text in &texts {
            checksum.write(&(text.len() as u64).to_le_bytes());
            checksum.write(text);
        }
        let mut texts = texts.into_iter();
        let mut fields = Vec::from_iter(std::iter::from_fn(|| texts.next().zip(texts.next())));
        let is_body = |(name, _): &(Vec<u8>, _)| name == self.body_field.as_bytes();
        let body = fields.iter().position(is_body);
        let mut message = Message::new(body.map_or_else(Vec::new, |at| fields.remove(at).1));
        for (name, value) in fields {
            message = message.with_field(String::from_utf8_lossy(&name), value);
        }
        message.checksum = Some(checksum.finish());
        message.with_id(id)
    }

    async fn forget(&self, reader: &mut Reader, ids: &[String]) -> Result<(), BoxError> {
        let mut commands = redis::pipe();
        commands.cmd("XACK").arg((&self.stream, &self.group, ids));
        if self.deletes {
            commands.cmd("XDEL").arg((&self.stream, ids));
        }
        Ok(commands.exec_async(&mut reader.connection).await?)
    }
}

#[async_trait]
impl MessageSource for RedisStream {
    /// The stream and the group, as in `orders/shipping`.
    fn name(&self) -> &str {
        &self.name
    }

    async fn receive(&mut self, most: usize, wait: Duration) -> Result<Vec<Message>, BoxError> {
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None => self.connect().await?,
        };
        let entries = loop {
            if matches!(reader.next, Scan::New) && reader.reclaim_at <= Instant::now() {
                reader.next = Scan::Abandoned(START.to_owned());
            }
            let is_waiting = matches!(reader.next, Scan::New);
            let entries = self
                .read(&mut reader, most.clamp(1, self.max_batch), wait)
                .await?;
            let (deleted, entries): (Vec<_>, _) =
                entries.into_iter().partition(|(_, texts)| texts.is_empty());
            if let [(first, _), ..] = &deleted[..] {
                let (source, entries) = (&self.name, deleted.len());
                tracing::error!(
                    source,
                    entries,
                    first,
                    "entries were trimmed or deleted before they were acknowledged, and may have no task"
                );
                let ids = Vec::from_iter(deleted.into_iter().map(|(id, _)| id));
                self.forget(&mut reader, &ids).await?;
            }
            if is_waiting || !entries.is_empty() {
                break entries;
            }
        };
        reader.received = entries.iter().map(|(id, _)| id.clone()).collect();
        self.reader = Some(reader);
        Ok(entries.into_iter().map(|each| self.message(each)).collect())
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        let mut reader = self.reader.take().ok_or("the connection is closed")?;
        let ids = std::mem::take(&mut reader.received);
        if !ids.is_empty() {
            self.forget(&mut reader, &ids).await?;
        }
        self.reader = Some(reader);
        Ok(())
    }

    async fn close(&mut self) {
        self.reader = None;
    }
}

impl fmt::Debug for RedisStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStream")
            .field("stream", &self.stream)
            .field("group", &self.group)
            .finish_non_exhaustive()
    }
}

// The client's own types for these answers fail a whole read for one name that is not UTF-8.

const UNEXPECTED: &str = "the server's answer is not that of Redis 7 or later";

fn entry(value: Value) -> Result<Entry, BoxError> {
    let [id, texts] = parts(value)?;
    let texts = list(texts)?.into_iter().map(redis::from_redis_value);
    Ok((
        redis::from_redis_value(id)?,
        texts.collect::<Result<_, _>>()?,
    ))
}

fn parts<const N: usize>(value: Value) -> Result<[Value; N], BoxError> {
    Ok(list(value)?.try_into().map_err(|_| UNEXPECTED)?)
}

fn list(value: Value) -> Result<Vec<Value>, BoxError> {
    let pair = |(key, value)| Value::Array(vec![key, value]);
    match value {
        Value::Nil => Ok(Vec::new()),
        Value::Array(items) => Ok(items),
        Value::Map(pairs) => Ok(pairs.into_iter().map(pair).collect()),
        _ => Err(UNEXPECTED.into()),
    }
}
