//! [`KeyPolicyStore`] in memory.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{MemoryStore, table::Table};
use crate::{
    Enqueued, Error, TaskId, TaskRecord,
    store::{KeyPolicyStore, ValidTask, rules},
};

#[async_trait]
impl KeyPolicyStore for MemoryStore {
    async fn cancel_holders(&self, kind: &str, key: &str) -> Result<u64, Error> {
        self.with(|state, now| {
            let table = &mut state.table;
            let once = table.index.kinds.get(kind).and_then(|it| it.keys.get(key));
            let mut ids = Vec::from_iter(once.copied());
            ids.extend(table.holders(kind, key).iter().map(|task| task.id));
            let cancel =
                |task: &mut TaskRecord| !task.status.is_finished() && rules::cancel(task, now);
            ids.retain(|&id| table.update(id, cancel) == Some(true));
            Ok(ids.len() as u64)
        })
    }
}

impl Table {
    /// Adds a task, unless its key policy says otherwise.
    pub(super) fn enqueue(&mut self, mut task: ValidTask, now: DateTime<Utc>) -> Enqueued {
        let Some(key) = task.policy.as_ref().map(|policy| policy.key.clone()) else {
            return self.insert(task, now);
        };
        let kind = task.kind.clone();
        let earlier = self.holders(&kind, &key);
        let previous = rules::last_started(&earlier).map(|task| task.id);
        let answer = match earlier.first() {
            Some(latest) if latest.is_replaceable() => {
                let enqueue = |waiting: &mut _| rules::enqueue(&mut task, Some(waiting), &[], now);
                self.update(latest.id, enqueue).flatten()
            }
            _ => rules::enqueue(&mut task, None, &earlier, now),
        };
        answer.unwrap_or_else(|| {
            let added = self.insert(task, now);
            let holders = self.index.kind(&kind).policy_keys.entry(key).or_default();
            (holders.latest, holders.previous) = (Some(added.id()), previous);
            holders.all.insert(added.id());
            added
        })
    }

    /// The key's latest task, and then the last before it that started.
    fn holders(&self, kind: &str, key: &str) -> Vec<&TaskRecord> {
        let holders = self.index.policy_key(kind, key);
        let ids = holders.into_iter().flat_map(|it| [it.latest, it.previous]);
        ids.filter_map(|id| self.get(id?)).collect()
    }

    /// Whether a later task has taken the key of the task `id`.
    pub(super) fn has_lost_key(&self, id: TaskId) -> bool {
        let key = self
            .get(id)
            .and_then(|task| Some((&task.kind, &task.policy.as_ref()?.key)));
        let holders = key.and_then(|(kind, key)| self.index.policy_key(kind, key));
        holders.is_some_and(|holders| holders.latest != Some(id))
    }
}
