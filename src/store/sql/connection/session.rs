//! A connection in use: its timeouts, its transaction, and what becomes of it afterwards.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::time::timeout;

use super::dedicated::DedicatedGuard;
use crate::{
    Error, TaskRecord,
    store::{
        Wakeup,
        failure::report_failure,
        sql::{
            dialect::{Fault, SqlDialect, missing_schema},
            driver::{DynConnection, Executed, PooledConnection},
            text::{Row, Sql, sql},
        },
    },
    time::readable,
};

pub(crate) struct Session<'a> {
    pub(crate) dialect: &'static dyn SqlDialect,
    /// What to tell consumers once the changes are committed.
    pub(crate) wakeups: Vec<Wakeup>,
    /// The tasks that the store itself has failed, to report once that is committed.
    pub(crate) failures: Vec<TaskRecord>,
    connection: HeldConnection<'a>,
    timeout: Duration,
    /// The server's own limit on a statement, if it has one.
    max_statement_bytes: Option<usize>,
    /// Whether the store began a transaction on it.
    began: bool,
    /// Whether a statement was cut off or failed oddly, so that the connection must be closed.
    broken: bool,
    plans_each_statement: bool,
}

/// The first two hold a connection until the session is dropped.
pub(super) enum HeldConnection<'a> {
    Pooled(Option<Box<dyn PooledConnection>>),
    Dedicated(DedicatedGuard<'a>),
    /// A caller's connection, whose transaction the store never begins, ends or retries. It comes
    /// with the [`SqlDialect::borrowed_prefix`].
    Borrowed(&'a mut dyn DynConnection, &'static str),
}

/// Awaits one call on the connection, and deals with its failure.
macro_rules! call {
    ($session:ident, $method:ident($argument:expr)) => {{
        let argument = $argument;
        $session.broken = true;
        match timeout($session.timeout, $session.connection().$method(argument)).await {
            Ok(Ok(answer)) => {
                $session.broken = false;
                Ok(answer)
            }
            Ok(Err(error)) => Err($session.failed(error).await),
            Err(_) => Err(timed_out("the database did not answer", $session.timeout)),
        }
    }};
}

