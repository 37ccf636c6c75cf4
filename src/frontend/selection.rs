//! The tasks that a confirmation counts, so that the change which follows takes no others.

use std::collections::HashMap;

use super::{Search, SearchContext, change_all, now, text::number};
use crate::{
    Error, ListRequest, Status, TaskAdmin, TaskFilter, TaskId, TaskSummary, store::Action,
};

/// The most pages that are read to count the tasks.
const PAGES: usize = 10;

/// The tasks that pass a filter now, and that an action applies to.
#[derive(Debug)]
pub struct Selection {
    /// Newest first.
    pub ids: Vec<TaskId>,
    /// If there may be more than `ids`: a search for all of them, which spares later tasks.
    pub more: Option<Search>,
    /// How many other tasks wait in lines that the change would let go.
    lets_go: u64,
}

impl Selection {
    pub async fn of(
        store: &dyn TaskAdmin,
        action: Action,
        search: &Search,
        context: &SearchContext,
    ) -> Result<Self, Error> {
        let (began, mut tally) = (now(store).await?, Tally::default());
        let filter = action.narrow(&search.change_filter(context)?)?;
        let mut request = ListRequest::new(filter).limit(ListRequest::MAX_LIMIT);
        request.validate_for(&store.capabilities())?;
        for _ in 0..PAGES {
            let page = store.list_tasks(&request).await?;
            tally.add(action, page.items);
            request.cursor = page.next;
            if page.next.is_none() {
                return tally.into_selection(store, None).await;
            }
        }
        let only_finished = request
            .filter
            .statuses
            .iter()
            .all(|status| status.is_finished());
        let by_finish = only_finished && store.capabilities().search;
        let more = search.as_of(began, by_finish, context)?;
        tally.into_selection(store, Some(more)).await
    }

    /// The tasks that are named one by one.
    pub async fn of_ids(
        store: &dyn TaskAdmin,
        action: Action,
        ids: &[TaskId],
    ) -> Result<Self, Error> {
        let mut tally = Tally::default();
        for ids in ids.chunks(ListRequest::MAX_LIMIT) {
            let request = ListRequest::new(TaskFilter::new().ids(ids.iter().copied()));
            tally.add(
                action,
                store.list_tasks(&request.limit(ids.len())).await?.items,
            );
        }
        tally.into_selection(store, None).await
    }

    /// Says so if the change would let held tasks run.
    pub fn warning(&self) -> Option<String> {
        let tasks = counted(self.lets_go, self.more.is_some());
        (self.lets_go > 0).then(|| {
            format!("this lets go {tasks}, held up so far by a failure under the same serial key")
        })
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.more.is_none()
    }

    pub fn size(&self) -> String {
        counted(self.ids.len() as u64, self.more.is_some())
    }
}

/// `1 task`, or `10,000 or more tasks`.
fn counted(count: u64, or_more: bool) -> String {
    match (count, or_more) {
        (1, false) => "1 task".to_owned(),
        (_, false) => format!("{} tasks", number(&count)),
        (_, true) => format!("{} or more tasks", number(&count)),
    }
}

/// What a [`Selection`] keeps of the tasks that it reads.
#[derive(Default)]
struct Tally {
    ids: Vec<TaskId>,
    /// The tasks whose lines the change would let go.
    heads: Vec<TaskId>,
    /// By serial key, the blocked tasks that the change itself takes.
    blocked: HashMap<String, u64>,
}

impl Tally {
    fn add(&mut self, action: Action, tasks: Vec<TaskSummary>) {
        for task in tasks {
            if task.holds_line && action != Action::Retry {
                self.heads.push(task.id);
            } else if !action.statuses().contains(&task.status) {
                continue;
            }
            self.ids.push(task.id);
            if let Some(key) = task
                .serial_key
                .filter(|_| task.blocked && task.status == Status::Pending)
            {
                *self.blocked.entry(key).or_default() += 1;
            }
        }
    }

    async fn into_selection(
        self,
        store: &dyn TaskAdmin,
        more: Option<Search>,
    ) -> Result<Selection, Error> {
        let mut waiting = HashMap::<_, u64>::new();
        for heads in self.heads.chunks(ListRequest::MAX_LIMIT) {
            let filter = TaskFilter::new().ids(heads.iter().copied());
            for line in store.held_lines(&filter, heads.len()).await? {
                // A line may have several failed tasks, and the first has all the rest behind it.
                let most = waiting.entry(line.serial_key).or_default();
                *most = line.waiting.max(*most);
            }
        }
        let spared = |(key, count): (String, u64)| {
            count.saturating_sub(self.blocked.get(&key).copied().unwrap_or(0))
        };
        let lets_go = waiting.into_iter().map(spared).sum();
        Ok(Selection {
            ids: self.ids,
            more,
            lets_go,
        })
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
