//! MySQL and MariaDB through sqlx: arguments and rows.

use std::time::Duration;

use chrono::NaiveDateTime;
use futures::stream::BoxStream;
use sqlx::{
    AssertSqlSafe, MySqlConnection, MySqlPool, Row as _,
    mysql::{MySqlArguments, MySqlQueryResult, MySqlRow},
    query::Query,
};

use super::{
    traits::{Driver, Notification, decoded, impl_connection},
    watch::Watch,
};
use crate::{
    store::sql::{
        dialect::{SqlDialect, mysql::MySql},
        text::{Arg, Column, RowValues, Sql},
    },
    time::micros,
};

/// It sees new tasks and reviews. Whatever else makes a task due waits for a poll, and so does a
/// task that commits after one with a higher id.
static NEW_WORK: Watch = Watch {
    query: "SELECT COALESCE(MAX(id), 0) + COALESCE((SELECT MAX(id) FROM taskwheel_reviews), 0) AS data_version FROM taskwheel_tasks",
    pauses: Duration::from_millis(50)..=Duration::from_millis(400),
};

impl Driver for sqlx::MySql {
    const DIALECT: &'static dyn SqlDialect = &MySql;
    const SCHEMES: &'static [&'static str] = &["mysql", "mariadb"];

    fn listen(pool: MySqlPool) -> BoxStream<'static, Notification> {
        NEW_WORK.listen(pool)
    }
}

impl_connection!(MySqlConnection, query, |result: &MySqlQueryResult| result
    .last_insert_id()
    .cast_signed());

fn query(sql: Sql<'_>) -> Query<'static, sqlx::MySql, MySqlArguments> {
    let query = sqlx::query(AssertSqlSafe(sql.text)).persistent(!sql.one_off);
    sql.args.into_iter().fold(query, |query, arg| match arg {
        Arg::Int(_) | Arg::Lookup(_) | Arg::List(_) => query.bind(arg.int()),
        Arg::Bool(flag) => query.bind(flag),
        Arg::Text(text) => query.bind(text.as_deref()),
        Arg::Time(time) => query.bind(time.map(|time| time.naive_utc())),
        Arg::Span(span) => query.bind(micros(span)),
    })
}

impl RowValues for MySqlRow {
    fn maybe_int(&self, column: Column) -> Option<i64> {
        decoded(self.try_get_unchecked(column))
    }

    fn maybe_bytes(&self, column: Column) -> Option<&[u8]> {
        decoded(self.try_get_unchecked(column))
    }

    fn maybe_micros(&self, column: Column) -> Option<i64> {
        let time: Option<NaiveDateTime> = decoded(self.try_get_unchecked(column));
        Some(time?.and_utc().timestamp_micros())
    }
}