impl<'a> Session<'a> {
    pub(super) fn new(
        dialect: &'static dyn SqlDialect,
        connection: HeldConnection<'a>,
        timeout: Duration,
        max_statement_bytes: Option<usize>,
    ) -> Self {
        Self {
            dialect,
            wakeups: Vec::new(),
            failures: Vec::new(),
            connection,
            timeout,
            max_statement_bytes,
            began: false,
            broken: false,
            plans_each_statement: false,
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        matches!(self.connection, HeldConnection::Borrowed(..))
    }

    /// Whether a write that changes nothing may still hold locks until a caller commits.
    pub(crate) fn keeps_needless_locks(&mut self) -> bool {
        self.dialect.sql().keeps_needless_locks
            && self.is_borrowed()
            && self.connection().in_transaction()
    }

    /// Refuses work of several statements on a caller's connection that commits each by itself.
    pub(crate) fn require_atomic(&mut self, work: &str) -> Result<(), Error> {
        if self.began || self.connection().in_transaction() {
            return Ok(());
        }
        let reason = format!("{work} takes several statements: pass a transaction that sqlx began");
        Err(Error::invalid("connection", reason))
    }

    /// Keeps later statements from using a plan made while the table was empty. The store's own
    /// transactions rule such plans out by their settings, but it leaves a caller's settings alone.
    pub(crate) fn avoid_stale_plans(&mut self) {
        self.plans_each_statement =
            self.dialect.sql().keeps_plans && self.connection().in_transaction();
    }

    /// Splits `rows` into the runs that one statement can send, given the bytes of each row's text.
    pub(crate) fn chunks<'r, T>(
        &self,
        mut rows: &'r [T],
        max_rows: usize,
        bytes: impl Fn(&T) -> usize,
    ) -> Vec<&'r [T]> {
        // Half of the server's limit is left for the statement itself, and for numbers and times.
        let room = self.max_statement_bytes.unwrap_or(usize::MAX) / 2;
        let max_bytes = self.dialect.sql().max_bytes.min(room);
        let mut chunks = Vec::new();
        while !rows.is_empty() {
            let mut size = 0;
            let fitting = rows.iter().take(max_rows).take_while(|row| {
                size += bytes(row);
                size <= max_bytes
            });
            let (chunk, rest) = rows.split_at(fitting.count().max(1));
            chunks.push(chunk);
            rows = rest;
        }
        chunks
    }

    pub(crate) async fn fetch(&mut self, sql: Sql<'_>) -> Result<Vec<Row>, Error> {
        call!(self, fetch(self.render(sql)?))
    }

    pub(crate) async fn fetch_one(&mut self, sql: Sql<'_>) -> Result<Row, Error> {
        let row = self.fetch(sql).await?.pop();
        row.ok_or_else(|| Error::store(sqlx::Error::RowNotFound))
    }

    pub(crate) async fn execute(&mut self, sql: Sql<'_>) -> Result<Executed, Error> {
        call!(self, execute(self.render(sql)?))
    }

    pub(crate) async fn script(&mut self, text: &'static str) -> Result<(), Error> {
        call!(self, script(text))
    }

    pub(crate) async fn now(&mut self) -> Result<DateTime<Utc>, Error> {
        Ok(self
            .fetch_one(sql!("SELECT {Now} AS now"))
            .await?
            .time("now"))
    }

    /// Notes that `kind` has a new pending task.
    pub(crate) fn wake_kind(&mut self, kind: &str) {
        if !matches!(self.wakeups.last(), Some(Wakeup::Kind(last)) if last == kind) {
            self.wakeups.push(Wakeup::Kind(kind.to_owned()));
        }
    }

    pub(crate) async fn begin(self) -> Result<Self, Error> {
        let begin = self.dialect.sql().begin;
        self.begin_with(begin).await
    }

    pub(crate) async fn begin_with(mut self, begin: &'static str) -> Result<Self, Error> {
        self.script(begin).await?;
        self.began = true;
        Ok(self)
    }

    /// Commits, if a transaction was begun, and answers with the wake-ups that are now due.
    pub(crate) async fn commit(mut self) -> Result<Vec<Wakeup>, Error> {
        if self.began {
            self.script(self.dialect.sql().commit).await?;
            self.began = false;
        }
        self.failures.iter().for_each(report_failure);
        Ok(std::mem::take(&mut self.wakeups))
    }

    pub(crate) async fn rollback(mut self) -> Result<(), Error> {
        self.script(self.dialect.sql().rollback).await?;
        self.began = false;
        Ok(())
    }

    /// Only contention and a refused row leave the connection fit for use. After anything else a
    /// fresh one is the best hope: it may reach the new primary after a failover.
    async fn failed(&mut self, error: sqlx::Error) -> Error {
        if let Some(remedy) = error
            .as_database_error()
            .and_then(|refusal| self.dialect.remedy(refusal))
        {
            return Error::store(format!("{error}: {remedy}"));
        }
        match error
            .as_database_error()
            .map(|refusal| (self.dialect.fault(refusal), refusal.message()))
        {
            Some((Fault::MissingSchema, message)) => return missing_schema(message),
            Some((Fault::Timeout, message)) => return Error::Timeout(message.to_owned()),
            Some((Fault::Contention | Fault::Refused | Fault::Duplicate, _)) => {}
            _ => return Error::store(error),
        }
        let (limit, rollback) = (self.timeout, self.dialect.sql().rollback);
        if !self.began
            || matches!(
                timeout(limit, self.connection().script(rollback)).await,
                Ok(Ok(()))
            )
        {
            (self.began, self.broken) = (false, false);
        }
        Error::store(error)
    }

    fn render<'s>(&self, sql: Sql<'s>) -> Result<Sql<'s>, Error> {
        let mut rendered = self.dialect.render(sql);
        rendered.one_off |= self.plans_each_statement;
        if let HeldConnection::Borrowed(_, prefix) = self.connection {
            rendered.text.insert_str(0, prefix);
        }
        // The server would answer a longer statement by closing the connection.
        match self
            .max_statement_bytes
            .map(|limit| (rendered.bytes(), limit))
        {
            Some((bytes, limit)) if bytes > limit => Err(Error::store(format!(
                "a statement of {bytes} bytes is over the server's max_allowed_packet of {limit}: \
                 raise that setting, or send a smaller payload"
            ))),
            _ => Ok(rendered),
        }
    }

    fn connection(&mut self) -> &mut dyn DynConnection {
        const HELD: &str = "held until the drop";
        match &mut self.connection {
            HeldConnection::Pooled(pooled) => pooled.as_mut().expect(HELD).get(),
            HeldConnection::Dedicated(guard) => &mut *guard.as_mut().expect(HELD).connection,
            HeldConnection::Borrowed(connection, _) => *connection,
        }
    }
}

impl Drop for Session<'_> {
    /// Closing the connection is the one way to end its transaction that needs no waiting.
    fn drop(&mut self) {
        match &mut self.connection {
            _ if !self.began && !self.broken => {}
            HeldConnection::Pooled(pooled) => pooled.take().map_or((), PooledConnection::discard),
            HeldConnection::Dedicated(guard) => **guard = None,
            HeldConnection::Borrowed(..) => {}
        }
    }
}

pub(crate) fn timed_out(what: &str, limit: Duration) -> Error {
    Error::Timeout(format!("{what} within {}", readable(limit)))
}
