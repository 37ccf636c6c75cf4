//! Every change that the API or the dashboard makes, every reveal, and their lines in the log.

use std::{fmt::Display, net::SocketAddr};

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use tracing::field::display;

use super::{App, Operator, auth, failure::Failure, masking::unmask};
use crate::{
    Backfill, Enqueued, Error, NewTask, Schedule, ScheduleReport, ScheduleState, ScheduleStore,
    TaskFilter, TaskId, TaskStoreExt,
    frontend::{
        BackfillRequest, RunNow, Shown, Signal, Signalled, change_all, change_one, change_selected,
        check_schedule, restoring_limits, version,
    },
    store::{Action, KindChange, PartitionChange},
};

pub(super) const ACTIONS: [Action; 3] = [Action::Retry, Action::Cancel, Action::Delete];

/// The word for an action in routes and in the log.
pub(super) fn word(action: Action) -> &'static str {
    match action {
        Action::Retry => "retry",
        Action::Cancel => "cancel",
        Action::Delete => "delete",
        Action::Reschedule(_) => "reschedule",
    }
}

/// The right to change things, in one operator's name.
pub(super) struct Changes {
    pub(super) app: App,
    operator: String,
    peer: Option<SocketAddr>,
}

impl FromRequestParts<App> for Changes {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Failure> {
        let operator = request.extensions.get::<Operator>();
        let operator = operator.filter(|operator| operator.may_write());
        Ok(Self {
            app: app.clone(),
            operator: operator.ok_or_else(Failure::read_only)?.name.clone(),
            peer: auth::peer(request),
        })
    }
}

impl Changes {
    pub(super) async fn task(&self, action: Action, id: TaskId) -> Result<(), Failure> {
        let result = change_one(self.app.store(), action, id).await;
        self.log(&format!("{}_task", word(action)), id, result)
    }

    pub(super) async fn enqueue(&self, task: NewTask) -> Result<Enqueued, Failure> {
        let result = self.app.store().enqueue(task).await;
        let id = result.as_ref().map(|answer| answer.id().to_string());
        self.log("enqueue_task", id.unwrap_or_default(), result)
    }

    pub(super) async fn enqueue_all(&self, tasks: Vec<NewTask>) -> Result<Vec<Enqueued>, Failure> {
        let count = tasks.len();
        let result = self.app.store().enqueue_all(tasks).await;
        self.log("enqueue_tasks", count, result)
    }

    /// Changes the tasks that pass `filter`, or only those that were `confirmed` as passing it.
    pub(super) async fn tasks(
        &self,
        action: Action,
        filter: &TaskFilter,
        confirmed: Option<Vec<TaskId>>,
    ) -> Result<u64, Failure> {
        let result = match confirmed {
            Some(ids) => change_selected(self.app.store(), action, filter, ids).await,
            None => change_all(self.app.store(), action, filter).await,
        };
        let change = format!("{}_tasks", word(action));
        let count = result.as_ref().map_or("some".to_owned(), u64::to_string);
        self.log(&change, format_args!("{count} of {filter:?}"), result)
    }

    /// The value is not logged, since it may be secret. Nor is a signal that came too late.
    pub(super) async fn signal(&self, signal: &Signal) -> Result<Signalled, Failure> {
        let result = signal.send(self.app.store()).await;
        let task = match &result {
            Ok(Signalled {
                accepted: false, ..
            }) => return Ok(result?),
            Ok(sent) => Some(sent.task),
            Err(_) => signal.id,
        };
        let task = task.map_or_else(
            || format!("{:?} {:?}", signal.kind, signal.key),
            |id| id.to_string(),
        );
        self.log(
            "signal_task",
            format_args!("{:?} to {task}", signal.name),
            result,
        )
    }

    pub(super) async fn kind(&self, change: KindChange) -> Result<(), Failure> {
        change.check_support(self.app.store())?;
        let result = self.app.store().change_kind(&change).await;
        self.log("change_kind", format_args!("{change:?}"), result.map(drop))
    }

