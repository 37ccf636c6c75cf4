//! A connection in use: its timeouts, its transaction, and what becomes of it afterwards.

use chrono::{DateTime, Utc};
use tokio::time::timeout;

use super::{
    adapter::{Adapter, Fault},
    connections::Turn,
    engine::Engine,
    link::{Executed, Link},
    pool::Pooled,
    row::Row,
    statement::{Sql, sql},
};
use crate::{Error, store::Wakeup};

pub(super) struct Session<'a> {
    pub(super) engine: &'a Engine,
    connection: Connection<'a>,
    /// We began a transaction on it.
    began: bool,
    /// A statement was cut off or failed oddly, so the connection is not fit for the pool.
    spoiled: bool,
    /// What to tell consumers once the changes are committed.
    pub(super) wakeups: Vec<Wakeup>,
}

enum Connection<'a> {
    /// `None` only while it is dropped.
    Pooled(Option<Box<dyn Pooled>>),
    /// Likewise.
    Kept(Turn<'a>),
    /// With the [`Adapter::lent_prefix`].
    Lent(&'a mut dyn Link, &'static str),
}

/// Awaits one call on the connection, and deals with its failure.
macro_rules! call {
    ($session:ident, $method:ident($argument:expr)) => {{
        let argument = $argument;
        $session.spoiled = true;
        let result = timeout($session.engine.timeout, $session.link().$method(argument)).await;
        match result {
            Ok(Ok(answer)) => {
                $session.spoiled = false;
                Ok(answer)
            }
            Ok(Err(error)) => Err($session.failed(error).await),
            Err(_) => Err($session.engine.timed_out("the database did not answer")),
        }
    }};
}

impl<'a> Session<'a> {
    pub(super) fn pooled(engine: &'a Engine, connection: Box<dyn Pooled>) -> Self {
        Self::new(engine, Connection::Pooled(Some(connection)))
    }

    pub(super) fn kept(engine: &'a Engine, turn: Turn<'a>) -> Self {
        Self::new(engine, Connection::Kept(turn))
    }

    /// On a caller's connection, whose transaction we never begin, end or retry.
    pub(super) fn lent(engine: &'a Engine, link: &'a mut dyn Link, prefix: &'static str) -> Self {
        Self::new(engine, Connection::Lent(link, prefix))
    }

    fn new(engine: &'a Engine, connection: Connection<'a>) -> Self {
        Self {
            engine,
            connection,
            began: false,
            spoiled: false,
            wakeups: Vec::new(),
        }
    }

    pub(super) fn adapter(&self) -> &'static dyn Adapter {
        self.engine.adapter
    }

    pub(super) fn is_atomic(&mut self) -> bool {
        self.began || self.link().in_transaction()
    }

    /// Refuses work of several statements on a caller's connection that commits each by itself.
    pub(super) fn require_atomic(&mut self, work: &str) -> Result<(), Error> {
        if self.is_atomic() {
            return Ok(());
        }
        let reason = format!("{work} takes several statements: pass a transaction that sqlx began");
        Err(Error::invalid("connection", reason))
    }

    pub(super) async fn fetch(&mut self, sql: Sql<'_>) -> Result<Vec<Box<dyn Row>>, Error> {
        call!(self, fetch(self.render(sql)))
    }

    pub(super) async fn fetch_one(&mut self, sql: Sql<'_>) -> Result<Box<dyn Row>, Error> {
        let row = self.fetch(sql).await?.pop();
        row.ok_or_else(|| Error::store(sqlx::Error::RowNotFound))
    }

    pub(super) async fn execute(&mut self, sql: Sql<'_>) -> Result<Executed, Error> {
        call!(self, execute(self.render(sql)))
    }

    pub(super) async fn script(&mut self, text: &'static str) -> Result<(), Error> {
        call!(self, script(text))
    }

    pub(super) async fn now(&mut self) -> Result<DateTime<Utc>, Error> {
        Ok(self.fetch_one(sql!("SELECT {now} AS now")).await?.time(0))
    }

    /// Notes that `kind` has a new pending task.
    pub(super) fn wake_kind(&mut self, kind: &str) {
        if !matches!(self.wakeups.last(), Some(Wakeup::Kind(last)) if last == kind) {
            self.wakeups.push(Wakeup::Kind(kind.to_owned()));
        }
    }

    /// Keeps `sql` from using a plan made while the table was empty. Our own transactions rule
    /// such plans out; in a caller's, whose settings we leave alone, it must be planned each time.
    pub(super) fn planned_afresh<'s>(&mut self, mut sql: Sql<'s>) -> Sql<'s> {
        sql.one_off |= self.adapter().phrases().keeps_plans && self.link().in_transaction();
        sql
    }

    pub(super) async fn begin(mut self) -> Result<Self, Error> {
        self.script(self.adapter().phrases().begin).await?;
        self.began = true;
        Ok(self)
    }

    /// Commits, if a transaction was begun, and passes the wake-ups on.
    pub(super) async fn commit(mut self) -> Result<(), Error> {
        if self.began {
            self.script(self.adapter().phrases().commit).await?;
            self.began = false;
        }
        self.engine.announce(std::mem::take(&mut self.wakeups));
        Ok(())
    }

    pub(super) async fn rollback(mut self) -> Result<(), Error> {
        self.script(self.adapter().phrases().rollback).await?;
        self.began = false;
        Ok(())
    }

    /// Only contention leaves the connection fit for use. After anything else a fresh one is the
    /// best hope: it may reach the new primary after a failover.
    async fn failed(&mut self, error: sqlx::Error) -> Error {
        let error = self.engine.explain(error);
        if self.engine.fault(&error) == Some(Fault::Contention) {
            let (limit, rollback) = (self.engine.timeout, self.adapter().phrases().rollback);
            if !self.began
                || matches!(
                    timeout(limit, self.link().script(rollback)).await,
                    Ok(Ok(()))
                )
            {
                (self.began, self.spoiled) = (false, false);
            }
        }
        error
    }

    fn render<'s>(&self, sql: Sql<'s>) -> Sql<'s> {
        let mut rendered = sql.render(self.adapter());
        if let Connection::Lent(_, prefix) = self.connection {
            rendered.text.insert_str(0, prefix);
        }
        rendered
    }

    fn link(&mut self) -> &mut dyn Link {
        match &mut self.connection {
            Connection::Pooled(pooled) => pooled.as_mut().expect("kept until the drop").link(),
            Connection::Kept(turn) => &mut *turn.as_mut().expect("kept until the drop").link,
            Connection::Lent(link, _) => *link,
        }
    }
}

impl Drop for Session<'_> {
    /// Closing the connection is the one way to end its transaction that needs no waiting.
    fn drop(&mut self) {
        let is_unfit = self.began || self.spoiled;
        match &mut self.connection {
            Connection::Pooled(pooled) if is_unfit => pooled.take().map_or((), Pooled::discard),
            Connection::Pooled(pooled) => pooled.take().map_or((), Pooled::release),
            Connection::Kept(turn) => drop(turn.take_if(|_| is_unfit)),
            Connection::Lent(..) => {}
        }
    }
}
