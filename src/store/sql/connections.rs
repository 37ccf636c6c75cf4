//! Which connection a statement runs on.
//!
//! Handlers may hold all of the pool, and the pool pings each connection that comes back, which is
//! as much work for the server as a small statement. So the store keeps connections of its own,
//! and turns to the pool for long reads and when its main one is busy.

use std::time::{Duration, Instant};

use tokio::{
    sync::{Mutex, MutexGuard},
    time::{sleep, timeout},
};

use super::{
    engine::Engine,
    link::Link,
    pool::{TRUSTED_FOR, is_fit},
    session::Session,
};
use crate::Error;

/// A pool that gives no connection in this time is taken to be held by handlers.
const POOL_PATIENCE: Duration = Duration::from_millis(50);

/// The store's own connections, each opened at its first use.
#[derive(Default)]
pub(super) struct Connections {
    /// Where one transaction writes at a time, all of ours take turns on this one: the database's
    /// own wait polls, and a commit on one connection empties the page cache of every other.
    main: Mutex<Option<Kept>>,
    /// Those writers wait here first, so that a renewal has at most two ahead of it.
    write_queue: Mutex<()>,
    leases: Mutex<Option<Kept>>,
    /// Never used, and so never lost: a database in memory goes with its last connection.
    anchor: Mutex<Option<Kept>>,
}

pub(super) struct Kept {
    pub(super) link: Box<dyn Link>,
    last_taken: Instant,
}

/// The right to use one of the store's own connections.
pub(super) type Turn<'a> = MutexGuard<'a, Option<Kept>>;

impl Connections {
    pub(super) async fn close(&self) {
        for kept in [&self.main, &self.leases, &self.anchor] {
            if let Some(kept) = kept.lock().await.take() {
                let _ = kept.link.close().await;
            }
        }
    }
}

impl Engine {
    /// For statements that only read, and soon end.
    pub(super) async fn reader(&self) -> Result<Session<'_>, Error> {
        self.check_schema().await?;
        self.unchecked_reader().await
    }

    /// For reads that would keep the loops from the main connection.
    pub(super) async fn slow_reader(&self) -> Result<Session<'_>, Error> {
        self.check_schema().await?;
        self.pooled().await
    }

    /// For one statement that writes, and commits by itself.
    pub(super) async fn writer(&self) -> Result<Session<'_>, Error> {
        self.check_schema().await?;
        self.unchecked_writer().await
    }

    pub(super) async fn transaction(&self) -> Result<Session<'_>, Error> {
        self.writer().await?.begin().await
    }

    pub(super) async fn lease_reader(&self) -> Result<Session<'_>, Error> {
        self.check_schema().await?;
        self.kept(self.turn(self.connections.leases.lock()).await?)
            .await
    }

    pub(super) async fn lease_writer(&self) -> Result<Session<'_>, Error> {
        if !self.adapter.phrases().single_writer {
            return self.lease_reader().await;
        }
        self.check_schema().await?;
        self.kept(self.turn(self.connections.main.lock()).await?)
            .await
    }

    /// On a caller's connection.
    pub(super) async fn borrow<'a>(&'a self, link: &'a mut dyn Link) -> Result<Session<'a>, Error> {
        let server = self.check_schema().await?;
        Ok(Session::lent(self, link, self.adapter.lent_prefix(server)))
    }

    pub(super) async fn cast_anchor(&self) -> Result<(), Error> {
        self.kept(self.turn(self.connections.anchor.lock()).await?)
            .await
            .map(drop)
    }

    pub(super) async fn unchecked_reader(&self) -> Result<Session<'_>, Error> {
        let main = &self.connections.main;
        if let Ok(turn) = main.try_lock() {
            return self.kept(turn).await;
        }
        let main_after_all = async {
            sleep(POOL_PATIENCE).await;
            main.lock().await
        };
        tokio::select! {
            biased;
            // Boxed, or it would add its size to the future of every call.
            session = Box::pin(self.pooled()) => session,
            turn = main_after_all => self.kept(turn).await,
        }
    }

    pub(super) async fn unchecked_writer(&self) -> Result<Session<'_>, Error> {
        if !self.adapter.phrases().single_writer {
            return self.unchecked_reader().await;
        }
        let in_order = async {
            let _next = self.connections.write_queue.lock().await;
            self.connections.main.lock().await
        };
        self.kept(self.turn(in_order).await?).await
    }

    pub(super) async fn pooled(&self) -> Result<Session<'_>, Error> {
        let mut session = Session::pooled(self, self.connected(self.pool.acquire()).await?);
        if let Some(end_stray) = self.adapter.phrases().end_stray {
            session.script(end_stray).await?;
        }
        Ok(session)
    }

    async fn kept<'a>(&'a self, mut turn: Turn<'a>) -> Result<Session<'a>, Error> {
        let last_taken = Instant::now();
        if let Some(Kept {
            mut link,
            last_taken: before,
        }) = turn.take()
            && !self.pool.is_closed()
            && is_fit(&mut *link, last_taken - before > TRUSTED_FOR)
                .await
                .is_ok()
        {
            *turn = Some(Kept { link, last_taken });
            return Ok(Session::kept(self, turn));
        }
        let link = self.connected(self.pool.connect()).await?;
        *turn = Some(Kept { link, last_taken });
        let mut session = Session::kept(self, turn);
        if let Some(settings) = self.adapter.phrases().own_settings {
            session.script(settings).await?;
        }
        Ok(session)
    }

    async fn turn<T>(&self, waiting: impl Future<Output = T>) -> Result<T, Error> {
        let turn = timeout(self.timeout, waiting).await;
        turn.map_err(|_| self.timed_out("no turn on the store's connection came"))
    }

    async fn connected<T>(
        &self,
        connecting: impl Future<Output = sqlx::Result<T>>,
    ) -> Result<T, Error> {
        if self.pool.is_closed() {
            return Err(Error::store(sqlx::Error::PoolClosed));
        }
        match timeout(self.timeout, connecting).await {
            Ok(Err(sqlx::Error::PoolTimedOut)) | Err(_) => Err(self.timed_out(
                "the database is unreachable, or all of the pool is in use: no connection",
            )),
            Ok(connection) => connection.map_err(Error::store),
        }
    }
}
