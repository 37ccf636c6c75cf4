//! Putting the partitions that have new work in their kinds' queues.

use std::collections::HashSet;

use super::{limits, partition_rows, queueing::Arrivals};
use crate::{
    Error,
    store::{
        rules::PartitionState,
        sql::{
            connection::Session,
            dialect::Fault,
            engine::Engine,
            text::{Arg, Lookup, LookupField, MAX_LOOKUPS, sql},
        },
    },
};

const ARRIVALS_PER_READ: usize = 900;

/// Acts on the arrivals of `kinds` that nobody else is acting on, and answers whether more may be
/// waiting. The kinds of `taking_turns` are known to do so already.
///
/// If a frozen claim holds one of their kinds, it leaves them, so that other claims go on.
pub(super) async fn admit(
    engine: &Engine,
    kinds: &[&str],
    taking_turns: &HashSet<String>,
) -> Result<bool, Error> {
    let admit = || async {
        let (mut tx, mut arrivals) = (engine.begin().await?, Arrivals::default());
        // The newest are taken too, so that a flood of one partition's cannot delay another's.
        let has_more = take(&mut tx, kinds, &mut arrivals, "ASC").await?
            && take(&mut tx, kinds, &mut arrivals, "DESC").await?;
        let arrivals = Vec::from_iter(arrivals.0);
        let by_kind = || {
            arrivals
                .chunk_by(|a, b| a.0.0 == b.0.0)
                .map(|all| (&all[0].0.0, all))
        };
        // A claim locks its kinds before any partition, and so never finds one locked by this.
        let kinds = Vec::from_iter(by_kind().map(|(kind, _)| kind.as_str()));
        if kinds.iter().all(|&kind| taking_turns.contains(kind)) {
            limits::lock_kinds(&mut tx, &kinds).await?;
        } else {
            for kind in kinds {
                partition_rows::start_turns(&mut tx, kind).await?;
            }
        }
        for (kind, arrivals) in by_kind() {
            let names = Vec::from_iter(arrivals.iter().map(|((_, name), _)| name.as_str()));
            let adds = arrivals.iter().any(|(_, due)| due.is_some());
            let arrive = |name: &str, partition: &mut PartitionState, now| {
                partition.reconsider(now);
                let due = names
                    .binary_search(&name)
                    .ok()
                    .and_then(|at| arrivals[at].1);
                due.into_iter().for_each(|due| partition.arrive(due, now));
            };
            partition_rows::update(&mut tx, kind, &names, adds, arrive).await?;
            if adds {
                tx.wake_kind(kind);
            }
        }
        engine.commit(tx).await.map(|()| has_more)
    };
    let unless_locked = || async {
        match admit().await {
            Err(error) if engine.connections.fault(&error) == Some(Fault::Contention) => Ok(false),
            has_more => has_more,
        }
    };
    engine.retry(unless_locked).await
}

/// Uses up the first arrivals in this order, and answers whether there may be more.
async fn take(
    tx: &mut Session<'_>,
    kinds: &[&str],
    arrivals: &mut Arrivals,
    order: &str,
) -> Result<bool, Error> {
    let first = sql!(
        "SELECT id, kind, partition_key, due_at FROM taskwheel_arrivals {ByArrivalKind}
         WHERE kind = ? ORDER BY {ArrivalOrder} {order} LIMIT ? {LockOrSkip}",
        LookupField::Name,
        LookupField::Limit,
    );
    let mut rows = Vec::new();
    for kinds in kinds.chunks(MAX_LOOKUPS) {
        let lookups = Vec::from_iter(
            kinds
                .iter()
                .map(|kind| Lookup::new(kind, 0, ARRIVALS_PER_READ)),
        );
        rows.extend(
            tx.fetch(tx.dialect.for_each(first.clone(), &lookups))
                .await?,
        );
    }
    for row in &rows {
        arrivals.add(
            &row.text("kind"),
            Some(&row.text("partition_key")),
            row.maybe_time("due_at"),
        );
    }
    for rows in rows.chunks(ARRIVALS_PER_READ) {
        let ids = Arg::list(rows.iter().map(|row| row.id()));
        tx.execute(sql!("{DeleteArrivalsWhere} id IN ?", ids))
            .await?;
    }
    Ok(rows.len() >= ARRIVALS_PER_READ)
}
