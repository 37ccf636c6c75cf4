//! Why one task is not running.

use std::fmt;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use super::{Cause, Operations, Reason, parked::why_parked, snapshot::Snapshot};
use crate::{
    Error, KeyPolicy, KeyRule, ListRequest, Status, TaskFilter, TaskId, TaskRecord, TaskSummary,
    task::limits::cut,
    time::{between, readable},
};

/// Why a task is where it is. It prints as one line for each reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The task.
    pub task: TaskId,
    /// Its status.
    pub status: Status,
    /// Everything that holds it back: at least one.
    pub reasons: Vec<Reason>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.reasons.iter().map(|reason| &*reason.message).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl Operations {
    /// Why the task `id` is not running, or where it is.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or a failure of the store.
    pub async fn explain(&self, id: TaskId) -> Result<Explanation, Error> {
        let store = self.store();
        let (snapshot, task) = Snapshot::around(store, store.find_task(id)).await?;
        let now = store.cursors(&[]).await?.now;
        let mut reasons =
            match task.status {
                Status::Pending if task.is_expired(now) => vec![
                    Cause::Expired.because(
                        "it has expired, and will not run: any running consumer will fail it"
                            .to_owned(),
                    ),
                ],
                Status::Pending => self.why_pending(&task, &snapshot, now).await?,
                Status::Processing => vec![why_processing(&task, &snapshot, now)],
                _ => self.why_finished(&task).await?,
            };
        if let Some(key) = task.serial_key.as_ref().filter(|_| task.holds_line) {
            let message =
                format!("it holds the line {key:?} until it is retried, cancelled or deleted");
            reasons.push(Cause::HoldsLine.because(message));
        }
        let mut set_aside = store
            .tasks_set_aside(ListRequest::MAX_LIMIT)
            .await?
            .into_iter();
        if let Some(entry) = set_aside.find(|entry| entry.task == id) {
            reasons.retain(|reason| reason.cause != Cause::Due);
            let message = format!("it is set aside, because {}", entry.reason);
            reasons.insert(0, Cause::SetAside.because(message));
        }
        Ok(Explanation {
            task: id,
            status: task.status,
            reasons,
        })
    }

    async fn why_finished(&self, task: &TaskRecord) -> Result<Vec<Reason>, Error> {
        let mut reasons = vec![Cause::Finished.because(task.ending())];
        // A task that never met its dependencies never ran, so its error is not a run's.
        if task.status == Status::Cancelled && task.workflow().unmet_dependencies().next().is_some()
        {
            reasons.extend(
                task.last_error
                    .clone()
                    .map(|cause| Cause::Finished.because(cause)),
            );
        }
        let hook = task.hook.filter(|_| task.status == Status::Failed);
        reasons.extend(
            hook.map(|id| Cause::Finished.because(format!("its failure hook is task {id}"))),
        );
        if let Some(KeyPolicy { key, .. }) = &task.policy {
            let same_key = TaskFilter::new().kind(&task.kind).key(key);
            let latest = self
                .store
                .list_tasks(&ListRequest::new(same_key).limit(1))
                .await?;
            let later = latest
                .items
                .iter()
                .filter(|other| other.id > task.id && other.policy.is_some());
            reasons.extend(later.map(|later| {
                Cause::KeyPolicy.because(format!("task {} has since taken its key", later.id))
            }));
        }
        Ok(reasons)
    }

    async fn why_pending(
        &self,
        task: &TaskRecord,
        snapshot: &Snapshot,
        now: DateTime<Utc>,
    ) -> Result<Vec<Reason>, Error> {
        let (kind, limits) = (&task.kind, snapshot.limits(&task.kind));
        let mut reasons = match task.is_parked(now) {
            true => why_parked(
                task,
                &self.workflow(task).await?.unwrap_or_default(),
                snapshot,
                now,
            ),
            false => Vec::from_iter(
                why_not_due(task, now)
                    .into_iter()
                    .chain(why_held_by_policy(task, now)),
            ),
        };
        if let Some(key) = task.serial_key.as_ref().filter(|_| task.blocked) {
            let message = match self.store.serial_head(key).await? {
                Some(TaskSummary {
                    id,
                    holds_line: true,
                    ..
                }) => format!(
                    "it waits behind task {id}, which has failed and holds the line {key:?} until it is retried, cancelled or deleted"
                ),
                Some(TaskSummary { id, status, .. }) if id != task.id && task.policy.is_some() => {
                    format!("it waits behind task {id}, which is {status} and had its key before")
                }
                _ if task.policy.is_some() => "it waits for a consumer to give it its turn".into(),
                Some(TaskSummary { id, status, .. }) if id != task.id => {
                    format!(
                        "it waits behind task {id}, which is {status} and has its serial key {key:?}"
                    )
                }
                _ => {
                    format!("it waits for a consumer to give its serial key {key:?} the next turn")
                }
            };
            reasons.push(Cause::Blocked.because(message));
        }
        if snapshot.is_paused(kind) {
            reasons.push(Cause::Paused.because(format!("the kind {kind:?} is paused")));
        }
        reasons.extend(
            snapshot
                .unhandled(kind)
                .map(|message| Cause::NoConsumer.because(message)),
        );
        let mut of_partition = self.why_in_partition(task, &limits).await?;
        reasons.extend(of_partition.extract_if(.., |reason| reason.cause == Cause::Paused));
        if !reasons.is_empty() {
            return Ok(reasons);
        }
        reasons = of_partition;

        if let Some(limit) = limits.concurrency {
            let statistics = self.store.statistics().await?;
            if statistics
                .kind(kind)
                .is_some_and(|counts| counts.processing >= limit.into())
            {
                let message = format!("the kind {kind:?} is at its limit of {limit} at once");
                reasons.push(Cause::ConcurrencyLimit.because(message));
            }
        }
        if let Some(rate) = limits.rate {
            let message = format!("the kind {kind:?} starts no faster than {rate}");
            reasons.push(Cause::RateLimit.because(message));
        }
        if reasons.is_empty() {
            let age = readable(between(task.run_at, now));
            let message =
                format!("it has been due for {age}, and waits for a consumer's free slot");
            reasons.push(Cause::Due.because(message));
        }
        Ok(reasons)
    }
}

