//! Emptying the payloads of tasks that succeeded long enough ago.
//!
//! No index tells an emptied payload from a full one, since every task would pay for it. So the
//! successes of a kind are walked once, in the order of their finish, and a row of
//! `taskwheel_emptied` says how far the walk has come. An import makes it start again.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::{imports, refused};
use crate::{
    Error, TaskId,
    store::{
        PruneRequest,
        rules::EMPTY_PAYLOAD,
        sql::{
            engine::Engine,
            text::{Arg, Sql, and_also, sql},
        },
    },
};

/// How many tasks one step of the walk looks at.
const STEP_TASKS: usize = 2_000;
/// The most steps that one walk records in a call, so that a long history takes several calls.
const STEPS: usize = 100;
/// The latest successes are walked again, since a caller's transaction may yet commit one among them.
const COMMIT_DELAY: TimeDelta = TimeDelta::minutes(1);

/// Empties up to `limit` payloads, as [`rules::empty_payload`](crate::store::rules::empty_payload)
/// does, and answers with their number.
pub(super) async fn empty(
    engine: &Engine,
    request: &PruneRequest,
    limit: usize,
) -> Result<usize, Error> {
    let Some(period) = request.retention.payload_period() else {
        return Ok(0);
    };
    let mut emptied = 0;
    for kind in &request.kinds {
        for keyed in [0, 1] {
            let walk = Walk {
                engine,
                kind,
                keyed,
            };
            emptied += walk.advance(period, limit - emptied).await?;
        }
    }
    Ok(emptied)
}

/// The successes of a kind, either those with a key or those without.
struct Walk<'a> {
    engine: &'a Engine,
    kind: &'a str,
    keyed: i64,
}

impl Walk<'_> {
    async fn advance(&self, period: Duration, limit: usize) -> Result<usize, Error> {
        let count = imports::COUNT;
        let state = sql!(
            "SELECT {Now} AS now, {Now} - ? AS cutoff, ({count}) AS imports,
                 (SELECT done_before FROM taskwheel_emptied
                  WHERE kind = ? AND keyed = ? AND imports = ({count})) AS done_before",
            period,
            self.kind,
            self.keyed,
        );
        let state = self.engine.read(state).await?.remove(0);
        let (cutoff, committed) = (state.time("cutoff"), state.time("now") - COMMIT_DELAY);
        let (mut from, mut steps, mut emptied) = (state.time("done_before"), 0, 0);
        let mut is_whole = true;
        while from <= cutoff && steps < STEPS && emptied < limit {
            let to = self.step_end(from, cutoff).await?;
            let full = self.full_payloads(from, to, limit - emptied).await?;
            let done = self.empty_each(&full).await?;
            emptied += done;
            // The walk is not recorded past a refused task, so that the next call meets it again.
            is_whole &= done == full.len() && emptied < limit;
            let next = to + TimeDelta::microseconds(1);
            if is_whole && from < committed {
                self.record(next.min(committed), state.int("imports"))
                    .await?;
                steps += 1;
            }
            from = next;
        }
        Ok(emptied)
    }

    /// Ends within the `WHERE` that picks the successes from `from` through `to`.
    fn between(&self, from: DateTime<Utc>, to: DateTime<Utc>) -> Sql<'_> {
        sql!(
            "FROM taskwheel_tasks {ByFinished} WHERE kind = ? AND {FinalStatus} = 'succeeded' AND {Keyed} = ?
                 AND finished_at >= ? AND finished_at <= ?",
            self.kind,
            self.keyed,
            from,
            to,
        )
    }

    /// The last time of finish in the step that starts at `from`.
    async fn step_end(
        &self,
        from: DateTime<Utc>,
        cutoff: DateTime<Utc>,
    ) -> Result<DateTime<Utc>, Error> {
        let last = sql!("SELECT finished_at")
            .then(self.between(from, cutoff))
            .then(sql!("ORDER BY finished_at LIMIT 1 OFFSET {STEP_TASKS}"));
        let last = self.engine.read_by_index(last).await?.pop();
        Ok(last.map_or(cutoff, |row| row.time("finished_at")))
    }

    async fn full_payloads(
        &self,
        from: DateTime<Utc>,
        to: DateTime<Utc>,
        limit: usize,
    ) -> Result<Vec<TaskId>, Error> {
        let full = sql!("SELECT id")
            .then(self.between(from, to))
            .then(and_also(sql!("payload <> '{EMPTY_PAYLOAD}'")))
            .then(sql!("LIMIT ?", limit));
        let rows = self.engine.read_by_index(full).await?;
        Ok(rows.iter().map(|row| row.id()).collect())
    }

    /// Answers with how many it emptied. A task that the database refuses is set aside.
    async fn empty_each(&self, ids: &[TaskId]) -> Result<usize, Error> {
        let engine = self.engine;
        let empty = |ids: &[TaskId]| {
            let ids = ids.to_vec();
            async move {
                let mut tx = engine.begin().await?;
                let empty = sql!(
                    "UPDATE taskwheel_tasks {ById} SET payload = '{EMPTY_PAYLOAD}' WHERE id IN ?",
                    Arg::list(ids.iter().copied()),
                );
                tx.execute(empty).await?;
                engine.commit(tx).await.map(|()| ids)
            }
        };
        let set_aside = |&id: &TaskId, cause| async move {
            let reason = refused::reason("empty the payload of", &cause);
            let set_aside = refused::set_aside(engine, id, &reason);
            set_aside.await.map(|()| Vec::new())
        };
        let emptied = engine.connections.around_refusals(ids, empty, set_aside);
        Ok(emptied.await?.len())
    }

    /// Records that no success before `time` has a payload, among those of so many imports.
    async fn record(&self, time: DateTime<Utc>, imports: i64) -> Result<(), Error> {
        let insert = sql!(
            "INSERT INTO taskwheel_emptied (kind, keyed, done_before, imports) VALUES (?, ?, ?, ?)",
            self.kind,
            self.keyed,
            time,
            imports,
        );
        let dialect = self.engine.connections.dialect;
        let or_update = dialect.or_update("kind, keyed", &["done_before", "imports"]);
        self.engine.write(insert.then(or_update)).await
    }
}
