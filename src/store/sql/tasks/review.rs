//! One [review](rules::review) of many tasks, in a fixed number of statements.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, Utc};

use super::{
    records::with_ids,
    step_rows,
    write::{self, Locked},
};
use crate::{
    Error, Status, TaskId,
    store::{
        rules,
        sql::{
            connection::Session,
            text::{Arg, sql},
        },
    },
    task::Step,
};

/// The most children that one review changes, and the most that it counts, unless it has more
/// steps than that.
const CHILDREN_PER_REVIEW: usize = 4096;
/// The most children of one step. Most reviews find few of them ended.
const CHILDREN_PER_STEP: usize = 1024;

type Ending = (Status, Option<DateTime<Utc>>);

/// The tasks that need another review.
#[derive(Default)]
pub(super) struct Unfinished {
    /// Those that have more children to go through.
    pub(super) continued: BTreeSet<TaskId>,
    /// Those that met another transaction's lock.
    pub(super) postponed: BTreeSet<TaskId>,
    /// Whether a change has nudged any task.
    pub(super) has_nudged: bool,
}

struct Review {
    now: DateTime<Utc>,
    /// Every task that is locked, each once, whatever parts it plays.
    locked: BTreeMap<TaskId, Locked>,
    /// Other tasks that were read and exist.
    read: HashMap<TaskId, Ending>,
    /// Those of them whose end will nudge their dependents.
    marked: BTreeSet<TaskId>,
    steps: HashMap<TaskId, Vec<Step>>,
    unfinished: Unfinished,
}

pub(super) async fn review(tx: &mut Session<'_>, ids: &[TaskId]) -> Result<Unfinished, Error> {
    let mut review = Review {
        now: DateTime::UNIX_EPOCH,
        locked: BTreeMap::new(),
        read: HashMap::new(),
        marked: BTreeSet::new(),
        steps: HashMap::new(),
        unfinished: Unfinished::default(),
    };
    review.lock(tx, ids.iter().copied()).await?;
    let (owners, skipped): (Vec<_>, Vec<_>) =
        ids.iter().partition(|&id| review.locked.contains_key(id));
    let mut gone = Vec::new();
    for id in skipped {
        match review.read.get(&id) {
            // A running task leaves a nudge of its own when it parks or fails.
            Some((Status::Processing, _)) => {}
            Some(_) => drop(review.unfinished.postponed.insert(id)),
            None => gone.push(id),
        }
    }
    review.now = tx.now().await?;
    let has_rows = |id: &&TaskId| review.locked[*id].has_steps;
    let stored =
        step_rows::awaitable(tx, owners.iter().filter(has_rows).copied().collect()).await?;
    review.steps.clone_from(&stored);

    review.change_children(tx).await?;
    review.count_children(tx).await?;
    review.mark_targets(tx, &owners).await?;
    for &id in &owners {
        let targets = review.locked[&id].workflow().unmet_dependencies();
        let targets: HashMap<_, _> = targets.map(|id| (id, review.ending_of(id))).collect();
        if let Some(task) = review.locked.get_mut(&id) {
            let steps = review.steps.get_mut(&id).map_or(&mut [][..], |steps| steps);
            rules::review(task, steps, |id| targets.get(&id).copied()?, review.now);
        }
    }

    let steps = review.steps.iter().flat_map(|(id, steps)| {
        let changed = steps
            .iter()
            .zip(&stored[id])
            .filter(|(new, old)| new != old);
        changed.map(|(step, _)| (*id, step))
    });
    step_rows::save_children(tx, &Vec::from_iter(steps)).await?;
    // A signal may have been sent while its task was being deleted.
    step_rows::delete(tx, &gone).await?;
    review.list_waiters(tx, owners, gone).await?;
    review.unfinished.has_nudged = review
        .locked
        .values()
        .flat_map(Locked::nudges)
        .next()
        .is_some();
    write::save(tx, review.locked.into_values().collect()).await?;
    Ok(review.unfinished)
}

impl Review {
    fn ending_of(&self, id: TaskId) -> Option<Ending> {
        let locked = self.locked.get(&id).map(|it| (it.status, it.finished_at));
        locked.or_else(|| self.read.get(&id).copied())
    }

    fn not_locked(&self, ids: impl IntoIterator<Item = TaskId>) -> Vec<TaskId> {
        let ids = BTreeSet::from_iter(ids).into_iter();
        ids.filter(|id| !self.locked.contains_key(id)).collect()
    }

    /// Locks those of `ids` that nobody else has, and reads the rest.
    async fn lock(
        &mut self,
        tx: &mut Session<'_>,
        ids: impl IntoIterator<Item = TaskId>,
    ) -> Result<(), Error> {
        let ids = self.not_locked(ids);
        for ids in ids.chunks(CHILDREN_PER_REVIEW) {
            let lock = with_ids(ids.iter().copied()).then(sql!("{LockOrSkip}"));
            let tasks = write::lock(tx, lock).await?;
            self.locked
                .extend(tasks.into_iter().map(|task| (task.id, task)));
        }
        self.read(tx, ids).await
    }

