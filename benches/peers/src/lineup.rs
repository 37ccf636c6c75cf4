//! Who runs, on which store, with which settings.

use std::fmt;
use std::time::Duration;

use harness::Setting::{self, Defaults, Keyed, Normal, Tuned};
use harness::Store::{self, Memory, Mysql, Postgres, Sqlite};
use harness::{Figure, Measure};

/// The contender that the ratios are about.
pub const TASKWHEEL: &str = "taskwheel";
/// Bare SQL on taskwheel's schema.
pub const FLOOR: &str = "floor";

/// In the table's order, so each store's lines stand together.
const LINEUP: &[(Store, &str, &[Setting])] = &[
    (Postgres, TASKWHEEL, &[Defaults, Keyed]),
    (Postgres, FLOOR, &[Defaults]),
    (Postgres, "graphile_worker", &[Defaults, Tuned]),
    (Postgres, "riverqueue", &[Defaults, Tuned]),
    (Postgres, "apalis", &[Defaults, Tuned]),
    (Mysql, TASKWHEEL, &[Defaults, Keyed]),
    (Mysql, FLOOR, &[Defaults]),
    (Mysql, "apalis", &[Defaults, Tuned]),
    (Sqlite, TASKWHEEL, &[Defaults, Keyed, Normal]),
    (Sqlite, FLOOR, &[Defaults]),
    (Sqlite, "apalis", &[Defaults, Tuned]),
    (Sqlite, "effectum", &[Defaults, Tuned]),
    (Sqlite, "riverqueue", &[Defaults, Tuned]),
    (Memory, TASKWHEEL, &[Defaults]),
    (Memory, "apalis", &[Defaults]),
];

/// A row of the table, with the figures of all its rounds.
pub struct Entry {
    pub store: Store,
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
    LINEUP.iter().flat_map(|&(store, contender, settings)| {
        settings.iter().map(move |&setting| Entry {
            store,
            contender,
            setting,
            figures: Vec::new(),
        })
    })
}

impl Entry {
    pub fn is_peer(&self) -> bool {
        ![TASKWHEEL, FLOOR].contains(&self.contender)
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
        let (name, workspace) = match (self.contender, self.store) {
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

pub fn title(store: Store) -> &'static str {
    match store {
        Postgres => "PostgreSQL",
        Mysql => "MySQL",
        Sqlite => "SQLite",
        Memory => "Memory",
    }
}
