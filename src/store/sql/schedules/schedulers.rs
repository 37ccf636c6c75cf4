//! The records that schedulers keep of themselves.

use crate::{
    Error,
    store::{
        LeaseId, SchedulerRecord,
        sql::{
            engine::Engine,
            text::{Arg, Row, Sql, sql},
        },
    },
};

pub(crate) async fn save(engine: &Engine, record: &SchedulerRecord) -> Result<(), Error> {
    let insert = sql!(
        "INSERT INTO taskwheel_schedulers (id, seen_at, expires_at, profile) VALUES (?, ?, ?, ?)",
        record.id,
        record.seen_at,
        record.expires_at,
        &record.profile,
    );
    let dialect = engine.connections.dialect;
    let or_update = dialect.or_update("id", &["seen_at", "expires_at", "profile"]);
    write(engine, insert.then(or_update)).await
}

pub(crate) async fn all(engine: &Engine) -> Result<Vec<SchedulerRecord>, Error> {
    let select = sql!("SELECT id, seen_at, expires_at, profile FROM taskwheel_schedulers");
    let record = |row: &Row| SchedulerRecord {
        id: LeaseId::new(row.int("id")),
        seen_at: row.time("seen_at"),
        expires_at: row.time("expires_at"),
        profile: row.text("profile"),
    };
    Ok(engine.read(select).await?.iter().map(record).collect())
}

pub(crate) async fn forget(engine: &Engine, ids: &[LeaseId]) -> Result<(), Error> {
    if ids.is_empty() {
        return Ok(());
    }
    let ids = Arg::list(ids.iter().copied());
    write(
        engine,
        sql!("DELETE FROM taskwheel_schedulers WHERE id IN ?", ids),
    )
    .await
}

async fn write(engine: &Engine, statement: Sql<'_>) -> Result<(), Error> {
    let attempt = || async {
        let mut tx = engine.begin().await?;
        tx.execute(statement.clone()).await?;
        engine.commit(tx).await
    };
    engine.retry(attempt).await
}
