//! The tasks, and the indexes that every change keeps true.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, Utc};

use super::queue::{Partitions, Tasks};
use crate::{
    Enqueued, Status, StepKind, TaskId, TaskRecord,
    store::{
        Cursor, NewestTask, ValidTask, Wakeup,
        failure::{is_failed_by_store, report_failure},
        rules::{self, KindLimiter, Nudge},
    },
    task::{Dependencies, Step},
    time::later,
};

pub(super) struct Table {
    pub(super) rows: BTreeMap<TaskId, Box<TaskRecord>>,
    pub(super) steps: HashMap<TaskId, BTreeMap<(StepKind, String), Step>>,
    /// The reviews that the operation under way has asked for.
    pub(super) nudges: BTreeSet<Nudge>,
    pub(super) index: Index,
    pub(super) keep_finished: usize,
    /// The time of the operation under way.
    pub(super) now: DateTime<Utc>,
    /// For the store to pass on once it has let go of the lock.
    pub(super) wakeups: Vec<Wakeup>,
    last_id: i64,
}

#[derive(Default)]
pub(super) struct Index {
    pub(super) kinds: BTreeMap<String, Kind>,
    pub(super) processing: BTreeSet<TaskId>,
    /// The finished tasks, after the time from which each may be dropped.
    pub(super) finished: BTreeSet<(DateTime<Utc>, TaskId)>,
    /// Finished tasks that are left out of `finished`, under the task for whose sake they are kept.
    kept_for: HashMap<TaskId, Vec<TaskId>>,
    /// The tasks that depend on each task.
    pub(super) dependents: HashMap<TaskId, BTreeSet<TaskId>>,
    /// The tasks that have an expiry and are not running.
    pub(super) expiring: BTreeSet<(DateTime<Utc>, TaskId)>,
    /// The unfinished tasks of each schedule, other than those of backfills.
    pub(super) scheduled: HashMap<String, BTreeSet<TaskId>>,
    /// The newest task of each schedule. One that has finished stays listed when its row is gone.
    pub(super) newest: HashMap<String, NewestTask>,
    /// The line of each serial key, after whether each task is other than the head.
    pub(super) lines: HashMap<String, BTreeSet<(bool, TaskId)>>,
}

#[derive(Default)]
pub(super) struct Kind {
    pub(super) unpartitioned: Tasks,
    pub(super) partitions: Partitions,
    pub(super) running: usize,
    pub(super) keys: HashMap<String, TaskId>,
    pub(super) policy_keys: HashMap<String, Holders>,
    /// What is left of keyed tasks that are no longer whole.
    pub(super) shrunk: HashMap<String, Shrunk>,
    pub(super) paused: bool,
    pub(super) failure_hook: Option<String>,
    pub(super) limiter: KindLimiter,
}

/// The tasks of one key that has a policy.
#[derive(Default)]
pub(super) struct Holders {
    pub(super) latest: Option<TaskId>,
    /// The last task before the latest that started.
    pub(super) previous: Option<TaskId>,
    pub(super) all: BTreeSet<TaskId>,
}

pub(super) struct Shrunk {
    pub(super) id: TaskId,
    pub(super) status: Status,
    pub(super) finished_at: DateTime<Utc>,
}

impl Table {
    pub(super) fn new(keep_finished: usize) -> Self {
        Self {
            rows: BTreeMap::new(),
            steps: HashMap::new(),
            nudges: BTreeSet::new(),
            index: Index::default(),
            keep_finished,
            now: DateTime::UNIX_EPOCH,
            wakeups: Vec::new(),
            last_id: 0,
        }
    }

    pub(super) fn get(&self, id: TaskId) -> Option<&TaskRecord> {
        self.rows.get(&id).map(Box::as_ref)
    }

