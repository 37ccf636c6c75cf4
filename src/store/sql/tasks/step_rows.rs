//! The table of steps.

use std::collections::HashMap;

use crate::{
    Error, StepKind, TaskId,
    store::{
        NewStep,
        sql::{
            connection::Session,
            text::{Arg, Row, Sql, json_unless_empty, sql},
        },
    },
    task::Step,
};

const PRIMARY_KEY: &str = "task_id, name, step_kind";
const COLUMNS: &str = "task_id, name, step_kind, started_at, finished_at";

/// Selects the steps of a task for [`read`]: all, or those with `name`.
pub(super) fn select(task: TaskId, name: Option<&str>) -> Sql<'_> {
    let all = sql!(
        "SELECT {COLUMNS}, step_value FROM taskwheel_steps WHERE task_id = ?",
        task
    );
    all.then(
        name.map(|name| sql!("AND name = ?", name))
            .unwrap_or_default(),
    )
}

/// Passes over a row of a kind that this release does not know.
pub(super) fn read(row: &Row) -> Option<Step> {
    let word = row.text("step_kind");
    let kind = *StepKind::ALL.iter().find(|kind| kind.as_str() == word)?;
    let mut step = Step::new(kind, row.text("name"), row.time("started_at"));
    step.finished_at = row.maybe_time("finished_at");
    match kind {
        StepKind::Children => step.children = Some(row.collection("step_value")),
        _ => step.value = row.maybe_json("step_value"),
    }
    Some(step)
}

pub(super) async fn find(
    tx: &mut Session<'_>,
    task: TaskId,
    kind: StepKind,
    name: &str,
) -> Result<Option<Step>, Error> {
    let rows = tx.fetch(select(task, Some(name))).await?;
    Ok(rows.iter().filter_map(read).find(|step| step.kind == kind))
}

/// The steps of each of `tasks` that it could wait for, without their values.
pub(crate) async fn awaitable(
    tx: &mut Session<'_>,
    tasks: Vec<TaskId>,
) -> Result<HashMap<TaskId, Vec<Step>>, Error> {
    let mut steps = HashMap::<_, Vec<_>>::new();
    if tasks.is_empty() {
        return Ok(steps);
    }
    let select = sql!(
        "SELECT {COLUMNS}, CASE WHEN step_kind = 'children' THEN step_value END AS step_value
         FROM taskwheel_steps WHERE task_id IN ? AND step_kind IN ('signal', 'children')",
        Arg::list(tasks),
    );
    for row in tx.fetch(select).await? {
        steps
            .entry(TaskId::new(row.int("task_id")))
            .or_default()
            .extend(read(&row));
    }
    Ok(steps)
}

/// Adds a filled step, and answers `false` if the task has one of its kind and name.
pub(super) async fn add(tx: &mut Session<'_>, task: TaskId, step: &NewStep) -> Result<bool, Error> {
    let insert = sql!(
        "{InsertNew} taskwheel_steps ({COLUMNS}, step_value) VALUES (?, ?, ?, {Now} - ?, {Now}, ?) {UnlessTaken}",
        task,
        &step.name,
        step.kind.as_str(),
        step.duration,
        step.value.as_ref(),
    );
    Ok(tx.execute(insert).await?.rows > 0)
}

/// Adds or overwrites steps that list children. Their tasks must be locked.
pub(super) async fn save_children(
    tx: &mut Session<'_>,
    steps: &[(TaskId, &Step)],
) -> Result<(), Error> {
    let cells = steps.iter().map(|&(task, step)| -> [Arg; 6] {
        [
            task.into(),
            (&step.name).into(),
            step.kind.as_str().into(),
            step.started_at.into(),
            step.finished_at.into(),
            json_unless_empty(&step.children).into(),
        ]
    });
    let (rows, dialect) = (Vec::from_iter(cells), tx.dialect);
    let bytes = |row: &[Arg; 6]| row.iter().filter_map(Arg::text).map(str::len).sum();
    for rows in tx.chunks(&rows, dialect.sql().max_rows, bytes) {
        let insert = sql!("INSERT INTO taskwheel_steps ({COLUMNS}, step_value)")
            .then(dialect.rows(6, rows.concat()))
            .then(dialect.or_update(PRIMARY_KEY, &["finished_at", "step_value"]));
        tx.execute(insert).await?;
    }
    Ok(())
}

pub(super) async fn delete(tx: &mut Session<'_>, tasks: &[TaskId]) -> Result<(), Error> {
    if !tasks.is_empty() {
        let ids = Arg::list(tasks.iter().copied());
        tx.execute(sql!("{DeleteStepsWhere} task_id IN ?", ids))
            .await?;
    }
    Ok(())
}
