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
    single_writer: true,
    end_stray_transaction: None,
    // A statement that changes many rows keeps an undo log, which would otherwise go to a file.
    dedicated_settings: Some("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096"),
    nudges_by_trigger: true,
    keeps_plans: false,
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
        let columns = tasks.columns.join(", ");
        let insert = match tasks.columns.contains(&"run_at") {
            true => {
                sql!("INSERT INTO taskwheel_tasks (created_at, {columns}) SELECT {Now}, * FROM (")
            }
            false => sql!(
                "INSERT INTO taskwheel_tasks (created_at, run_at, {columns}) SELECT {Now}, {Now}, * FROM ("
            ),
        };
        let mut rows = self.rows(tasks.columns.len(), tasks.cells);
        // Preparing costs as much as running, and batches tend to come in one size.
        rows.one_off = false;
        // The `WHERE` keeps `ON CONFLICT` from being read as part of a join.
        let insert = insert.then(rows).then(sql!(") WHERE TRUE"));
        match tasks.keyed {
            true => unless_taken(insert),
            // With one writer, the ids of a statement are consecutive.
            false => (insert, AddedIds::Consecutive),
        }
    }
}
