//! [`WorkflowStore`] in memory.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{MemoryStore, State, table::Table};
use crate::{
    Error, Status, StepKind, TaskId, TaskRecord,
    store::{
        Claim, NewStep, ValidTask, WorkflowStore,
        rules::{self, Nudge},
    },
    task::Step,
};

#[async_trait]
impl WorkflowStore for MemoryStore {
    async fn read_steps(&self, task: TaskId, name: Option<&str>) -> Result<Vec<Step>, Error> {
        let table = &self.state.lock().table;
        let steps = table
            .steps
            .get(&task)
            .into_iter()
            .flat_map(|it| it.values());
        let wanted = steps.filter(|step| name.is_none_or(|name| step.name == name));
        Ok(wanted.cloned().collect())
    }

    async fn save_step(&self, claim: Claim, step: &NewStep) -> Result<Option<String>, Error> {
        self.with(|State { table, .. }, now| {
            table.fill_step(claim)?;
            let steps = table.steps.entry(claim.id).or_default();
            let stored = steps.entry((step.kind, step.name.clone()));
            Ok(stored.or_insert_with(|| step.stored_at(now)).value.clone())
        })
    }

    async fn save_children(
        &self,
        claim: Claim,
        name: &str,
        children: Vec<ValidTask>,
    ) -> Result<Step, Error> {
        self.with(|State { table, .. }, now| {
            table.fill_step(claim)?;
            let key = (StepKind::Children, name.to_owned());
            if let Some(step) = table.steps.get(&claim.id).and_then(|it| it.get(&key)) {
                return Ok(step.clone());
            }
            let ids = Vec::from_iter(children.into_iter().map(|it| table.insert(it, now).id()));
            let step = table.update(claim.id, |parent| rules::spawn(parent, name, ids, now));
            let step = step.ok_or(Error::Stale)?;
            table
                .steps
                .entry(claim.id)
                .or_default()
                .insert(key, step.clone());
            Ok(step)
        })
    }

    async fn save_signal(&self, task: TaskId, signal: &NewStep) -> Result<bool, Error> {
        self.with(|State { table, .. }, now| {
            let (key, steps) = ((signal.kind, signal.name.clone()), table.steps.get(&task));
            let status = table.ending_of(task).map(|(status, _)| status);
            let is_new = rules::takes_signal(task, status, steps.map_or(0, |it| it.len()))?
                && table.get(task).is_some()
                && !steps.is_some_and(|steps| steps.contains_key(&key));
            if is_new {
                table
                    .steps
                    .entry(task)
                    .or_default()
                    .insert(key, signal.stored_at(now));
                table.nudges.insert(Nudge::Task(task));
            }
            Ok(is_new)
        })
    }

    async fn read_outputs(&self, ids: &[TaskId]) -> Result<Vec<TaskRecord>, Error> {
        let table = &self.state.lock().table;
        Ok(ids
            .iter()
            .filter_map(|&id| table.get(id))
            .cloned()
            .collect())
    }
}

impl Table {
    fn fill_step(&mut self, claim: Claim) -> Result<(), Error> {
        let fill = |task: &mut _| rules::fill_step(task, claim.token);
        self.update(claim.id, fill).ok_or(Error::Stale)?
    }

    pub(super) fn ending_of(&self, id: TaskId) -> Option<(Status, Option<DateTime<Utc>>)> {
        let ending = |task: &TaskRecord| (task.status, task.finished_at);
        self.get(id)
            .map(ending)
            .or_else(|| self.shrunk(id).as_ref().map(ending))
    }

    /// Reviews the nudged tasks, and those that this nudges in turn.
    pub(super) fn review_nudged(&mut self) {
        while let Some(nudge) = self.nudges.pop_first() {
            match nudge {
                Nudge::Task(id) => self.review(id),
                Nudge::DependentsOf(id) => {
                    let dependents = self.index.dependents.get(&id).into_iter().flatten();
                    self.nudges.extend(dependents.map(|&id| Nudge::Task(id)));
                }
            }
        }
    }

    fn review(&mut self, id: TaskId) {
        /// A review that finds one more child ended should not list many.
        const PAGE: usize = 16;
        let (Some(mut task), now) = (self.get(id).cloned(), self.now) else {
            return;
        };
        let stored = self.steps.get(&id).into_iter().flat_map(|it| it.values());
        let mut steps = Vec::from_iter(stored.filter(|it| it.kind != StepKind::Step).cloned());
        for step in &mut steps {
            while let ids = rules::children_to_change(&task, step, PAGE)
                && !ids.is_empty()
                && ids.into_iter().all(|child| {
                    let changed = self.update(child, |it| rules::change_child(step, Some(it), now));
                    changed.unwrap_or_else(|| rules::change_child(step, None, now))
                })
            {}
            let status = |child| self.get(child).map(|task| task.status);
            while let ids = rules::children_to_count(step, PAGE)
                && !ids.is_empty()
                && (ids.into_iter()).all(|child| rules::count_child(step, status(child), now))
            {
            }
        }
        // Changing the children may have changed the task too, or dropped it if it had finished.
        let Some(stored) = self.get(id) else {
            return;
        };
        task.clone_from(stored);
        rules::review(&mut task, &mut steps, |target| self.ending_of(target), now);
        let has_changed = *stored != task;
        for step in steps.into_iter().filter(|step| step.children.is_some()) {
            let key = (step.kind, step.name.clone());
            self.steps.entry(id).or_default().insert(key, step);
        }
        if has_changed {
            self.update(id, |stored| *stored = task);
        }
    }
}
