//! PostgreSQL through sqlx: arguments, rows and `LISTEN`.

use std::time::Duration;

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

use super::super::{
    adapter::Adapter,
    announce::wakeup_in,
    link::{Backend, impl_link},
    pool::annex,
    row::Row,
    statement::{Arg, Sql},
};
use crate::{BoxError, store::Wakeup, time::micros};

/// A connection that has been silent this long is asked whether it still works.
const SILENCE: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(5);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

impl Backend for sqlx::Postgres {
    const ADAPTER: &'static dyn Adapter = &super::Postgres;
    const SCHEMES: &'static [&'static str] = &["postgres", "postgresql"];
    const POOL_SIZE: u32 = 16;

    fn listen(pool: PgPool, sender: String) -> BoxStream<'static, Wakeup> {
        Box::pin(stream::unfold(
            (pool, sender, None),
            |(pool, sender, mut listener)| async {
                loop {
                    match hear(&pool, &sender, &mut listener).await {
                        Ok(Some(wakeup)) => return Some((wakeup, (pool, sender, listener))),
                        Ok(None) => {}
                        Err(error) => {
                            tracing::debug!(%error, "cannot listen for wake-ups, and polls meanwhile");
                            discard(listener.take());
                            sleep(RECONNECT_PAUSE).await;
                        }
                    }
                }
            },
        ))
    }
}

async fn hear(
    pool: &PgPool,
    sender: &str,
    listener: &mut Option<PgListener>,
) -> Result<Option<Wakeup>, BoxError> {
    let Some(listener) = listener else {
        let pool = annex(pool);
        let fresh = listener.insert(timeout(PATIENCE, PgListener::connect_with(&pool)).await??);
        fresh.eager_reconnect(false);
        let naming = sqlx::query_scalar(concat!("SELECT ", channel!())).fetch_one(&mut *fresh);
        let channel: String = timeout(PATIENCE, naming).await??;
        timeout(PATIENCE, fresh.listen(&channel)).await??;
        // Whatever was sent while nobody listened is lost.
        return Ok(Some(Wakeup::AnyKind));
    };
    match timeout(SILENCE, listener.try_recv()).await {
        Ok(heard) => Ok(wakeup_in(
            heard?.ok_or("the connection was lost")?.payload(),
            sender,
        )),
        Err(_) => {
            timeout(PATIENCE, sqlx::Executor::execute(listener, "SELECT 1")).await??;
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

impl_link!(PgConnection, query, |_| 0);

fn query(sql: Sql<'_>) -> Query<'static, sqlx::Postgres, PgArguments> {
    let query = sqlx::query(AssertSqlSafe(sql.text)).persistent(!sql.one_off);
    sql.args.into_iter().fold(query, |query, arg| match &arg {
        Arg::Int(_) | Arg::Arm(_) => query.bind(arg.int()),
        Arg::Bool(flag) => query.bind(flag),
        Arg::Text(_) => query.bind(arg.text()),
        Arg::Time(time) => query.bind(time),
        Arg::Span(span) => query.bind(micros(*span)),
        Arg::List(items) => match items.first() {
            Some(Arg::Text(_)) => query.bind(Vec::from_iter(items.iter().map(Arg::text))),
            Some(Arg::Time(_)) => query.bind(Vec::from_iter(items.iter().map(Arg::time))),
            _ => query.bind(Vec::from_iter(items.iter().map(Arg::int))),
        },
    })
}

impl Arg<'_> {
    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            text.as_deref()
        } else {
            None
        }
    }

    fn time(&self) -> Option<chrono::DateTime<chrono::Utc>> {
        if let Self::Time(time) = self {
            *time
        } else {
            None
        }
    }
}

impl Row for PgRow {
    fn maybe_int(&self, column: usize) -> Option<i64> {
        self.try_get_unchecked(column).ok()?
    }

    fn maybe_bytes(&self, column: usize) -> Option<&[u8]> {
        self.try_get_unchecked(column).ok()?
    }

    /// Read as the number that it is sent as, since chrono has no room for `infinity`.
    fn maybe_micros(&self, column: usize) -> Option<i64> {
        const YEAR_2000: i64 = 946_684_800_000_000;
        Some(self.maybe_int(column)?.saturating_add(YEAR_2000))
    }
}
