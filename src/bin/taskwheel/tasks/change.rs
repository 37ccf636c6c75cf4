//! Retrying, cancelling and deleting.

use std::collections::BTreeSet;

use clap::{ArgGroup, Args};
use taskwheel::{
    AnyStore, Error, ListRequest, TaskAdmin, TaskFilter, TaskId,
    frontend::{self, Changed, Search},
    store::Action,
};

use super::select::Conditions;
use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::{self, Output, counted},
};

/// Some tasks by id, or all that meet the conditions.
#[derive(Args)]
#[command(group = ArgGroup::new("which").args(["ids", "all"]))]
pub(crate) struct Selection {
    /// The tasks' ids, in place of conditions
    #[arg(
        value_name = "ID",
        value_delimiter = ',',
        conflicts_with = "Conditions"
    )]
    ids: Vec<TaskId>,
    /// Every task, where there is no condition
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    conditions: Conditions,
}

impl Selection {
    pub(super) async fn change(
        self,
        action: Action,
        ask: bool,
        database: &mut Database,
        out: Output,
    ) -> Outcome {
        if !self.ids.is_empty() {
            let ids = BTreeSet::from_iter(self.ids);
            let store = database.open().await?;
            if ask && ids.len() > 1 {
                confirm_deletion(&counted(ids.len() as u64, "task"))?;
            }
            return change_each(&store, action, ids, out).await;
        }
        let search = Search {
            all: Some(self.all),
            ..self.conditions.into()
        };
        let mut filter = search.change_filter(None).map_err(|error| match error {
            Error::Invalid { field: "all", .. } => {
                Failure::misuse("say which tasks: give ids, a condition such as --kind, or --all")
            }
            _ => error.into(),
        })?;
        let store = database.open().await?;
        if ask {
            filter = agree_on_deletion(&store, filter).await?;
        }
        let count = frontend::change_all(&store, action, &filter)
            .await
            .map_err(|error| match error {
                Error::Invalid { .. } => error.into(),
                _ => Failure::failed(format_args!("{error}; some tasks may have been changed")),
            })?;
        report(action, count, out)
    }
}

/// A task that refuses the change is named, and does not hold up the others.
async fn change_each(
    store: &AnyStore,
    action: Action,
    ids: BTreeSet<TaskId>,
    out: Output,
) -> Outcome {
    let (mut count, mut outcome) = (0, Ok(()));
    for id in ids {
        match frontend::change_one(store, action, id).await {
            Ok(()) => count += 1,
            Err(refusal @ (Error::NotFound(_) | Error::Conflict(_))) => {
                output::error(refusal);
                outcome = Err(Failure::Reported);
            }
            Err(error) => {
                outcome = Err(error.into());
                break;
            }
        }
    }
    if count > 0 {
        report(action, count, out)?;
    }
    outcome
}

/// Asks, and narrows `filter` so that it spares the tasks which arrive while the question stands.
async fn agree_on_deletion(store: &AnyStore, filter: TaskFilter) -> Outcome<TaskFilter> {
    let now = frontend::now(store).await?;
    let mut request = ListRequest::new(filter.clone()).limit(ListRequest::MAX_LIMIT);
    let mut deletable = Action::Delete.statuses().to_vec();
    deletable.retain(|status| filter.statuses.is_empty() || filter.statuses.contains(status));
    if deletable.is_empty() {
        // The store refuses it, and says why.
        return Ok(filter);
    }
    request.filter.statuses = deletable;
    let page = store.list_tasks(&request).await?;
    let tasks = counted(page.items.len() as u64, "task");
    if page.next.is_some() {
        confirm_deletion(&format!("more than {tasks}"))?;
        let until = filter.until.map_or(now, |until| until.min(now));
        return Ok(filter.until(until));
    }
    if !page.items.is_empty() {
        confirm_deletion(&tasks)?;
    }
    Ok(filter.ids(page.items.iter().map(|task| task.id)))
}

fn confirm_deletion(tasks: &str) -> Outcome {
    let question = format_args!(
        "a deleted task's key is free again, so its work could be done twice. Delete {tasks}?"
    );
    match output::confirm(question) {
        true => Ok(()),
        false => Err(Failure::failed(
            "nothing was deleted: answer y, or give --yes",
        )),
    }
}

fn report(action: Action, count: u64, out: Output) -> Outcome {
    let done = match action {
        Action::Retry => "Retried",
        Action::Cancel => "Cancelled",
        _ => "Deleted",
    };
    out.say(
        &Changed { count },
        format_args!("{done} {}.", counted(count, "task")),
    )
}
