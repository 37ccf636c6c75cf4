//! A schedule store that breaks one rule.

use taskwheel::{Error, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScheduleFlaw {
    DropsAField,
    HidesDisabled,
    SwapsBlindly,
    KeepsItsRevision,
}

pub(super) struct BrokenSchedules {
    store: MemoryStore,
    flaw: ScheduleFlaw,
}

impl BrokenSchedules {
    pub(super) fn new(flaw: ScheduleFlaw) -> Self {
        let store = MemoryStore::new();
        Self { store, flaw }
    }
}

#[async_trait]
impl ScheduleSource for BrokenSchedules {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        let mut schedules = self.store.schedules().await?;
        schedules.retain(|it| it.is_enabled() || self.flaw != ScheduleFlaw::HidesDisabled);
        Ok(schedules)
    }

    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        Ok((self.flaw == ScheduleFlaw::KeepsItsRevision).then_some(1))
    }
}

#[async_trait]
impl ScheduleStore for BrokenSchedules {
    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        let (mut current, mut new) = (current.cloned(), new.cloned());
        match self.flaw {
            ScheduleFlaw::DropsAField => new = new.map(|new| new.max_attempts(None)),
            ScheduleFlaw::SwapsBlindly => current = self.store.schedule(name).await.ok(),
            _ => {}
        }
        self.store
            .swap_schedule(name, current.as_ref(), new.as_ref())
            .await
    }
}
