//! A filter on tasks, as a query string or a command line spells it.

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::parse_time;
use crate::{Error, ListRequest, TaskFilter, TaskId};

/// A misspelled condition is refused, since ignoring it would widen a deletion.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub id: Option<String>,
    pub kind: Option<String>,
    pub key: Option<String>,
    pub status: Option<String>,
    pub schedule: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub cursor: Option<TaskId>,
    pub limit: Option<usize>,
    /// Says that a change with no condition is meant.
    pub all: Option<bool>,
}

impl Search {
    /// `zone` is that of a time which names none, as for [`parse_time`].
    pub fn list_request(&self, zone: Option<Tz>) -> Result<ListRequest, Error> {
        let request = ListRequest::new(self.filter(zone)?).cursor(self.cursor);
        let limit = self.limit.unwrap_or(request.limit);
        Ok(request.limit(limit))
    }

    /// The filter of a change to all the tasks that match.
    pub fn change_filter(&self, zone: Option<Tz>) -> Result<TaskFilter, Error> {
        let paging = [
            ("cursor", self.cursor.is_some()),
            ("limit", self.limit.is_some()),
        ];
        if let Some((field, _)) = paging.into_iter().find(|&(_, given)| given) {
            return Err(Error::invalid(
                field,
                "a change applies to every match, not to a page",
            ));
        }
        let filter = self.filter(zone)?;
        if filter == TaskFilter::new() && self.all != Some(true) {
            let reason = "there is no condition: give one, or all=true";
            return Err(Error::invalid("all", reason));
        }
        Ok(filter)
    }

    fn filter(&self, zone: Option<Tz>) -> Result<TaskFilter, Error> {
        let mut filter = TaskFilter::new();
        if let Some(ids) = &self.id {
            let ids: Result<Vec<_>, _> = ids.split(',').map(str::parse).collect();
            filter = filter.ids(ids?);
        }
        if let Some(kind) = &self.kind {
            filter = filter.kind(kind);
        }
        if let Some(key) = &self.key {
            filter = filter.key(key);
        }
        for status in self.status.iter().flat_map(|list| list.split(',')) {
            filter = filter.status(status.parse()?);
        }
        if let Some(schedule) = &self.schedule {
            filter = filter.schedule(schedule);
        }
        if let Some(since) = &self.since {
            filter = filter.since(parse_time("since", since, zone)?);
        }
        if let Some(until) = &self.until {
            filter = filter.until(parse_time("until", until, zone)?);
        }
        Ok(filter)
    }
}