fn why_not_due(task: &TaskRecord, now: DateTime<Utc>) -> Option<Reason> {
    let time = task.run_at.to_rfc3339_opts(SecondsFormat::Secs, true);
    let when = format!("{time} (in {})", readable(between(now, task.run_at)));
    let reason = match (&task.last_error, task.attempts) {
        (Some(error), attempt @ 1..) => Cause::AwaitingRetry.because(format!(
            "it waits to retry at {when}, after attempt {attempt} failed: {}",
            cut(error, TaskSummary::ERROR_BYTES)
        )),
        _ => Cause::NotDue.because(format!("it is not due until {when}")),
    };
    (task.run_at > now).then_some(reason)
}

fn why_held_by_policy(task: &TaskRecord, now: DateTime<Utc>) -> Option<Reason> {
    let message = match task.policy.as_ref().filter(|_| task.run_at > now)?.rule {
        KeyRule::Debounce { at_most } => format!(
            "it is debounced: each enqueue of its key moves it, up to {} after the first",
            readable(at_most)
        ),
        KeyRule::Throttle { period } => {
            format!(
                "it is throttled: its key starts once in {}",
                readable(period)
            )
        }
        _ => return None,
    };
    Some(Cause::KeyPolicy.because(message))
}

fn why_processing(task: &TaskRecord, snapshot: &Snapshot, now: DateTime<Utc>) -> Reason {
    let consumer = task.consumer.as_deref().unwrap_or("an unknown consumer");
    let age = readable(between(task.started_at.unwrap_or(now), now));
    let held = format!("it has been held by {consumer} for {age}");
    if !snapshot.is_live(task.lease) {
        Cause::LeaseExpired.because(format!(
            "{held}, whose lease has expired: any running consumer will take it back, \
             unless an open transaction keeps it locked"
        ))
    } else if task.cancel_requested {
        Cause::Stopping.because(format!("{held}, and its handler is being asked to stop"))
    } else {
        let done = task
            .progress
            .map(|progress| format!(", and has done {progress}"));
        Cause::Processing.because(held + &done.unwrap_or_default())
    }
}
