//! The first page: the diagnosis, the totals, the charts, each kind and each consumer.

use std::time::Duration;

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::{Answer, Frame, chart::Chart, render, search::query, text};
use crate::{
    Diagnosis, ErrorGroup, Finding, Statistics,
    frontend::{Search, exact},
    http::{App, extract::Form},
    store::{KindState, KindStatistics, LiveConsumer, Point, Series, SeriesRequest},
    word::parse_word,
};

/// The most findings of one trouble, so that a flood of them hides no other.
const SHOWN_FINDINGS: usize = 10;
const POINTS: usize = 60;
/// Each range's name, and the seconds in one of its points.
const RANGES: [(&str, u64); 4] = [("10m", 10), ("1h", 60), ("6h", 360), ("24h", 1440)];

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    diagnosis: Diagnosis,
    statistics: Statistics,
    total: KindStatistics,
    kinds: Vec<KindState>,
    consumers: Vec<LiveConsumer>,
    range: &'static str,
    step: Duration,
    series: Series,
    throughput: Chart,
    backlog: Chart,
}

impl Overview {
    /// The mark after the count of tasks with `status`, in one kind or in all.
    fn cut_mark(&self, status: &str, kinds: &[KindStatistics]) -> &'static str {
        if status == "retrying" && kinds.iter().any(|kind| kind.retrying_is_partial) {
            return "+";
        }
        if matches!(status, "parked" | "delayed")
            && kinds.iter().any(KindStatistics::parked_is_estimated)
        {
            return "±";
        }
        let finished = kinds.iter().filter_map(|kind| match status {
            "succeeded" => Some(kind.succeeded),
            "failed" => Some(kind.failed),
            "cancelled" => Some(kind.cancelled),
            _ => None,
        });
        text::cut_mark(&self.statistics, finished)
    }

    /// The tasks with `status` in the charts: how many, and the conditions that find them.
    fn charted(&self, status: &str) -> (u64, String) {
        let points = &self.series.points;
        let count = |point: &Point| {
            if status == "failed" {
                point.failed
            } else {
                point.succeeded
            }
        };
        let search = Search {
            status: Some(status.to_owned()),
            finished_since: points.first().map(|point| exact(point.at)),
            ..Search::default()
        };
        (points.iter().map(count).sum(), query(&search, None))
    }

    fn shown_findings(&self) -> impl Iterator<Item = &Finding> {
        let by_trouble = self
            .diagnosis
            .findings
            .chunk_by(|a, b| a.trouble == b.trouble);
        by_trouble.flat_map(|findings| findings.iter().take(SHOWN_FINDINGS))
    }

    fn conditions(&self, finding: &Finding, group: &ErrorGroup) -> String {
        query(&Search::of_group(finding.kind.as_deref(), group), None)
    }

    fn is_range(&self, name: &str) -> bool {
        self.range == name
    }

    fn is_paused(&self, kind: &str) -> bool {
        let mut kinds = self.kinds.iter();
        kinds.any(|state| state.kind == kind && state.paused)
    }
}

#[derive(Deserialize)]
pub(super) struct Choice {
    range: Option<String>,
}

pub(super) async fn show(
    State(app): State<App>,
    frame: Frame,
    Form(choice): Form<Choice>,
) -> Answer {
    let range = choice.range.as_deref().unwrap_or("1h");
    let (range, step) = parse_word("range", range, &RANGES, |(name, _)| name)?;
    let step = Duration::from_secs(step);
    let (store, request) = (app.store(), SeriesRequest::new(step, POINTS));
    // The two slow reads go side by side. More would take more of a shared pool.
    let (series, (diagnosis, statistics)) =
        tokio::try_join!(store.series(&request), app.operations.diagnose_and_count())?;
    let page = Overview {
        frame,
        diagnosis: app.masked(diagnosis),
        total: total(&statistics.kinds),
        statistics,
        kinds: store.kinds().await?,
        consumers: store.consumers().await?,
        range,
        step,
        throughput: Chart::throughput(&series),
        backlog: Chart::backlog(&series),
        series,
    };
    render(&page)
}

fn total(kinds: &[KindStatistics]) -> KindStatistics {
    let sum = |count: fn(&KindStatistics) -> u64| kinds.iter().map(count).sum();
    KindStatistics {
        due: sum(|kind| kind.due),
        delayed: sum(|kind| kind.delayed),
        retrying: sum(|kind| kind.retrying),
        parked: sum(|kind| kind.parked),
        blocked: sum(|kind| kind.blocked),
        processing: sum(|kind| kind.processing),
        succeeded: sum(|kind| kind.succeeded),
        failed: sum(|kind| kind.failed),
        oldest_due_age: kinds.iter().filter_map(|kind| kind.oldest_due_age).max(),
        ..KindStatistics::default()
    }
}
