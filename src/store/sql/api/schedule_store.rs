//! [`ScheduleSource`] and [`ScheduleStore`] for every SQL store.

use async_trait::async_trait;
use futures::stream::BoxStream;

use super::store::SqlStore;
use crate::{BoxError, Error, Schedule, ScheduleSource, ScheduleStore, store::sql::schedules};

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
}

#[async_trait]
impl<P: Send + Sync + 'static> ScheduleStore for SqlStore<P> {
    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        self.capabilities.check_payload_of(new)?;
        let swapped = schedules::swap(&self.engine, name, current, new).await?;
        self.shared.schedule_changes.send(());
        Ok(swapped)
    }
}
