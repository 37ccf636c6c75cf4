//! PostgreSQL's dialect.

/// The name of the wake-ups' channel, as SQL. Channels are shared by all the schemas of a database.
macro_rules! channel {
    () => {
        "'taskwheel_' || 'taskwheel_tasks'::regclass::oid"
    };
}

mod driver;

use std::fmt::Write;

use async_trait::async_trait;
use sqlx::{PgPool, error::DatabaseError};

use super::{
    SqlStore,
    adapter::{Adapter, Added, Fault, Insertion, Phrases, values},
    session::Session,
    statement::{Arg, Arm, ArmField, Sql, sql},
};
use crate::{Error, TaskId};

/// A store in PostgreSQL 12 or later, in the schema that the connection's search path names.
///
/// It wakes consumers in other processes by `NOTIFY`, unless it is
/// [`poll_only`](SqlStore::poll_only).
///
/// ```no_run
/// # async fn example(pool: sqlx::PgPool) -> Result<(), taskwheel::Error> {
/// use taskwheel::prelude::*;
///
/// let own_pool = PostgresStore::connect("postgres://app@localhost/app").await?;
///
/// let shared_pool = PostgresStore::from_pool(pool);
/// shared_pool.migrate().await?;
/// # Ok(()) }
/// ```
pub type PostgresStore = SqlStore<PgPool>;

struct Postgres;

const PHRASES: Phrases = Phrases {
    name: "PostgreSQL",
    migrations: &[include_str!("1.sql")],
    lock_migrations: Some(
        "SELECT pg_advisory_xact_lock(hashtext('taskwheel ' || current_schema()))",
    ),
    has_schema: "SELECT COUNT(*) AS found FROM pg_class WHERE relname = 'taskwheel_migrations' AND pg_table_is_visible(oid)",
    server_version: "SELECT current_setting('server_encoding') || ' ' || current_setting('server_version') AS server",
    // A queue's statistics are always out of date, so the planner is left nothing but the indexes.
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED; \
        SELECT set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE), \
            set_config('enable_sort', 'off', TRUE), set_config('jit', 'off', TRUE), \
            set_config('plan_cache_mode', 'force_generic_plan', TRUE), set_config('lock_timeout', '1s', TRUE), \
            set_config('idle_in_transaction_session_timeout', '10s', TRUE)",
    commit: "COMMIT",
    rollback: "ROLLBACK",
    begin_for_user: "BEGIN",
    schedule_revision: "SELECT COALESCE(SUM(hashtext(xmin::text || ctid::text)), 0) AS revision FROM taskwheel_schedules",
    notify: Some(concat!(
        "SELECT pg_notify(",
        channel!(),
        ", message) FROM unnest(?) message"
    )),
    words: &[
        // Not `now()`, which stands still during a caller's transaction.
        ("now", "statement_timestamp()"),
        ("lock", "FOR UPDATE"),
        ("lock_or_skip", "FOR UPDATE SKIP LOCKED"),
        // Unlike `=`, this does not tempt the planner to scan the running index in place of the ids.
        ("is_processing", "status IS NOT DISTINCT FROM 'processing'"),
        ("is_cancelled", "cancel_requested"),
        ("step_of", "FLOOR(date_part('epoch',"),
        ("in_steps_of", "))::BIGINT /"),
        ("keyed", "num_nonnulls(task_key)"),
    ],
    arm: "(",
    chunk: (10_000, 64 << 20),
    single_writer: false,
    own_settings: None,
    end_stray: None,
    keeps_plans: true,
};

