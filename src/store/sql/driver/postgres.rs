//! PostgreSQL through sqlx: arguments, rows and `LISTEN`.

use futures::stream::{self, BoxStream};
use sqlx::{
    AssertSqlSafe, PgConnection, PgPool, Row as _,
    postgres::{PgArguments, PgListener, PgRow},
    query::Query,
};
use tokio::{
    runtime,
    time::{sleep, timeout},
};

use super::traits::{
    CALL_TIMEOUT, CHECK_INTERVAL, Driver, Notification, RECONNECT_PAUSE, decoded, impl_connection,
    side_pool,
};
use crate::{
    BoxError,
    store::sql::{
        dialect::{
            SqlDialect,
            postgres::{Postgres, REQUIRE_WRITABLE, SELECT_CHANNEL},
        },
        text::{Arg, Column, RowValues, Sql},
    },
    time::micros,
};

impl Driver for sqlx::Postgres {
    const DIALECT: &'static dyn SqlDialect = &Postgres;
    const SCHEMES: &'static [&'static str] = &["postgres", "postgresql"];

    fn listen(pool: PgPool) -> BoxStream<'static, Notification> {
        Box::pin(stream::unfold((pool, None), |(pool, mut listener)| async {
            loop {
                match hear(&pool, &mut listener).await {
                    Ok(Some(heard)) => return Some((heard, (pool, listener))),
                    Ok(None) => {}
                    Err(error) => {
                        tracing::debug!(%error, "cannot listen for wake-ups, and polls meanwhile");
                        discard(listener.take());
                        sleep(RECONNECT_PAUSE).await;
                    }
                }
            }
        }))
    }
}

async fn hear(
    pool: &PgPool,
    listener: &mut Option<PgListener>,
) -> Result<Option<Notification>, BoxError> {
    let Some(listener) = listener else {
        let pool = side_pool(pool);
        let fresh = listener.insert(timeout(CALL_TIMEOUT, PgListener::connect_with(&pool)).await??);
        fresh.eager_reconnect(false);
        let naming = sqlx::query_scalar(SELECT_CHANNEL).fetch_one(&mut *fresh);
        let channel: String = timeout(CALL_TIMEOUT, naming).await??;
        timeout(CALL_TIMEOUT, fresh.listen(&channel)).await??;
        // Whatever was sent while nobody listened is lost.
        return Ok(Some(Notification::Unknown));
    };
    match timeout(CHECK_INTERVAL, listener.try_recv()).await {
        Ok(heard) => {
            let message = heard?.ok_or("the connection was lost")?;
            Ok(Some(Notification::Message(message.payload().to_owned())))
        }
        Err(_) => {
            timeout(
                CALL_TIMEOUT,
                sqlx::Executor::execute(listener, REQUIRE_WRITABLE),
            )
            .await??;
            Ok(None)
        }
    }
}

/// Closes a listener's connection without a word to the server. A plain drop spawns an `UNLISTEN`
/// with no time limit, which would keep a silent connection for good. A runtime that has shut down
/// drops that task instead.
fn discard(listener: Option<PgListener>) {
    if let Ok(runtime) = runtime::Builder::new_current_thread().build() {
        let handle = runtime.handle().clone();
        runtime.shutdown_background();
        let _entered = handle.enter();
        drop(listener);
    }
}

impl_connection!(PgConnection, query, |_| 0);

fn query(sql: Sql<'_>) -> Query<'static, sqlx::Postgres, PgArguments> {
    let query = sqlx::query(AssertSqlSafe(sql.text)).persistent(!sql.one_off);
    sql.args.into_iter().fold(query, |query, arg| match &arg {
        Arg::Int(_) | Arg::Lookup(_) => query.bind(arg.int()),
        Arg::Bool(flag) => query.bind(flag),
        Arg::Text(_) => query.bind(arg.text()),
        Arg::Time(time) => query.bind(time),
        Arg::Span(span) => query.bind(micros(*span)),
        Arg::List(items) => match items.first() {
            Some(Arg::Text(_)) => query.bind(Vec::from_iter(items.iter().map(Arg::text))),
            Some(Arg::Bool(_)) => query.bind(Vec::from_iter(items.iter().map(Arg::flag))),
            Some(Arg::Time(_)) => query.bind(Vec::from_iter(items.iter().map(Arg::time))),
            _ => query.bind(Vec::from_iter(items.iter().map(Arg::int))),
        },
    })
}

impl Arg<'_> {
    fn flag(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    fn time(&self) -> Option<chrono::DateTime<chrono::Utc>> {
        if let Self::Time(time) = self {
            *time
        } else {
            None
        }
    }
}

impl RowValues for PgRow {
    fn maybe_int(&self, column: Column) -> Option<i64> {
        decoded(self.try_get_unchecked(column))
    }

    fn maybe_bytes(&self, column: Column) -> Option<&[u8]> {
        decoded(self.try_get_unchecked(column))
    }

    /// Reads the number that it is sent as, since chrono has no room for `infinity`.
    fn maybe_micros(&self, column: Column) -> Option<i64> {
        const YEAR_2000: i64 = 946_684_800_000_000;
        Some(self.maybe_int(column)?.saturating_add(YEAR_2000))
    }
}
