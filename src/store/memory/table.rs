//! The tasks, and the indexes that every change keeps true.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use chrono::{DateTime, Utc};

use crate::{
    Enqueued, Status, TaskId, TaskRecord,
    store::{ValidTask, Wakeup, rules::KindLimiter},
};

pub(super) struct Table {
    pub(super) rows: BTreeMap<TaskId, Box<TaskRecord>>,
    pub(super) index: Index,
    pub(super) keep_finished: usize,
    /// For the store to pass on once it has let go of the lock.
    pub(super) wakeups: Vec<Wakeup>,
    last_id: i64,
}

#[derive(Default)]
pub(super) struct Index {
    pub(super) kinds: BTreeMap<String, Kind>,
    pub(super) processing: BTreeSet<TaskId>,
    pub(super) finished: BTreeSet<(DateTime<Utc>, TaskId)>,
    /// The unfinished tasks of each schedule.
    pub(super) scheduled: HashMap<String, BTreeSet<TaskId>>,
    /// The line of each serial key, after whether each task is other than the head.
    pub(super) lines: HashMap<String, BTreeSet<(bool, TaskId)>>,
}

#[derive(Default)]
pub(super) struct Kind {
    /// The pending tasks that are not blocked, in claim order.
    pub(super) ready: BTreeMap<Reverse<i16>, BTreeSet<(DateTime<Utc>, TaskId)>>,
    pub(super) running: usize,
    pub(super) keys: HashMap<String, TaskId>,
    /// What is left of keyed tasks that are no longer whole.
    pub(super) shrunk: HashMap<String, Shrunk>,
    pub(super) paused: bool,
    pub(super) limiter: KindLimiter,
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
            index: Index::default(),
            keep_finished,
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
        wake_if_ready(&mut self.wakeups, &row);
        let serial_key = row.serial_key.clone();
        self.rows.insert(id, row);
        self.promote(serial_key);
        Enqueued::added(id)
    }

    /// The only way to change a task, so that no index goes out of date.
    pub(super) fn update<T>(
        &mut self,
        id: TaskId,
        change: impl FnOnce(&mut TaskRecord) -> T,
    ) -> Option<T> {
        let row = self.rows.get_mut(&id)?;
        self.index.set(row, false);
        let answer = change(row);
        self.index.set(row, true);
        wake_if_ready(&mut self.wakeups, row);
        if row.cancel_requested {
            self.wakeups.push(Wakeup::Renew);
        }
        let serial_key = row.serial_key.clone();
        self.promote(serial_key);
        self.shrink();
        Some(answer)
    }

    /// Deletes a task, which frees its key.
    pub(super) fn remove(&mut self, id: TaskId) -> Option<Box<TaskRecord>> {
        let row = self.rows.remove(&id)?;
        self.index.set(&row, false);
        if let Some(key) = &row.key {
            self.index.kind(&row.kind).keys.remove(key);
        }
        self.promote(row.serial_key.clone());
        Some(row)
    }

    /// Gives a line that has no head its oldest task as one, unless that task has failed.
    fn promote(&mut self, serial_key: Option<String>) {
        let line = serial_key.and_then(|key| self.index.lines.get(&key));
        if let Some(&(true, oldest)) = line.and_then(BTreeSet::first)
            && self.get(oldest).is_some_and(|task| task.blocked)
        {
            self.update(oldest, |task| task.blocked = false);
        }
    }

    fn shrink(&mut self) {
        while self.index.finished.len() > self.keep_finished
            && let Some(&(finished_at, id)) = self.index.finished.first()
            && let Some(row) = self.remove(id)
        {
            if let Some(key) = row.key {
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

fn is_ready(task: &TaskRecord) -> bool {
    task.status == Status::Pending && !task.blocked
}

fn wake_if_ready(wakeups: &mut Vec<Wakeup>, task: &TaskRecord) {
    let is_its = |wakeup: &Wakeup| matches!(wakeup, Wakeup::Kind(kind) if *kind == task.kind);
    if is_ready(task) && !wakeups.last().is_some_and(is_its) {
        wakeups.push(Wakeup::Kind(task.kind.clone()));
    }
}

impl Index {
    pub(super) fn kind(&mut self, name: &str) -> &mut Kind {
        // Looking first spares the copy of the name that `entry` needs.
        if !self.kinds.contains_key(name) {
            self.kinds.insert(name.to_owned(), Kind::default());
        }
        self.kinds.get_mut(name).expect("inserted above")
    }

    /// Lists or unlists `task` wherever its present state belongs.
    fn set(&mut self, task: &TaskRecord, listed: bool) {
        // A task that holds its line is not listed as finished, which keeps it whole and unpruned.
        if let Some(key) = task.serial_key.as_ref().filter(|_| task.holds_line) {
            return toggle_under(&mut self.lines, key, (true, task.id), listed);
        }
        if let Some(finished_at) = task.finished_at {
            toggle(&mut self.finished, (finished_at, task.id), listed);
            return;
        }
        if task.status == Status::Processing {
            toggle(&mut self.processing, task.id, listed);
            let running = &mut self.kind(&task.kind).running;
            *running = if listed { *running + 1 } else { *running - 1 };
        } else if is_ready(task) {
            let (ready, priority) = (&mut self.kind(&task.kind).ready, Reverse(task.priority));
            if toggle(
                ready.entry(priority).or_default(),
                (task.run_at, task.id),
                listed,
            ) {
                ready.remove(&priority);
            }
        }
        if let Some(origin) = &task.origin {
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
