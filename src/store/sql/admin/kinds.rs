//! Pauses and limits.

use crate::{
    Error,
    store::{
        KindChange, KindState,
        sql::{
            engine::Engine,
            tasks::{limits, partition_rows},
            text::{Row, Sql, json_unless_empty, sql},
        },
    },
    time::micros,
};

fn select() -> Sql<'static> {
    let columns = limits::COLUMNS;
    sql!("SELECT {columns}, limits_set, declared_limits, failure_hook FROM taskwheel_kinds")
}

fn state(row: &Row) -> KindState {
    KindState {
        kind: row.text("kind"),
        paused: row.flag("paused"),
        limits: limits::limiter(row).limits,
        failure_hook: row.maybe_text("failure_hook"),
        declared: row.collection("declared_limits"),
        limits_set: row.flag("limits_set"),
    }
}

pub(crate) async fn all(engine: &Engine) -> Result<Vec<KindState>, Error> {
    let all = select().then(sql!("ORDER BY kind"));
    let rows = engine.checked().await?.pooled().await?.fetch(all).await?;
    Ok(rows.iter().map(state).collect())
}

pub(crate) async fn change(engine: &Engine, change: &KindChange) -> Result<bool, Error> {
    let (mut tx, kind) = (engine.begin().await?, change.kind());
    let insert = sql!("INSERT INTO taskwheel_kinds (kind) VALUES (?)", kind);
    let or_lock = engine.connections.dialect.or_update("kind", &["kind"]);
    tx.execute(insert.then(or_lock)).await?;
    let this = select().then(sql!("WHERE kind = ?", kind));
    let mut state = state(&tx.fetch_one(this).await?);
    let before = state.clone();
    let applied = change.apply_to(&mut state);
    if state != before {
        let limits = state.limits;
        let update = sql!(
            "UPDATE taskwheel_kinds
             SET paused = ?, limits_set = ?, concurrency = ?, rate_count = ?, rate_period_micros = ?,
                 partition_concurrency = ?, partition_rate_count = ?, partition_rate_period_micros = ?,
                 declared_limits = ?
             WHERE kind = ?",
            state.paused,
            state.limits_set,
            limits.concurrency,
            limits.rate.map(|rate| rate.count()),
            limits.rate.map(|rate| micros(rate.period())),
            limits.partition_concurrency,
            limits.partition_rate.map(|rate| rate.count()),
            limits.partition_rate.map(|rate| micros(rate.period())),
            json_unless_empty(&state.declared),
            kind,
        );
        tx.execute(update).await?;
        if limits.of_each_partition() != before.limits.of_each_partition() {
            partition_rows::start_turns(&mut tx, kind).await?;
            partition_rows::reconsider_all(&mut tx, kind).await?;
        }
        tx.wake_kind(kind);
    }
    engine.commit(tx).await.map(|()| applied)
}
