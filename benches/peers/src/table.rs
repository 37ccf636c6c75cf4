//! The report as Markdown: every figure, then taskwheel's ratios to its rivals.

use harness::Metric::{self, BulkRate, DrainRate, PeakMb, PickupP50Ms, PickupP99Ms, SingleRate};
use harness::Setting::{self, Defaults, Keyed, Normal};

use crate::lineup::{Entry, FLOOR, TASKWHEEL};
use crate::summary::Summary;

const COLUMNS: [(&str, Metric); 6] = [
    ("Drain, tasks/s", DrainRate),
    ("Bulk enqueue, tasks/s", BulkRate),
    ("Single enqueue, tasks/s", SingleRate),
    ("Pick-up p50, ms", PickupP50Ms),
    ("Pick-up p99, ms", PickupP99Ms),
    ("Peak MB", PeakMb),
];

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
    let mut text = header(&COLUMNS.map(|(name, _)| name.to_owned()));
    for group in entries.chunk_by(|a, b| a.place == b.place) {
        text += &row(
            &format!("**{}**", group[0].place),
            &COLUMNS.map(|_| String::new()),
        );
        for entry in group {
            let cells = COLUMNS.map(|(_, metric)| match Summary::of(entry, metric) {
                Some(summary) if summary.highest > summary.lowest => {
                    format!("{summary} ±{:.0}%", summary.spread())
                }
                Some(summary) => summary.to_string(),
                None => String::new(),
            });
            text += &row(&entry.to_string(), &cells);
        }
    }
    text
}

fn ratios(entries: &[Entry]) -> String {
    let groups = Vec::from_iter(entries.chunk_by(|a, b| a.place == b.place));
    let mut rows = String::new();
    for (name, setting, metric, rival) in RATIOS {
        let cell = |group: &&[Entry]| ratio(group, setting, metric, rival).unwrap_or_default();
        let cells = Vec::from_iter(groups.iter().map(cell));
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows += &row(name, &cells);
        }
    }
    if rows.is_empty() {
        return rows;
    }
    let caption = "Taskwheel against the best peer in each figure, tuned or not: the ratio of their medians, and its range\n\
                   over the rounds. Above 1× taskwheel is faster.";
    let places = Vec::from_iter(groups.iter().map(|group| group[0].place.to_string()));
    format!("\n{caption}\n\n{}{rows}", header(&places))
}

/// How many times faster taskwheel is than its rival in `group`, if both ran.
fn ratio(group: &[Entry], setting: Setting, metric: Metric, rival: Rival) -> Option<String> {
    let speed = |value: f64| match metric {
        PickupP50Ms | PickupP99Ms => value.recip(),
        _ => value,
    };
    let median = |entry| Some((speed(Summary::of(entry, metric)?.median), entry));
    let is_ours = |entry: &&Entry| (entry.contender, entry.setting) == (TASKWHEEL, setting);
    let rivals = group.iter().filter(|entry| match rival {
        Rival::BestPeer => entry.is_peer(),
        Rival::Floor => entry.contender == FLOOR,
    });
    let (our_speed, ours) = median(group.iter().find(is_ours)?)?;
    let (their_speed, theirs) = rivals
        .filter_map(median)
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_cut_short = |entry| Summary::of(entry, metric).is_some_and(|it| it.cut_short);
    let dagger = if is_cut_short(ours) || is_cut_short(theirs) {
        "†"
    } else {
        ""
    };
    let ratio = format!("{:.2}×{dagger}", our_speed / their_speed);
    // After a run that failed, the figures no longer pair up by round.
    if ours.values(metric).count() != theirs.values(metric).count() {
        return Some(ratio);
    }
    let rounds = ours.values(metric).zip(theirs.values(metric));
    let rounds = Vec::from_iter(rounds.map(|(ours, theirs)| speed(ours) / speed(theirs)));
    let lowest = rounds.iter().copied().reduce(f64::min)?;
    let highest = rounds.iter().copied().reduce(f64::max)?;
    Some(format!("{ratio} ({lowest:.2}–{highest:.2})"))
}

fn header(names: &[String]) -> String {
    format!(
        "| | {} |\n|---|{}\n",
        names.join(" | "),
        "--:|".repeat(names.len())
    )
}

fn row(name: &str, cells: &[String]) -> String {
    format!("| {name} | {} |\n", cells.join(" | "))
}

#[cfg(test)]
mod tests {
    use harness::{Figure, Store};

    use super::*;
    use crate::lineup::Place;

    fn entry(contender: &'static str, drains: &[f64], pickup: f64) -> Entry {
        let figure = |metric, value| Figure {
            metric,
            value,
            cut_short: false,
        };
        let drains = drains.iter().map(|&rate| figure(DrainRate, rate));
        let figures = drains.chain([figure(PickupP50Ms, pickup)]).collect();
        Entry {
            place: Place {
                store: Store::Postgres,
                round_trip_ms: 0,
            },
            contender,
            setting: Defaults,
            figures,
        }
    }

    #[test]
    fn ratios_compare_medians_with_the_best_peer_in_each_figure() {
        let entries = [
            entry(TASKWHEEL, &[120_000.0, 80_000.0, 100_004.0], 4.0),
            entry("apalis", &[40_000.0, 80_000.0, 50_000.0], 30.0),
            entry("riverqueue", &[999.0], 2.345_1),
            entry(FLOOR, &[1_000_000.0], 0.1),
        ];
        let text = markdown(&entries, 3, &[]);
        for expected in [
            "| taskwheel | 100,000 ±20% |",
            "| riverqueue | 999 |  |  | 2.35 |",
            "| bare SQL | 1,000,000 |",
            "| Drain | 2.00× (1.00–3.00) |",
            "| Drain, against bare SQL | 0.10× |",
            "| Pick-up p50 | 0.59× (0.59–0.59) |",
        ] {
            assert!(text.contains(expected), "no {expected} in\n{text}");
        }
    }
}
