//! One connection that the store keeps out of the pool.
//!
//! The pool pings each connection that comes back, which is as much work for the server as a small
//! statement. So writes and probes use this one whenever it is free. Where one transaction writes
//! at a time, all of ours queue for it: the database's own wait polls, and a commit on one
//! connection empties the page cache of every other.

use std::time::Instant;

use tokio::{sync::MutexGuard, time::timeout};

use super::{
    engine::Engine,
    link::{Link, Source, TRUSTED_FOR, is_fit},
    session::Session,
};
use crate::Error;

pub(super) struct Kept {
    pub(super) link: Box<dyn Link>,
    last_taken: Instant,
}

/// The right to use the kept connection, which may have yet to be opened.
pub(super) type Turn<'a> = MutexGuard<'a, Option<Kept>>;

impl Engine {
    /// On the kept connection if it is free, and otherwise on one of the pool's.
    pub(super) async fn brief_session(&self) -> Result<Session<'_>, Error> {
        match self.kept.try_lock() {
            Ok(turn) => self.use_kept(turn).await,
            Err(_) => self.session(&*self.pool).await,
        }
    }

    /// On the kept connection, if only one transaction can write at a time.
    pub(super) async fn sole_writer(&self) -> Result<Option<Session<'_>>, Error> {
        if self.adapter.phrases().sole_writer.is_none() {
            return Ok(None);
        }
        let turn = timeout(self.timeout, self.kept.lock()).await;
        let turn = turn.map_err(|_| self.timed_out("no turn to write came"))?;
        self.use_kept(turn).await.map(Some)
    }

    async fn use_kept<'a>(&'a self, mut turn: Turn<'a>) -> Result<Session<'a>, Error> {
        if let Some(Kept {
            mut link,
            last_taken,
        }) = turn.take()
            && !self.pool.is_closed()
            && is_fit(&mut *link, last_taken.elapsed() > TRUSTED_FOR)
                .await
                .is_ok()
        {
            return Ok(self.session_on(turn, link));
        }
        let settings = self.adapter.phrases().sole_writer;
        // A renewal may be waiting for the turn, and handlers may hold all of the pool.
        let source: &dyn Source = match settings {
            Some(_) => &*self.lease_pool,
            None => &*self.pool,
        };
        let mut session = self.session_on(turn, self.acquire(source).await?.detach());
        if let Some(settings) = settings {
            session.script(settings).await?;
        }
        Ok(session)
    }

    fn session_on<'a>(&'a self, mut turn: Turn<'a>, link: Box<dyn Link>) -> Session<'a> {
        let last_taken = Instant::now();
        *turn = Some(Kept { link, last_taken });
        Session::kept(self, turn)
    }
}
