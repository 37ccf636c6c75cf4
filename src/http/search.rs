//! A filter on tasks, as a query string spells it.

use chrono::{DateTime, FixedOffset, Utc};
use serde::{Deserialize, Serialize};

use crate::{Error, ListRequest, TaskFilter, TaskId};

/// A misspelled condition is refused, since ignoring it would widen a deletion.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    pub(super) id: Option<String>,
    pub(super) kind: Option<String>,
    pub(super) key: Option<String>,
    pub(super) status: Option<String>,
    pub(super) schedule: Option<String>,
    pub(super) since: Option<String>,
    pub(super) until: Option<String>,
    pub(super) cursor: Option<TaskId>,
    pub(super) limit: Option<usize>,
    /// Says that a change with no condition is meant.
    pub(super) all: Option<bool>,
}

impl Search {
    pub(super) fn list_request(&self) -> Result<ListRequest, Error> {
        let request = ListRequest::new(self.filter()?).cursor(self.cursor);
        let limit = self.limit.unwrap_or(request.limit);
        Ok(request.limit(limit))
    }

    /// The filter of a change to all the tasks that match.
    pub(super) fn change_filter(&self) -> Result<TaskFilter, Error> {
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
        let filter = self.filter()?;
        if filter == TaskFilter::new() && self.all != Some(true) {
            let reason = "there is no condition: give one, or all=true to change every task";
            return Err(Error::invalid("all", reason));
        }
        Ok(filter)
    }

    fn filter(&self) -> Result<TaskFilter, Error> {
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
            filter = filter.since(parse_time("since", since)?);
        }
        if let Some(until) = &self.until {
            filter = filter.until(parse_time("until", until)?);
        }
        Ok(filter)
    }
}

fn parse_time(field: &'static str, text: &str) -> Result<DateTime<Utc>, Error> {
    let time = text.trim().parse::<DateTime<FixedOffset>>();
    time.map(|time| time.to_utc()).map_err(|_| {
        let reason = format!(
            "{text:?} is not a time with an offset, such as 2030-01-31T09:00:00Z; in a URL, + is \
             written %2B"
        );
        Error::invalid(field, reason)
    })
}
