//! The report as Markdown: every figure, then taskwheel's ratios to its rivals.

use harness::Metric::{self, BulkRate, DrainRate, PeakMb, PickupP50Ms, PickupP99Ms, SingleRate};
use harness::Setting::{self, Defaults, Keyed, Normal};
use harness::Store;

use crate::lineup::{Entry, FLOOR, TASKWHEEL, title};
use crate::summary::Summary;

const COLUMNS: [(&str, Metric); 6] = [
    ("Drain, tasks/s", DrainRate),
    ("Bulk enqueue, tasks/s", BulkRate),
    ("Single enqueue, tasks/s", SingleRate),
    ("Pick-up p50, ms", PickupP50Ms),
    ("Pick-up p99, ms", PickupP99Ms),
    ("Peak MB", PeakMb),
];

const STORES: [Store; 4] = [Store::Postgres, Store::Mysql, Store::Sqlite, Store::Memory];

#[derive(Clone, Copy)]
enum Rival {
    BestPeer,
    Floor,
}

/// A name, taskwheel's setting, what is compared, and with whom.
type Ratio = (&'static str, Setting, Metric, Rival);

#[rustfmt::skip]
const RATIOS: [Ratio; 10] = [
    ("Drain",                         Defaults, DrainRate,   Rival::BestPeer),
    ("Drain, only our tasks keyed",   Keyed,    DrainRate,   Rival::BestPeer),
    ("Drain, against bare SQL",       Defaults, DrainRate,   Rival::Floor),
    ("Bulk enqueue",                  Defaults, BulkRate,    Rival::BestPeer),
    ("Single enqueue",                Defaults, SingleRate,  Rival::BestPeer),
    ("Pick-up p50",                   Defaults, PickupP50Ms, Rival::BestPeer),
    ("Pick-up p99",                   Defaults, PickupP99Ms, Rival::BestPeer),
    ("Drain, with `NORMAL`",          Normal,   DrainRate,   Rival::BestPeer),
    ("Bulk enqueue, with `NORMAL`",   Normal,   BulkRate,    Rival::BestPeer),
    ("Single enqueue, with `NORMAL`", Normal,   SingleRate,  Rival::BestPeer),
];

pub fn markdown(entries: &[Entry], rounds: u32, failures: &[String]) -> String {
    let mut text = figures(entries);
    text += &format!(
        "\nEach figure is the median of the rounds ({rounds}), ± half their range.\n\
         † The time box ended first: the rate is for part of the tasks, or the wait is a lower bound.\n"
    );
    text += &ratios(entries);
    for failure in failures {
        text += &format!("\n**Failed:** {failure}\n");
    }
    text
}

fn figures(entries: &[Entry]) -> String {
    let mut text = header(COLUMNS.map(|(name, _)| name));
    for group in entries.chunk_by(|a, b| a.store == b.store) {
        text += &row(
            &format!("**{}**", title(group[0].store)),
            COLUMNS.map(|_| String::new()),
        );
        for entry in group {
            let cells = COLUMNS.map(|(_, metric)| match Summary::of(entry, metric) {
                Some(summary) if summary.highest > summary.lowest => {
                    format!("{summary} ±{:.0}%", summary.spread())
                }
                Some(summary) => summary.to_string(),
                None => String::new(),
            });
            text += &row(&entry.to_string(), cells);
        }
    }
    text
}

fn ratios(entries: &[Entry]) -> String {
    let mut rows = String::new();
    for (name, setting, metric, rival) in RATIOS {
        let cells = STORES.map(|store| {
            let ratio = ratio(entries, store, setting, metric, rival);
            ratio.map_or_else(String::new, |ratio| format!("{ratio:.2}×"))
        });
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows += &row(name, cells);
        }
    }
    if rows.is_empty() {
        return rows;
    }
    let caption = "Taskwheel against the best peer in each figure, tuned or not. Above 1× taskwheel is faster.";
    format!("\n{caption}\n\n{}{rows}", header(STORES.map(title)))
}

/// How many times faster taskwheel is than its rival, if both ran.
fn ratio(
    entries: &[Entry],
    store: Store,
    setting: Setting,
    metric: Metric,
    rival: Rival,
) -> Option<f64> {
    let speed = |entry: &Entry| {
        let median = Summary::of(entry, metric)?.median;
        Some(if matches!(metric, PickupP50Ms | PickupP99Ms) {
            median.recip()
        } else {
            median
        })
    };
    let on_store = || entries.iter().filter(|entry| entry.store == store);
    let ours = on_store().find(|entry| (entry.contender, entry.setting) == (TASKWHEEL, setting))?;
    let rivals = on_store().filter(|entry| match rival {
        Rival::BestPeer => entry.is_peer(),
        Rival::Floor => entry.contender == FLOOR,
    });
    Some(speed(ours)? / rivals.filter_map(speed).reduce(f64::max)?)
}

fn header<const N: usize>(names: [&str; N]) -> String {
    format!("| | {} |\n|---|{}\n", names.join(" | "), "--:|".repeat(N))
}

fn row<const N: usize>(name: &str, cells: [String; N]) -> String {
    format!("| {name} | {} |\n", cells.join(" | "))
}

#[cfg(test)]
mod tests {
    use harness::Figure;

    use super::*;

    fn entry(contender: &'static str, drains: &[f64], pickup: f64) -> Entry {
        let figure = |metric, value| Figure {
            metric,
            value,
            cut_short: false,
        };
        let drains = drains.iter().map(|&rate| figure(DrainRate, rate));
        let figures = drains.chain([figure(PickupP50Ms, pickup)]).collect();
        Entry {
            store: Store::Postgres,
            contender,
            setting: Defaults,
            figures,
        }
    }

    #[test]
    fn ratios_compare_medians_with_the_best_peer_in_each_figure() {
        let entries = [
            entry(TASKWHEEL, &[120_000.0, 80_000.0, 100_004.0], 4.0),
            entry("apalis", &[50_000.0], 30.0),
            entry("riverqueue", &[999.0], 2.345_1),
            entry(FLOOR, &[1_000_000.0], 0.1),
        ];
        let text = markdown(&entries, 3, &[]);
        for expected in [
            "| taskwheel | 100,000 ±20% |",
            "| riverqueue | 999 |  |  | 2.35 |",
            "| bare SQL | 1,000,000 |",
            "| Drain | 2.00× |",
            "| Drain, against bare SQL | 0.10× |",
            "| Pick-up p50 | 0.59× |",
        ] {
            assert!(text.contains(expected), "no {expected} in\n{text}");
        }
    }
}
