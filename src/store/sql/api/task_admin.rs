//! [`TaskAdmin`] for every SQL store.

use std::ops::RangeInclusive;

use async_trait::async_trait;

use super::{boxed, store::SqlStore};
use crate::{
    Error, PartitionSummary, TaskId, TaskRecord,
    store::{
        Capabilities, ChangeRequest, ChildCounts, HeldLine, KindChange, KindState, ListRequest,
        LiveConsumer, PARTITIONS, Page, PartitionChange, PartitionStore, Series, SeriesRequest,
        SetAside, Statistics, TaskAdmin, TaskFilter, TaskRef, TaskSummary,
        sql::admin::{children, held, kinds, read},
    },
};

/// Answers with `$read(session, arguments…)`, on a session for long reads.
macro_rules! long_read {
    ($store:ident, $read:path $(, $argument:expr)*) => {
        $store.engine.retry(|| async {
            let mut session = $store.engine.long_reader().await?;
            let answer = $read(&mut session $(, $argument)*).await?;
            session.commit().await.map(|_| answer)
        }).await
    };
}

#[async_trait]
impl<P: Send + Sync + 'static> TaskAdmin for SqlStore<P> {
    async fn read_task(&self, task: &TaskRef) -> Result<Option<TaskRecord>, Error> {
        long_read!(self, read::task, task)
    }

    async fn list_tasks(&self, request: &ListRequest) -> Result<Page<TaskSummary>, Error> {
        request.validate_for(&Capabilities::BUILT_IN)?;
        long_read!(self, boxed::list, request)
    }

    async fn change_tasks(&self, request: &ChangeRequest) -> Result<usize, Error> {
        request.validate()?;
        boxed::change_tasks(&self.engine, request).await
    }

    async fn statistics(&self) -> Result<Statistics, Error> {
        long_read!(self, boxed::count)
    }

    async fn series(&self, request: &SeriesRequest) -> Result<Series, Error> {
        request.validate()?;
        long_read!(self, boxed::chart, request)
    }

    async fn consumers(&self) -> Result<Vec<LiveConsumer>, Error> {
        self.engine.retry(|| read::consumers(&self.engine)).await
    }

    async fn kinds(&self) -> Result<Vec<KindState>, Error> {
        self.engine.retry(|| kinds::all(&self.engine)).await
    }

    async fn change_kind(&self, change: &KindChange) -> Result<bool, Error> {
        change.validate()?;
        let (engine, feature) = (
            &self.engine,
            change.limits_partitions().then_some(PARTITIONS),
        );
        self.shared.fence.pass(engine, feature).await?;
        engine.retry(|| boxed::change_kind(engine, change)).await
    }

    async fn serial_head(&self, serial_key: &str) -> Result<Option<TaskSummary>, Error> {
        long_read!(self, read::serial_head, serial_key)
    }

    async fn held_lines(&self, filter: &TaskFilter, limit: usize) -> Result<Vec<HeldLine>, Error> {
        ListRequest::new(filter.clone()).validate_for(&Capabilities::BUILT_IN)?;
        long_read!(self, boxed::held_lines, filter, limit)
    }

    async fn count_children(
        &self,
        parent: TaskId,
        ranges: &[RangeInclusive<TaskId>],
    ) -> Result<Vec<ChildCounts>, Error> {
        long_read!(self, children::count, parent, ranges)
    }

    async fn tasks_set_aside(&self, limit: usize) -> Result<Vec<SetAside>, Error> {
        long_read!(self, held::set_aside, limit)
    }

    async fn recent_tasks(
        &self,
        schedules: &[String],
        count: usize,
    ) -> Result<Vec<TaskSummary>, Error> {
        long_read!(self, read::recent, schedules, count)
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> PartitionStore for SqlStore<P> {
    async fn save_partition(&self, change: &PartitionChange) -> Result<(), Error> {
        let engine = &self.engine;
        self.shared.fence.pass(engine, Some(PARTITIONS)).await?;
        engine
            .retry(|| boxed::change_partition(engine, change))
            .await
    }

    async fn read_partitions(
        &self,
        kind: &str,
        only: Option<&str>,
        limit: usize,
    ) -> Result<Vec<PartitionSummary>, Error> {
        long_read!(self, boxed::read_partitions, kind, only, limit)
    }
}