    pub(super) fn insert(&mut self, task: ValidTask, now: DateTime<Utc>) -> Enqueued {
        let id = TaskId::new(self.last_id + 1);
        if let Some(key) = &task.key {
            let kind = self.index.kind(&task.kind);
            if let Some(first) = kind.keys.get(key).and_then(|id| self.rows.get(id)) {
                return Enqueued::duplicate(first.id, first.status);
            }
            if let Some(first) = kind.shrunk.get(key) {
                return Enqueued::duplicate(first.id, first.status);
            }
            kind.keys.insert(key.clone(), id);
        }
        self.last_id += 1;
        let row = Box::new(TaskRecord::new(id, task, now));
        self.index.set(&row, true);
        for target in row.workflow().unmet_dependencies() {
            self.index.dependents.entry(target).or_default().insert(id);
            self.rows
                .entry(target)
                .and_modify(|it| it.has_dependents = true);
            self.nudges.insert(Nudge::Task(id));
        }
        self.index.arrive(&row, now);
        wake_if_ready(&mut self.wakeups, &row);
        let (serial_key, status) = (row.serial_key.clone(), row.status);
        self.rows.insert(id, row);
        self.promote(serial_key);
        if status.is_finished() {
            self.shrink();
        }
        Enqueued::added(id).with_status(status)
    }

    /// The only way to change a task, so that no index goes out of date.
    pub(super) fn update<T>(
        &mut self,
        id: TaskId,
        change: impl FnOnce(&mut TaskRecord) -> T,
    ) -> Option<T> {
        let row = self.rows.get_mut(&id)?;
        self.index.set(row, false);
        let before = row.status;
        // Only a replacement moves a task to another partition.
        let earlier_partition = row.policy.as_ref().and_then(|_| row.partition.clone());
        let answer = change(row);
        self.index.set(row, true);
        if let Some(name) = earlier_partition.filter(|it| row.partition.as_ref() != Some(it)) {
            let partitions = &mut self.index.kind(&row.kind).partitions;
            partitions.update(&name, |partition| partition.reconsider(self.now));
        }
        if self.index.arrive(row, self.now) && row.status.is_finished() {
            self.wakeups.push(Wakeup::Kind(row.kind.clone()));
        }
        wake_if_ready(&mut self.wakeups, row);
        if row.cancel_requested {
            self.wakeups.push(Wakeup::Renew);
        }
        self.nudges.extend(rules::nudges(Some(before), row));
        let (serial_key, has_ended) = (row.serial_key.clone(), row.status.is_finished());
        if is_failed_by_store(before, row) {
            report_failure(row);
        }
        if rules::calls_hook(before, row) {
            self.add_hook(id);
        }
        if has_ended && !self.index.kept_for.is_empty() {
            self.release_kept(id);
        }
        self.promote(serial_key);
        self.shrink();
        Some(answer)
    }

    /// Deletes a task, which frees its key.
    pub(super) fn remove(&mut self, id: TaskId) -> Option<Box<TaskRecord>> {
        let row = self.rows.remove(&id)?;
        self.index.set(&row, false);
        if !row.status.is_finished() {
            self.index.arrive(&row, self.now);
        }
        if let Some(key) = &row.key {
            self.index.kind(&row.kind).keys.remove(key);
        }
        if let Some(policy) = &row.policy {
            self.index.kind(&row.kind).forget_holder(&policy.key, &row);
        }
        for target in row
            .workflow()
            .dependencies
            .iter()
            .flat_map(Dependencies::all)
        {
            if toggle(self.index.dependents.entry(target).or_default(), id, false) {
                self.index.dependents.remove(&target);
            }
        }
        self.steps.remove(&id);
        self.nudges.extend(rules::nudges(None, &row));
        self.release_kept(id);
        self.promote(row.serial_key.clone());
        Some(row)
    }

    fn add_hook(&mut self, failed: TaskId) -> Option<()> {
        let task = self.get(failed)?;
        let hook_kind = self.index.kinds.get(&task.kind)?.failure_hook.as_ref()?;
        let hook = self.insert(rules::hook(task, hook_kind), self.now);
        self.rows.get_mut(&failed)?.hook = Some(hook.id());
        Some(())
    }

    /// The task for whose sake a finished one must be kept: its hook, its parent or a dependent.
    pub(super) fn keeper_of(&self, task: &TaskRecord) -> Option<TaskId> {
        let hook = task.hook.and_then(|id| self.get(id));
        let dependents = self.index.dependents.get(&task.id).into_iter().flatten();
        let mut waiters = task
            .parent
            .iter()
            .chain(dependents)
            .filter_map(|&id| self.get(id));
        let hook = hook.filter(|hook| !hook.status.is_finished());
        Some(
            hook.or_else(|| waiters.find(|it| rules::needs_its_targets(it)))?
                .id,
        )
    }

