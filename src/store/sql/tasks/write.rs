//! The one path by which a task changes after its claim, or is deleted.
//!
//! Each write takes one statement for all of its tasks, and ends in [`follow_up`].

use std::{
    collections::HashSet,
    ops::{Deref, DerefMut},
};

use super::{
    dependencies, functions, hooks, key_rows,
    nudges::{self, Nudge},
    queueing::{Arrivals, Place},
    records::{self, with_ids},
    review_nudges, step_rows,
};
use crate::{
    Error, Status, TaskId, TaskRecord,
    store::{
        Claim, Wakeup,
        failure::is_failed_by_store,
        rules,
        sql::{
            connection::Session,
            dialect::SqlDialect,
            text::{Arg, Sql, json_unless_empty, sql},
        },
    },
    task::limits::MAX_COUNT,
};

/// A locked task that remembers how it is stored. Apply [rules](crate::store::rules) to it, and
/// [`save`] it.
pub(crate) struct Locked {
    stored: TaskRecord,
    task: TaskRecord,
}

impl From<TaskRecord> for Locked {
    fn from(task: TaskRecord) -> Self {
        Self {
            stored: task.clone(),
            task,
        }
    }
}

impl Locked {
    /// The reviews that saving it asks for.
    pub(super) fn nudges(&self) -> impl Iterator<Item = rules::Nudge> {
        let has_changed = self.task != self.stored;
        rules::nudges(Some(self.stored.status), &self.task).filter(move |_| has_changed)
    }
}

impl Deref for Locked {
    type Target = TaskRecord;

    fn deref(&self) -> &TaskRecord {
        &self.task
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut TaskRecord {
        &mut self.task
    }
}

/// Loads the tasks that `rest` picks and locks, as [`records::load`] does.
pub(crate) async fn lock(tx: &mut Session<'_>, rest: Sql<'_>) -> Result<Vec<Locked>, Error> {
    let tasks = records::load(tx, rest).await?;
    Ok(tasks.into_iter().map(Locked::from).collect())
}

const IS_UNAWAITED: &str = "serial_key IS NULL AND partition_key IS NULL AND parent_id IS NULL AND has_dependents IS NOT TRUE";

type Cell = for<'t> fn(&'t TaskRecord) -> Arg<'t>;

/// The columns of a task's [`Place`]. With a partition they are always written, and together.
const PLACE_COLUMNS: &[(&str, Cell)] = &[
    ("run_at", |task| Place::of(task).run_at.into()),
    ("queue_state", |task| Place::of(task).state.into()),
    ("queue_rank", |task| Place::of(task).rank.into()),
    ("queue_run_at", |task| Place::of(task).queue_run_at.into()),
];

/// The other columns that a rule may change.
const COLUMNS: &[(&str, Cell)] = &[
    ("status", |task| task.status.as_str().into()),
    ("finished_at", |task| task.finished_at.into()),
    ("attempts", |task| task.attempts.into()),
    ("recoveries", |task| task.recoveries.into()),
    ("last_error", |task| task.last_error.as_ref().into()),
    ("failures", |task| json_unless_empty(&task.failures).into()),
    ("lease", |task| task.lease.into()),
    ("token", |task| task.token.into()),
    ("cancel_requested", |task| task.cancel_requested.into()),
    ("blocked", |task| {
        i64::from(task.blocked || task.holds_line).into()
    }),
    ("output", |task| task.output.as_ref().into()),
    ("expires_at", |task| task.expires_at.into()),
    ("failure_cause", |task| {
        task.failure_cause.map(|cause| cause.as_str()).into()
    }),
    ("hook", |task| task.hook.into()),
    ("parked_at", |task| task.parked_at.into()),
    ("workflow", |task| json_unless_empty(&task.workflow).into()),
    ("has_steps", |task| task.has_steps.into()),
    ("has_dependents", |task| task.has_dependents.into()),
    // Only a replacement changes the rest.
    ("payload", |task| (&task.payload).into()),
    ("checkpoint", |task| task.checkpoint.as_ref().into()),
    ("partition_key", |task| task.partition.as_ref().into()),
    ("priority", |task| task.priority.into()),
    ("max_attempts", |task| task.max_attempts.into()),
    ("metadata", |task| json_unless_empty(&task.metadata).into()),
    ("policy", |task| records::policy_word(&task.policy)),
    ("policy_micros", |task| records::policy_micros(&task.policy)),
];

/// Cancels each of `tasks` that waits for another run while a successor has taken its key.
pub(super) async fn give_way(tx: &mut Session<'_>, tasks: &mut [Locked]) -> Result<(), Error> {
    let heads = tasks
        .iter_mut()
        .filter(|task| task.policy.is_some() && task.status == Status::Pending && !task.blocked);
    let mut heads = Vec::from_iter(heads);
    let lines = heads.iter().filter_map(|task| task.serial_key.as_deref());
    let successors = records::first_in_line(tx, lines.collect()).await?;
    let lines = HashSet::<_>::from_iter(successors.iter().map(|row| row.text("serial_key")));
    heads.retain(|task| {
        task.serial_key
            .as_ref()
            .is_some_and(|key| lines.contains(key))
    });
    if !heads.is_empty() {
        let now = tx.now().await?;
        for task in heads {
            rules::give_way(task, now);
        }
    }
    Ok(())
}

