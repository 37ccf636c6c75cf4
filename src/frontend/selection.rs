//! The tasks that a confirmation counts, so that the change which follows takes no others.

use chrono::{DateTime, Utc};

use super::{change_all, now, text::number};
use crate::{Error, ListRequest, TaskAdmin, TaskFilter, TaskId, store::Action};

/// The most pages that are read to count the tasks.
const PAGES: usize = 10;

/// The tasks that pass a filter now, and that an action applies to.
#[derive(Debug)]
pub struct Selection {
    /// Newest first.
    pub ids: Vec<TaskId>,
    /// If there may be more than `ids`: the store's time when the count began. The change must
    /// then be [limited to that time](super::Search::as_of), since it cannot name each task.
    pub cut_short_at: Option<DateTime<Utc>>,
}

impl Selection {
    pub async fn of(
        store: &dyn TaskAdmin,
        action: Action,
        filter: &TaskFilter,
    ) -> Result<Self, Error> {
        let (began, mut ids) = (now(store).await?, Vec::new());
        let mut request = ListRequest::new(action.narrow(filter)?).limit(ListRequest::MAX_LIMIT);
        for _ in 0..PAGES {
            let page = store.list_tasks(&request).await?;
            ids.extend(page.items.iter().map(|task| task.id));
            request.cursor = page.next;
            if page.next.is_none() {
                break;
            }
        }
        let cut_short_at = request.cursor.and(Some(began));
        Ok(Self { ids, cut_short_at })
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.cut_short_at.is_none()
    }

    /// `1 task`, or `10,000 or more tasks`.
    pub fn size(&self) -> String {
        match (self.ids.len() as u64, self.cut_short_at) {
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
