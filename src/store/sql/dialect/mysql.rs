//! The dialect of MySQL and MariaDB.

use sqlx::{error::DatabaseError, mysql::MySqlDatabaseError};

use super::{
    mysql_settings,
    traits::{AddedIds, DatabaseKind, DialectSql, Fault, Insertion, Settings, SqlDialect},
    version::{is_at_least, require},
};
use crate::{
    Error,
    store::{
        Token,
        sql::text::{Arg, Fragment, Sql, sql},
    },
};

pub(crate) struct MySql;

macro_rules! begin {
    ($isolation:literal) => {
        concat!(
            "SET @taskwheel_idle = @@wait_timeout, @taskwheel_lock = @@innodb_lock_wait_timeout, \
             @taskwheel_safe = @@sql_safe_updates; \
             SET wait_timeout = 10, innodb_lock_wait_timeout = 1, sql_safe_updates = 0; \
             SET TRANSACTION ISOLATION LEVEL ",
            $isolation,
            "; START TRANSACTION"
        )
    };
}

/// No setting lasts for just one transaction, so the session's own are put back after it.
macro_rules! then_restore {
    ($end:literal) => {
        concat!(
            $end,
            "; SET wait_timeout = @taskwheel_idle, innodb_lock_wait_timeout = @taskwheel_lock, \
             sql_safe_updates = @taskwheel_safe"
        )
    };
}

/// Starts a `DELETE` that waits for no row but its own. Whatever the hint, both servers scan a small
/// table unless a column beside the id is read, and MariaDB may when it makes 1,000 ids a join.
macro_rules! delete_by_id {
    ($table:literal, $index:literal, $column:literal) => {
        concat!(
            "/*M! SET STATEMENT in_predicate_conversion_threshold = 0 FOR */ DELETE doomed FROM ",
            $table,
            " doomed FORCE INDEX (",
            $index,
            ") WHERE LENGTH(",
            $column,
            ") >= 0 AND"
        )
    };
}

const SQL: DialectSql = DialectSql {
    kind: DatabaseKind::MySql,
    name: "MySQL",
    // The name of a lock is limited to 64 characters, and is shared by all the databases.
    try_lock_migrations: Some(
        "SELECT IF(DATABASE() IS NULL, 1, GET_LOCK(CONCAT('taskwheel ', COALESCE(CRC32(DATABASE()), 0)), 0)) AS locked",
    ),
    has_schema: "SELECT COUNT(*) AS found FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_name = 'taskwheel_migrations'",
    server_version: "SELECT VERSION() AS server",
    settings: Some(mysql_settings::SELECT),
    require_writable: Some("START TRANSACTION READ WRITE; ROLLBACK"),
    begin: begin!("READ COMMITTED"),
    commit: then_restore!("COMMIT"),
    rollback: then_restore!("ROLLBACK"),
    begin_for_user: "START TRANSACTION READ WRITE",
    schedule_revision: "SELECT CAST(COALESCE(SUM(CRC32(CONCAT(name, edited_at))), 0) AS SIGNED) AS revision FROM taskwheel_schedules",
    notify: None,
    open_subquery: "(",
    max_rows: 1000,
    max_updated_rows: 1000,
    max_bytes: 4 << 20,
    has_returning: false,
    single_writer: false,
    dedicated_settings: None,
    // When the future of a `begin` is dropped, sqlx returns its transaction to the pool open.
    end_stray_transaction: Some("ROLLBACK"),
    // With the binary log on, only a superuser may create a trigger.
    nudges_by_trigger: false,
    keeps_plans: false,
    has_functions: false,
    keeps_needless_locks: true,
};