/// Writes back the columns that changed. A task that has a successor [gives way](give_way), and
/// one that has failed for good gets its hook.
pub(crate) async fn save(tx: &mut Session<'_>, mut tasks: Vec<Locked>) -> Result<(), Error> {
    give_way(tx, &mut tasks).await?;
    // The hooks come first, so that the same `UPDATE` notes their ids.
    let failed = tasks
        .iter_mut()
        .filter(|it| rules::calls_hook(it.stored.status, &it.task));
    hooks::add(tx, failed.map(|locked| &mut locked.task).collect()).await?;
    update(tx, &mut tasks).await?;
    let unseen = (tasks.iter()).filter(|it| is_failed_by_store(it.stored.status, &it.task));
    tx.failures.extend(unseen.map(|locked| locked.task.clone()));
    follow_up(
        tx,
        tasks
            .iter()
            .map(|it| (Some(it.stored.status), &it.task))
            .collect(),
    )
    .await
}

/// Writes back pending tasks that an enqueue may have replaced. That moves no line.
pub(super) async fn save_replaced(
    tx: &mut Session<'_>,
    mut tasks: Vec<Locked>,
) -> Result<(), Error> {
    update(tx, &mut tasks).await?;
    let mut arrivals = Arrivals::default();
    for task in &tasks {
        tx.wake_kind(&task.kind);
        arrivals.add_change(Some(Status::Pending), task);
        // The replacement may have moved it out of a partition that a limit holds.
        arrivals.add(&task.kind, task.stored.partition.as_deref(), None);
    }
    arrivals.leave(tx).await
}

/// Writes the columns that changed, and keeps only the tasks that did.
async fn update(tx: &mut Session<'_>, tasks: &mut Vec<Locked>) -> Result<(), Error> {
    tasks.retain(|locked| locked.task != locked.stored);
    let has_changed =
        |(_, cell): &&(_, Cell)| tasks.iter().any(|it| cell(&it.task) != cell(&it.stored));
    let is_partitioned = tasks
        .iter()
        .any(|it| it.partition.is_some() || it.stored.partition.is_some());
    let place = PLACE_COLUMNS
        .iter()
        .filter(|column| is_partitioned || has_changed(column));
    let columns = Vec::from_iter(place.chain(COLUMNS.iter().filter(has_changed)));
    let rows = tasks.iter().map(|task| {
        let cells = columns.iter().map(|(_, cell)| cell(task));
        (task.id, Vec::from_iter(cells))
    });
    let (rows, dialect) = (Vec::from_iter(rows), tx.dialect);
    let bytes = |(_, cells): &(_, Vec<Arg>)| cells.iter().filter_map(Arg::text).map(str::len).sum();
    for rows in tx.chunks(&rows, dialect.sql().max_updated_rows, bytes) {
        let mut update = sql!("UPDATE taskwheel_tasks {ById}");
        for (at, (name, _)) in columns.iter().enumerate() {
            let values = rows.iter().map(|(id, cells)| (*id, cells[at].clone()));
            update.text.push_str(if at == 0 { " SET" } else { "," });
            update = update
                .then(sql!("{name} ="))
                .then(dialect.per_task(values.collect()));
        }
        let ids = Arg::list(rows.iter().map(|&(id, _)| id));
        tx.execute(update.then(sql!("WHERE id IN ?", ids))).await?;
    }
    Ok(())
}

/// Deletes locked tasks, whose [key rows](key_rows::lock_rows_of) are locked too.
pub(crate) async fn delete(tx: &mut Session<'_>, tasks: &[Locked]) -> Result<(), Error> {
    let with_policies = tasks.iter().filter(|task| task.policy.is_some());
    key_rows::delete_rows_of(tx, with_policies.map(|task| task.id).collect()).await?;
    let dependents = tasks.iter().filter(|task| task.workflow.is_some());
    dependencies::unlink(tx, dependents.map(|task| task.id).collect()).await?;
    delete_finished(tx, &Vec::from_iter(tasks.iter().map(|task| task.id))).await?;
    follow_up(
        tx,
        tasks.iter().map(|locked| (None, &locked.task)).collect(),
    )
    .await
}

/// Deletes locked tasks that nothing waits for, and their steps.
pub(super) async fn delete_finished(tx: &mut Session<'_>, ids: &[TaskId]) -> Result<(), Error> {
    if !ids.is_empty() {
        tx.execute(sql!(
            "{DeleteTasksWhere} id IN ?",
            Arg::list(ids.iter().copied())
        ))
        .await?;
    }
    step_rows::delete(tx, ids).await
}

