//! MySQL and MariaDB through sqlx: arguments and rows.

use chrono::NaiveDateTime;
use futures::stream::{self, BoxStream};
use sqlx::{
    AssertSqlSafe, MySqlConnection, MySqlPool, Row as _,
    mysql::{MySqlArguments, MySqlQueryResult, MySqlRow},
    query::Query,
};

use super::super::{
    adapter::Adapter,
    link::{Backend, impl_link},
    row::Row,
    statement::{Arg, Sql},
};
use crate::{store::Wakeup, time::micros};

impl Backend for sqlx::MySql {
    const ADAPTER: &'static dyn Adapter = &super::MySql;
    const SCHEMES: &'static [&'static str] = &["mysql", "mariadb"];
    const POOL_SIZE: u32 = 16;

    fn listen(_pool: MySqlPool, _sender: String) -> BoxStream<'static, Wakeup> {
        Box::pin(stream::empty())
    }
}

impl_link!(MySqlConnection, query, |result: &MySqlQueryResult| result
    .last_insert_id()
    .cast_signed());

fn query(sql: Sql<'_>) -> Query<'static, sqlx::MySql, MySqlArguments> {
    let query = sqlx::query(AssertSqlSafe(sql.text)).persistent(!sql.one_off);
    sql.args.into_iter().fold(query, |query, arg| match arg {
        Arg::Int(_) | Arg::Arm(_) | Arg::List(_) => query.bind(arg.int()),
        Arg::Bool(flag) => query.bind(flag),
        Arg::Text(text) => query.bind(text.as_deref()),
        Arg::Time(time) => query.bind(time.map(|time| time.naive_utc())),
        Arg::Span(span) => query.bind(micros(span)),
    })
}

impl Row for MySqlRow {
    fn maybe_int(&self, column: usize) -> Option<i64> {
        self.try_get_unchecked(column).ok()?
    }

    fn maybe_bytes(&self, column: usize) -> Option<&[u8]> {
        self.try_get_unchecked(column).ok()?
    }

    fn maybe_micros(&self, column: usize) -> Option<i64> {
        let time: Option<NaiveDateTime> = self.try_get_unchecked(column).ok()?;
        Some(time?.and_utc().timestamp_micros())
    }
}
