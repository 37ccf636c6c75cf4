//! The arguments that pick tasks out.

use clap::Args;
use taskwheel::{AnyStore, Error, TaskAdmin, TaskId, TaskRecord, frontend::Search};

/// One task.
#[derive(Args)]
pub(crate) struct One {
    /// The task's id
    #[arg(required_unless_present_any = ["kind", "key"], conflicts_with_all = ["kind", "key"])]
    id: Option<TaskId>,
    /// Its kind, with --key, in place of an id
    #[arg(long, requires = "key")]
    kind: Option<String>,
    /// Its key
    #[arg(long, value_name = "K", requires = "kind")]
    key: Option<String>,
}

impl One {
    pub(super) async fn find(self, store: &AnyStore) -> Result<TaskRecord, Error> {
        let (kind, key) = (self.kind.unwrap_or_default(), self.key.unwrap_or_default());
        match self.id {
            Some(id) => store.find_task(id).await,
            None => store.find_task_by_key(&kind, &key).await,
        }
    }
}

/// What a task must meet, all of it.
#[derive(Args)]
#[command(next_help_heading = "Conditions")]
pub(crate) struct Conditions {
    /// Only this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only this key
    #[arg(long, value_name = "K")]
    key: Option<String>,
    /// Only this serial key
    #[arg(long, value_name = "K")]
    serial_key: Option<String>,
    /// Only this partition
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    /// Only the children or the shards of this task
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Only the tasks that run after this one
    #[arg(long, value_name = "ID")]
    depends_on: Option<String>,
    /// Only pending, processing, succeeded, failed or cancelled; of the pending, only due, delayed,
    /// retrying, parked or blocked; or several, with commas
    #[arg(long)]
    status: Vec<String>,
    /// Only what this schedule fired
    #[arg(long, value_name = "NAME")]
    schedule: Option<String>,
    /// Only if enqueued at this time or later, such as '2h ago' or 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only if enqueued before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Only if finished at this time or later
    #[arg(long, value_name = "TIME")]
    finished_since: Option<String>,
    /// Only if finished before this time
    #[arg(long, value_name = "TIME")]
    finished_until: Option<String>,
    /// Only if its latest error holds this text, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error: Option<String>,
    /// Only if its latest error is in this group, as `doctor` prints it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error_group: Option<String>,
}

impl From<Conditions> for Search {
    fn from(given: Conditions) -> Self {
        Self {
            kind: given.kind,
            key: given.key,
            serial_key: given.serial_key,
            partition: given.partition,
            parent: given.parent,
            depends_on: given.depends_on,
            status: (!given.status.is_empty()).then(|| given.status.join(",")),
            schedule: given.schedule,
            since: given.since,
            until: given.until,
            finished_since: given.finished_since,
            finished_until: given.finished_until,
            error: given.error,
            error_group: given.error_group,
            ..Self::default()
        }
    }
}
