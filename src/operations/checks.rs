//! The checks that turn what was read into findings. They do no I/O.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use super::{Finding, Trouble, partitions, snapshot::Snapshot};
use crate::{
    Health, KindLimits, PartitionSummary, Statistics, TaskSummary,
    health::LEASE,
    store::KindStatistics,
    time::{between, readable},
};

/// A consumer that is idle for this long beside due tasks is stuck.
pub(super) const STUCK_AFTER_IDLE: Duration = Duration::from_secs(60);

const STUCK_ADVICE: &str = "Read that process's health and its `taskwheel::heartbeat` log. Mend \
    the store or the broker if calls to it fail, move blocking code into `spawn_blocking`, or restart it.";
const RAN_TWICE_ADVICE: &str = "Look for a crash, a freeze or blocked threads on the consumer in the \
    task's history. No harm is done if the handler is safe to repeat, by `complete_in` or by \
    passing the task's key on.";

pub(super) struct Observations {
    pub(super) snapshot: Snapshot,
    pub(super) statistics: Statistics,
    /// The partitions with due tasks, of the kinds that are behind.
    pub(super) partitions: HashMap<String, Vec<PartitionSummary>>,
    /// The oldest of the processing tasks.
    pub(super) processing: Vec<TaskSummary>,
    pub(super) max_due_age: Duration,
    pub(super) max_run_time: Duration,
}

impl Observations {
    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        let of_kinds = self.statistics.kinds.iter().flat_map(|counts| {
            let not_consumed = self.not_consumed(counts);
            let paused = partitions::paused(&counts.kind, self.partitions(counts))
                .filter(|_| not_consumed.is_none());
            // One tenant may stay paused for months, which must not hide the troubles of the others.
            let unpaused = partitions::unpaused(counts, self.partitions(counts));
            let waiting = not_consumed
                .or_else(|| self.stuck(&unpaused))
                .or_else(|| self.backlog(&unpaused))
                .or_else(|| self.held_up(counts));
            let findings = [
                paused,
                waiting,
                self.orphaned(counts),
                self.overlong(counts),
                self.ran_twice(counts),
            ];
            findings.into_iter().flatten().map(|finding| Finding {
                kind: Some(counts.kind.clone()),
                ..finding
            })
        });
        of_kinds.chain(self.older_release())
    }

    fn older_release(&self) -> Option<Finding> {
        let names = Vec::from_iter(self.snapshot.older_consumers());
        let message = format!("these consumers run an older release: {}", names.join(", "));
        let advice = "Finish the deploy. Until then, a task that one of them takes follows the \
            older release's rules.";
        (!names.is_empty()).then(|| Finding::new(Trouble::OlderRelease, message, advice))
    }

    fn not_consumed(&self, counts: &KindStatistics) -> Option<Finding> {
        let kind = &counts.kind;
        let waiting = Some(counts.due + counts.blocked).filter(|&waiting| waiting > 0)?;
        let (cause, advice) = match self.snapshot.unhandled(kind) {
            Some(cause) => (
                cause,
                "Start a consumer with a handler of this kind, or mend its spelling.",
            ),
            None if self.snapshot.is_paused(kind) => (
                format!("{kind:?} is paused"),
                "Resume the kind, if the pause has served its purpose.",
            ),
            None => return None,
        };
        let message = format!("{cause}; waiting: {waiting}");
        Some(Finding::new(Trouble::NotConsumed, message, advice))
    }

    fn stuck(&self, counts: &KindStatistics) -> Option<Finding> {
        let kind = &counts.kind;
        let age = counts
            .oldest_due_age
            .filter(|&age| age > STUCK_AFTER_IDLE)?;
        let consumers = || self.snapshot.consumers_of(kind);
        let their_kinds: HashSet<_> = consumers().flat_map(|live| &live.kinds).collect();
        let is_busy = |other: &KindStatistics| {
            let is_recent = |time| between(time, self.statistics.now) < STUCK_AFTER_IDLE;
            their_kinds.contains(&other.kind)
                && (other.processing > 0 || other.last_finished_at.is_some_and(is_recent))
        };
        let limits = self.snapshot.limits(kind);
        let is_paced = |partition: &PartitionSummary| partition.limits_in(&limits).rate.is_some();
        let is_paced = limits.rate.or(limits.partition_rate).is_some()
            || self.partitions(counts).iter().any(is_paced);
        if is_paced || self.statistics.kinds.iter().any(is_busy) {
            return None;
        }
        let message = format!(
            "{} renews its lease but runs nothing, though a {kind:?} task has been due for {}",
            consumers().next()?.name,
            readable(age)
        );
        Some(Finding::new(Trouble::Stuck, message, STUCK_ADVICE))
    }

    fn backlog(&self, counts: &KindStatistics) -> Option<Finding> {
        let age = counts
            .oldest_due_age
            .filter(|&age| age > self.max_due_age)?;
        let (kind, limits) = (&counts.kind, self.snapshot.limits(&counts.kind));
        let message = format!(
            "the oldest {kind:?} task has been due for {}; due: {}, processing: {}",
            readable(age),
            counts.due,
            counts.processing
        );
        let oldest = (self.partitions(counts).iter())
            .filter(|it| !it.paused && it.oldest_due_age > Some(self.max_due_age))
            .max_by_key(|it| it.oldest_due_age);
        let advice = match oldest.map(|it| (&it.partition, it.limits_in(&limits))) {
            Some((name, limits)) if limits.is_limited() => {
                format!("Raise the limits of the partition {name:?} ({limits}), or let it wait.")
            }
            _ if limits != KindLimits::new() => {
                format!("Raise the kind's limits ({limits}), or enqueue less.")
            }
            _ => "Raise the consumers' concurrency, add instances, or speed up the handler."
                .to_owned(),
        };
        Some(Finding {
            partition: oldest.map(|it| it.partition.clone()),
            ..Finding::new(Trouble::Backlog, message, advice)
        })
    }

    fn held_up(&self, counts: &KindStatistics) -> Option<Finding> {
        let age = counts
            .oldest_blocked_age
            .filter(|&age| age > self.max_due_age)?;
        let message = format!(
            "a {:?} task has been due for {}, behind another with its serial key; blocked: {}",
            counts.kind,
            readable(age),
            counts.blocked
        );
        let advice = "Ask why one of them is not running, which names the head of its line. Mend \
            what delays the head, or cancel it to let the next go.";
        Some(Finding::new(Trouble::Backlog, message, advice))
    }

    fn orphaned(&self, counts: &KindStatistics) -> Option<Finding> {
        let task = self
            .processing(counts)
            .find(|task| !self.snapshot.is_live(task.lease))?;
        let message = format!(
            "task {} is held by {}, whose lease has expired",
            task.id,
            holder(task)
        );
        let advice = "Start a consumer: any that is running takes such tasks back within seconds. \
            If one is running, end the open transaction that keeps the task locked.";
        Some(Finding::new(Trouble::StaysProcessing, message, advice).task(task.id))
    }

    fn overlong(&self, counts: &KindStatistics) -> Option<Finding> {
        let held = self
            .processing(counts)
            .filter(|task| self.snapshot.is_live(task.lease));
        let task = held.min_by_key(|task| task.started_at)?;
        let age = between(task.started_at?, self.statistics.now);
        let message = format!(
            "task {} has been running on {} for {}",
            task.id,
            holder(task),
            readable(age)
        );
        let advice = "If it hangs, cancel it and give its handler a timeout. If it then still does \
            not end, the handler blocks its thread: restart that process.";
        let finding = Finding::new(Trouble::StaysProcessing, message, advice);
        (age > self.max_run_time).then(|| finding.task(task.id))
    }

    fn ran_twice(&self, counts: &KindStatistics) -> Option<Finding> {
        let running = self.processing(counts).find(|task| task.recoveries > 0);
        let id = running.map(|task| task.id).or(counts.ran_twice)?;
        let message = format!(
            "task {id} was taken back when a lease expired under it, and others may have been"
        );
        Some(Finding::new(Trouble::RanTwice, message, RAN_TWICE_ADVICE).task(id))
    }

    fn partitions(&self, counts: &KindStatistics) -> &[PartitionSummary] {
        self.partitions.get(&counts.kind).map_or(&[], Vec::as_slice)
    }

    fn processing(&self, counts: &KindStatistics) -> impl Iterator<Item = &TaskSummary> {
        self.processing
            .iter()
            .filter(|task| task.kind == counts.kind)
    }
}

