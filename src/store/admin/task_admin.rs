//! What an operator asks of a store.

mod changing;

use std::ops::RangeInclusive;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{
    Action, ChangeRequest, ChildCounts, HeldLine, KindChange, KindState, ListRequest, LiveConsumer,
    Page, Series, SeriesRequest, SetAside, Statistics, TaskFilter, TaskRef, TaskSummary,
};
use crate::{
    Error, KindLimits, PartitionSummary, TaskId, TaskRecord, TaskStore,
    forward::forward_through_arc,
    store::{PARTITIONS, PartitionChange},
    task::limits::check_name,
};

/// Finds, lists, counts and steers the tasks of a store. Every built-in store is one.
///
/// [`Operations`](crate::Operations) builds diagnosis, schedule listings and waiting on it.
///
/// ```
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let store = MemoryStore::new();
/// let id = store.enqueue(NewTask::new("mail", "Ada")).await?.id();
///
/// store.cancel_task(id).await?;
/// assert_eq!(store.find_task(id).await?.status, Status::Cancelled);
///
/// assert_eq!(store.retry_tasks(&TaskFilter::new().kind("mail")).await?, 1);
/// assert_eq!(store.statistics().await?.kinds[0].due, 1);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait TaskAdmin: TaskStore {
    /// The whole record of a task, if it exists.
    async fn read_task(&self, task: &TaskRef) -> Result<Option<TaskRecord>, Error>;

    /// One page of tasks, in the order of their ids.
    async fn list_tasks(&self, request: &ListRequest) -> Result<Page<TaskSummary>, Error>;

    /// Changes one batch of tasks, and answers with how many the request applied to.
    ///
    /// If another transaction keeps a task locked for seconds, the rest of the batch is changed
    /// and the answer is [`Error::Conflict`].
    async fn change_tasks(&self, request: &ChangeRequest) -> Result<usize, Error>;

    /// The number of tasks of each kind, by state.
    async fn statistics(&self) -> Result<Statistics, Error>;

    /// Throughput and backlog over the recent past.
    async fn series(&self, request: &SeriesRequest) -> Result<Series, Error>;

    /// The consumers whose leases have not expired, by name.
    async fn consumers(&self) -> Result<Vec<LiveConsumer>, Error>;

    /// The kinds that have ever been paused or given limits, by name.
    async fn kinds(&self) -> Result<Vec<KindState>, Error>;

    /// Edits a kind atomically, and answers as [`KindChange::apply_to`] does.
    async fn change_kind(&self, change: &KindChange) -> Result<bool, Error>;

    /// The task whose turn it is under a serial key, or the failed one that holds its line. The
    /// default, for a store without serial keys, is none.
    async fn serial_head(&self, serial_key: &str) -> Result<Option<TaskSummary>, Error> {
        let _ = serial_key;
        Ok(None)
    }

    /// Up to `limit` of the lines that are held by a failed task which passes `filter`, by that
    /// task's id. The default, for a store without serial keys, is none.
    async fn held_lines(&self, filter: &TaskFilter, limit: usize) -> Result<Vec<HeldLine>, Error> {
        let _ = (filter, limit);
        Ok(Vec::new())
    }

    /// Up to `limit` of the tasks that the database refuses to change, by id. The default is none.
    async fn tasks_set_aside(&self, limit: usize) -> Result<Vec<SetAside>, Error> {
        let _ = limit;
        Ok(Vec::new())
    }

    /// The newest task of each of these schedules that has one, in any order.
    async fn latest_tasks(&self, schedules: &[String]) -> Result<Vec<TaskSummary>, Error> {
        self.recent_tasks(schedules, 1).await
    }

    /// The newest `count` tasks of each of these schedules, in any order. The default makes one
    /// call for each schedule.
    async fn recent_tasks(
        &self,
        schedules: &[String],
        count: usize,
    ) -> Result<Vec<TaskSummary>, Error> {
        let mut recent = Vec::new();
        for name in schedules {
            let request = ListRequest::new(TaskFilter::new().schedule(name)).limit(count);
            recent.extend(self.list_tasks(&request).await?.items);
        }
        Ok(recent)
    }

    /// Counts the children of `parent` in each of these ranges of ids. The default lists them.
    async fn count_children(
        &self,
        parent: TaskId,
        ranges: &[RangeInclusive<TaskId>],
    ) -> Result<Vec<ChildCounts>, Error> {
        let mut counts = vec![ChildCounts::default(); ranges.len()];
        for (ids, counts) in ranges.iter().zip(&mut counts) {
            let children = TaskFilter::new().parent(parent).id_range(ids.clone());
            let mut request = ListRequest::new(children).limit(ListRequest::MAX_LIMIT);
            loop {
                let page = self.list_tasks(&request).await?;
                for child in page.items {
                    counts.count(&child.kind, child.status, 1);
                }
                request.cursor = page.next;
                if page.next.is_none() {
                    break;
                }
            }
        }
        Ok(counts)
    }

    /// The task `id`, or [`Error::NotFound`].
    async fn find_task(&self, id: TaskId) -> Result<TaskRecord, Error> {
        find(self, TaskRef::Id(id)).await
    }

    /// The task with this kind and key, or [`Error::NotFound`]. Of the tasks that share a key by a
    /// policy, it is the latest.
    async fn find_task_by_key(&self, kind: &str, key: &str) -> Result<TaskRecord, Error> {
        TaskFilter::new().kind(kind).key(key).validate()?;
        let (kind, key) = (kind.trim().to_owned(), key.to_owned());
        find(self, TaskRef::Key { kind, key }).await
    }

    /// Makes a failed or cancelled task due now, with fresh counts. For any other, and for one
    /// whose policy's key a later task has taken, the answer is [`Error::Conflict`].
    async fn retry_task(&self, id: TaskId) -> Result<(), Error> {
        changing::one(self, Action::Retry, id).await
    }

    /// Ends a pending task, or signals the handler of a processing one, on whichever instance it
    /// runs. It also cancels a failed task that holds its line, which lets the next go. For any other
    /// finished task the answer is [`Error::Conflict`].
    async fn cancel_task(&self, id: TaskId) -> Result<(), Error> {
        changing::one(self, Action::Cancel, id).await
    }

    /// Makes a pending task due at `time`. For any other the answer is [`Error::Conflict`].
    async fn reschedule_task(&self, id: TaskId, time: DateTime<Utc>) -> Result<(), Error> {
        changing::one(self, Action::Reschedule(time), id).await
    }

    /// Deletes a task, after which its key can be used again. For a processing one the answer is
    /// [`Error::Conflict`].
    async fn delete_task(&self, id: TaskId) -> Result<(), Error> {
        changing::one(self, Action::Delete, id).await
    }

    /// Retries every failed or cancelled task that passes `filter`, and answers with their number.
    ///
    /// Like the other bulk changes it works in batches, and an error leaves the earlier ones done.
    /// If a task stays locked, the others are changed and the answer is [`Error::Incomplete`].
    async fn retry_tasks(&self, filter: &TaskFilter) -> Result<u64, Error> {
        changing::all(self, Action::Retry, filter).await
    }

    /// Cancels every unfinished task that passes `filter`, and answers with their number. If the
    /// filter names [`Failed`](crate::Status::Failed), it also cancels those that hold their lines.
    async fn cancel_tasks(&self, filter: &TaskFilter) -> Result<u64, Error> {
        changing::all(self, Action::Cancel, filter).await
    }

    /// Deletes every task that passes `filter` and is not processing, and answers with their number.
    async fn delete_tasks(&self, filter: &TaskFilter) -> Result<u64, Error> {
        changing::all(self, Action::Delete, filter).await
    }

    /// Stops every consumer from claiming `kind`. Claimed tasks finish, and enqueueing goes on.
    async fn pause_kind(&self, kind: &str) -> Result<(), Error> {
        let change = KindChange::new(kind).paused(true);
        self.change_kind(&change).await.map(drop)
    }

    /// Lets consumers claim `kind` again.
    async fn resume_kind(&self, kind: &str) -> Result<(), Error> {
        let change = KindChange::new(kind).paused(false);
        self.change_kind(&change).await.map(drop)
    }

    /// Says what limits the code wants for `kind`, and answers whether that set or changed any.
    ///
    /// A limit that no operator has changed follows the code. One that an operator has changed
    /// stands, until it is [restored](Self::restore_limits). A pause stays.
    async fn declare_limits(&self, kind: &str, limits: KindLimits) -> Result<bool, Error> {
        change_kind(self, &KindChange::new(kind).declaring(limits)).await
    }

    /// Replaces all the limits of `kind`, as an operator would. A pause stays.
    async fn set_limits(&self, kind: &str, limits: KindLimits) -> Result<(), Error> {
        let change = KindChange::new(kind).concurrency(limits.concurrency);
        let change = change
            .rate(limits.rate)
            .partition_rate(limits.partition_rate);
        change_kind(
            self,
            &change.partition_concurrency(limits.partition_concurrency),
        )
        .await
        .map(drop)
    }

    /// Hands all the limits of `kind` back to the code, if it has [declared](Self::declare_limits) any.
    async fn restore_limits(&self, kind: &str) -> Result<(), Error> {
        let change = KindChange::new(kind).restore_concurrency().restore_rate();
        let change = change
            .restore_partition_concurrency()
            .restore_partition_rate();
        self.change_kind(&change).await.map(drop)
    }

    /// Edits one partition of a kind.
    async fn change_partition(&self, change: &PartitionChange) -> Result<(), Error> {
        change.validate()?;
        let partitions = self.partitions().ok_or(Error::Unsupported(PARTITIONS))?;
        partitions.save_partition(change).await
    }

    /// Gives one partition the concurrency and the rate of `limits`, in place of those that its kind
    /// has for each partition. The kind's own limits still hold.
    async fn set_partition_limits(
        &self,
        kind: &str,
        partition: &str,
        limits: KindLimits,
    ) -> Result<(), Error> {
        self.change_partition(&PartitionChange::new(kind, partition).limits(limits))
            .await
    }

    /// Undoes [`set_partition_limits`](Self::set_partition_limits).
    async fn clear_partition_limits(&self, kind: &str, partition: &str) -> Result<(), Error> {
        self.change_partition(&PartitionChange::new(kind, partition).limits(None))
            .await
    }

    /// Stops every consumer from claiming the tasks of one partition. Enqueueing goes on.
    async fn pause_partition(&self, kind: &str, partition: &str) -> Result<(), Error> {
        self.change_partition(&PartitionChange::new(kind, partition).paused(true))
            .await
    }

    /// Lets consumers claim the tasks of a partition again.
    async fn resume_partition(&self, kind: &str, partition: &str) -> Result<(), Error> {
        self.change_partition(&PartitionChange::new(kind, partition).paused(false))
            .await
    }

    /// Up to `limit` partitions of `kind`, and at most 1,000, those with the most due tasks first.
    /// A partition exists while it has an unfinished task, a pause or limits of its own.
    async fn busiest_partitions(
        &self,
        kind: &str,
        limit: usize,
    ) -> Result<Vec<PartitionSummary>, Error> {
        if !(1..=ListRequest::MAX_LIMIT).contains(&limit) {
            return Err(Error::invalid("limit", "it is not from 1 to 1,000"));
        }
        read_partitions(self, kind, None, limit).await
    }

    /// The backlog of one partition, whether it is paused, and its own limits.
    async fn partition_summary(
        &self,
        kind: &str,
        partition: &str,
    ) -> Result<PartitionSummary, Error> {
        let partition = partition.trim();
        check_name("partition", partition)?;
        let found = read_partitions(self, kind, Some(partition), 1).await?.pop();
        Ok(found.unwrap_or_else(|| PartitionSummary::new(partition)))
    }

    /// Whether `kind` is paused, and its limits.
    async fn kind_state(&self, kind: &str) -> Result<KindState, Error> {
        let (kind, mut kinds) = (kind.trim(), self.kinds().await?.into_iter());
        let state = kinds.find(|state| state.kind == kind);
        Ok(state.unwrap_or_else(|| KindState::new(kind)))
    }
}

