//! MySQL and MariaDB through sqlx: arguments and rows.

use chrono::NaiveDateTime;
use sqlx::{
    AssertSqlSafe, MySqlConnection, Row as _,
    mysql::{MySqlArguments, MySqlQueryResult, MySqlRow},
    query::Query,
};

use super::traits::{Driver, decoded, impl_connection};
use crate::{
    store::sql::{
        dialect::{SqlDialect, mysql::MySql},
        text::{Arg, Column, RowValues, Sql},
    },
    time::micros,
};

impl Driver for sqlx::MySql {
    const DIALECT: &'static dyn SqlDialect = &MySql;
    const SCHEMES: &'static [&'static str] = &["mysql", "mariadb"];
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
