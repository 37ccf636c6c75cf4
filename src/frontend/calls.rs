//! The store's time, the check of a task, and an [`Action`] as a call.

use chrono::{DateTime, Utc};

use crate::{
    Error, ListRequest, NewTask, Status, TaskAdmin, TaskFilter, TaskId, TaskSummary,
    store::{Action, Capabilities, import},
};

/// By the store's clock, which set every time that is shown.
pub async fn now(store: &dyn TaskAdmin) -> Result<DateTime<Utc>, Error> {
    Ok(store.cursors(&[]).await?.now)
}

/// The check that a built-in store makes of a task, before there is a store.
pub fn check_task(task: &NewTask) -> Result<(), Error> {
    Capabilities::BUILT_IN.admit(task.clone()).map(drop)
}

/// The check that an import makes of a task, before there is a store.
pub fn check_import(task: &NewTask) -> Result<(), Error> {
    let task = import::admit(&Capabilities::BUILT_IN, task.clone())?;
    import::check_ended_by(&task, Utc::now())
}

/// Through the store's own methods, which it may have overridden.
pub async fn change_one(store: &dyn TaskAdmin, action: Action, id: TaskId) -> Result<(), Error> {
    match action {
        Action::Retry => store.retry_task(id).await,
        Action::Cancel => store.cancel_task(id).await,
        Action::Delete => store.delete_task(id).await,
        Action::Reschedule(time) => store.reschedule_task(id, time).await,
    }
}

pub async fn change_all(
    store: &dyn TaskAdmin,
    action: Action,
    filter: &TaskFilter,
) -> Result<u64, Error> {
    match action {
        Action::Retry => store.retry_tasks(filter).await,
        Action::Cancel => store.cancel_tasks(filter).await,
        Action::Delete => store.delete_tasks(filter).await,
        Action::Reschedule(_) => Err(Error::Unsupported("rescheduling in bulk")),
    }
}

/// Whether `action` may have left a task of `filter` processing, or a parent waiting for its
/// children to stop, so that "cancelled" would be untrue.
pub async fn is_any_stopping(store: &dyn TaskAdmin, action: Action, filter: &TaskFilter) -> bool {
    if action != Action::Cancel {
        return false;
    }
    for status in [Status::Processing, Status::Pending]
        .into_iter()
        .filter(|&it| filter.allows(it))
    {
        // Tasks that were enqueued since are newer.
        let mut request = ListRequest::new(filter.clone()).oldest_first().limit(1);
        request.filter.statuses = vec![status];
        let is_stopping =
            |task: &TaskSummary| status == Status::Processing || task.cancel_requested;
        // The change has been made, so a failure to look must not be reported as its own.
        let page = store.list_tasks(&request).await;
        if page.map_or(true, |page| page.items.iter().any(is_stopping)) {
            return true;
        }
    }
    false
}
