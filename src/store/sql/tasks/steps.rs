//! Saving steps, signals and children.

use super::{
    insert::insert_at,
    records::{self, with_ids},
    review_nudges, step_rows, write,
};
use crate::{
    Error, StepKind, TaskId, TaskRecord,
    store::{
        Claim, NewStep, ValidTask,
        rules::{self, Nudge},
        sql::{connection::Session, engine::Engine, text::sql},
    },
    task::Step,
};

pub(crate) async fn read(
    engine: &Engine,
    task: TaskId,
    name: Option<&str>,
) -> Result<Vec<Step>, Error> {
    let rows = engine.read_by_index(step_rows::select(task, name)).await?;
    Ok(rows.iter().filter_map(step_rows::read).collect())
}

/// Does as [`rules::fill_step`] does, but without reading the task first, and adds the step. The
/// answer is `false` if the task had it already.
pub(crate) async fn add(tx: &mut Session<'_>, claim: Claim, step: &NewStep) -> Result<bool, Error> {
    tx.require_atomic("saving a step")?;
    tx.avoid_stale_plans();
    // Recovery ends a caller's session that stalls before its commit, and finds it by these.
    let (mark_in_row, mark_by_lock) = match tx.is_borrowed() {
        true => (sql!("{MarkStepInRow}"), sql!("{MarkSessionByLock}")),
        false => Default::default(),
    };
    let fill =
        sql!("UPDATE taskwheel_tasks {ById} SET has_steps = TRUE, attempts = 0, recoveries = 0")
            .then(mark_in_row)
            .then(sql!("WHERE"))
            .then(write::owned(tx.dialect, &[claim]))
            .then(mark_by_lock);
    match tx.execute(fill).await?.rows {
        0 => Err(Error::Stale),
        _ => step_rows::add(tx, claim.id, step).await,
    }
}

/// Answers with the value that the step has now.
pub(crate) async fn save(
    engine: &Engine,
    claim: Claim,
    step: &NewStep,
) -> Result<Option<String>, Error> {
    let attempt = || async {
        let mut tx = engine.begin().await?;
        let value = match add(&mut tx, claim, step).await? {
            true => step.value.clone(),
            false => {
                let earlier = step_rows::find(&mut tx, claim.id, step.kind, &step.name).await?;
                earlier.and_then(|step| step.value)
            }
        };
        engine.commit(tx).await.map(|()| value)
    };
    engine.retry(attempt).await
}

pub(crate) async fn spawn(
    tx: &mut Session<'_>,
    claim: Claim,
    name: &str,
    children: &[ValidTask],
) -> Result<Step, Error> {
    let mut parents = write::lock(tx, with_ids([claim.id]).then(sql!("{Lock}"))).await?;
    let parent = parents.first_mut().ok_or(Error::Stale)?;
    rules::fill_step(parent, claim.token)?;
    if let Some(step) = step_rows::find(tx, claim.id, StepKind::Children, name).await? {
        return Ok(step);
    }
    let now = tx.now().await?;
    let added = insert_at(tx, children, Some(now)).await?;
    let step = rules::spawn(parent, name, added.iter().map(|child| child.id()), now);
    step_rows::save_children(tx, &[(claim.id, &step)]).await?;
    write::save(tx, parents).await.map(|()| step)
}

/// Adds a signal in the session's transaction. It leaves the task's row alone, so it neither waits
/// for the task's handler nor holds it up.
pub(crate) async fn signal(
    tx: &mut Session<'_>,
    task: TaskId,
    signal: &NewStep,
) -> Result<bool, Error> {
    tx.require_atomic("sending a signal")?;
    let columns = sql!(
        "id, kind, status, (SELECT COUNT(*) FROM taskwheel_steps WHERE task_id = ?) AS steps",
        task
    );
    let row = records::select_latest(tx, columns, &[task]).await?.pop();
    let (status, steps) = row
        .as_ref()
        .map(|row| (row.status(), row.size("steps")))
        .unzip();
    let is_new = rules::takes_signal(task, status, steps.unwrap_or_default())?
        && step_rows::add(tx, task, signal).await?;
    if let Some(row) = row.filter(|_| is_new) {
        tx.wake_kind(&row.text("kind"));
        review_nudges::leave(tx, [Nudge::Task(task)], 0).await?;
    }
    Ok(is_new)
}

pub(crate) async fn outputs(engine: &Engine, ids: &[TaskId]) -> Result<Vec<TaskRecord>, Error> {
    let (mut tx, mut tasks) = (engine.long_reader().await?, Vec::new());
    for ids in ids.chunks(tx.dialect.sql().max_rows) {
        let contents = "NULL AS payload, NULL AS checkpoint, output";
        tasks.extend(records::load_with(&mut tx, contents, with_ids(ids.iter().copied())).await?);
    }
    engine.commit(tx).await.map(|()| tasks)
}
