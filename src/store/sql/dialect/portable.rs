//! Statements that another driver runs: their parameters are all text, and nobody reads an answer.

use std::fmt::Write;

use chrono::SecondsFormat;

use super::traits::{DatabaseKind, SqlDialect};
use crate::{
    store::sql::text::{Arg, Fragment, Piece, Sql, sql},
    time::micros,
};

/// What the database's error says when a completion is stale.
const STALE: &str = "taskwheel: this run no longer owns the task";

/// The store reads the host's clock for SQLite, but this statement may be run much later.
const SQLITE_NOW: &str =
    "(CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)";

/// The statement's text and its parameters. Each is text that the statement casts, so a driver
/// needs no type for times, and neither its zone nor the session's matters.
pub(crate) fn render(dialect: &dyn SqlDialect, statement: Sql<'_>) -> (String, Vec<String>) {
    let database = dialect.sql().kind;
    let rendered = statement.render(|out, piece| match piece {
        Piece::Arg(arg) => write_as_text(database, out, &arg),
        Piece::Fragment(Fragment::Now) if database == DatabaseKind::Sqlite => {
            out.text.push_str(SQLITE_NOW)
        }
        Piece::Fragment(fragment) => dialect.write_fragment(out, fragment),
    });
    let params = rendered.args.iter().filter_map(Arg::text);
    let words = Vec::from_iter(rendered.text.split_whitespace());
    (words.join(" "), params.map(str::to_owned).collect())
}

fn write_as_text(database: DatabaseKind, out: &mut Sql<'_>, arg: &Arg<'_>) {
    use DatabaseKind::*;
    let whole = |number: i64| match database {
        Postgres => (number.to_string(), "", "::bigint"),
        MySql => (number.to_string(), "CAST(", " AS SIGNED)"),
        Sqlite => (number.to_string(), "CAST(", " AS INTEGER)"),
    };
    let (value, open, close) = match (arg, database) {
        (Arg::Text(Some(text)), _) => (text.to_string(), "", ""),
        (Arg::Int(Some(number)), _) => whole(*number),
        (Arg::Bool(flag), Postgres) => (flag.to_string(), "", "::boolean"),
        (Arg::Bool(flag), _) => whole(i64::from(*flag)),
        (Arg::Time(Some(time)), Postgres) => {
            let time = time.to_rfc3339_opts(SecondsFormat::Micros, true);
            (time, "", "::timestamptz")
        }
        (Arg::Time(Some(time)), MySql) => {
            (time.naive_utc().to_string(), "CAST(", " AS DATETIME(6))")
        }
        (Arg::Time(Some(time)), Sqlite) => whole(time.timestamp_micros()),
        (Arg::Span(span), Postgres) => {
            let span = micros(*span).to_string();
            (span, "", "::bigint * INTERVAL '1 microsecond'")
        }
        (Arg::Span(span), MySql) => {
            let span = micros(*span).to_string();
            (span, "INTERVAL CAST(", " AS SIGNED) MICROSECOND")
        }
        (Arg::Span(span), Sqlite) => whole(micros(*span)),
        _ => return out.text.push_str("NULL"),
    };
    out.args.push(value.into());
    let _ = match database {
        Postgres => write!(out.text, "{open}${}::text{close}", out.args.len()),
        MySql | Sqlite => write!(out.text, "{open}?{close}"),
    };
}

/// Ends an `INSERT` of tasks so that it passes over a key that is taken.
pub(crate) fn skip_duplicate(dialect: &dyn SqlDialect) -> Sql<'static> {
    match dialect.sql().kind {
        // `INSERT IGNORE` would also hide a truncated value.
        DatabaseKind::MySql => sql!("ON DUPLICATE KEY UPDATE id = id"),
        _ => sql!("ON CONFLICT (kind, task_key) WHERE task_key IS NOT NULL DO NOTHING"),
    }
}

/// Makes `assignments` to the task that `is_owned`, and is an error if there is none.
///
/// No database can raise an error of our own in a plain statement. So each evaluates an expression
/// that fails under any setting, and whose error quotes [`STALE`].
pub(crate) fn update_or_fail<'a>(
    dialect: &dyn SqlDialect,
    assignments: Sql<'a>,
    is_owned: Sql<'a>,
) -> Sql<'a> {
    match dialect.sql().kind {
        DatabaseKind::Postgres => sql!("WITH done AS (UPDATE taskwheel_tasks SET")
            .then(assignments)
            .then(sql!("WHERE"))
            .then(is_owned)
            .then(sql!(
                "{MarkSessionByLock})
                 SELECT CAST(CASE WHEN COUNT(*) = 1 THEN '1' ELSE '{STALE}' END AS INTEGER) FROM done"
            )),
        // The outer join yields a row even with no task, and for that row the sum overflows.
        DatabaseKind::MySql => sql!("UPDATE (SELECT 1) one LEFT JOIN taskwheel_tasks {ById} ON")
            .then(is_owned)
            .then(sql!("SET"))
            .then(assignments)
            .then(sql!(
                "{MarkSessionInRow} WHERE ~0 + LENGTH(IF(id IS NULL, '{STALE}', '')) > 0"
            )),
        DatabaseKind::Sqlite => sql!("UPDATE taskwheel_tasks SET")
            .then(assignments)
            .then(sql!("WHERE id = COALESCE((SELECT id FROM taskwheel_tasks WHERE"))
            .then(is_owned)
            .then(sql!("), json_extract('0', '{STALE}'))")),
    }
}
