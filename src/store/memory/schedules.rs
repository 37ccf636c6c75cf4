//! [`ScheduleStore`] and [`SchedulerRegistry`] in memory.

use std::collections::HashSet;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::stream::BoxStream;

use super::{MemoryStore, State};
use crate::{
    BoxError, Error, Schedule, ScheduleField, ScheduleSource, ScheduleStore,
    store::{Cursor, LeaseId, SchedulerRecord, SchedulerRegistry},
};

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

    fn source_id(&self) -> Option<String> {
        Some(format!("memory-{}", self.id))
    }
}

#[async_trait]
impl ScheduleStore for MemoryStore {
    fn kept_fields(&self) -> Vec<ScheduleField> {
        ScheduleField::ALL.to_vec()
    }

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
        let now = state.clock.now();
        let cursor = state.cursors.entry(name.to_owned());
        let cursor = cursor.or_insert_with(|| Cursor::new(name));
        cursor.record_edit(current, new, now);
        match new {
            Some(new) => state.schedules.insert(name.to_owned(), new.clone()),
            None => state.schedules.remove(name),
        };
        state.schedule_revision += 1;
        self.schedule_changes.send(());
        Ok(true)
    }
}

#[async_trait]
impl SchedulerRegistry for MemoryStore {
    async fn save_scheduler(&self, record: &SchedulerRecord) -> Result<(), Error> {
        let schedulers = &mut self.state.lock().schedulers;
        schedulers.insert(record.id, record.clone());
        Ok(())
    }

    async fn schedulers(&self) -> Result<Vec<SchedulerRecord>, Error> {
        Ok(self.state.lock().schedulers.values().cloned().collect())
    }

    async fn forget_schedulers(&self, ids: &[LeaseId]) -> Result<(), Error> {
        let schedulers = &mut self.state.lock().schedulers;
        schedulers.retain(|id, _| !ids.contains(id));
        Ok(())
    }

    async fn prune_cursors(&self, time: DateTime<Utc>, keep: &[String]) -> Result<(), Error> {
        let keep: HashSet<_> = keep.iter().collect();
        let State {
            cursors,
            schedules,
            table,
            ..
        } = &mut *self.state.lock();
        cursors.retain(|name, cursor| {
            !cursor.was_deleted_before(time) || schedules.contains_key(name) || keep.contains(name)
        });
        table
            .index
            .newest
            .retain(|name, _| cursors.contains_key(name));
        Ok(())
    }
}
