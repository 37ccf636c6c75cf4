//! [`ScheduleStore`] in memory.

use async_trait::async_trait;
use futures::stream::BoxStream;

use super::MemoryStore;
use crate::{BoxError, Error, Schedule, ScheduleSource, ScheduleStore};

#[async_trait]
impl ScheduleSource for MemoryStore {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        Ok(self.state.lock().schedules.values().cloned().collect())
    }

    async fn schedules_named(&self, names: &[String]) -> Result<Vec<Schedule>, BoxError> {
        let schedules = &self.state.lock().schedules;
        Ok(names
            .iter()
            .filter_map(|name| schedules.get(name))
            .cloned()
            .collect())
    }

    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        Ok(Some(self.state.lock().schedule_revision))
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.schedule_changes.listen(())
    }
}

#[async_trait]
impl ScheduleStore for MemoryStore {
    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        self.capabilities.check_payload_of(new)?;
        let mut state = self.state.lock();
        if state.schedules.get(name) != current {
            return Ok(false);
        }
        match new {
            Some(new) => state.schedules.insert(name.to_owned(), new.clone()),
            None => state.schedules.remove(name),
        };
        state.schedule_revision += 1;
        self.schedule_changes.send(());
        Ok(true)
    }
}
