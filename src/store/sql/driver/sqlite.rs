//! SQLite through sqlx: the file's settings, arguments, rows, and noticing other processes.

use std::time::Duration;

use futures::stream::BoxStream;
use serde::{Serialize, Serializer};
use sqlx::{
    AssertSqlSafe, Row as _, SqliteConnection, SqlitePool,
    query::Query,
    sqlite::{
        SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqliteQueryResult, SqliteRow,
        SqliteSynchronous,
    },
};

use super::{
    traits::{Driver, Notification, decoded, impl_connection},
    watch::Watch,
};
use crate::{
    store::sql::{
        dialect::{SqlDialect, sqlite::Sqlite},
        text::{Arg, Column, RowValues, Sql},
    },
    time::micros,
};

/// The number changes when any other connection commits.
static COMMITS: Watch = Watch {
    query: "PRAGMA data_version",
    pauses: Duration::from_millis(25)..=Duration::from_millis(250),
};

impl Driver for sqlx::Sqlite {
    const DIALECT: &'static dyn SqlDialect = &Sqlite;
    const SCHEMES: &'static [&'static str] = &["sqlite"];
    const POOL_SIZE: u32 = 8;
    const CONNECT_ADVICE: &'static str =
        "check the path: the file or its folder may be missing or read-only";

    fn options(url: &str, create: bool) -> sqlx::Result<SqliteConnectOptions> {
        let options = url
            .parse::<SqliteConnectOptions>()?
            .synchronous(SqliteSynchronous::Full);
        // Rows cross from the connection's thread without it stopping every few dozen.
        let options = options.row_buffer_size(1024).create_if_missing(create);
        Ok(if create {
            options.journal_mode(SqliteJournalMode::Wal)
        } else {
            options
        })
    }

    fn listen(pool: SqlitePool) -> BoxStream<'static, Notification> {
        COMMITS.listen(pool)
    }
}

impl_connection!(
    SqliteConnection,
    query,
    SqliteQueryResult::last_insert_rowid
);

fn query(sql: Sql<'_>) -> Query<'static, sqlx::Sqlite, SqliteArguments> {
    let query = sqlx::query(AssertSqlSafe(sql.text)).persistent(!sql.one_off);
    sql.args.into_iter().fold(query, |query, arg| match arg {
        Arg::Int(_) | Arg::Lookup(_) => query.bind(arg.int()),
        Arg::Bool(flag) => query.bind(flag),
        Arg::Text(text) => query.bind(text.map(String::from)),
        Arg::Time(time) => query.bind(time.map(|time| time.timestamp_micros())),
        Arg::Span(span) => query.bind(micros(span)),
        Arg::List(items) => query.bind(serde_json::to_string(&items).ok()),
    })
}

/// Writes an item of a list, which holds numbers or texts.
impl Serialize for Arg<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            other => other.int().serialize(serializer),
        }
    }
}

impl RowValues for SqliteRow {
    fn maybe_int(&self, column: Column) -> Option<i64> {
        decoded(self.try_get_unchecked(column))
    }

    fn maybe_bytes(&self, column: Column) -> Option<&[u8]> {
        decoded(self.try_get_unchecked(column))
    }

    fn maybe_micros(&self, column: Column) -> Option<i64> {
        self.maybe_int(column)
    }
}
