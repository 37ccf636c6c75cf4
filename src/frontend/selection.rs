//! The tasks that a confirmation counts, so that the change which follows takes no others.

use super::{Search, SearchContext, change_all, now, text::number};
use crate::{Error, ListRequest, TaskAdmin, TaskFilter, TaskId, store::Action};

/// The most pages that are read to count the tasks.
const PAGES: usize = 10;

/// The tasks that pass a filter now, and that an action applies to.
#[derive(Debug)]
pub struct Selection {
    /// Newest first.
    pub ids: Vec<TaskId>,
    /// If there may be more than `ids`: a search for all of them, which spares later tasks.
    pub more: Option<Search>,
}

impl Selection {
    pub async fn of(
        store: &dyn TaskAdmin,
        action: Action,
        search: &Search,
        context: &SearchContext,
    ) -> Result<Self, Error> {
        let (began, mut ids) = (now(store).await?, Vec::new());
        let filter = action.narrow(&search.change_filter(context)?)?;
        let mut request = ListRequest::new(filter).limit(ListRequest::MAX_LIMIT);
        request.validate_for(&store.capabilities())?;
        for _ in 0..PAGES {
            let page = store.list_tasks(&request).await?;
            ids.extend(page.items.iter().map(|task| task.id));
            request.cursor = page.next;
            if page.next.is_none() {
                return Ok(Self { ids, more: None });
            }
        }
        let only_finished = request
            .filter
            .statuses
            .iter()
            .all(|status| status.is_finished());
        let by_finish = only_finished && store.capabilities().search;
        let more = Some(search.as_of(began, by_finish, context)?);
        Ok(Self { ids, more })
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.more.is_none()
    }

    /// `1 task`, or `10,000 or more tasks`.
    pub fn size(&self) -> String {
        match (self.ids.len() as u64, &self.more) {
            (1, None) => "1 task".to_owned(),
            (count, None) => format!("{} tasks", number(&count)),
            (count, Some(_)) => format!("{} or more tasks", number(&count)),
        }
    }
}

/// Changes those of `ids` that still have a status which `filter` allows, and counts them.
pub async fn change_selected(
    store: &dyn TaskAdmin,
    action: Action,
    filter: &TaskFilter,
    mut ids: Vec<TaskId>,
) -> Result<u64, Error> {
    // The batches keep the order of any bulk change, on which serial keys depend.
    ids.sort_unstable();
    if action != Action::Retry {
        ids.reverse();
    }
    let (mut changed, mut incomplete) = (0, None);
    for ids in ids.chunks(ListRequest::MAX_LIMIT) {
        let mut batch = TaskFilter::new().ids(ids.iter().copied());
        batch.statuses.clone_from(&filter.statuses);
        match change_all(store, action, &batch).await {
            Ok(count) => changed += count,
            Err(error @ Error::Incomplete(_)) => incomplete = Some(error),
            Err(error) => return Err(error),
        }
    }
    incomplete.map_or(Ok(changed), Err)
}
