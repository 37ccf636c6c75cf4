//! PostgreSQL's dialect.

/// The name of the wake-ups' channel, as SQL. Channels are shared by all the schemas of a database.
macro_rules! channel {
    () => {
        "'taskwheel_' || 'taskwheel_tasks'::regclass::oid"
    };
}

/// Once a query has begun, a transaction may be set to read and write only if it already is.
macro_rules! require_writable {
    () => {
        "SELECT set_config('transaction_read_only', 'off', TRUE)"
    };
}

use std::fmt::Write;

use sqlx::error::DatabaseError;

use super::{
    traits::{AddedIds, DatabaseKind, DialectSql, Fault, Insertion, SqlDialect, unless_taken},
    version::require,
};
use crate::{
    Error, TaskId,
    store::sql::text::{Arg, Fragment, Lookup, LookupField, Sql, sql},
};

pub(crate) const SELECT_CHANNEL: &str = concat!("SELECT ", channel!());
pub(crate) const REQUIRE_WRITABLE: &str = require_writable!();

pub(crate) struct Postgres;

const SQL: DialectSql = DialectSql {
    kind: DatabaseKind::Postgres,
    name: "PostgreSQL",
    try_lock_migrations: Some(
        "SELECT COALESCE(pg_try_advisory_xact_lock(hashtext('taskwheel ' || current_schema())), TRUE)::INT::BIGINT AS locked",
    ),
    has_schema: "SELECT COUNT(*) AS found FROM pg_class WHERE relname = 'taskwheel_migrations' AND pg_table_is_visible(oid)",
    server_version: "SELECT current_setting('server_encoding') || ' ' || current_setting('server_version') AS server",
    settings: None,
    require_writable: Some(REQUIRE_WRITABLE),
    // A queue's statistics are always out of date, so the planner is left nothing but the indexes.
    // In SQL_ASCII, the server would refuse to send a row whose text is not whole UTF-8.
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED; \
        SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), \
            set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), \
            set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), \
            set_config('idle_in_transaction_session_timeout', '10s', TRUE), set_config('tcp_user_timeout', '10s', TRUE), \
            set_config('client_encoding', getdatabaseencoding(), TRUE)",
    commit: "COMMIT",
    rollback: "ROLLBACK",
    // The check has a transaction of its own, so that the user can still set an isolation level.
    begin_for_user: concat!(require_writable!(), "; BEGIN; COMMIT AND CHAIN"),
    schedule_revision: "SELECT COALESCE(SUM(hashtext(xmin::text || ctid::text)), 0) AS revision FROM taskwheel_schedules",
    notify: Some(concat!(
        "SELECT pg_notify(",
        channel!(),
        ", message) FROM unnest(?) message"
    )),
    open_subquery: "(",
    max_rows: 10_000,
    max_updated_rows: 5000,
    max_bytes: 64 << 20,
    has_returning: true,
    single_writer: false,
    dedicated_settings: None,
    end_stray_transaction: None,
    nudges_by_trigger: true,
    keeps_plans: true,
    has_functions: true,
    keeps_needless_locks: false,
};