#[async_trait]
impl Adapter for Postgres {
    fn phrases(&self) -> &'static Phrases {
        &PHRASES
    }

    fn place<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>) {
        let (open, close) = match arg {
            Arg::Arm(field) => return out.text.push_str(column_of(field)),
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

    fn fault(&self, error: &dyn DatabaseError) -> Fault {
        match error.code().as_deref() {
            // A serialisation failure, a deadlock, a lock timeout, or a race to a unique value.
            Some("40001" | "40P01" | "55P03" | "23505") => Fault::Contention,
            Some("42P01" | "42883" | "3F000") => Fault::MissingSchema,
            _ => Fault::Other,
        }
    }

    fn check_server(&self, version: &str) -> Result<(), Error> {
        match version.split_once(' ').unwrap_or_default() {
            ("UTF8" | "SQL_ASCII", version) => Phrases::require(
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

    async fn insert(
        &self,
        session: &mut Session<'_>,
        tasks: Insertion<'_>,
    ) -> Result<Added, Error> {
        let (columns, is_batch) = (tasks.columns.join(", "), tasks.rows() > 1);
        let rows = self.rows(tasks.columns.len(), tasks.cells);
        let insert = if tasks.keyed && is_batch {
            // Ids go in the order given, and keys are locked in one order that cannot deadlock.
            sql!(format!(
                "INSERT INTO taskwheel_tasks (id, {columns}) SELECT * FROM (
                     SELECT nextval('taskwheel_tasks_id_seq'), * FROM ("
            ))
            .then(rows)
            .then(sql!(format!(
                r#") given ({columns}) OFFSET 0) numbered ORDER BY kind COLLATE "C", task_key COLLATE "C""#
            )))
        } else {
            sql!(format!("INSERT INTO taskwheel_tasks ({columns})")).then(rows)
        };
        if tasks.keyed {
            return Added::unless_taken(session, insert).await;
        }
        // One row for all the ids, since a row each costs a tenth as much as the insert itself.
        let packed = sql!("RETURNING id) SELECT string_agg(int8send(id), '') AS ids FROM added");
        let row = session
            .fetch_one(sql!("WITH added AS (").then(insert).then(packed))
            .await?;
        let (ids, _) = row.maybe_bytes(0).unwrap_or_default().as_chunks();
        let mut ids = Vec::from_iter(ids.iter().map(|&id| TaskId::new(i64::from_be_bytes(id))));
        ids.sort_unstable();
        Ok(Added::All(ids))
    }

    fn each<'a>(&self, query: Sql<'a>, arms: &[Arm<'a>]) -> Sql<'a> {
        let over_arms = sql!(
            "SELECT found.* FROM unnest(?, ?, ?) WITH ORDINALITY lookup (name, number, most, place), LATERAL (",
            Arg::list(arms.iter().map(|arm| arm.name)),
            Arg::list(arms.iter().map(|arm| arm.number)),
            Arg::list(arms.iter().map(|arm| arm.limit)),
        );
        over_arms.then(query).then(sql!(") found"))
    }

    fn heads<'a>(&self, arms: &[Arm<'a>], below_recoveries: u32) -> Sql<'a> {
        sql!(
            "SELECT *, NULL::text AS kind FROM taskwheel_heads(?, ?, ?, ?) ready (lookup, number, run_at)",
            Arg::list(arms.iter().map(|arm| arm.name)),
            Arg::list(arms.iter().map(|arm| arm.number)),
            arms.iter().map(|arm| arm.limit).max(),
            below_recoveries,
        )
    }

    fn holders<'a>(&self, kind: &'a str, keys: Arg<'a>) -> Sql<'a> {
        sql!(
            "SELECT * FROM taskwheel_holders(?, ?) holder (id, status, task_key)",
            kind,
            keys
        )
    }

    fn leases_in_use(&self) -> &'static str {
        "taskwheel_leases_in_use()"
    }

    /// An array for each column, so that the statement is the same for any number of rows.
    fn rows<'a>(&self, width: usize, cells: Vec<Arg<'a>>) -> Sql<'a> {
        if cells.len() == width {
            return values(width, cells);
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

fn column_of(field: ArmField) -> &'static str {
    match field {
        ArmField::Index => "lookup.place - 1",
        ArmField::Name => "lookup.name",
        ArmField::Number => "lookup.number",
        ArmField::Limit => "lookup.most",
    }
}