    /// Lists the tasks that were kept for `keeper` as finished again.
    fn release_kept(&mut self, keeper: TaskId) {
        for id in self.index.kept_for.remove(&keeper).into_iter().flatten() {
            let task = self.get(id).filter(|task| !task.holds_line);
            self.index
                .finished
                .extend(task.and_then(kept_until).map(|time| (time, id)));
        }
    }

    /// Gives a line that has no head its oldest task as one, unless that task has failed. The head
    /// of a key policy's line gives way to a successor.
    fn promote(&mut self, serial_key: Option<String>) {
        let line = serial_key.and_then(|key| self.index.lines.get(&key));
        let first = line.and_then(|line| Some((self.get(line.first()?.1)?, line.len())));
        match first {
            Some((oldest, _)) if oldest.blocked => {
                self.update(oldest.id, |task| task.blocked = false);
            }
            Some((head, 2..)) if head.policy.is_some() && head.is_replaceable() => {
                let now = self.now;
                self.update(head.id, |task| rules::give_way(task, now));
            }
            _ => {}
        }
    }

    fn shrink(&mut self) {
        while self.index.finished.len() > self.keep_finished
            && let Some(&(finished_at, id)) = self.index.finished.first()
            && finished_at <= self.now
        {
            self.index.finished.pop_first();
            if let Some(keeper) = self.get(id).and_then(|task| self.keeper_of(task)) {
                self.index.kept_for.entry(keeper).or_default().push(id);
            } else if let Some(row) = self.remove(id)
                && let Some(key) = row.key
            {
                let shrunk = Shrunk {
                    id,
                    status: row.status,
                    finished_at,
                };
                self.index.kind(&row.kind).shrunk.insert(key, shrunk);
            }
        }
    }
}

fn kept_until(task: &TaskRecord) -> Option<DateTime<Utc>> {
    Some(later(task.finished_at?, task.throttle_period()))
}

fn is_ready(task: &TaskRecord) -> bool {
    task.status == Status::Pending && !task.blocked
}

fn wake_if_ready(wakeups: &mut Vec<Wakeup>, task: &TaskRecord) {
    let is_its = |wakeup: &Wakeup| matches!(wakeup, Wakeup::Kind(kind) if *kind == task.kind);
    if is_ready(task) && !wakeups.last().is_some_and(is_its) {
        wakeups.push(Wakeup::Kind(task.kind.clone()));
    }
}

impl Kind {
    /// Lists or unlists a task that is ready or processing.
    fn set(&mut self, task: &TaskRecord, listed: bool) {
        let tasks = match &task.partition {
            Some(name) => self.partitions.tasks.entry(name.clone()).or_default(),
            None => &mut self.unpartitioned,
        };
        if task.status == Status::Processing {
            for running in [&mut self.running, &mut tasks.running] {
                *running = if listed { *running + 1 } else { *running - 1 };
            }
        } else {
            tasks.ready.set(task, listed);
        }
        if let Some(name) = &task.partition
            && tasks.running == 0
            && tasks.ready.earliest().is_none()
        {
            self.partitions.tasks.remove(name);
        }
    }

    fn forget_holder(&mut self, key: &str, task: &TaskRecord) {
        let Some(holders) = self.policy_keys.get_mut(key) else {
            return;
        };
        if holders.latest == Some(task.id) {
            holders.latest = holders
                .previous
                .take()
                .filter(|_| task.started_at.is_none());
        }
        if toggle(&mut holders.all, task.id, false) {
            self.policy_keys.remove(key);
        }
    }
}

impl Index {
    /// Lets the partition of `task`, which is new or has changed, have its next turn in time.
    /// The answer is `false` if there was nothing to do.
    fn arrive(&mut self, task: &TaskRecord, now: DateTime<Utc>) -> bool {
        let Some(name) = task
            .partition
            .as_ref()
            .filter(|_| task.status != Status::Processing)
        else {
            return false;
        };
        self.kind(&task.kind).partitions.update(name, |partition| {
            partition.reconsider(now);
            if is_ready(task) {
                partition.arrive(task.run_at, now);
            }
        });
        true
    }