impl SqlDialect for Postgres {
    fn sql(&self) -> &'static DialectSql {
        &SQL
    }

    fn write_arg<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>) {
        let (open, close) = match arg {
            Arg::Lookup(field) => return out.text.push_str(column_of(field)),
            Arg::List(_) if out.text.ends_with("IN ") => {
                out.text.truncate(out.text.len() - "IN ".len());
                ("= ANY(", ")")
            }
            Arg::Span(_) => ("", " * INTERVAL '1 microsecond'"),
            _ => ("", ""),
        };
        out.args.push(arg);
        let _ = write!(out.text, "{open}${}{close}", out.args.len());
    }

    fn write_fragment(&self, out: &mut Sql<'_>, fragment: Fragment) {
        out.text.push_str(match fragment {
            // Unlike `=`, this does not tempt the planner to scan the running index in place of the ids.
            Fragment::IsProcessing => "status IS NOT DISTINCT FROM 'processing'",
            Fragment::IsPending => "status IS NOT DISTINCT FROM 'pending'",
            Fragment::IsCancelled => "cancel_requested",
            _ => fragment.standard(),
        });
    }

    fn fault(&self, error: &dyn DatabaseError) -> Fault {
        match error.code().as_deref() {
            // These are a serialisation failure, a deadlock and a lock timeout.
            Some("40001" | "40P01" | "55P03") => Fault::Contention,
            Some("23505") => Fault::Duplicate,
            // The second is how `require_writable` fails.
            Some("25006" | "25001") => Fault::ReadOnly,
            Some("57014") => Fault::Timeout,
            _ if is_raised(error) => Fault::Refused,
            // A value is too long for an index.
            Some("54000") => Fault::Refused,
            Some("42P01" | "42883" | "3F000") => Fault::MissingSchema,
            Some("42501") if error.message().contains("row-level security") => Fault::Refused,
            Some(code) if is_about_a_row(code) => Fault::Refused,
            _ => Fault::Other,
        }
    }

    fn remedy(&self, error: &dyn DatabaseError) -> Option<String> {
        let table = error.constraint()?.strip_suffix("_pkey")?;
        matches!(table, "taskwheel_tasks" | "taskwheel_nudges").then(|| {
            format!(
                "the sequence of {table} is behind its ids, as after a copy of the rows alone: run \
                 SELECT setval(pg_get_serial_sequence('{table}', 'id'), MAX(id)) FROM {table}"
            )
        })
    }

    fn check_server(&self, version: &str) -> Result<(), Error> {
        match version.split_once(' ').unwrap_or_default() {
            ("UTF8" | "SQL_ASCII", version) => require(
                "PostgreSQL",
                version,
                &[12],
                "SKIP LOCKED and plan_cache_mode",
            ),
            (encoding, _) => Err(Error::Setup(format!(
                "the database's encoding is {encoding}, which cannot hold every payload and error: \
                 use one created with ENCODING 'UTF8'"
            ))),
        }
    }

    fn insert<'a>(&self, tasks: Insertion<'a>) -> (Sql<'a>, AddedIds) {
        let (columns, is_batch) = (tasks.columns.join(", "), tasks.rows() > 1);
        let rows = self.rows(tasks.columns.len(), tasks.cells);
        let insert = if tasks.keyed && is_batch {
            // Ids go in the order given, and keys are locked in one order that cannot deadlock.
            sql!(
                "INSERT INTO taskwheel_tasks (id, {columns}) SELECT * FROM (
                     SELECT nextval('taskwheel_tasks_id_seq'), * FROM ("
            )
            .then(rows)
            .then(sql!(
                r#") given ({columns}) OFFSET 0) numbered ORDER BY kind COLLATE "C", task_key COLLATE "C""#
            ))
        } else {
            sql!("INSERT INTO taskwheel_tasks ({columns})").then(rows)
        };
        if tasks.keyed {
            return unless_taken(insert);
        }
        // The ids come in one row, since a row for each costs a tenth as much as the insert itself.
        let packed = sql!("RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added");
        (
            sql!("WITH added AS (").then(insert).then(packed),
            AddedIds::Packed,
        )
    }

    fn for_each<'a>(&self, query: Sql<'a>, lookups: &[Lookup<'a>]) -> Sql<'a> {
        let over_lookups = sql!(
            "SELECT found.* FROM unnest(?, ?, ?) WITH ORDINALITY lookup (name, number, most, place), LATERAL (",
            Arg::list(lookups.iter().map(|lookup| lookup.name)),
            Arg::list(lookups.iter().map(|lookup| lookup.number)),
            Arg::list(lookups.iter().map(|lookup| lookup.limit)),
        );
        over_lookups.then(query).then(sql!(") found"))
    }

    fn first_ready<'a>(&self, lookups: &[Lookup<'a>], below_recoveries: u32) -> Sql<'a> {
        sql!(
            "SELECT *, NULL::text AS kind FROM taskwheel_heads(?, ?, ?, ?) ready (lookup, number, run_at)",
            Arg::list(lookups.iter().map(|lookup| lookup.name)),
            Arg::list(lookups.iter().map(|lookup| lookup.number)),
            lookups.iter().map(|lookup| lookup.limit).max(),
            below_recoveries,
        )
    }

    fn key_holders<'a>(&self, kind: &'a str, keys: Arg<'a>) -> Sql<'a> {
        sql!(
            "SELECT * FROM taskwheel_holders(?, ?) holder (id, status, task_key)",
            kind,
            keys
        )
    }

    fn leases_in_use(&self) -> Sql<'static> {
        sql!("taskwheel_leases_in_use()")
    }

    fn completing_sessions<'a>(
        &self,
        _ids: Arg<'a>,
        tokens: Arg<'a>,
    ) -> Option<(&'static str, Sql<'a>)> {
        let find = sql!(
            "SELECT DISTINCT pid::bigint AS session FROM pg_locks
             WHERE locktype = 'advisory' AND objsubid = 1 AND ((classid::bigint << 32) | objid::bigint) IN ?",
            tokens,
        );
        Some((SQL.begin, find))
    }

    fn end_session(&self, session: i64) -> Sql<'static> {
        sql!("SELECT pg_terminate_backend(?::integer)", session)
    }

    /// `width_bucket` finds the id's place in a sorted array by bisection.
    fn choose_by_id<'a>(&self, mut values: Vec<(TaskId, Arg<'a>)>) -> Sql<'a> {
        values.sort_by_key(|&(id, _)| id);
        let (ids, values): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        sql!(
            "(?)[width_bucket(id, ?)]",
            Arg::List(values),
            Arg::list(ids)
        )
    }

    /// Sends an array for each column, so that the statement is the same for any number of rows.
    fn rows<'a>(&self, width: usize, cells: Vec<Arg<'a>>) -> Sql<'a> {
        if cells.len() == width {
            return Sql::values(width, cells);
        }
        let mut columns: Vec<_> = (0..width)
            .map(|_| Vec::with_capacity(cells.len() / width))
            .collect();
        cells
            .into_iter()
            .enumerate()
            .for_each(|(at, cell)| columns[at % width].push(cell));
        // In the select list the arrays advance together, with no copy into a temporary store.
        let text = format!("SELECT {}", vec!["unnest(?)"; width].join(", "));
        Sql::new(text, columns.into_iter().map(Arg::List).collect())
    }
}

/// Whether a trigger's `RAISE` made the error, which may then have any SQLSTATE.
fn is_raised(error: &dyn DatabaseError) -> bool {
    let error = error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>();
    error.is_some_and(|error| error.routine() == Some("exec_stmt_raise"))
}

/// Whether an SQLSTATE is in a class for bad data, constraints or triggers, or in one that a
/// trigger's author made up.
fn is_about_a_row(code: &str) -> bool {
    match code.get(..2).unwrap_or_default() {
        "09" | "21" | "22" | "23" | "27" | "44" | "45" => true,
        "F0" | "HV" | "XX" => false,
        class => class >= "80",
    }
}

fn column_of(field: LookupField) -> &'static str {
    match field {
        LookupField::Index => "lookup.place - 1",
        LookupField::Name => "lookup.name",
        LookupField::Number => "lookup.number",
        LookupField::Limit => "lookup.most",
    }
}