fn holder(task: &TaskSummary) -> &str {
    task.consumer.as_deref().unwrap_or("an unknown consumer")
}

/// Invalid schedules are left to the schedules' reports, which need no scheduler's handle.
pub(super) fn of_health(health: &Health) -> impl Iterator<Item = Finding> {
    let stuck = |problem| {
        Finding::new(
            Trouble::Stuck,
            format!("in this process, {problem}"),
            STUCK_ADVICE,
        )
    };
    let ran_twice = |warning| {
        Finding::new(
            Trouble::RanTwice,
            format!("in this process, {warning}"),
            RAN_TWICE_ADVICE,
        )
    };
    let lost_leases = health
        .warnings()
        .iter()
        .filter(|warning| warning.place() == LEASE);
    health
        .problems()
        .iter()
        .map(stuck)
        .chain(lost_leases.map(ran_twice))
}

/// A hook that nobody handles would be missed only once a task had failed.
pub(super) fn of_hooks(snapshot: &Snapshot) -> impl Iterator<Item = Finding> {
    snapshot
        .failure_hooks()
        .into_iter()
        .filter_map(|(kind, hook)| {
            snapshot.consumers_of(kind).next()?;
            let message = format!(
                "the failure hook of {kind:?} would not run: {}",
                snapshot.unhandled(hook)?
            );
            let advice = "Start a consumer with a handler of the hook's kind, or clear the hook.";
            Some(Finding {
                kind: Some(kind.to_owned()),
                ..Finding::new(Trouble::NotConsumed, message, advice)
            })
        })
}

pub(super) fn of_source(error: &crate::Error) -> Finding {
    let advice = "Mend the schedules' source: every fire waits for it.";
    Finding::new(
        Trouble::Stuck,
        format!("cannot read the schedules: {error}"),
        advice,
    )
}