    pub(super) async fn partition(&self, change: PartitionChange) -> Result<(), Failure> {
        let result = self.app.store().change_partition(&change).await;
        self.log("change_partition", format_args!("{change:?}"), result)
    }

    /// Hands the named limits, or all if none is named, back to the code.
    pub(super) async fn restore_limits(&self, kind: &str, fields: &[&str]) -> Result<(), Failure> {
        self.kind(restoring_limits(self.app.store(), kind, fields).await?)
            .await
    }

    pub(super) async fn hook(&self, kind: &str, hook_kind: Option<&str>) -> Result<(), Failure> {
        let result = match hook_kind {
            Some(hook_kind) => self.app.store().set_failure_hook(kind, hook_kind).await,
            None => self.app.store().clear_failure_hook(kind).await,
        };
        self.log(
            "change_hook",
            format_args!("{kind:?} to {hook_kind:?}"),
            result,
        )
    }

    pub(super) async fn create_schedule(&self, schedule: Schedule) -> Result<(), Failure> {
        let store = self.schedule_store()?;
        let schedule = unmask(schedule, None, &self.app.redaction)?;
        let schedule = check_schedule(&self.app.operations, store, schedule).await?;
        let subject = format!("{schedule:?}");
        match store.create_schedule(schedule).await {
            Err(taken @ Error::Conflict(_)) => Err(Failure::from(taken).about("name")),
            result => self.log("create_schedule", subject, result),
        }
    }

    /// Applies `edit` to the schedule `name`, if that is still at the `seen` [`version`].
    pub(super) async fn edit_schedule(
        &self,
        name: &str,
        seen: &str,
        edit: impl FnOnce(&Schedule) -> Schedule,
    ) -> Result<(), Failure> {
        let store = self.schedule_store()?;
        let current = store.schedule(name).await?;
        if version(&current) != seen.trim() {
            let message = format!("someone else has changed the schedule {name:?}: read it again");
            return Err(Failure::new(StatusCode::CONFLICT, message).about("version"));
        }
        let new = unmask(edit(&current), Some(&current), &self.app.redaction)?;
        let new = check_schedule(&self.app.operations, store, new).await?;
        let result = store.replace_schedule(&current, new.clone()).await;
        let fields = differing_fields(&current, &new).join(", ");
        let subject = format!("[{fields}] of {current:?}, to {new:?}");
        self.log("edit_schedule", subject, result)
    }

    pub(super) async fn pause_schedule(&self, name: &str, paused: bool) -> Result<(), Failure> {
        let store = self.schedule_store()?;
        let (change, result) = match paused {
            true => ("pause_schedule", store.pause_schedule(name).await),
            false => ("resume_schedule", store.resume_schedule(name).await),
        };
        self.log(change, name, result)
    }

    /// Hands the named fields, or all if none is named, back to the code.
    pub(super) async fn restore_schedule(
        &self,
        name: &str,
        fields: &[&str],
    ) -> Result<(), Failure> {
        let parsed: Vec<_> = fields
            .iter()
            .map(|name| name.parse())
            .collect::<Result<_, _>>()?;
        let result = self.schedule_store()?.restore_schedule(name, &parsed).await;
        self.log(
            "restore_schedule",
            format_args!("{fields:?} of {name:?}"),
            result,
        )
    }

    pub(super) async fn reset_schedule(&self, name: &str) -> Result<u64, Failure> {
        let result = self.app.operations.reset_schedule(name).await;
        self.log("reset_schedule", name, result)
    }

    pub(super) async fn delete_schedule(&self, name: &str) -> Result<(), Failure> {
        let result = self.schedule_store()?.delete_schedule(name).await;
        self.log("delete_schedule", name, result)
    }

    pub(super) async fn run_now(&self, name: &str) -> Result<RunNow, Failure> {
        let result = self.app.operations.fire_now(name).await;
        self.log("run_now", name, result).map(RunNow::from)
    }

