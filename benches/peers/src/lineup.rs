//! Who runs, on which store, with which settings.

use std::fmt;
use std::time::Duration;

use harness::Setting::{self, Defaults, Keyed, Normal, Tuned};
use harness::Store::{self, Memory, Mysql, Postgres, Sqlite};
use harness::{Figure, Measure, Metric};

/// The contender that the ratios are about.
pub const TASKWHEEL: &str = "taskwheel";
/// Bare SQL on taskwheel's schema.
pub const FLOOR: &str = "floor";

/// A store, and how far away its server is.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub store: Store,
    pub round_trip_ms: u64,
}

type Contenders = &'static [(&'static str, &'static [Setting])];

const FAR_FROM_POSTGRES: Contenders = &[
    (TASKWHEEL, &[Defaults]),
    ("graphile_worker", &[Defaults, Tuned]),
    ("riverqueue", &[Tuned]),
    ("apalis", &[Tuned]),
];

/// Each store and round trip, in the table's order.
#[rustfmt::skip]
const LINEUP: &[(Store, u64, Contenders)] = &[
    (Postgres, 0, &[
        (TASKWHEEL, &[Defaults, Keyed]),
        (FLOOR, &[Defaults]),
        ("graphile_worker", &[Defaults, Tuned]),
        ("riverqueue", &[Defaults, Tuned]),
        ("apalis", &[Defaults, Tuned]),
    ]),
    (Postgres, 2, FAR_FROM_POSTGRES),
    (Postgres, 20, FAR_FROM_POSTGRES),
    (Mysql, 0, &[(TASKWHEEL, &[Defaults, Keyed]), (FLOOR, &[Defaults]), ("apalis", &[Defaults, Tuned])]),
    (Sqlite, 0, &[
        (TASKWHEEL, &[Defaults, Keyed, Normal]),
        (FLOOR, &[Defaults]),
        ("apalis", &[Defaults, Tuned]),
        ("effectum", &[Defaults, Tuned]),
        ("riverqueue", &[Defaults, Tuned]),
    ]),
    (Memory, 0, &[(TASKWHEEL, &[Defaults]), ("apalis", &[Defaults])]),
];

/// A row of the table, with the figures of all its rounds.
pub struct Entry {
    pub place: Place,
    pub contender: &'static str,
    pub setting: Setting,
    pub figures: Vec<Figure>,
}

/// Where a contender's code is: its binary, and its workspace's path from this package's folder.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Program {
    pub name: &'static str,
    pub workspace: &'static str,
}

pub fn entries() -> impl Iterator<Item = Entry> {
    LINEUP
        .iter()
        .flat_map(|&(store, round_trip_ms, contenders)| {
            contenders.iter().flat_map(move |&(contender, settings)| {
                settings.iter().map(move |&setting| Entry {
                    place: Place {
                        store,
                        round_trip_ms,
                    },
                    contender,
                    setting,
                    figures: Vec::new(),
                })
            })
        })
}

impl Entry {
    pub fn is_peer(&self) -> bool {
        ![TASKWHEEL, FLOOR].contains(&self.contender)
    }

    /// What each round gave for `metric`.
    pub fn values(&self, metric: Metric) -> impl Iterator<Item = f64> {
        let figures = self.figures.iter().filter(move |it| it.metric == metric);
        figures.map(|figure| figure.value)
    }

    pub fn takes(&self, measure: Measure) -> bool {
        // Bare SQL has no idle worker to wake.
        (self.contender, measure) != (FLOOR, Measure::Pickup)
    }

    /// This entry's share of the `longest` time box.
    pub fn time_box(&self, measure: Measure, longest: Duration) -> Duration {
        // On its defaults a peer needs minutes or hours, and its rate shows early.
        let is_slow = self.is_peer() && self.setting == Defaults;
        match measure {
            Measure::Drain | Measure::Bulk if !is_slow => longest,
            Measure::Drain | Measure::Bulk | Measure::Pickup => longest / 4,
            Measure::Single => longest / 12,
        }
    }

    pub fn program(&self) -> Program {
        let (name, workspace) = match (self.contender, self.place.store) {
            ("apalis", Mysql) => ("apalis_mysql", "apalis-mysql"),
            ("effectum", _) => ("effectum", "effectum"),
            (name, _) => (name, "."),
        };
        Program { name, workspace }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.contender, self.setting) {
            (FLOOR, Defaults) => write!(f, "bare SQL"),
            (name, Defaults) => write!(f, "{name}"),
            (name, Tuned) => write!(f, "{name}, tuned"),
            (name, Keyed) => write!(f, "{name}, keyed"),
            (name, Normal) => write!(f, "{name}, NORMAL"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.store {
            Postgres => "PostgreSQL",
            Mysql => "MySQL",
            Sqlite => "SQLite",
            Memory => "Memory",
        })?;
        match self.round_trip_ms {
            0 => Ok(()),
            time => write!(f, ", {time} ms away"),
        }
    }
}
