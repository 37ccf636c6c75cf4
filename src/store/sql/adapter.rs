//! All that differs between the databases. The defaults are what at least two of them share.

use async_trait::async_trait;
use sqlx::error::DatabaseError;

use super::{
    row::Row,
    session::Session,
    statement::{Arg, Arm, ArmField, Sql, padded, sql},
};
use crate::{Error, TaskId};

/// The fixed texts of a dialect.
pub(super) struct Phrases {
    pub(super) name: &'static str,
    /// The migrations, from version 1 on. Each records its own version, and may be run again.
    pub(super) migrations: &'static [&'static str],
    /// Run first in a migration's transaction, to exclude other migrations.
    pub(super) lock_migrations: Option<&'static str>,
    /// Counts the tables named `taskwheel_migrations` that a statement would find.
    pub(super) has_schema: &'static str,
    /// Answers with one text, for [`Adapter::check_server`].
    pub(super) server_version: &'static str,
    /// Starts a transaction in which each statement sees all that was committed before it, that
    /// waits only briefly for a lock, and that the server ends if this process freezes.
    pub(super) begin: &'static str,
    pub(super) commit: &'static str,
    pub(super) rollback: &'static str,
    /// Starts a transaction for a user's own writes.
    pub(super) begin_for_user: &'static str,
    /// Answers with one number that changes whenever a schedule does.
    pub(super) schedule_revision: &'static str,
    /// Sends a list of messages to other processes when its transaction commits.
    pub(super) notify: Option<&'static str>,
    /// What a `{word}` stands for, where that is not as in [`WORDS`].
    pub(super) words: &'static [(&'static str, &'static str)],
    /// Opens one query of a `UNION ALL` that has a `LIMIT` of its own; `)` closes it.
    pub(super) arm: &'static str,
    /// The most rows to insert or claim with one statement, and the most bytes of payload to insert.
    pub(super) chunk: (usize, usize),
    /// Whether only one transaction can write at a time.
    pub(super) single_writer: bool,
    /// Run once on each of the store's own connections.
    pub(super) own_settings: Option<&'static str>,
    /// Run on a connection from the pool, if it may be in a transaction that nobody knows of.
    pub(super) end_stray: Option<&'static str>,
    /// Whether a prepared statement keeps a plan that was chosen for the table's size at the time.
    pub(super) keeps_plans: bool,
}

/// What each `{word}` stands for unless an adapter says otherwise. Every adapter supplies `{now}`,
/// `{keyed}`, `{is_cancelled}`, and the two words of `{step_of} time {in_steps_of} seconds`, which
/// is the number of whole steps from 1970 to that time. A `{by_…}` names an index, and by default
/// is left out.
const WORDS: &[(&str, &str)] = &[
    ("lock", ""),
    ("lock_or_skip", ""),
    ("latest", ""),
    (
        "bytes",
        "(octet_length(payload) + COALESCE(octet_length(checkpoint), 0))",
    ),
    ("rank", "(0 - priority)"),
    ("final_status", "status"),
    ("live_schedule", "schedule_name"),
    ("line_key", "serial_key"),
    ("head_key", "serial_key"),
    ("is_processing", "status = 'processing'"),
    (
        "is_live",
        "schedule_name IS NOT NULL AND finished_at IS NULL",
    ),
    (
        "is_head",
        "serial_key IS NOT NULL AND blocked = 0 AND finished_at IS NULL",
    ),
    // What every entry of an index meets, and a query must say to use it.
    ("in_key_index", "task_key IS NOT NULL"),
    ("in_finished_index", "finished_at IS NOT NULL"),
    ("delete_tasks_with", "DELETE FROM taskwheel_tasks WHERE"),
    ("delete_nudges_with", "DELETE FROM taskwheel_nudges WHERE"),
];

/// The blocked tasks of the serial key that follows.
pub(super) const IN_LINE: &str =
    "FROM taskwheel_tasks {by_line} WHERE blocked > 0 AND status = 'pending' AND {line_key} =";

/// What a database's refusal calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// Another transaction was in the way. Nothing took effect, so try again.
    Contention,
    MissingSchema,
    Other,
}

/// Tasks to insert, with no two alike in kind and key.
pub(super) struct Insertion<'a> {
    pub(super) columns: Vec<&'static str>,
    /// Row after row.
    pub(super) cells: Vec<Arg<'a>>,
    pub(super) keyed: bool,
}

impl Insertion<'_> {
    pub(super) fn rows(&self) -> usize {
        self.cells.len() / self.columns.len()
    }
}

/// The tasks that an insertion added. Their ids rise in the insertion's order.
pub(super) enum Added {
    All(Vec<TaskId>),
    /// Rows of [`Added::COLUMNS`], in any order.
    These(Vec<Box<dyn Row>>),
}

impl Added {
    pub(super) const COLUMNS: &'static str = "id, kind, task_key";

    /// Runs an `INSERT` that passes over the keys that are taken.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub(super) async fn unless_taken(
        session: &mut Session<'_>,
        insert: Sql<'_>,
    ) -> Result<Self, Error> {
        let ending = format!(
            "ON CONFLICT (kind, task_key) WHERE task_key IS NOT NULL DO NOTHING RETURNING {}",
            Self::COLUMNS
        );
        session
            .fetch(insert.then(sql!(ending)))
            .await
            .map(Self::These)
    }
}

#[async_trait]
pub(super) trait Adapter: Send + Sync {
    fn phrases(&self) -> &'static Phrases;