    /// A dry run changes nothing, and is not logged.
    pub(super) async fn backfill(
        &self,
        name: &str,
        request: &BackfillRequest,
    ) -> Result<Backfill, Failure> {
        let result = request.send(&self.app.operations, name).await;
        let BackfillRequest { from, to, dry_run } = request;
        match dry_run {
            true => Ok(result?),
            false => self.log(
                "backfill",
                format_args!("{name:?} from {from:?} to {to:?}"),
                result,
            ),
        }
    }

    pub(super) async fn refresh(&self) -> Result<Vec<ScheduleState>, Failure> {
        let result = self.app.operations.refresh().await;
        self.log("refresh", "the scheduler", result)
            .map_err(|mut failure| {
                // No retry can help a process that has no scheduler.
                if !self.app.operations.has_scheduler() {
                    failure.status = StatusCode::NOT_IMPLEMENTED;
                }
                failure
            })
    }

    /// The task with nothing masked.
    pub(super) async fn reveal_task(&self, id: TaskId) -> Result<Shown, Failure> {
        let task = self.app.task(id).await?;
        self.log_success("revealed", "reveal_task", &id.to_string());
        Ok(task)
    }

    /// The schedule with nothing masked.
    pub(super) async fn reveal_schedule(&self, name: &str) -> Result<ScheduleReport, Failure> {
        let report = self.app.operations.find_schedule(name).await?;
        self.log_success("revealed", "reveal_schedule", report.schedule.name());
        Ok(report)
    }

    pub(super) fn schedule_store(&self) -> Result<&dyn ScheduleStore, Failure> {
        self.app.schedule_store.as_deref().ok_or_else(|| {
            let message = "these schedules come from a read-only source: edit them there";
            Failure::new(StatusCode::NOT_IMPLEMENTED, message)
        })
    }

    /// A refusal changed nothing, and is not logged. A store that failed may have made the change.
    fn log<T>(
        &self,
        change: &str,
        subject: impl Display,
        result: Result<T, Error>,
    ) -> Result<T, Failure> {
        // The fields are logged as strings, so that a subscriber escapes them.
        let (operator, subject) = (&self.operator, subject.to_string());
        let peer = self.peer.map(display);
        match &result {
            Ok(_) => self.log_success("changed", change, &subject),
            Err(error @ (Error::Store(_) | Error::Timeout(_) | Error::Incomplete(_))) => {
                let error = error.to_string();
                tracing::warn!(target: "taskwheel::audit", operator, peer, change, subject, error, "may have changed");
            }
            Err(_) => {}
        }
        Ok(result?)
    }

    fn log_success(&self, message: &str, change: &str, subject: &str) {
        let (operator, peer) = (&self.operator, self.peer.map(display));
        tracing::info!(target: "taskwheel::audit", operator, peer, change, subject, "{message}");
    }
}

/// Names alone, since a payload may be long or secret.
fn differing_fields(old: &Schedule, new: &Schedule) -> Vec<String> {
    let [old, new] = [old, new].map(|schedule| serde_json::to_value(schedule).unwrap_or_default());
    let fields = new.as_object().into_iter().flatten();
    let differing = fields.filter(|(name, value)| old[name] != **value);
    differing.map(|(name, _)| name.clone()).collect()
}

#[cfg(all(test, feature = "memory"))]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        MemoryStore, Operations,
        http::{Access, AdminRouter, Auth},
    };

    #[test]
    fn a_change_that_was_made_in_part_is_logged_and_a_refusal_is_not() {
        let operations = Operations::new(MemoryStore::new());
        let changes = Changes {
            app: AdminRouter::new(operations, Auth::anyone(Access::ReadWrite)).app,
            operator: "ada".to_owned(),
            peer: None,
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().with_writer(Arc::new(file.reopen().unwrap()));
        let _logging = tracing::subscriber::set_default(subscriber.finish());

        for error in [
            Error::Conflict("refused".into()),
            Error::Incomplete("in part".into()),
        ] {
            let failure = changes.log::<()>("delete_tasks", "all", Err(error));
            assert_eq!(failure.err().unwrap().status, StatusCode::CONFLICT);
        }
        let log = std::fs::read_to_string(file.path()).unwrap();
        assert!(log.contains("in part") && !log.contains("refused"), "{log}");
    }
}
