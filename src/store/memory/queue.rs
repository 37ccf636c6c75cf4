//! The order in which a kind's ready tasks are claimed: by partition, and then by priority.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use chrono::{DateTime, Utc};

use crate::{TaskId, TaskRecord, store::rules::PartitionState};

/// The name under which the tasks with no partition take their turns.
pub(super) const NO_PARTITION: &str = "";

/// Pending tasks that are not blocked, in claim order.
#[derive(Default)]
pub(super) struct Ready(BTreeMap<Reverse<i16>, BTreeSet<(DateTime<Utc>, TaskId)>>);

impl Ready {
    pub(super) fn set(&mut self, task: &TaskRecord, listed: bool) {
        let (priority, entry) = (Reverse(task.priority), (task.run_at, task.id));
        let level = self.0.entry(priority).or_default();
        if listed {
            level.insert(entry);
        } else if level.remove(&entry) && level.is_empty() {
            self.0.remove(&priority);
        }
    }

    pub(super) fn due(&self, now: DateTime<Utc>) -> impl Iterator<Item = TaskId> {
        let due = self
            .0
            .values()
            .flat_map(move |level| level.range(..(now, TaskId::new(i64::MAX))));
        due.map(|&(_, id)| id)
    }

    /// The earliest time after `now` at which one falls due.
    pub(super) fn next_after(&self, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let levels = self.0.values();
        let next = levels.filter_map(|level| level.range((now, TaskId::new(i64::MAX))..).next());
        next.map(|&(time, _)| time).min()
    }

    pub(super) fn earliest(&self) -> Option<DateTime<Utc>> {
        self.0
            .values()
            .filter_map(|level| Some(level.first()?.0))
            .min()
    }
}

/// The tasks of one partition that are ready or processing.
#[derive(Default)]
pub(super) struct Tasks {
    pub(super) ready: Ready,
    pub(super) running: usize,
}

/// The partitions of one kind.
#[derive(Default)]
pub(super) struct Partitions {
    pub(super) tasks: HashMap<String, Tasks>,
    /// Each that is not blank, with the number that orders it among those with its next turn.
    states: HashMap<String, (PartitionState, u64)>,
    queue: BTreeMap<(DateTime<Utc>, u64), String>,
    changes: u64,
    /// How many of them are held.
    held: usize,
}

impl Partitions {
    pub(super) fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    pub(super) fn is_any_held(&self) -> bool {
        self.held > 0
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&String, &PartitionState)> {
        self.states.iter().map(|(name, (state, _))| (name, state))
    }

    pub(super) fn first(&self) -> Option<(&String, PartitionState)> {
        let name = self.queue.values().next()?;
        Some((name, self.states.get(name)?.0))
    }

    /// Changes a partition's state. It keeps its place in the queue if its turn stays the same.
    pub(super) fn update(&mut self, name: &str, change: impl FnOnce(&mut PartitionState)) {
        let before = self
            .states
            .get(name)
            .map(|(state, _)| *state)
            .unwrap_or_default();
        let mut state = before;
        change(&mut state);
        if state != before {
            self.requeue(name, state);
        }
    }

    /// Gives a partition its new state, behind every other with the same next turn.
    pub(super) fn requeue(&mut self, name: &str, state: PartitionState) {
        if let Some((earlier, place)) = self.states.remove(name) {
            self.held -= usize::from(earlier.is_held);
            earlier
                .next_turn
                .and_then(|turn| self.queue.remove(&(turn, place)));
        }
        self.changes += 1;
        self.held += usize::from(state.is_held);
        self.queue.extend(
            state
                .next_turn
                .map(|turn| ((turn, self.changes), name.to_owned())),
        );
        if !state.is_blank() {
            self.states.insert(name.to_owned(), (state, self.changes));
        }
    }
}
