//! Changing one task, or all that pass a filter, through a store's required methods.

use super::TaskAdmin;
use crate::{
    Error, ListRequest, Status, TaskFilter, TaskId,
    store::{Action, ChangeRequest},
};

/// A batch is so small that it holds its locks only for a moment.
const BATCH: usize = 500;

pub(super) async fn one(
    store: &(impl TaskAdmin + ?Sized),
    action: Action,
    id: TaskId,
) -> Result<(), Error> {
    let mut request = ChangeRequest::new(action, [id]);
    request
        .statuses
        .extend((action == Action::Cancel).then_some(Status::Failed));
    if store.change_tasks(&request).await? > 0 {
        return Ok(());
    }
    let task = store.find_task(id).await?;
    let status = task.status;
    Err(Error::Conflict(match action.statuses().contains(&status) {
        true if action == Action::Retry && task.policy.is_some() => {
            format!("task {id} cannot be retried, since a later task has taken its key")
        }
        true if matches!(action, Action::Reschedule(_)) && task.parked_at.is_some() => {
            format!("task {id} cannot be rescheduled, since it is parked")
        }
        true => format!("task {id} has just changed: try again"),
        false => format!("task {id} has the status {status}: {}", action.rule()),
    }))
}

/// Goes once through the tasks that existed at the start, so it ends whatever else goes on.
pub(super) async fn all(
    store: &(impl TaskAdmin + ?Sized),
    action: Action,
    filter: &TaskFilter,
) -> Result<u64, Error> {
    let mut list = ListRequest::new(action.narrow(filter)?).limit(BATCH);
    // A store that ignored a condition would change more tasks than were meant.
    list.validate_for(&store.capabilities())?;
    let mut change = ChangeRequest::new(action, []);
    change.statuses.clone_from(&list.filter.statuses);
    let everything = ListRequest::new(TaskFilter::new()).limit(1);
    let newest = store.list_tasks(&everything).await?.items.pop();
    let newest = newest.map(|task| task.id);

    // A serial key's line is refilled from its front and emptied from its back, so that no task
    // gets its turn early.
    list.oldest_first = action == Action::Retry;
    let (mut changed, mut conflict) = (0, None);
    loop {
        let page = store.list_tasks(&list).await?;
        let ids = page.items.iter().map(|task| task.id);
        change.ids = ids.filter(|&id| Some(id) <= newest).collect();
        match store.change_tasks(&change).await {
            Ok(count) => changed += count as u64,
            // A task that is locked must not spare the batches after its own.
            Err(Error::Conflict(why)) => conflict = Some(why),
            Err(error) => return Err(error),
        }
        if page.next.is_none() || (list.oldest_first && page.next >= newest) {
            let partly =
                |why| Error::Incomplete(format!("{why}; the tasks not locked were changed"));
            return conflict.map(partly).map_or(Ok(changed), Err);
        }
        list.cursor = page.next;
        tokio::task::yield_now().await;
    }
}
