//! What a dialect supplies. The defaults are what at least two databases share.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Display,
};

use sqlx::error::DatabaseError;

use crate::{
    Error, TaskId,
    store::{
        Token,
        sql::text::{Arg, Fragment, Lookup, LookupField, Piece, Sql, sql},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DatabaseKind {
    Postgres,
    MySql,
    Sqlite,
}

/// The fixed statements and facts of a dialect.
pub(crate) struct DialectSql {
    pub(crate) kind: DatabaseKind,
    pub(crate) name: &'static str,
    /// Selects `locked`: whether this transaction now excludes other migrations. It is true where
    /// the connection has no schema to migrate, so that the first step can say so.
    pub(crate) try_lock_migrations: Option<&'static str>,
    /// Counts, as `found`, the tables named `taskwheel_migrations` that a statement would find.
    pub(crate) has_schema: &'static str,
    /// Selects the text `server`, for [`SqlDialect::check_server`].
    pub(crate) server_version: &'static str,
    /// Selects a `Variable_name` and a `Value` for each of the [`Settings`] that must be checked.
    pub(crate) settings: Option<&'static str>,
    /// Changes nothing, and fails with [`Fault::ReadOnly`] unless the server takes writes.
    pub(crate) require_writable: Option<&'static str>,
    /// Starts a transaction in which each statement sees all that was committed before it, that
    /// waits only briefly for a lock, and that the server ends if this process freezes.
    pub(crate) begin: &'static str,
    pub(crate) commit: &'static str,
    pub(crate) rollback: &'static str,
    /// Starts a transaction for a user's own writes, and fails as `require_writable` does.
    pub(crate) begin_for_user: &'static str,
    /// Selects the number `revision`, which changes whenever a schedule does.
    pub(crate) schedule_revision: &'static str,
    /// Sends a list of messages to other processes when its transaction commits.
    pub(crate) notify: Option<&'static str>,
    /// Opens one query of a `UNION ALL` that has a `LIMIT` of its own. A `)` closes it.
    pub(crate) open_subquery: &'static str,
    /// The most rows that one statement inserts or claims.
    pub(crate) max_rows: usize,
    /// The most rows to which one statement gives [values of their own](SqlDialect::per_task).
    pub(crate) max_updated_rows: usize,
    /// The most bytes of users' text that one statement sends.
    pub(crate) max_bytes: usize,
    /// Whether an `INSERT` can answer with its rows.
    pub(crate) has_returning: bool,
    /// Whether only one transaction can write at a time.
    pub(crate) single_writer: bool,
    /// Runs once on each of the store's dedicated connections.
    pub(crate) dedicated_settings: Option<&'static str>,
    /// Runs on a connection from the pool, which may be in a transaction that nobody knows of.
    pub(crate) end_stray_transaction: Option<&'static str>,
    /// Whether a trigger leaves the nudge for a task that plain SQL puts in a line.
    pub(crate) nudges_by_trigger: bool,
    /// Whether a prepared statement keeps a plan that was chosen for the table's size at the time.
    pub(crate) keeps_plans: bool,
    /// Whether the schema has functions that claim plain tasks, and record their success.
    pub(crate) has_functions: bool,
    /// Whether a write at the default isolation level keeps locks on what it reads and leaves alone.
    pub(crate) keeps_needless_locks: bool,
}

/// The values of a connection's settings, by name.
pub(crate) type Settings = BTreeMap<String, String>;

/// What a database's refusal calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// Another transaction was in the way. Nothing took effect, so try again.
    Contention,
    /// A constraint or a trigger refused a row. The same write may work without that row.
    Refused,
    /// A unique index refused a row.
    Duplicate,
    /// The server takes no writes, as an old primary does after a failover.
    ReadOnly,
    /// The server ended the statement for taking too long.
    Timeout,
    MissingSchema,
    Other,
}

pub(crate) fn missing_schema(cause: impl Display) -> Error {
    Error::Schema(format!(
        "taskwheel's tables are missing or out of date ({cause}): check the database and the \
         search path, then call `migrate()` or run `taskwheel migrate`"
    ))
}

/// Tasks to insert, with no two alike in kind and key.
pub(crate) struct Insertion<'a> {
    pub(crate) columns: Vec<&'static str>,
    /// The values of `columns`, row after row.
    pub(crate) cells: Vec<Arg<'a>>,
    pub(crate) keyed: bool,
}

