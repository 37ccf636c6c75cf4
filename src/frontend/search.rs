//! A filter on tasks, as a query string or a command line spells it.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

use super::parse_time;
use crate::{
    Error, ErrorGroup, ListRequest, Page, Redaction, Status, TaskAdmin, TaskFilter, TaskId,
    TaskSummary, Tz, Waiting, word::parse_word,
};

/// A misspelled condition is refused, since ignoring it would widen a deletion.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Ids with commas between them, or a range such as `8..107`, which includes both ends.
    pub id: Option<String>,
    pub kind: Option<String>,
    pub key: Option<String>,
    pub serial_key: Option<String>,
    pub partition: Option<String>,
    pub parent: Option<String>,
    pub depends_on: Option<String>,
    pub status: Option<String>,
    pub schedule: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub finished_since: Option<String>,
    pub finished_until: Option<String>,
    pub error: Option<String>,
    pub error_group: Option<String>,
    pub cursor: Option<TaskId>,
    pub limit: Option<usize>,
    /// Says that a change with no condition is meant.
    pub all: Option<bool>,
}

/// What a [`Search`] leaves to the one who reads it.
#[derive(Clone, Debug, Default)]
pub struct SearchContext {
    /// The zone of a time that names none, as for [`parse_time`].
    pub zone: Option<Tz>,
    /// Errors are searched as this rule masks them.
    pub redaction: Option<Redaction>,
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
        context: &SearchContext,
        store: &dyn TaskAdmin,
    ) -> Result<Self, Error> {
        let request = search.list_request(context)?;
        request.validate_for(&store.capabilities())?;
        let page = store.list_tasks(&request).await?;
        let hint = match (page.items.is_empty(), page.next) {
            (false, _) => None,
            (true, Some(last)) => Some(format!(
                "the search stopped at task {last}, and older tasks may match"
            )),
            (true, None) => search.hint(),
        };
        Ok(Self { page, hint })
    }
}

impl Search {
    /// The search for the tasks of an error group of `kind`.
    pub fn of_group(kind: Option<&str>, group: &ErrorGroup) -> Self {
        Self {
            kind: kind.map(str::to_owned),
            status: Some(group.status.to_owned()),
            finished_since: group.finished_since.map(exact),
            error_group: Some(group.error.clone()),
            ..Self::default()
        }
    }

    /// Every word that `status` takes.
    pub fn statuses() -> Vec<&'static str> {
        let mut words = Vec::from_iter(Status::ALL.iter().map(|status| status.as_str()));
        words.splice(1..1, Waiting::ALL.iter().map(|way| way.as_str()));
        words
    }

    pub fn list_request(&self, context: &SearchContext) -> Result<ListRequest, Error> {
        let request = ListRequest::new(self.filter(context)?).cursor(self.cursor);
        let limit = self.limit.unwrap_or(request.limit);
        Ok(request.limit(limit))
    }

    /// The filter of a change to all the tasks that match.
    pub fn change_filter(&self, context: &SearchContext) -> Result<TaskFilter, Error> {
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
        let filter = self.filter(context)?;
        if filter == TaskFilter::new() && self.all != Some(true) {
            let reason = "there is no condition: give one, or all=true";
            return Err(Error::invalid("all", reason));
        }
        Ok(filter)
    }

    /// The same search, less the tasks that are enqueued after `time` and, if `by_finish`, those
    /// that finish after it. Its times are fixed, since one such as `1h ago` would move on.
    pub(super) fn as_of(
        &self,
        time: DateTime<Utc>,
        by_finish: bool,
        context: &SearchContext,
    ) -> Result<Self, Error> {
        let filter = self.filter(context)?;
        let capped = |limit: Option<DateTime<Utc>>| limit.unwrap_or(time).min(time);
        let finished_until = by_finish.then(|| capped(filter.finished_until));
        Ok(Self {
            since: filter.since.map(exact),
            until: Some(exact(capped(filter.until))),
            finished_since: filter.finished_since.map(exact),
            finished_until: finished_until.or(filter.finished_until).map(exact),
            ..self.clone()
        })
    }

    /// Why a search that found nothing may have missed.
    fn hint(&self) -> Option<String> {
        let key = self.key.as_deref().or(self.serial_key.as_deref())?;
        Some(match key.trim() == key {
            true => "a key is compared exactly, with its case and any space around it".to_owned(),
            false => format!("a key is compared exactly, and {key:?} starts or ends with a space"),
        })
    }

    fn filter(&self, context: &SearchContext) -> Result<TaskFilter, Error> {
        let mut filter = TaskFilter::new();
        if let Some(ids) = &self.id {
            filter = match ids.split_once("..") {
                Some((first, last)) => filter.id_range(first.parse()?..=last.parse()?),
                None => filter.ids(parse_ids(ids)?),
            };
        }
        let id = |field, text: &Option<String>| {
            let id = text.as_deref().map(str::parse).transpose();
            id.map_err(|_| Error::invalid(field, "a task's id is a whole number"))
        };
        filter.parent = id("parent", &self.parent)?;
        filter.depends_on = id("depends_on", &self.depends_on)?;
        if let Some(kind) = &self.kind {
            filter = filter.kind(kind);
        }
        if let Some(key) = &self.key {
            filter = filter.key(key);
        }
        if let Some(key) = &self.serial_key {
            filter = filter.serial_key(key);
        }
        if let Some(partition) = &self.partition {
            filter = filter.partition(partition);
        }
        for word in self.status.iter().flat_map(|list| list.split(',')) {
            filter = match (
                word.parse(),
                parse_word("status", word, Waiting::ALL, Waiting::as_str),
            ) {
                (Ok(status), _) => filter.status(status),
                (_, Ok(way)) => filter.waiting(way),
                // This names every word that it takes.
                (Err(error), _) => {
                    return parse_word("status", word, &Self::statuses(), |word| word)
                        .and(Err(error));
                }
            };
        }
        if let Some(schedule) = &self.schedule {
            filter = filter.schedule(schedule);
        }
        let times: [(_, _, fn(_, _) -> _); 4] = [
            ("since", &self.since, TaskFilter::since),
            ("until", &self.until, TaskFilter::until),
            (
                "finished_since",
                &self.finished_since,
                TaskFilter::finished_since,
            ),
            (
                "finished_until",
                &self.finished_until,
                TaskFilter::finished_until,
            ),
        ];
        for (field, text, narrow) in times {
            if let Some(text) = text {
                filter = narrow(filter, parse_time(field, text, context.zone)?);
            }
        }
        if let Some(text) = &self.error {
            filter = filter.error(text);
        }
        if let Some(text) = &self.error_group {
            filter = filter.error_group(text);
        }
        if filter.reads_errors() {
            filter.redaction.clone_from(&context.redaction);
        }
        Ok(filter)
    }
}

/// Reads ids with commas between them.
pub fn parse_ids(list: &str) -> Result<Vec<TaskId>, Error> {
    list.split(',').map(str::parse).collect()
}

/// A time as a condition spells it.
pub(crate) fn exact(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}
