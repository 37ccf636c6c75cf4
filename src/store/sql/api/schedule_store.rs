//! [`ScheduleSource`], [`ScheduleStore`] and [`SchedulerRegistry`] for every SQL store.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::stream::BoxStream;

use super::store::SqlStore;
use crate::{
    BoxError, Error, Schedule, ScheduleField, ScheduleSource, ScheduleStore,
    store::{
        LeaseId, SQL_SOURCE, SchedulerRecord, SchedulerRegistry,
        sql::schedules::{self, schedulers},
    },
};

#[async_trait]
impl<P: Send + Sync + 'static> ScheduleSource for SqlStore<P> {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        Ok(schedules::all(&self.engine).await?)
    }

    async fn schedules_named(&self, names: &[String]) -> Result<Vec<Schedule>, BoxError> {
        Ok(schedules::named(&self.engine, names).await?)
    }

    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        Ok(schedules::revision(&self.engine).await?)
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.shared.schedule_changes.listen(())
    }

    fn source_id(&self) -> Option<String> {
        Some(SQL_SOURCE.to_owned())
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> ScheduleStore for SqlStore<P> {
    fn kept_fields(&self) -> Vec<ScheduleField> {
        ScheduleField::ALL.to_vec()
    }

    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        let swap = schedules::swap(&self.engine, name, current, new);
        self.around_swap(current, new, swap).await
    }
}

impl<P> SqlStore<P> {
    /// Checks that this store can fire `new`, awaits its `swap`, and tells the schedulers.
    pub(super) async fn around_swap(
        &self,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
        swap: impl Future<Output = Result<bool, Error>>,
    ) -> Result<bool, Error> {
        self.capabilities.check_payload_of(new)?;
        let feature = schedules::fenced_feature(current, new);
        self.shared.fence.pass(&self.engine, feature).await?;
        let swapped = swap.await?;
        self.shared.schedule_changes.send(());
        Ok(swapped)
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> SchedulerRegistry for SqlStore<P> {
    async fn save_scheduler(&self, record: &SchedulerRecord) -> Result<(), Error> {
        schedulers::save(&self.engine, record).await
    }

    async fn schedulers(&self) -> Result<Vec<SchedulerRecord>, Error> {
        schedulers::all(&self.engine).await
    }

    async fn forget_schedulers(&self, ids: &[LeaseId]) -> Result<(), Error> {
        schedulers::forget(&self.engine, ids).await
    }

    async fn prune_cursors(&self, time: DateTime<Utc>, keep: &[String]) -> Result<(), Error> {
        schedules::prune_cursors(&self.engine, time, keep).await
    }
}
