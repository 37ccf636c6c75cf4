//! [`TaskAdmin`] in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{MemoryStore, State, table::Table};
use crate::{
    Error, TaskId, TaskRecord,
    store::{
        Action, Capabilities, ChangeRequest, HeldLine, KindChange, KindState, KindStatistics,
        ListRequest, LiveConsumer, Page, Series, SeriesRequest, Statistics, TaskAdmin, TaskFilter,
        TaskRef, TaskSummary, Wakeup,
    },
};

/// A task that has shrunk to its key can be found and deleted, but is not listed or counted.
#[async_trait]
impl TaskAdmin for MemoryStore {
    async fn read_task(&self, task: &TaskRef) -> Result<Option<TaskRecord>, Error> {
        self.with(|State { table, .. }, _| {
            Ok(match task {
                TaskRef::Id(id) => table.get(*id).cloned().or_else(|| table.shrunk(*id)),
                TaskRef::Key { kind, key } => table.index.kinds.get(kind).and_then(|index| {
                    let whole = index.keys.get(key).and_then(|&id| table.get(id)).cloned();
                    let latest = || table.get(*index.policy_keys.get(key)?.all.last()?).cloned();
                    let shrunk = || Some(index.shrunk.get(key)?.to_record(kind, key));
                    whole.or_else(shrunk).or_else(latest)
                }),
            })
        })
    }

    async fn list_tasks(&self, request: &ListRequest) -> Result<Page<TaskSummary>, Error> {
        request.validate_for(&Capabilities::BUILT_IN)?;
        self.with(|state, now| Ok(state.table.list(request, now)))
    }

    async fn change_tasks(&self, request: &ChangeRequest) -> Result<usize, Error> {
        request.validate()?;
        self.with(|state, now| {
            let mut changed = 0;
            for id in BTreeSet::from_iter(request.ids.iter().copied()) {
                changed += usize::from(state.table.change(request, id, now)?);
            }
            Ok(changed)
        })
    }

    async fn statistics(&self) -> Result<Statistics, Error> {
        self.with(|state, now| {
            let mut kinds = BTreeMap::new();
            for task in state.table.rows.values() {
                let counts = kinds.entry(&task.kind);
                let counts = counts.or_insert_with(|| KindStatistics::new(&task.kind));
                counts.count(task, now);
            }
            Ok(Statistics::new(now, kinds.into_values().collect()))
        })
    }

    async fn series(&self, request: &SeriesRequest) -> Result<Series, Error> {
        self.with(|state, now| {
            let mut series = request.empty(now)?;
            for task in state.table.rows.values() {
                if request.kind.as_ref().is_none_or(|kind| *kind == task.kind) {
                    series.count(task);
                }
            }
            Ok(series)
        })
    }

    async fn consumers(&self) -> Result<Vec<LiveConsumer>, Error> {
        self.with(|state, now| {
            let live = state.leases.values().filter(|row| row.is_live(now));
            let live = live.map(|row| LiveConsumer::new(row.lease.clone(), row.renewed_at));
            let mut live: Vec<_> = live.collect();
            live.sort_by_key(|consumer| (consumer.name.clone(), consumer.lease));
            Ok(live)
        })
    }

    async fn kinds(&self) -> Result<Vec<KindState>, Error> {
        Ok(self.state.lock().kinds.values().cloned().collect())
    }

    async fn change_kind(&self, change: &KindChange) -> Result<bool, Error> {
        change.validate()?;
        let name = change.kind();
        self.with(|state, now| {
            let kind = state.kinds.entry(name.to_owned());
            let kind = kind.or_insert_with(|| KindState::new(name));
            let applied = change.apply_to(kind);
            let index = state.table.index.kind(name);
            (index.paused, index.limiter.limits) = (kind.paused, kind.limits);
            for name in Vec::from_iter(index.partitions.all().map(|(name, _)| name.clone())) {
                index
                    .partitions
                    .update(&name, |partition| partition.reconsider(now));
            }
            state.table.wakeups.push(Wakeup::Kind(name.to_owned()));
            Ok(applied)
        })
    }