async fn change_kind(
    store: &(impl TaskAdmin + ?Sized),
    change: &KindChange,
) -> Result<bool, Error> {
    change.check_support(store)?;
    store.change_kind(change).await
}

async fn read_partitions(
    store: &(impl TaskAdmin + ?Sized),
    kind: &str,
    only: Option<&str>,
    limit: usize,
) -> Result<Vec<PartitionSummary>, Error> {
    check_name("kind", kind.trim())?;
    let partitions = store.partitions().ok_or(Error::Unsupported(PARTITIONS))?;
    let mut found = partitions.read_partitions(kind.trim(), only, limit).await?;
    found.sort_by(PartitionSummary::busiest_first);
    found.truncate(limit);
    Ok(found)
}

async fn find(store: &(impl TaskAdmin + ?Sized), task: TaskRef) -> Result<TaskRecord, Error> {
    let found = store.read_task(&task).await?;
    found.ok_or_else(|| Error::NotFound(task.to_string()))
}

forward_through_arc! {
    TaskAdmin:
    async fn read_task(task: &TaskRef) -> Result<Option<TaskRecord>, Error>;
    async fn list_tasks(request: &ListRequest) -> Result<Page<TaskSummary>, Error>;
    async fn change_tasks(request: &ChangeRequest) -> Result<usize, Error>;
    async fn statistics() -> Result<Statistics, Error>;
    async fn series(request: &SeriesRequest) -> Result<Series, Error>;
    async fn consumers() -> Result<Vec<LiveConsumer>, Error>;
    async fn kinds() -> Result<Vec<KindState>, Error>;
    async fn change_kind(change: &KindChange) -> Result<bool, Error>;
    async fn serial_head(serial_key: &str) -> Result<Option<TaskSummary>, Error>;
    async fn held_lines(filter: &TaskFilter, limit: usize) -> Result<Vec<HeldLine>, Error>;
    async fn tasks_set_aside(limit: usize) -> Result<Vec<SetAside>, Error>;
    async fn latest_tasks(schedules: &[String]) -> Result<Vec<TaskSummary>, Error>;
    async fn recent_tasks(schedules: &[String], count: usize) -> Result<Vec<TaskSummary>, Error>;
    async fn count_children(parent: TaskId, ranges: &[RangeInclusive<TaskId>]) -> Result<Vec<ChildCounts>, Error>;
    async fn find_task(id: TaskId) -> Result<TaskRecord, Error>;
    async fn find_task_by_key(kind: &str, key: &str) -> Result<TaskRecord, Error>;
    async fn retry_task(id: TaskId) -> Result<(), Error>;
    async fn cancel_task(id: TaskId) -> Result<(), Error>;
    async fn reschedule_task(id: TaskId, time: DateTime<Utc>) -> Result<(), Error>;
    async fn delete_task(id: TaskId) -> Result<(), Error>;
    async fn retry_tasks(filter: &TaskFilter) -> Result<u64, Error>;
    async fn cancel_tasks(filter: &TaskFilter) -> Result<u64, Error>;
    async fn delete_tasks(filter: &TaskFilter) -> Result<u64, Error>;
    async fn pause_kind(kind: &str) -> Result<(), Error>;
    async fn resume_kind(kind: &str) -> Result<(), Error>;
    async fn declare_limits(kind: &str, limits: KindLimits) -> Result<bool, Error>;
    async fn set_limits(kind: &str, limits: KindLimits) -> Result<(), Error>;
    async fn restore_limits(kind: &str) -> Result<(), Error>;
    async fn kind_state(kind: &str) -> Result<KindState, Error>;
}
