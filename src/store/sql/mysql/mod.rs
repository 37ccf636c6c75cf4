//! The dialect of MySQL and MariaDB.

mod driver;

use async_trait::async_trait;
use sqlx::{MySqlPool, error::DatabaseError, mysql::MySqlDatabaseError};

use super::{
    SqlStore,
    adapter::{Adapter, Added, Fault, Insertion, Phrases, is_at_least},
    session::Session,
    statement::{Arg, Sql, sql},
};
use crate::{Error, TaskId, store::Token};

/// A store in MySQL 8.0.17 or later, or MariaDB 10.6 or later.
///
/// A task enqueued through this store or a clone starts at once; other processes find it at their
/// next poll.
///
/// ```no_run
/// # async fn example() -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// let store = MySqlStore::connect("mysql://app@localhost/app").await?;
/// store.enqueue(NewTask::new("greet", "Ada")).await?;
/// # Ok(()) }
/// ```
pub type MySqlStore = SqlStore<MySqlPool>;

struct MySql;

/// No setting lasts for just one transaction, so the session's own are put back after it.
macro_rules! then_restore {
    ($end:literal) => {
        concat!(
            $end,
            "; SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock"
        )
    };
}

/// Starts a `DELETE` that waits for no row but its own. Whatever the hint, both servers scan a small
/// table unless a column beside the id is read, and MariaDB may when it makes 1,000 ids a join.
macro_rules! delete_by_id {
    ($table:literal, $column:literal) => {
        concat!(
            "/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed FROM ",
            $table,
            " doomed FORCE INDEX (PRIMARY) WHERE LENGTH(",
            $column,
            ") >= 0 AND"
        )
    };
}

const PHRASES: Phrases = Phrases {
    name: "MySQL",
    migrations: &[include_str!("1.sql")],
    // Each `CREATE TABLE` is atomic, commits by itself and is safe to repeat.
    lock_migrations: None,
    has_schema: "SELECT COUNT(*) AS found FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_name = 'taskwheel_migrations'",
    server_version: "SELECT CONCAT(VERSION(), IF(@@autocommit, '', ' without autocommit')) AS server",
    begin: "SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout; \
        SET wait_timeout = 10, innodb_lock_wait_timeout = 1; \
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION",
    commit: then_restore!("COMMIT"),
    rollback: then_restore!("ROLLBACK"),
    begin_for_user: "BEGIN",
    schedule_revision: "SELECT CAST(COALESCE(SUM(CRC32(CONCAT(name, edited_at))), 0) AS SIGNED) AS revision FROM taskwheel_schedules",
    notify: None,
    words: &[
        ("now", "UTC_TIMESTAMP(6)"),
        ("lock", "FOR UPDATE"),
        ("lock_or_skip", "FOR UPDATE SKIP LOCKED"),
        // A plain read in a caller's transaction might be of a snapshot from before the row.
        ("latest", "LOCK IN SHARE MODE"),
        ("is_cancelled", "cancel_requested = 1"),
        ("bytes", "bytes"),
        ("rank", "claim_rank"),
        ("keyed", "keyed"),
        ("final_status", "final_status"),
        ("live_schedule", "live_schedule"),
        ("line_key", "line_key"),
        ("head_key", "head_key"),
        ("in_key_index", "TRUE"),
        ("in_finished_index", "TRUE"),
        ("step_of", "TIMESTAMPDIFF(SECOND, '1970-01-01',"),
        ("in_steps_of", ") DIV"),
        // A read by any other index would sort, and so lock every row that it passed.
        ("by_id", "FORCE INDEX (PRIMARY)"),
        ("by_key", "FORCE INDEX (taskwheel_tasks_key)"),
        ("by_ready", "FORCE INDEX (taskwheel_tasks_status)"),
        ("by_running", "FORCE INDEX (taskwheel_tasks_status)"),
        ("by_cancelled", "FORCE INDEX (taskwheel_tasks_cancelled)"),
        ("by_finished", "FORCE INDEX (taskwheel_tasks_finished)"),
        ("by_blocked", "FORCE INDEX (taskwheel_tasks_status)"),
        ("by_schedule", "FORCE INDEX (taskwheel_tasks_schedule)"),
        ("by_live", "FORCE INDEX (taskwheel_tasks_live)"),
        ("by_line", "FORCE INDEX (taskwheel_tasks_line)"),
        ("by_head", "FORCE INDEX (taskwheel_tasks_head)"),
        (
            "delete_tasks_with",
            delete_by_id!("taskwheel_tasks", "kind"),
        ),
        (
            "delete_nudges_with",
            delete_by_id!("taskwheel_nudges", "serial_key"),
        ),
    ],
    arm: "(",
    // With keys and metadata, still within MariaDB's default packet of 16 MiB.
    chunk: (1000, 4 << 20),
    single_writer: false,
    own_settings: None,
    // When the future of a `begin` is dropped, sqlx returns its transaction to the pool open.
    end_stray: Some("ROLLBACK"),
    keeps_plans: false,
};

