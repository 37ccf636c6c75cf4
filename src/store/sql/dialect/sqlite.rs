//! SQLite's dialect.

use chrono::Utc;
use sqlx::error::DatabaseError;

use super::{
    traits::{AddedIds, DatabaseKind, DialectSql, Fault, Insertion, SqlDialect, unless_taken},
    version::require,
};
use crate::{
    Error,
    store::sql::text::{Arg, Fragment, Sql, sql},
};

pub(crate) struct Sqlite;

const SQL: DialectSql = DialectSql {
    kind: DatabaseKind::Sqlite,
    name: "SQLite",
    try_lock_migrations: None,
    has_schema: "SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations'",
    server_version: "SELECT sqlite_version() AS server",
    settings: None,
    require_writable: None,
    // A transaction that reads first fails at its first write, however long it would wait.
    begin: "BEGIN IMMEDIATE",
    commit: "COMMIT",
    rollback: "ROLLBACK",
    begin_for_user: "BEGIN IMMEDIATE",
    schedule_revision: "SELECT MAX(edits) AS revision FROM taskwheel_schedule_edits",
    notify: None,
    open_subquery: "SELECT * FROM (",
    max_rows: 1000,
    // Each row tries the branches of a `CASE` in turn, and a statement costs no round trip.
    max_updated_rows: 250,
    max_bytes: usize::MAX,
    has_returning: true,
    single_writer: true,
    end_stray_transaction: None,
    // A statement that changes many rows keeps an undo log, which would otherwise go to a file.
    dedicated_settings: Some("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096"),
    nudges_by_trigger: true,
    keeps_plans: false,
    has_functions: false,
    keeps_needless_locks: false,
};

impl SqlDialect for Sqlite {
    fn sql(&self) -> &'static DialectSql {
        &SQL
    }

    fn write_arg<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>) {
        match arg {
            // A list is one JSON array, so that the statement is the same for any length.
            Arg::List(_) => out.bind("(SELECT value FROM json_each(?))", arg),
            // The plus changes no value, and hides it from the planner. SQLite prepares a statement
            // anew at each call once it has planned by the value of a bare `?`.
            _ => out.bind("+?", arg),
        }
    }

    fn write_fragment(&self, out: &mut Sql<'_>, fragment: Fragment) {
        use Fragment::*;
        out.text.push_str(match fragment {
            // SQLite reads the same host's clock, but only to the millisecond.
            Now => return self.write_arg(out, Utc::now().into()),
            // A transaction already excludes every other writer.
            Lock | LockOrSkip => "",
            MarkSessionByLock => "",
            Keyed => "(task_key IS NOT NULL)",
            PolicySpan => "policy_micros",
            FirstExpiry => {
                "(SELECT MIN(expires_at) FROM taskwheel_tasks WHERE expires_at IS NOT NULL)"
            }
            StepOf => "(",
            InStepsOf => ") / 1000000 /",
            ByBlocked => "INDEXED BY taskwheel_tasks_line",
            BySchedule => "INDEXED BY taskwheel_tasks_schedule",
            ById => "NOT INDEXED",
            ByKey => "INDEXED BY taskwheel_tasks_key",
            ByReady => "INDEXED BY taskwheel_tasks_ready",
            ByRunning => "INDEXED BY taskwheel_tasks_running",
            ByCancelled => "INDEXED BY taskwheel_tasks_cancelled",
            ByFinished => "INDEXED BY taskwheel_tasks_finished",
            ByExpiry => "INDEXED BY taskwheel_tasks_expiry",
            ByQueue => "INDEXED BY taskwheel_tasks_queue",
            ByTurn => "INDEXED BY taskwheel_partitions_turn",
            ByHeld => "INDEXED BY taskwheel_partitions_held",
            ByArrivalKind => "INDEXED BY taskwheel_arrivals_kind",
            ArrivalOrder => "id",
            ByLive => "INDEXED BY taskwheel_tasks_live",
            ByLine => "INDEXED BY taskwheel_tasks_line",
            ByHead => "INDEXED BY taskwheel_tasks_head",
            _ => fragment.standard(),
        });
    }

    /// The default's union would be prepared anew for each number of keys.
    fn first_in_line<'a>(&self, keys: &[&'a str]) -> Sql<'a> {
        sql!(
            "WITH lines (name) AS ? SELECT id, serial_key, status FROM taskwheel_tasks {ById} WHERE id IN (
                 SELECT (SELECT id FROM taskwheel_tasks {ByLine}
                     WHERE blocked > 0 AND serial_key = name ORDER BY id LIMIT 1) FROM lines)",
            Arg::list(keys.iter().copied()),
        )
    }

    fn fault(&self, error: &dyn DatabaseError) -> Fault {
        const BUSY: i32 = 5;
        const LOCKED: i32 = 6;
        const CONSTRAINT: i32 = 19;
        let code = error.code().and_then(|code| code.parse::<i32>().ok());
        match code.map(|extended| extended & 0xff) {
            Some(BUSY | LOCKED) => Fault::Contention,
            Some(CONSTRAINT) => Fault::Refused,
            _ if error.message().starts_with("no such table") => Fault::MissingSchema,
            _ => Fault::Other,
        }
    }

    fn check_server(&self, version: &str) -> Result<(), Error> {
        require(
            "SQLite",
            version,
            &[3, 43],
            "STRICT tables and octet_length",
        )
    }

    fn insert<'a>(&self, tasks: Insertion<'a>) -> (Sql<'a>, AddedIds) {
        let (columns, width) = (tasks.columns.join(", "), tasks.columns.len());
        let (mut times, mut nows) = (String::new(), Sql::default());
        for time in ["created_at", "run_at"] {
            if !tasks.columns.contains(&time) {
                times += &format!("{time}, ");
                nows = nows.then(sql!("{Now},"));
            }
        }
        let source = if tasks.rows() == 1 {
            // On a table with a trigger, a `SELECT` would pass through a temporary table.
            let cells = Sql::new(vec!["?"; width].join(", "), tasks.cells);
            sql!("VALUES (").then(nows).then(cells).then(sql!(")"))
        } else {
            sql!("SELECT")
                .then(nows)
                .then(select_list(width, tasks.cells))
        };
        let insert = sql!("INSERT INTO taskwheel_tasks ({times}{columns})").then(source);
        match tasks.keyed {
            true => unless_taken(insert),
            // With one writer, the ids of a statement are consecutive.
            false => (insert, AddedIds::Consecutive),
        }
    }
}

/// Ends a `SELECT` with `cells`, which are in rows of `width` that begin with the kind.
fn select_list(mut width: usize, mut cells: Vec<Arg<'_>>) -> Sql<'_> {
    let mut shared = Sql::default();
    // Most batches have only one kind, which is cheaper to bind once.
    if cells.iter().step_by(width).all(|kind| *kind == cells[0]) {
        shared = sql!("?,", cells[0].clone());
        let mut is_kind = (0..width).map(|column| column == 0).cycle();
        cells.retain(|_| is_kind.next() == Some(false));
        width -= 1;
    }
    // Preparing costs as much as running, and batches tend to come in one size.
    let rows = Sql {
        one_off: false,
        ..Sql::values(width, cells)
    };
    // The `WHERE` keeps `ON CONFLICT` from being read as part of a join.
    shared
        .then(sql!("* FROM ("))
        .then(rows)
        .then(sql!(") WHERE TRUE"))
}