/// Records successes as [`rules::settle`](crate::store::rules::settle) does, but without reading
/// the tasks first. The answer is `false` if a claim is stale, and the others must be rolled back.
///
/// Each claim comes with its task's output. `has_followers` is what is known of any of the tasks.
pub(super) async fn succeed(
    session: &mut Session<'_>,
    tasks: &[(Claim, Option<&str>)],
    has_followers: Option<bool>,
) -> Result<bool, Error> {
    let claims = Vec::from_iter(tasks.iter().map(|&(claim, _)| claim));
    let (dialect, (mark_in_row, mark_by_lock)) = (session.dialect, session_marks(session));
    let update = |lease: &str| {
        let outputs = tasks.iter().map(|&(claim, it)| (claim.id, it.into()));
        sql!("UPDATE taskwheel_tasks {ById} SET lease = {lease},")
            .then(success(dialect.per_task(outputs.collect())))
            .then(mark_in_row.clone())
            .then(sql!("WHERE"))
            .then(owned(dialect, &claims))
    };
    // A row that is locked but not changed bears no mark, so recovery could not end its caller's session.
    let must_match = session.keeps_needless_locks();
    // Nothing follows from the success of a task that no other waits for, so it needs one statement.
    let left = match has_followers {
        Some(true) => tasks.len(),
        None if must_match => tasks.len(),
        // A task may have gained a dependent since its claim. It keeps its lease, which tells its
        // consumer's settle to follow up.
        Some(false) if must_match => {
            let lease = format!("CASE WHEN {IS_UNAWAITED} THEN NULL ELSE lease END");
            return Ok(session.execute(update(&lease)).await?.rows == tasks.len());
        }
        _ if dialect.sql().has_functions => functions::succeed(session, tasks).await?.len(),
        _ => {
            let plain = update("NULL").then(sql!("AND {IS_UNAWAITED}"));
            tasks.len() - session.execute(plain).await?.rows
        }
    };
    if left == 0 {
        return Ok(true);
    }
    session.avoid_stale_plans();
    let awaited =
        with_ids(claims.iter().map(|claim| claim.id)).then(sql!("AND NOT ({IS_UNAWAITED})"));
    if let Err(refusal) = session.require_atomic("completing a task that others wait for") {
        let is_stale = records::load(session, awaited).await?.is_empty();
        return if is_stale { Ok(false) } else { Err(refusal) };
    }
    if session
        .execute(update("NULL").then(mark_by_lock))
        .await?
        .rows
        < left
    {
        return Ok(false);
    }
    let tasks = records::load(session, awaited).await?;
    let changes = tasks.iter().map(|task| (Some(Status::Processing), task));
    follow_up(session, changes.collect()).await.map(|()| true)
}

/// What ends the assignments, and the statement, of a write under a claim. They mark a caller's
/// session, so that recovery can end it if the caller stalls.
pub(super) fn session_marks(session: &Session<'_>) -> (Sql<'static>, Sql<'static>) {
    match session.is_borrowed() {
        true => (sql!("{MarkSessionInRow}"), sql!("{MarkSessionByLock}")),
        false => Default::default(),
    }
}

/// The assignments that make a task a success, with the expression for its `output`.
pub(super) fn success(output: Sql<'_>) -> Sql<'_> {
    let assignments = sql!(
        "status = 'succeeded', finished_at = {Now}, cancel_requested = FALSE, expires_at = NULL, queue_state = NULL,
         attempts = CASE WHEN attempts < {MAX_COUNT} THEN attempts + 1 ELSE attempts END, output ="
    );
    assignments.then(output)
}

/// The guard on every write by a worker that reads no task first.
pub(super) fn owned(dialect: &dyn SqlDialect, claims: &[Claim]) -> Sql<'static> {
    let ids = match claims {
        [claim] => sql!("id = ?", claim.id),
        _ => sql!("id IN ?", Arg::list(claims.iter().map(|claim| claim.id))),
    };
    let tokens = claims.iter().map(|claim| (claim.id, claim.token.into()));
    let tokens = dialect.per_task(tokens.collect());
    ids.then(sql!("AND token ="))
        .then(tokens)
        .then(sql!("AND {IsProcessing}"))
}

/// Does what must follow when tasks have changed from these statuses, or with `None` been deleted.
pub(super) async fn follow_up(
    tx: &mut Session<'_>,
    changes: Vec<(Option<Status>, &TaskRecord)>,
) -> Result<(), Error> {
    let (mut lines, mut reviews, mut arrivals) = (Vec::new(), Vec::new(), Arrivals::default());
    for (before, task) in changes {
        arrivals.add_change(before, task);
        let earlier = reviews.len();
        reviews.extend(rules::nudges(before, task));
        lines.extend(
            task.serial_key
                .as_ref()
                .map(|key| Nudge::new(key, &task.kind)),
        );
        if task.cancel_requested && task.status == Status::Processing {
            tx.wakeups.push(Wakeup::Renew);
        } else if task.status == Status::Pending || reviews.len() > earlier {
            // Any consumer's next claim makes the reviews.
            tx.wake_kind(&task.kind);
        }
    }
    nudges::leave(tx, lines).await?;
    arrivals.leave(tx).await?;
    review_nudges::leave(tx, reviews, 0).await
}