impl Insertion<'_> {
    pub(crate) fn rows(&self) -> usize {
        self.cells.len() / self.columns.len()
    }
}

pub(crate) const ADDED_COLUMNS: &str = "id, kind, task_key";

/// How to learn which tasks an `INSERT` added. Their ids rise in the insertion's order.
pub(crate) enum AddedIds {
    /// The statement answers with [`ADDED_COLUMNS`] for each, in any order.
    Returned,
    /// All were added, and the statement answers with their `ids`, as eight bytes each.
    Packed,
    /// All were added, with consecutive ids up to the one that the driver reports.
    Consecutive,
    /// Each has this value in the column `batch`, and the driver reports the first id.
    Marked(Token),
}

/// Makes an `INSERT` pass over the keys that are taken.
pub(super) fn unless_taken(insert: Sql<'_>) -> (Sql<'_>, AddedIds) {
    let ending = sql!(
        "ON CONFLICT (kind, task_key) WHERE task_key IS NOT NULL DO NOTHING RETURNING {ADDED_COLUMNS}"
    );
    (insert.then(ending), AddedIds::Returned)
}

pub(crate) trait SqlDialect: Send + Sync {
    fn sql(&self) -> &'static DialectSql;

    /// Appends the placeholder of `arg`, and binds it.
    fn write_arg<'a>(&self, out: &mut Sql<'a>, arg: Arg<'a>);