    async fn read(&mut self, tx: &mut Session<'_>, ids: Vec<TaskId>) -> Result<(), Error> {
        for ids in self.not_locked(ids).chunks(CHILDREN_PER_REVIEW) {
            let select =
                sql!("SELECT id, status, finished_at, has_dependents FROM taskwheel_tasks");
            for row in tx.fetch(select.then(with_ids(ids.iter().copied()))).await? {
                self.read
                    .insert(row.id(), (row.status(), row.maybe_time("finished_at")));
                self.marked
                    .extend(row.flag("has_dependents").then(|| row.id()));
            }
        }
        Ok(())
    }

    /// How many children of each step to go through.
    fn page(&self) -> usize {
        let steps = self.steps.values().flatten();
        let groups = steps.filter(|step| step.children.is_some()).count();
        (CHILDREN_PER_REVIEW / groups.max(1)).clamp(32, CHILDREN_PER_STEP)
    }

    async fn change_children(&mut self, tx: &mut Session<'_>) -> Result<(), Error> {
        let (page, mut pages) = (self.page(), Vec::new());
        let mut steps = std::mem::take(&mut self.steps);
        for (&parent, steps) in &mut steps {
            for step in steps {
                let ids = rules::children_to_change(&self.locked[&parent], step, page);
                pages.push((parent, step, ids));
            }
        }
        let children = Vec::from_iter(pages.iter().flat_map(|(.., ids)| ids).copied());
        self.lock(tx, children).await?;
        for (parent, step, ids) in pages {
            let mut change = |id: &TaskId| match self.locked.get_mut(id) {
                None if self.read.contains_key(id) => {
                    self.unfinished.postponed.insert(parent);
                    false
                }
                child => rules::change_child(step, child.map(|it| &mut **it), self.now),
            };
            if ids.iter().all(&mut change) && ids.len() == page {
                self.unfinished.continued.insert(parent);
            }
        }
        self.steps = steps;
        Ok(())
    }

    async fn count_children(&mut self, tx: &mut Session<'_>) -> Result<(), Error> {
        let (page, mut steps) = (self.page(), std::mem::take(&mut self.steps));
        let children = steps
            .values()
            .flatten()
            .flat_map(|it| rules::children_to_count(it, page));
        self.read(tx, Vec::from_iter(children)).await?;
        for (&parent, steps) in &mut steps {
            for step in steps {
                let ids = rules::children_to_count(step, page);
                let status = |id| self.ending_of(id).map(|(status, _)| status);
                let count = |&id: &TaskId| rules::count_child(step, status(id), self.now);
                if ids.iter().all(count) && ids.len() == page {
                    self.unfinished.continued.insert(parent);
                }
            }
        }
        self.steps = steps;
        Ok(())
    }

    /// Reads the unmet dependencies of `owners`, and makes sure that their ends will leave nudges.
    async fn mark_targets(&mut self, tx: &mut Session<'_>, owners: &[TaskId]) -> Result<(), Error> {
        let mut links = Vec::new();
        for owner in owners.iter().map(|id| &self.locked[id]) {
            let targets = owner.workflow().unmet_dependencies();
            links.extend(
                targets
                    .filter(|_| rules::awaits_tasks(owner))
                    .map(|it| (owner.id, it)),
            );
        }
        let targets = |links: &[(_, TaskId)]| Vec::from_iter(links.iter().map(|&(_, it)| it));
        self.read(tx, targets(&links)).await?;
        links.retain(|(_, target)| {
            let may_change = |(status, _)| status != Status::Succeeded;
            !self.marked.contains(target) && self.ending_of(*target).is_some_and(may_change)
        });
        self.lock(tx, targets(&links)).await?;
        for (owner, target) in links {
            match self.locked.get_mut(&target) {
                Some(target) => target.has_dependents |= target.status != Status::Succeeded,
                None => drop(self.unfinished.postponed.insert(owner)),
            }
        }
        Ok(())
    }

    /// Keeps the list of the tasks that wait for other tasks, which the sweep goes through.
    async fn list_waiters(
        &self,
        tx: &mut Session<'_>,
        owners: Vec<TaskId>,
        mut done: Vec<TaskId>,
    ) -> Result<(), Error> {
        let mut waiting = Vec::new();
        for task in owners.iter().map(|id| &self.locked[id]) {
            if rules::awaits_tasks(task) {
                waiting.push(task.id.into());
            } else if task.workflow().has_children || task.workflow().dependencies.is_some() {
                done.push(task.id);
            }
        }
        if !waiting.is_empty() {
            let insert =
                sql!("{InsertNew} taskwheel_waiters (task_id)").then(tx.dialect.rows(1, waiting));
            tx.execute(insert.then(sql!("{UnlessTaken}"))).await?;
        }
        if !done.is_empty() {
            let delete = sql!(
                "DELETE FROM taskwheel_waiters WHERE task_id IN ?",
                Arg::list(done)
            );
            tx.execute(delete).await?;
        }
        Ok(())
    }
}
