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
    /// Only pending, processing, succeeded, failed or cancelled; or several, with commas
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
}

impl From<Conditions> for Search {
    fn from(given: Conditions) -> Self {
        Self {
            kind: given.kind,
            key: given.key,
            status: (!given.status.is_empty()).then(|| given.status.join(",")),
            schedule: given.schedule,
            since: given.since,
            until: given.until,
            ..Self::default()
        }
    }
}
