//! Retrying, cancelling and deleting.

use std::collections::BTreeSet;

use clap::{ArgGroup, Args};
use taskwheel::{
    AnyStore, Error, Status, TaskAdmin, TaskFilter, TaskId,
    frontend::{self, Changed, Search, SearchContext, is_any_stopping},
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
            let named = Vec::from_iter(ids.iter().copied());
            warn(&frontend::Selection::of_ids(&store, action, &named).await?);
            if ask && ids.len() > 1 {
                confirm_deletion(&counted(ids.len() as u64, "task"))?;
            }
            return change_each(&store, action, ids, out).await;
        }
        let search = Search {
            all: Some(self.all),
            ..self.conditions.into()
        };
        let filter =
            search
                .change_filter(&SearchContext::default())
                .map_err(|error| match error {
                    Error::Invalid { field: "all", .. } => Failure::misuse(
                        "say which tasks: give ids, a condition such as --kind, or --all",
                    ),
                    _ => error.into(),
                })?;
        let store = database.open().await?;
        if !ask && action != Action::Retry && filter.statuses.contains(&Status::Failed) {
            warn(
                &frontend::Selection::of(&store, action, &search, &SearchContext::default())
                    .await?,
            );
        }
        let changed = match ask {
            true => delete_if_confirmed(&store, &search, &filter).await?,
            false => frontend::change_all(&store, action, &filter).await,
        };
        let count = changed.map_err(|error| match error {
            Error::Invalid { .. } => error.into(),
            _ => Failure::failed(format_args!("{error}; some tasks may have been changed")),
        })?;
        report(
            action,
            count,
            is_any_stopping(&store, action, &filter).await,
            out,
        )
    }
}

/// Asks, and spares the tasks that arrive while the question stands. The inner result is the change's.
async fn delete_if_confirmed(
    store: &AnyStore,
    search: &Search,
    filter: &TaskFilter,
) -> Outcome<Result<u64, Error>> {
    let context = SearchContext::default();
    let selection = frontend::Selection::of(store, Action::Delete, search, &context).await?;
    warn(&selection);
    if !selection.is_empty() {
        confirm_deletion(&selection.size())?;
    }
    Ok(match selection.more {
        Some(more) => store.delete_tasks(&more.change_filter(&context)?).await,
        None => frontend::change_selected(store, Action::Delete, filter, selection.ids).await,
    })
}

/// A task that refuses the change is named, and does not hold up the others.
async fn change_each(
    store: &AnyStore,
    action: Action,
    ids: BTreeSet<TaskId>,
    out: Output,
) -> Outcome {
    let (mut count, mut outcome) = (0, Ok(()));
    for &id in &ids {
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
        let filter = TaskFilter::new().ids(ids);
        report(
            action,
            count,
            is_any_stopping(store, action, &filter).await,
            out,
        )?;
    }
    outcome
}

fn warn(selection: &frontend::Selection) {
    selection.warning().into_iter().for_each(output::note);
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

fn report(action: Action, count: u64, is_any_stopping: bool, out: Output) -> Outcome {
    let done = match action {
        Action::Retry => "Retried",
        Action::Cancel if is_any_stopping => "Asked to stop",
        Action::Cancel => "Cancelled",
        _ => "Deleted",
    };
    out.say(
        &Changed { count },
        format_args!("{done} {}.", counted(count, "task")),
    )
}
