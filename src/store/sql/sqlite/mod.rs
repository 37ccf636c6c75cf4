//! SQLite's dialect.

mod driver;

use async_trait::async_trait;
use chrono::Utc;
use sqlx::{SqlitePool, error::DatabaseError};

use super::{
    SqlStore,
    adapter::{Adapter, Added, Fault, IN_LINE, Insertion, Phrases},
    session::Session,
    statement::{Arg, Sql, sql},
};
use crate::{Error, TaskId};

/// A store in a SQLite file, which any number of processes on one host may share.
///
/// [`connect`](SqlStore::connect) creates the file, and uses WAL with `synchronous = FULL`, so
/// that whatever was acknowledged survives a power cut. For other settings, pass your own pool to
/// [`from_pool`](SqlStore::from_pool).
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// let store = SqliteStore::connect("sqlite::memory:").await?; // or "sqlite://tasks.db"
/// store.enqueue(NewTask::new("greet", "Ada")).await?;
/// # Ok(()) }
/// ```
pub type SqliteStore = SqlStore<SqlitePool>;

struct Sqlite;

const PHRASES: Phrases = Phrases {
    name: "SQLite",
    migrations: &[include_str!("1.sql")],
    lock_migrations: None,
    has_schema: "SELECT COUNT(*) AS found FROM sqlite_schema WHERE name = 'taskwheel_migrations'",
    server_version: "SELECT sqlite_version() AS server",
    // A transaction that reads first fails at its first write, however long it would wait.
    begin: "BEGIN IMMEDIATE",
    commit: "COMMIT",
    rollback: "ROLLBACK",
    begin_for_user: "BEGIN IMMEDIATE",
    schedule_revision: "SELECT MAX(edits) AS revision FROM taskwheel_schedule_edits",
    notify: None,
    words: &[
        ("is_cancelled", "cancel_requested = 1"),
        ("keyed", "(task_key IS NOT NULL)"),
        ("step_of", "("),
        ("in_steps_of", ") / 1000000 /"),
        ("by_blocked", "INDEXED BY taskwheel_tasks_line"),
        ("by_schedule", "INDEXED BY taskwheel_tasks_schedule"),
        ("by_id", "NOT INDEXED"),
        ("by_key", "INDEXED BY taskwheel_tasks_key"),
        ("by_ready", "INDEXED BY taskwheel_tasks_ready"),
        ("by_running", "INDEXED BY taskwheel_tasks_running"),
        ("by_cancelled", "INDEXED BY taskwheel_tasks_cancelled"),
        ("by_finished", "INDEXED BY taskwheel_tasks_finished"),
        ("by_live", "INDEXED BY taskwheel_tasks_live"),
        ("by_line", "INDEXED BY taskwheel_tasks_line"),
        ("by_head", "INDEXED BY taskwheel_tasks_head"),
    ],
    arm: "SELECT * FROM (",
    chunk: (1000, usize::MAX),
    single_writer: true,
    end_stray: None,
    // A statement that changes many rows keeps an undo log, which would otherwise go to a file.
    own_settings: Some("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096"),
    keeps_plans: false,
};

#[async_trait]
impl Adapter for Sqlite {
    fn phrases(&self) -> &'static Phrases {
        &PHRASES
    }

    fn place<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>) {
        match arg {
            // As one JSON array, so that the statement is the same for any length.
            Arg::List(_) => out.bind("(SELECT value FROM json_each(?))", arg),
            // The plus changes no value, and hides it from the planner. SQLite prepares a statement
            // anew at each call once it has planned by the value of a bare `?`.
            _ => out.bind("+?", arg),
        }
    }

    fn spell(&self, out: &mut Sql<'_>, word: &str) {
        match word {
            // The same host's clock as SQLite's own, which has only milliseconds.
            "now" => self.place(out, Utc::now().into()),
            _ => out.text.push_str(PHRASES.word(word)),
        }
    }

    /// Not a union, which would be prepared anew for each number of keys.
    fn oldest_blocked<'a>(&self, keys: &[&'a str]) -> Sql<'a> {
        let query = format!(
            "WITH lines (name) AS ?, oldest AS MATERIALIZED (
                 SELECT (SELECT id {IN_LINE} name ORDER BY id LIMIT 1) AS id, name AS serial_key FROM lines)
             SELECT * FROM oldest WHERE id IS NOT NULL"
        );
        sql!(query, Arg::list(keys.iter().copied()))
    }

    fn fault(&self, error: &dyn DatabaseError) -> Fault {
        const BUSY: i32 = 5;
        const LOCKED: i32 = 6;
        let code = error.code().and_then(|code| code.parse::<i32>().ok());
        match code.map(|extended| extended & 0xff) {
            Some(BUSY | LOCKED) => Fault::Contention,
            _ if error.message().starts_with("no such table") => Fault::MissingSchema,
            _ => Fault::Other,
        }
    }

    fn check_server(&self, version: &str) -> Result<(), Error> {
        Phrases::require(
            "SQLite",
            version,
            &[3, 43],
            "STRICT tables and octet_length",
        )
    }

    async fn insert(
        &self,
        session: &mut Session<'_>,
        tasks: Insertion<'_>,
    ) -> Result<Added, Error> {
        let count = tasks.rows() as i64;
        let (times, nows) = match tasks.columns.contains(&"run_at") {
            true => ("created_at", "{now}"),
            false => ("created_at, run_at", "{now}, {now}"),
        };
        let columns = tasks.columns.join(", ");
        let mut rows = self.rows(tasks.columns.len(), tasks.cells);
        // Preparing costs as much as running, and batches tend to come in one size.
        rows.one_off = false;
        let insert = sql!(format!(
            "INSERT INTO taskwheel_tasks ({times}, {columns}) SELECT {nows}, * FROM ("
        ));
        // The `WHERE` keeps `ON CONFLICT` from being read as part of a join.
        let insert = insert.then(rows).then(sql!(") WHERE TRUE"));
        if tasks.keyed {
            return Added::unless_taken(session, insert).await;
        }
        // With one writer, the ids of a statement are consecutive.
        let last = session.execute(insert).await?.inserted_id;
        Ok(Added::All(
            (last - count + 1..=last).map(TaskId::new).collect(),
        ))
    }
}