    /// Appends the placeholder of `arg`, and binds it. A list follows `IN`.
    fn place<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>);

    fn fault(&self, error: &dyn DatabaseError) -> Fault;

    /// Refuses a server that lacks something that the store needs.
    fn check_server(&self, version: &str) -> Result<(), Error>;

    /// Inserts the tasks whose key is free.
    async fn insert(&self, session: &mut Session<'_>, tasks: Insertion<'_>)
    -> Result<Added, Error>;

    /// Goes before each statement on a caller's connection, to a server that passed the check.
    fn lent_prefix(&self, _version: &str) -> &'static str {
        ""
    }

    /// Appends what `{word}` stands for.
    fn spell(&self, out: &mut Sql<'_>, word: &str) {
        out.text.push_str(self.phrases().word(word));
    }

    /// Runs `query` once for each arm, in one statement.
    fn each<'a>(&self, query: Sql<'a>, arms: &[Arm<'a>]) -> Sql<'a> {
        let mut union = Sql::default();
        for (index, arm) in arms.iter().enumerate() {
            let value = |arg: &Arg<'a>| match arg {
                Arg::Arm(ArmField::Index) => index.into(),
                Arg::Arm(ArmField::Name) => arm.name.into(),
                Arg::Arm(ArmField::Number) => arm.number.into(),
                Arg::Arm(ArmField::Limit) => arm.limit.into(),
                other => other.clone(),
            };
            let joint = if index == 0 { "" } else { "UNION ALL " };
            let text = format!("{joint}{}{})", self.phrases().arm, query.text);
            union = union.then(Sql::new(text, query.args.iter().map(value).collect()));
        }
        union
    }

    /// For each arm, the first ready tasks of kind `name` from rank `number` on, as rows of the
    /// arm's index, the rank, `run_at` and a NULL.
    fn heads<'a>(&self, arms: &[Arm<'a>], below_recoveries: u32) -> Sql<'a> {
        let query = sql!(
            "SELECT ? AS lookup, {rank} AS number, run_at, NULL AS kind FROM taskwheel_tasks {by_ready}
             WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {rank} >= ? AND recoveries < ?
             ORDER BY {rank}, run_at LIMIT ?",
            ArmField::Index,
            ArmField::Name,
            ArmField::Number,
            below_recoveries,
            ArmField::Limit,
        );
        self.each(query, arms)
    }

    /// The id and the serial key of the oldest blocked task of each key that has one.
    fn oldest_blocked<'a>(&self, keys: &[&'a str]) -> Sql<'a> {
        let arm = |&name| Arm {
            name,
            number: 0,
            limit: 1,
        };
        let query = format!("SELECT id, serial_key {IN_LINE} ? ORDER BY id LIMIT ?");
        self.each(
            sql!(query, ArmField::Name, ArmField::Limit),
            &padded(keys.iter().map(arm).collect()),
        )
    }

    /// The id, status and key of each task of `kind` that has one of `keys`.
    fn holders<'a>(&self, kind: &'a str, keys: Arg<'a>) -> Sql<'a> {
        sql!(
            "SELECT id, status, task_key FROM taskwheel_tasks {by_key}
             WHERE kind = ? AND task_key IN ? AND task_key IS NOT NULL {latest}",
            kind,
            keys,
        )
    }

    /// The distinct leases of the processing tasks, in a column `lease`, with 0 for none.
    fn leases_in_use(&self) -> &'static str {
        "(SELECT DISTINCT COALESCE(lease, 0) AS lease FROM taskwheel_tasks {by_running}
          WHERE status = 'processing')"
    }

    /// The source of an `INSERT` of `cells`, row after row.
    fn rows<'a>(&self, width: usize, cells: Vec<Arg<'a>>) -> Sql<'a> {
        values(width, cells)
    }

    /// Ends an `INSERT` so that, where `key` is taken, it locks that row and overwrites `columns`.
    fn or_update(&self, key: &str, columns: &[&str]) -> Sql<'static> {
        let sets: Vec<_> = columns
            .iter()
            .map(|name| format!("{name} = excluded.{name}"))
            .collect();
        sql!(format!(
            "ON CONFLICT ({key}) DO UPDATE SET {}",
            sets.join(", ")
        ))
    }
}

impl Phrases {
    pub(super) fn word(&self, word: &str) -> &'static str {
        let known = self
            .words
            .iter()
            .chain(WORDS)
            .find(|(name, _)| *name == word);
        debug_assert!(
            known.is_some() || word.starts_with("by_"),
            "unknown word {word}"
        );
        known.map_or("", |(_, text)| text)
    }

    /// Refuses a `version` such as `8.0.36-log` that is below `least`.
    pub(super) fn require(
        name: &str,
        version: &str,
        least: &[u32],
        need: &str,
    ) -> Result<(), Error> {
        if is_at_least(version, least) {
            return Ok(());
        }
        let least: Vec<_> = least.iter().map(u32::to_string).collect();
        Err(Error::Setup(format!(
            "{name} {version:?} is too old: upgrade to {} or later, for {need}",
            least.join(".")
        )))
    }
}

pub(super) fn is_at_least(version: &str, least: &[u32]) -> bool {
    let parts = version.split(|c: char| !c.is_ascii_digit());
    let numbers = parts.map_while(|part| part.parse::<u32>().ok());
    numbers.ge(least.iter().copied())
}

pub(super) fn values(width: usize, cells: Vec<Arg<'_>>) -> Sql<'_> {
    let rows = cells.len() / width;
    let row = format!("({})", vec!["?"; width].join(","));
    Sql {
        text: format!("VALUES {}", vec![row.as_str(); rows].join(",")),
        args: cells,
        one_off: rows > 1,
    }
}
