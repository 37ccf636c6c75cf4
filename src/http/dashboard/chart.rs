//! A series as shapes, in a box one unit wide for each point and [`HEIGHT`] high.

use chrono::{DateTime, Utc};

use super::text::number;
use crate::store::{Point, Series};

const HEIGHT: f64 = 100.0;

pub(super) struct Chart {
    /// The value at the top.
    pub(super) top: u64,
    /// Each shape's classes and its SVG path.
    pub(super) shapes: Vec<(&'static str, String)>,
    /// What each point says when the pointer is on it.
    pub(super) tips: Vec<String>,
    pub(super) times: Vec<String>,
    /// For those who cannot see it.
    pub(super) summary: String,
}

impl Chart {
    pub(super) fn throughput(series: &Series) -> Self {
        let points = &series.points;
        let top = ceiling(points.iter().map(|point| point.succeeded + point.failed));
        let bars = |span: fn(&Point) -> (u64, u64)| -> String {
            let spans = points.iter().map(span).enumerate();
            let drawn = spans
                .filter(|(_, (from, to))| from < to)
                .map(|(x, (from, to))| {
                    // One failure among thousands must still show.
                    let high = y(to, top).min(y(from, top) - 1.0);
                    format!("M{x}.15 {:.1}V{high:.1}h.7V{0:.1}z", y(from, top))
                });
            drawn.collect()
        };
        let tell = |succeeded, failed| {
            format!(
                "{} succeeded, {} failed",
                number(&succeeded),
                number(&failed)
            )
        };
        let total = |count: fn(&Point) -> u64| points.iter().map(count).sum::<u64>();
        Self {
            top,
            shapes: vec![
                ("bar good", bars(|point| (0, point.succeeded))),
                (
                    "bar bad",
                    bars(|point| (point.succeeded, point.succeeded + point.failed)),
                ),
            ],
            tips: tips(series, |point| tell(point.succeeded, point.failed)),
            times: times(series),
            summary: tell(total(|point| point.succeeded), total(|point| point.failed)),
        }
    }

    pub(super) fn backlog(series: &Series) -> Self {
        let values = || series.points.iter().map(|point| point.backlog);
        let top = ceiling(values());
        let corners = values().enumerate();
        let corners = corners.map(|(x, value)| format!("L{} {:.1}", x + 1, y(value, top)));
        let start = y(values().next().unwrap_or_default(), top);
        let line = format!("M0 {start:.1}{}", corners.collect::<String>());
        let [latest, most] =
            [values().next_back(), values().max()].map(|value| number(&value.unwrap_or_default()));
        Self {
            top,
            shapes: vec![
                ("area info", format!("{line}V{HEIGHT}H0z")),
                ("line info", line),
            ],
            tips: tips(series, |point| {
                format!("{} unfinished", number(&point.backlog))
            }),
            times: times(series),
            summary: format!("{latest} now, {most} at most"),
        }
    }

    /// The values at the top, the middle and the bottom.
    pub(super) fn scale(&self) -> [String; 3] {
        [self.top, self.top / 2, 0].map(|value| number(&value))
    }
}

/// The least round number that no value passes, and whose half is whole.
fn ceiling(values: impl Iterator<Item = u64>) -> u64 {
    let most = values.max().unwrap_or_default().max(1);
    let unit = 10_u64.pow(most.ilog10());
    let round = [1, 2, 3, 4, 6, 8, 10].map(|times| unit.saturating_mul(times));
    let fits = round.into_iter().find(|&top| top >= most && top % 2 == 0);
    fits.unwrap_or(most)
}

fn y(value: u64, top: u64) -> f64 {
    HEIGHT * (1.0 - value as f64 / top as f64)
}

fn tips(series: &Series, tell: impl Fn(&Point) -> String) -> Vec<String> {
    let tip = |point: &Point| format!("{}: {}", point.at.format("%H:%M:%S UTC"), tell(point));
    series.points.iter().map(tip).collect()
}

fn times(series: &Series) -> Vec<String> {
    let label = |time: DateTime<Utc>| time.format("%H:%M").to_string();
    let quarter = (series.points.len() / 4).max(1);
    let starts = series
        .points
        .iter()
        .step_by(quarter)
        .map(|point| label(point.at));
    starts.chain([label(series.now) + " UTC"]).collect()
}
