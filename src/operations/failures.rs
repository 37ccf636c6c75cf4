//! The kinds that are failing, and their recent failures grouped by error.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use super::{ErrorGroup, Finding, Operations, Trouble};
use crate::{
    Error, ListRequest, Page, Statistics, Status, TaskFilter, TaskSummary, Waiting,
    store::{KindStatistics, errors},
};

/// A task that failed for good is diagnosed for this long.
const RECENT: Duration = Duration::from_secs(3600);
/// Fewer retrying tasks than this are no trouble, for as long as others of their kind succeed.
const MANY_RETRYING: u64 = 10;
/// Fewer failed attempts than this are no trouble, even if nothing has succeeded since.
const FAILED_IN_A_ROW: u64 = 3;
/// A kind that is running, and has had no success for this long, may be failing with no task seen to
/// wait: slow attempts or a backlog keep its tasks processing or due.
const WITHOUT_SUCCESS: Duration = Duration::from_secs(60);
/// The status of the tasks whose wait to retry is over, as a search spells it.
const TRYING_AGAIN: &str = "due,processing";
/// The most kinds whose failures are read.
const KINDS_READ: usize = 20;
/// The most failed tasks that are read over all kinds, and likewise of each other status.
const TASKS_READ: usize = 4_000;
/// Up to so many errors that differ only in their numbers stay apart, as HTTP statuses should.
const KEPT_APART: usize = 3;
/// The most groups of failed tasks in a finding, and likewise of each other status.
const GROUPS_SHOWN: usize = 5;

impl Operations {
    /// A finding for each kind that is failing, the one with the most failures first.
    pub(super) async fn failing_kinds(
        &self,
        statistics: &Statistics,
    ) -> Result<Vec<Finding>, Error> {
        let since = statistics.now - RECENT;
        let has_failed = |counts: &KindStatistics| counts.last_failed_at >= Some(since);
        let runs_in_vain = |counts: &KindStatistics| {
            counts.processing > 0
                && counts.last_succeeded_at < Some(statistics.now - WITHOUT_SUCCESS)
        };
        let mut suspects = Vec::from_iter(&statistics.kinds);
        suspects.retain(|counts| has_failed(counts) || counts.retrying > 0 || runs_in_vain(counts));
        suspects.sort_by_key(|counts| Reverse((counts.retrying, counts.last_failed_at)));
        let limit = (TASKS_READ / suspects.len().clamp(1, KINDS_READ)).min(ListRequest::MAX_LIMIT);

        let mut findings = Vec::new();
        for (place, counts) in suspects.into_iter().enumerate() {
            let mut of_kind = TaskFilter::new().kind(&counts.kind);
            of_kind.redaction.clone_from(&self.redaction);
            let is_read = place < KINDS_READ && self.store.capabilities().search;
            let failed = of_kind.clone().status(Status::Failed).finished_since(since);
            let failed = self
                .sample(failed, limit, is_read && has_failed(counts))
                .await?;
            let retrying = of_kind.clone().waiting(Waiting::Retrying);
            let retrying = self
                .sample(retrying, limit, is_read && counts.retrying > 0)
                .await?;
            let again = of_kind.waiting(Waiting::Due).status(Status::Processing);
            let again = self
                .sample(again, limit, is_read && runs_in_vain(counts))
                .await?;

            let unfinished = || retrying.tasks().chain(again.tasks());
            let last_attempt = unfinished().filter_map(|task| task.started_at).max();
            let attempts: u64 = unfinished().map(|task| u64::from(task.attempts)).sum();
            let only_fails = attempts >= FAILED_IN_A_ROW && counts.last_succeeded_at < last_attempt;
            if has_failed(counts) || counts.retrying >= MANY_RETRYING || only_fails {
                let samples = [&failed, &retrying, &again];
                findings.push(finding(counts, has_failed(counts), samples));
            }
        }
        findings.sort_by_key(|finding| {
            Reverse(finding.errors.iter().map(|group| group.count).sum::<u64>())
        });
        Ok(findings)
    }