    async fn recent_tasks(
        &self,
        schedules: &[String],
        count: usize,
    ) -> Result<Vec<TaskSummary>, Error> {
        let mut left: HashMap<_, _> = schedules.iter().map(|name| (name, count)).collect();
        let mut is_wanted = |task: &TaskRecord| {
            let left = left.get_mut(&task.origin.as_ref()?.schedule)?;
            left.checked_sub(1).map(|fewer| *left = fewer)
        };
        let rows = &self.state.lock().table.rows;
        let recent = rows.values().rev().filter(|task| is_wanted(task).is_some());
        Ok(recent.map(|task| TaskSummary::from(&**task)).collect())
    }

    async fn serial_head(&self, serial_key: &str) -> Result<Option<TaskSummary>, Error> {
        let table = &self.state.lock().table;
        let head = table.index.lines.get(serial_key).and_then(BTreeSet::first);
        Ok(head.and_then(|&(_, id)| table.get(id)).map(Into::into))
    }

    async fn held_lines(&self, filter: &TaskFilter, limit: usize) -> Result<Vec<HeldLine>, Error> {
        ListRequest::new(filter.clone()).validate_for(&Capabilities::BUILT_IN)?;
        let (table, mut held) = (&self.state.lock().table, Vec::new());
        for (key, line) in &table.index.lines {
            let mut waiting = 0;
            for task in line.iter().rev().filter_map(|&(_, id)| table.get(id)) {
                waiting += u64::from(task.blocked);
                if task.holds_line && filter.matches(task) {
                    held.push(HeldLine::new(task.id, &task.kind, key, waiting));
                }
            }
        }
        held.sort_by_key(|line| line.task);
        held.truncate(limit);
        Ok(held)
    }
}

impl Table {
    fn list(&self, request: &ListRequest, now: DateTime<Utc>) -> Page<TaskSummary> {
        let rows = &self.rows;
        let Some(range) = request.ids_left() else {
            return request.page([]);
        };
        let ids = request.filter.ids.as_ref();
        let ids = ids.map(|ids| BTreeSet::from_iter(ids.iter().copied()));
        let mut tasks: Box<dyn DoubleEndedIterator<Item = _>> = match &ids {
            Some(ids) => Box::new(ids.range(range).filter_map(|id| rows.get(id))),
            None => Box::new(rows.range(range).map(|(_, task)| task)),
        };
        if !request.oldest_first {
            tasks = Box::new(tasks.rev());
        }
        let tasks = tasks.filter(|task| request.filter.matches_at(task, now));
        request.page(tasks.map(|task| TaskSummary::from(&**task)))
    }

    fn change(
        &mut self,
        request: &ChangeRequest,
        id: TaskId,
        now: DateTime<Utc>,
    ) -> Result<bool, Error> {
        if request.action == Action::Delete
            && let Some(task) = self.rows.get_mut(&id)
        {
            return Ok(request.apply_to(task, now) && self.remove(id).is_some());
        }
        if request.action == Action::Retry && self.has_lost_key(id) {
            return Ok(false);
        }
        if let Some(applied) = self.update(id, |task| request.apply_to(task, now)) {
            return Ok(applied);
        }
        let shrunk = self.shrunk(id);
        match shrunk.filter(|task| request.statuses.contains(&task.status)) {
            Some(task) if request.action == Action::Delete => {
                let shrunk = &mut self.index.kind(&task.kind).shrunk;
                Ok(task.key.and_then(|key| shrunk.remove(&key)).is_some())
            }
            Some(_) => Err(Error::Conflict(format!(
                "the memory store keeps only the key of task {id}: delete it and enqueue it again"
            ))),
            None => Ok(false),
        }
    }
}