#[async_trait]
impl Adapter for MySql {
    fn phrases(&self) -> &'static Phrases {
        &PHRASES
    }

    fn place<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>) {
        match arg {
            Arg::Span(_) => out.bind("INTERVAL ? MICROSECOND", arg),
            Arg::List(items) => {
                out.one_off |= items.len() > 1;
                for (at, item) in items.into_iter().enumerate() {
                    out.text.push(if at == 0 { '(' } else { ',' });
                    match item {
                        // Numbers are safe as text, and a statement holds only so many placeholders.
                        Arg::Int(Some(number)) if out.one_off => {
                            out.text.push_str(&number.to_string())
                        }
                        item => out.bind("?", item),
                    }
                }
                out.text.push(')');
            }
            _ => out.bind("?", arg),
        }
    }

    fn fault(&self, error: &dyn DatabaseError) -> Fault {
        match error
            .try_downcast_ref::<MySqlDatabaseError>()
            .map(MySqlDatabaseError::number)
        {
            // A changed record, a race to a unique value, a lock timeout, or a deadlock.
            Some(1020 | 1062 | 1205 | 1213) => Fault::Contention,
            Some(1046 | 1146) => Fault::MissingSchema,
            _ => Fault::Other,
        }
    }

    fn check_server(&self, version: &str) -> Result<(), Error> {
        if version.ends_with("without autocommit") {
            return Err(Error::Setup(
                "autocommit is off on the pool's connections, so leases would never be committed: \
                 run `SET autocommit = 1` in the pool's `after_connect`"
                    .to_owned(),
            ));
        }
        if version.contains("MariaDB") {
            return Phrases::require("MariaDB", version, &[10, 6], "SKIP LOCKED");
        }
        Phrases::require(
            "MySQL",
            version,
            &[8, 0, 17],
            "SKIP LOCKED and an exact collation",
        )
    }

    /// With this setting, the default from 11.6 on, MariaDB ends the caller's transaction for a
    /// duplicate key or a checkpoint that is newer than its snapshot.
    fn lent_prefix(&self, version: &str) -> &'static str {
        let since = |least| is_at_least(version, least);
        let has_setting = since(&[11, 4, 2]) || (since(&[10, 11, 8]) && !since(&[11]));
        if version.contains("MariaDB") && has_setting {
            "SET STATEMENT innodb_snapshot_isolation = OFF FOR "
        } else {
            ""
        }
    }

    async fn insert(
        &self,
        session: &mut Session<'_>,
        tasks: Insertion<'_>,
    ) -> Result<Added, Error> {
        let (count, width, batch) = (tasks.rows(), tasks.columns.len(), Token::random());
        let rows = tasks.cells.chunks(width);
        let cells = rows
            .flat_map(|row| row.iter().cloned().chain([batch.into()]))
            .collect();
        let insert = sql!(format!(
            "INSERT INTO taskwheel_tasks ({}, batch)",
            tasks.columns.join(", ")
        ));
        let mut insert = insert.then(self.rows(width + 1, cells));
        if tasks.keyed {
            // Not `INSERT IGNORE`, which would also hide a truncated value.
            insert = insert.then(sql!("ON DUPLICATE KEY UPDATE batch = batch"));
        }
        match (session.execute(insert).await?.inserted_id, count) {
            (0, _) => Ok(Added::These(Vec::new())),
            (id, 1) => Ok(Added::All(vec![TaskId::new(id)])),
            (first, _) => {
                let added = format!(
                    "SELECT {} FROM taskwheel_tasks {{by_id}} WHERE id >= ? AND batch = ? ORDER BY id LIMIT ?",
                    Added::COLUMNS
                );
                Ok(Added::These(
                    session.fetch(sql!(added, first, batch, count)).await?,
                ))
            }
        }
    }

    fn or_update(&self, _key: &str, columns: &[&str]) -> Sql<'static> {
        let sets: Vec<_> = columns
            .iter()
            .map(|name| format!("{name} = VALUES({name})"))
            .collect();
        sql!(format!("ON DUPLICATE KEY UPDATE {}", sets.join(", ")))
    }
}
