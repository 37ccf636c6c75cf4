//! The fence that keeps new features and older consumers apart.
//!
//! A feature that an older consumer would get wrong is refused while one holds a lease. Its first
//! use raises `usable_from`, after which the older release no longer starts.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{
    Error,
    store::sql::{connection::Session, engine::Engine, schema::VERSION, text::sql},
};

#[derive(Default)]
pub(crate) struct Fence {
    /// Whether `usable_from` was seen raised and committed. It is never lowered.
    is_raised: AtomicBool,
}

impl Fence {
    /// Lets `feature` be used, or refuses it by name. `None` stands for no such feature.
    pub(crate) async fn pass(&self, engine: &Engine, feature: Option<&str>) -> Result<(), Error> {
        if let Some(feature) = feature.filter(|_| !self.is_raised.load(Relaxed)) {
            let raise =
                || async { raise(&mut engine.checked().await?.writer().await?, feature).await };
            // The box keeps this future from adding its size to that of every enqueue.
            Box::pin(engine.retry(raise)).await?;
            self.is_raised.store(true, Relaxed);
        }
        Ok(())
    }

    /// Does as [`pass`](Self::pass) does, for a caller's transaction. Where that excludes every
    /// other writer it must raise the fence itself, and may yet roll that back.
    pub(crate) async fn pass_in(
        &self,
        engine: &Engine,
        caller: &mut Session<'_>,
        feature: Option<&str>,
    ) -> Result<(), Error> {
        match feature.filter(|_| !self.is_raised.load(Relaxed)) {
            Some(feature) if caller.dialect.sql().single_writer => raise(caller, feature).await,
            feature => self.pass(engine, feature).await,
        }
    }
}

async fn raise(session: &mut Session<'_>, feature: &str) -> Result<(), Error> {
    let look = sql!(
        "SELECT (SELECT MIN(consumer) FROM taskwheel_leases
                 WHERE schema_version < {VERSION} AND expires_at > {Now}) AS older
         FROM taskwheel_migrations WHERE version = {VERSION} AND usable_from < {VERSION}"
    );
    let Some(row) = session.fetch(look).await?.pop() else {
        return Ok(());
    };
    if let Some(older) = row.maybe_text("older") {
        return Err(Error::Conflict(format!(
            "{feature} cannot be used while the consumer {older} runs an older release of \
             taskwheel: upgrade or stop every such consumer first"
        )));
    }
    let raise =
        sql!("UPDATE taskwheel_migrations SET usable_from = {VERSION} WHERE version = {VERSION}");
    session.execute(raise).await.map(drop)
}