    pub(super) fn policy_key(&self, kind: &str, key: &str) -> Option<&Holders> {
        self.kinds.get(kind)?.policy_keys.get(key)
    }

    pub(super) fn kind(&mut self, name: &str) -> &mut Kind {
        // Looking first spares the copy of the name that `entry` needs.
        if !self.kinds.contains_key(name) {
            self.kinds.insert(name.to_owned(), Kind::default());
        }
        self.kinds.get_mut(name).expect("inserted above")
    }

    fn set_newest(&mut self, schedule: &str, task: &TaskRecord, listed: bool) {
        if self
            .newest
            .get(schedule)
            .is_some_and(|newest| newest.id > task.id)
        {
            return;
        }
        if listed {
            let newest = NewestTask::new(task.id, task.finished_at);
            self.newest.insert(schedule.to_owned(), newest);
        } else if task.finished_at.is_none() {
            self.newest.remove(schedule);
        }
    }

    /// `cursor`, with its schedule's newest task if it needs that.
    pub(super) fn complete(&self, mut cursor: Cursor) -> Cursor {
        let newest = self.newest.get(&cursor.name).copied();
        cursor.newest_task = newest.filter(|_| cursor.needs_newest_task());
        cursor
    }

    /// Lists or unlists `task` wherever its present state belongs.
    fn set(&mut self, task: &TaskRecord, listed: bool) {
        if let Some(origin) = &task.origin {
            self.set_newest(&origin.schedule, task, listed);
        }
        if let Some(expiry) = task
            .expires_at
            .filter(|_| task.status != Status::Processing)
        {
            toggle(&mut self.expiring, (expiry, task.id), listed);
        }
        // A task that holds its line is not listed as finished, which keeps it whole and unpruned.
        if let Some(key) = task.serial_key.as_ref().filter(|_| task.holds_line) {
            return toggle_under(&mut self.lines, key, (true, task.id), listed);
        }
        if let Some(kept_until) = kept_until(task) {
            toggle(&mut self.finished, (kept_until, task.id), listed);
            return;
        }
        if task.status == Status::Processing {
            toggle(&mut self.processing, task.id, listed);
        }
        if task.status == Status::Processing || is_ready(task) {
            self.kind(&task.kind).set(task, listed);
        }
        if let Some(origin) = task.origin.as_ref().filter(|_| !task.is_backfill()) {
            toggle_under(&mut self.scheduled, &origin.schedule, task.id, listed);
        }
        if let Some(key) = &task.serial_key {
            toggle_under(&mut self.lines, key, (task.blocked, task.id), listed);
        }
    }
}

/// Answers whether the set is empty afterwards.
fn toggle<T: Ord>(set: &mut BTreeSet<T>, member: T, listed: bool) -> bool {
    if listed {
        set.insert(member);
    } else {
        set.remove(&member);
    }
    set.is_empty()
}

fn toggle_under<T: Ord>(
    sets: &mut HashMap<String, BTreeSet<T>>,
    name: &str,
    member: T,
    listed: bool,
) {
    if toggle(sets.entry(name.to_owned()).or_default(), member, listed) {
        sets.remove(name);
    }
}

impl Table {
    /// What is left of a keyed task that is no longer whole.
    pub(super) fn shrunk(&self, id: TaskId) -> Option<TaskRecord> {
        self.index.kinds.iter().find_map(|(kind, index)| {
            let (key, task) = index.shrunk.iter().find(|(_, task)| task.id == id)?;
            Some(task.to_record(kind, key))
        })
    }
}

impl Shrunk {
    pub(super) fn to_record(&self, kind: &str, key: &str) -> TaskRecord {
        let mut record = TaskRecord::stored(self.id, kind, "null", self.finished_at);
        record.key = Some(key.to_owned());
        (record.status, record.finished_at) = (self.status, Some(self.finished_at));
        record
    }
}