    async fn sample(
        &self,
        filter: TaskFilter,
        limit: usize,
        is_wanted: bool,
    ) -> Result<Sample, Error> {
        let mut request = ListRequest::new(filter).limit(limit);
        // In a backlog, it is the oldest tasks that have been tried.
        request.oldest_first = request.filter.waiting.contains(&Waiting::Due);
        let page = match is_wanted {
            true => Some(self.store.list_tasks(&request).await?),
            false => None,
        };
        Ok(Sample {
            filter: request.filter,
            page,
        })
    }
}

fn finding(counts: &KindStatistics, has_failed: bool, samples: [&Sample; 3]) -> Finding {
    let [failed, retrying, again] = samples;
    let or_more = |is_partial| if is_partial { " or more" } else { "" };
    let failures = match &failed.page {
        Some(page) => format!("{}{}", page.items.len(), or_more(page.next.is_some())),
        None => if has_failed { "some" } else { "0" }.to_owned(),
    };
    let mut message = format!(
        "{:?} tasks are failing; failed in the last hour: {failures}, waiting to retry: {}{}",
        counts.kind,
        counts.retrying,
        or_more(counts.retrying_is_partial),
    );
    if let (count @ 1.., is_partial) = (again.tasks().count(), again.is_partial()) {
        message += &format!(", due or running again: {count}{}", or_more(is_partial));
    }
    let advice = "Mend the cause of each error. Then retry the tasks that failed, or delete them.";
    let mut errors = failed.groups(Status::Failed.as_str());
    errors.extend(retrying.groups(Waiting::Retrying.as_str()));
    errors.extend(again.groups(TRYING_AGAIN));
    errors.sort_by_key(|group| Reverse(group.count));
    Finding {
        kind: Some(counts.kind.clone()),
        task: samples
            .into_iter()
            .flat_map(Sample::tasks)
            .next()
            .map(|task| task.id),
        errors,
        ..Finding::new(Trouble::Failing, message, advice)
    }
}

/// The first page of the tasks that pass a filter, if they were read.
struct Sample {
    filter: TaskFilter,
    page: Option<Page<TaskSummary>>,
}

impl Sample {
    /// Those that have failed at least once.
    fn tasks(&self) -> impl Iterator<Item = &TaskSummary> {
        let tasks = self.page.iter().flat_map(|page| &page.items);
        tasks.filter(|task| task.last_error.is_some() || task.status == Status::Failed)
    }

    fn is_partial(&self) -> bool {
        self.page.as_ref().is_some_and(|page| page.next.is_some())
    }

    /// The largest groups.
    fn groups(&self, status: &'static str) -> Vec<ErrorGroup> {
        let mut patterns = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for task in self.tasks() {
            let headline =
                errors::headline(task.last_error.as_deref(), self.filter.redaction.as_ref());
            let alike = patterns.entry(errors::pattern(&headline)).or_default();
            alike.entry(headline).or_default().push(task);
        }
        let groups = patterns
            .into_iter()
            .flat_map(|(pattern, alike)| match alike.len() {
                ..=KEPT_APART => Vec::from_iter(alike),
                _ => vec![(pattern, alike.into_values().flatten().collect())],
            });
        let mut groups =
            Vec::from_iter(groups.map(|(error, tasks)| self.group(status, error, &tasks)));
        groups.sort_by_key(|group| Reverse(group.count));
        groups.truncate(GROUPS_SHOWN);
        groups
    }

    fn group(&self, status: &'static str, error: String, tasks: &[&TaskSummary]) -> ErrorGroup {
        let is_partial = self.is_partial();
        let mut filter = self.filter.clone().error_group(&error);
        // The time of the first failure, unlike the start of the hour, is the same at each look.
        if !is_partial {
            filter.finished_since = tasks.iter().filter_map(|task| task.finished_at).min();
        }
        ErrorGroup {
            error,
            status,
            finished_since: filter.finished_since,
            count: tasks.len() as u64,
            is_partial,
            filter,
        }
    }
}