    fn write_fragment(&self, out: &mut Sql<'_>, fragment: Fragment);

    fn fault(&self, error: &dyn DatabaseError) -> Fault;

    /// Refuses a server that lacks something that the store needs.
    fn check_server(&self, version: &str) -> Result<(), Error>;

    /// Refuses settings that do harm, and returns the server's limit on the bytes of a statement.
    fn check_settings(&self, _settings: &Settings) -> Result<Option<usize>, Error> {
        Ok(None)
    }

    /// Refuses settings that do harm on a caller's connection.
    fn check_borrowed_settings(&self, _settings: &Settings) -> Result<(), Error> {
        Ok(())
    }

    /// The statement that inserts the tasks whose key is free.
    fn insert<'a>(&self, tasks: Insertion<'a>) -> (Sql<'a>, AddedIds);

    /// The cause of an error and the way out, if it shows that the database is set up wrongly.
    fn remedy(&self, _error: &dyn DatabaseError) -> Option<String> {
        None
    }

    /// The statement as it is sent.
    fn render<'a>(&self, statement: Sql<'a>) -> Sql<'a> {
        statement.render(|out, piece| match piece {
            Piece::Arg(arg) => self.write_arg(out, arg),
            Piece::Fragment(fragment) => self.write_fragment(out, fragment),
        })
    }

    /// What goes before each statement on a caller's connection, on a server of this version.
    fn borrowed_prefix(&self, _version: &str) -> &'static str {
        ""
    }

    /// Runs `query` once for each lookup, in one statement.
    fn for_each<'a>(&self, query: Sql<'a>, lookups: &[Lookup<'a>]) -> Sql<'a> {
        let mut union = Sql::default();
        for (index, lookup) in lookups.iter().enumerate() {
            let value = |arg: &Arg<'a>| match arg {
                Arg::Lookup(LookupField::Index) => index.into(),
                Arg::Lookup(LookupField::Name) => lookup.name.into(),
                Arg::Lookup(LookupField::Number) => lookup.number.into(),
                Arg::Lookup(LookupField::Limit) => lookup.limit.into(),
                other => other.clone(),
            };
            let joint = if index == 0 { "" } else { "UNION ALL " };
            let text = format!("{joint}{}{})", self.sql().open_subquery, query.text);
            union = union.then(Sql::new(text, query.args.iter().map(value).collect()));
        }
        union
    }

    /// For each lookup, the first ready tasks of the kind `name` from the rank `number` on. A row
    /// has the `lookup`'s index, the rank as `number`, `run_at`, and a NULL `kind`.
    fn first_ready<'a>(&self, lookups: &[Lookup<'a>], below_recoveries: u32) -> Sql<'a> {
        let query = sql!(
            "SELECT ? AS lookup, {Rank} AS number, run_at, NULL AS kind FROM taskwheel_tasks {ByReady}
             WHERE status = 'pending' AND blocked = 0 AND kind = ? AND {Rank} >= ? AND recoveries < ?
             ORDER BY {Rank}, run_at LIMIT ?",
            LookupField::Index,
            LookupField::Name,
            LookupField::Number,
            below_recoveries,
            LookupField::Limit,
        );
        self.for_each(query, lookups)
    }

    /// The `id`, `serial_key` and `status` of the first task in the line of each key that has one.
    fn first_in_line<'a>(&self, keys: &[&'a str]) -> Sql<'a> {
        let query = sql!(
            "SELECT id, serial_key, status FROM taskwheel_tasks {ByLine}
             WHERE blocked > 0 AND {LineKey} = ? ORDER BY id LIMIT ?",
            LookupField::Name,
            LookupField::Limit,
        );
        let lookups = keys.iter().map(|key| Lookup::new(key, 0, 1));
        self.for_each(query, &Lookup::padded(lookups.collect()))
    }

    /// The `id`, `status` and `task_key` of each task of `kind` that has one of `keys`.
    fn key_holders<'a>(&self, kind: &'a str, keys: Arg<'a>) -> Sql<'a> {
        sql!(
            "SELECT id, status, task_key FROM taskwheel_tasks {ByKey}
             WHERE kind = ? AND task_key IN ? AND task_key IS NOT NULL",
            kind,
            keys,
        )
    }

    /// A table of the distinct leases of the processing tasks, in a column `lease`, with 0 for none.
    fn leases_in_use(&self) -> Sql<'static> {
        sql!(
            "(SELECT DISTINCT COALESCE(lease, 0) AS lease FROM taskwheel_tasks {ByRunning}
              WHERE status = 'processing')"
        )
    }

    /// How to find each `session` that has completed one of these tasks under one of these tokens,
    /// and has not committed: the start of a transaction, and a query. SQLite has no sessions.
    fn completing_sessions<'a>(
        &self,
        _ids: Arg<'a>,
        _tokens: Arg<'a>,
    ) -> Option<(&'static str, Sql<'a>)> {
        None
    }

    /// Ends one of the [`completing_sessions`](Self::completing_sessions).
    fn end_session(&self, session: i64) -> Sql<'static> {
        Sql {
            one_off: true,
            ..sql!("KILL {session}")
        }
    }

    /// An expression with its own value for each task, in a statement on the tasks' table. Unlike
    /// a join, it leaves the planner no choice. `values` must not be empty.
    fn per_task<'a>(&self, values: Vec<(TaskId, Arg<'a>)>) -> Sql<'a> {
        match &values[..] {
            [(_, first), rest @ ..] if rest.iter().all(|(_, value)| value == first) => {
                sql!("?", first.clone())
            }
            _ => self.choose_by_id(values),
        }
    }

    /// Writes [`per_task`](Self::per_task) for values that differ.
    fn choose_by_id<'a>(&self, values: Vec<(TaskId, Arg<'a>)>) -> Sql<'a> {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (id, value) in values {
            groups.entry(value).or_default().push(id);
        }
        // The largest group comes last, where its ids need not be listed.
        let mut groups = Vec::from_iter(groups);
        groups.sort_unstable_by_key(|(_, ids)| (ids.len(), ids[0]));
        let otherwise = groups.pop().map_or(Arg::Int(None), |(value, _)| value);
        let mut case = Sql {
            one_off: true,
            ..sql!("CASE")
        };
        for (value, ids) in groups {
            let ids = Vec::from_iter(ids.iter().map(TaskId::to_string)).join(",");
            case = case.then(sql!("WHEN id IN ({ids}) THEN ?", value));
        }
        case.then(sql!("ELSE ? END", otherwise))
    }

    /// The source of an `INSERT` of `cells`, which are in rows of `width`.
    fn rows<'a>(&self, width: usize, cells: Vec<Arg<'a>>) -> Sql<'a> {
        Sql::values(width, cells)
    }

    /// Ends an `INSERT` so that, where `key` is taken, it locks that row and overwrites `columns`.
    fn or_update(&self, key: &str, columns: &[&str]) -> Sql<'static> {
        let sets = columns
            .iter()
            .map(|name| format!("{name} = excluded.{name}"));
        let sets = Vec::from_iter(sets).join(", ");
        sql!("ON CONFLICT ({key}) DO UPDATE SET {sets}")
    }
}
