//! The part of a store that remembers steps, and wakes the tasks that wait for them.

use async_trait::async_trait;
use serde::Serialize;

use super::{Claim, NewStep, ValidTask};
use crate::{
    Error, StepKind, TaskId, TaskRecord,
    task::{
        Step, json,
        limits::{STEP_BYTES, check_name},
    },
};

/// A store that runs workflows, dependencies and shards.
///
/// Beside these methods it keeps each task's [`workflow`](TaskRecord::workflow), and refuses a
/// dependency on a task that it does not have. It [reviews](super::rules::review) the tasks that
/// [`rules::nudges`](super::rules::nudges) names, and deletes a task's steps with it. It prunes no
/// task that a parent or a dependent [still needs](super::rules::needs_its_targets).
///
/// A service calls [`signal`](super::TaskStoreExt::signal) and the methods of a running
/// [`Task`](crate::Task) in place of this trait.
#[async_trait]
pub trait WorkflowStore: Send + Sync {
    /// Called before a run first uses a step. A store that older consumers share refuses here.
    async fn prepare_workflows(&self) -> Result<(), Error> {
        Ok(())
    }

    /// The steps of a task, in any order: all of them, or those with `name`.
    async fn read_steps(&self, task: TaskId, name: Option<&str>) -> Result<Vec<Step>, Error>;

    /// Applies [`rules::fill_step`](super::rules::fill_step), and adds `step` unless the task has
    /// one of its kind and name. Answers with the value of the one that it has now.
    async fn save_step(&self, claim: Claim, step: &NewStep) -> Result<Option<String>, Error>;

    /// Adds `children` and the step of [`rules::spawn`](super::rules::spawn) at once, and answers
    /// with that step. If the task has it already, this adds nothing.
    async fn save_children(
        &self,
        claim: Claim,
        name: &str,
        children: Vec<ValidTask>,
    ) -> Result<Step, Error>;

    /// Adds `signal` if [`rules::takes_signal`](super::rules::takes_signal) allows and the task has
    /// none of its name, and then reviews the task. Answers whether it was added.
    async fn save_signal(&self, task: TaskId, signal: &NewStep) -> Result<bool, Error>;

    /// Those of `ids` that exist, in any order, with their outputs. Payloads may be left empty.
    async fn read_outputs(&self, ids: &[TaskId]) -> Result<Vec<TaskRecord>, Error>;
}

/// The feature's name in errors.
pub(crate) const WORKFLOWS: &str = "workflows";

/// Checks the name and the value of a step or a signal.
pub(crate) fn new_step(
    kind: StepKind,
    name: &str,
    value: &impl Serialize,
) -> Result<NewStep, Error> {
    check_name(kind.as_str(), name)?;
    let value = json::encode(kind.as_str(), value, STEP_BYTES)?;
    Ok(NewStep::new(kind, name, Some(value)))
}
