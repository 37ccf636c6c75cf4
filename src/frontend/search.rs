//! A filter on tasks, as a query string or a command line spells it.

use chrono::{DateTime, SecondsFormat, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::parse_time;
use crate::{Error, ListRequest, Page, TaskAdmin, TaskFilter, TaskId, TaskSummary};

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

/// A page of the tasks that a [`Search`] found.
#[derive(Debug, Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub page: Page<TaskSummary>,
    /// Why the page may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Found {
    pub async fn by(
        search: &Search,
        zone: Option<Tz>,
        store: &dyn TaskAdmin,
    ) -> Result<Self, Error> {
        let page = store.list_tasks(&search.list_request(zone)?).await?;
        let hint = search.hint().filter(|_| page.items.is_empty());
        Ok(Self { page, hint })
    }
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

    /// The same search, less the tasks that arrive after `time`. Its times are fixed, since one
    /// such as `1h ago` would move on.
    pub fn as_of(&self, time: DateTime<Utc>, zone: Option<Tz>) -> Result<Self, Error> {
        let filter = self.filter(zone)?;
        let text = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        let capped = |limit: Option<DateTime<Utc>>| text(limit.unwrap_or(time).min(time));
        Ok(Self {
            since: filter.since.map(text),
            until: Some(capped(filter.until)),
            ..self.clone()
        })
    }

    /// Why a search that found nothing may have missed.
    fn hint(&self) -> Option<String> {
        let key = self.key.as_deref()?;
        Some(match key.trim() == key {
            true => "a key is compared exactly, with its case and any space around it".to_owned(),
            false => format!("a key is compared exactly, and {key:?} starts or ends with a space"),
        })
    }

    fn filter(&self, zone: Option<Tz>) -> Result<TaskFilter, Error> {
        let mut filter = TaskFilter::new();
        if let Some(ids) = &self.id {
            filter = filter.ids(parse_ids(ids)?);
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

/// Reads ids with commas between them.
pub fn parse_ids(list: &str) -> Result<Vec<TaskId>, Error> {
    list.split(',').map(str::parse).collect()
}