impl SqlDialect for MySql {
    fn sql(&self) -> &'static DialectSql {
        &SQL
    }

    fn write_arg<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>) {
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

    fn write_fragment(&self, out: &mut Sql<'_>, fragment: Fragment) {
        use Fragment::*;
        out.text.push_str(match fragment {
            Now => "UTC_TIMESTAMP(6)",
            // A plain read in a caller's transaction might be of a snapshot from before the row.
            ReadLatest => "LOCK IN SHARE MODE",
            MarkSessionInRow => ", completing_session = CONNECTION_ID()",
            MarkStepInRow => {
                ", completing_session = CONNECTION_ID() + (((COALESCE(completing_session, 0) >> 32) + 1) << 32)"
            }
            SessionMark => "completing_session",
            UnmarkSessionInRow => ", completing_session = NULL",
            MarkSessionByLock => "",
            Bytes => "bytes",
            Rank => "claim_rank",
            Keyed => "keyed",
            FinalStatus => "final_status",
            LiveSchedule => "live_schedule",
            LineKey => "line_key",
            HeadKey => "head_key",
            InKeyIndex => "TRUE",
            InFinishedIndex => "TRUE",
            PolicySpan => "INTERVAL policy_micros MICROSECOND",
            InExpiryIndex => "cancel_requested = 0",
            FirstExpiry => {
                "(SELECT MIN(expires_at) FROM taskwheel_tasks WHERE cancel_requested = 0)"
            }
            StepOf => "TIMESTAMPDIFF(SECOND, '1970-01-01',",
            InStepsOf => ") DIV",
            // A read by any other index would sort, and so lock every row that it passed.
            ById => "FORCE INDEX (PRIMARY)",
            ByKey => "FORCE INDEX (taskwheel_tasks_key)",
            ByReady => "FORCE INDEX (taskwheel_tasks_status)",
            ByRunning => "FORCE INDEX (taskwheel_tasks_status)",
            ByCancelled | ByExpiry => "FORCE INDEX (taskwheel_tasks_cancelled)",
            ByFinished => "FORCE INDEX (taskwheel_tasks_finished)",
            ByBlocked => "FORCE INDEX (taskwheel_tasks_status)",
            BySchedule => "FORCE INDEX (taskwheel_tasks_schedule)",
            InQueue => "live_schedule IS NULL",
            QueueBlocked => "blocked",
            ByTurn => "FORCE INDEX (taskwheel_partitions_turn)",
            ByHeld => "FORCE INDEX (taskwheel_partitions_held)",
            ByArrivalKind => "FORCE INDEX (taskwheel_arrivals_kind)",
            ArrivalOrder => "id",
            ByLive | ByQueue => "FORCE INDEX (taskwheel_tasks_live)",
            ByLine => "FORCE INDEX (taskwheel_tasks_line)",
            ByHead => "FORCE INDEX (taskwheel_tasks_head)",
            ByPolicyKey | ByPartition => "FORCE INDEX (PRIMARY)",
            ByKeyTask => "FORCE INDEX (taskwheel_keys_task)",
            ByNudgeKind => "FORCE INDEX (taskwheel_nudges_kind)",
            DeleteTasksWhere => delete_by_id!("taskwheel_tasks", "PRIMARY", "kind"),
            DeleteNudgesWhere => delete_by_id!("taskwheel_nudges", "PRIMARY", "serial_key"),
            DeleteStepsWhere => delete_by_id!("taskwheel_steps", "PRIMARY", "started_at"),
            DeleteDependenciesWhere => {
                delete_by_id!("taskwheel_dependencies", "PRIMARY", "target_id")
            }
            DeleteReviewsWhere => delete_by_id!("taskwheel_reviews", "PRIMARY", "task_id"),
            // It would also hide a truncated value, so it is only for values that are known to fit.
            InsertNew => "INSERT IGNORE INTO",
            UnlessTaken => "",
            DeleteArrivalsWhere => delete_by_id!("taskwheel_arrivals", "PRIMARY", "kind"),
            DeletePartitionsWhere => delete_by_id!("taskwheel_partitions", "PRIMARY", "paused"),
            DeleteKeysWhere => delete_by_id!(
                "taskwheel_keys",
                "taskwheel_keys_task",
                "COALESCE(previous_id, 0)"
            ),
            _ => fragment.standard(),
        });
    }

    fn fault(&self, error: &dyn DatabaseError) -> Fault {
        match error
            .try_downcast_ref::<MySqlDatabaseError>()
            .map(MySqlDatabaseError::number)
        {
            // These are a changed record, a lock timeout and a deadlock.
            Some(1020 | 1205 | 1213) => Fault::Contention,
            Some(1062) => Fault::Duplicate,
            // These are `read_only`, a read-only transaction and `innodb_read_only`.
            Some(1290 | 1792 | 1836) => Fault::ReadOnly,
            // These are MariaDB's `max_statement_time` and MySQL's `max_execution_time`.
            Some(1969 | 3024) => Fault::Timeout,
            Some(1046 | 1146) => Fault::MissingSchema,
            // These are a value that does not fit, a trigger's `SIGNAL`, and MySQL's `CHECK`.
            Some(1265 | 1366 | 1643 | 1644 | 3819) => Fault::Refused,
            // The last class is that of a `SIGNAL` with an error number of its own.
            _ if error
                .code()
                .is_some_and(|code| matches!(code.get(..2), Some("21" | "22" | "23" | "45"))) =>
            {
                Fault::Refused
            }
            _ => Fault::Other,
        }
    }

    fn check_server(&self, version: &str) -> Result<(), Error> {
        if version.contains("MariaDB") {
            return require("MariaDB", version, &[10, 6], "SKIP LOCKED");
        }
        require(
            "MySQL",
            version,
            &[8, 0, 17],
            "SKIP LOCKED and an exact collation",
        )
    }

    fn check_settings(&self, settings: &Settings) -> Result<Option<usize>, Error> {
        mysql_settings::check(settings).map(Some)
    }

    fn check_borrowed_settings(&self, settings: &Settings) -> Result<(), Error> {
        mysql_settings::check_character_sets(settings)
    }

    /// With this setting, the default from 11.6 on, MariaDB ends the caller's transaction for a
    /// duplicate key or a checkpoint that is newer than its snapshot.
    fn borrowed_prefix(&self, version: &str) -> &'static str {
        let since = |least| is_at_least(version, least);
        let has_setting = since(&[11, 4, 2]) || (since(&[10, 11, 8]) && !since(&[11]));
        if version.contains("MariaDB") && has_setting {
            "SET STATEMENT innodb_snapshot_isolation = OFF FOR "
        } else {
            ""
        }
    }

    fn insert<'a>(&self, tasks: Insertion<'a>) -> (Sql<'a>, AddedIds) {
        let (columns, width, batch) = (
            tasks.columns.join(", "),
            tasks.columns.len(),
            Token::random(),
        );
        let rows = tasks.cells.chunks(width);
        let cells = rows.flat_map(|row| row.iter().cloned().chain([batch.into()]));
        let insert = sql!("INSERT INTO taskwheel_tasks ({columns}, batch)");
        let mut insert = insert.then(self.rows(width + 1, cells.collect()));
        if tasks.keyed {
            // `INSERT IGNORE` would also hide a truncated value.
            insert = insert.then(sql!("ON DUPLICATE KEY UPDATE batch = batch"));
        }
        (insert, AddedIds::Marked(batch))
    }

    /// Only a dirty read sees the mark, since it is not committed.
    fn completing_sessions<'a>(
        &self,
        ids: Arg<'a>,
        tokens: Arg<'a>,
    ) -> Option<(&'static str, Sql<'a>)> {
        let find = sql!(
            "SELECT DISTINCT completing_session AS session FROM taskwheel_tasks {ById}
             WHERE id IN ? AND token IN ? AND completing_session IS NOT NULL",
            ids,
            tokens,
        );
        Some((begin!("READ UNCOMMITTED"), find))
    }

    fn or_update(&self, _key: &str, columns: &[&str]) -> Sql<'static> {
        let sets = columns
            .iter()
            .map(|name| format!("{name} = VALUES({name})"));
        let sets = Vec::from_iter(sets).join(", ");
        sql!("ON DUPLICATE KEY UPDATE {sets}")
    }
}
