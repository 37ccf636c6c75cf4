//! The least that any queue must do on taskwheel's schema: claim a batch, run it, settle it.
//! It has no lease, timeout, limit or retry, and knows that there is one kind and one priority.

use anyhow::{Result, bail};
use futures::future::try_join_all;
use harness::{BATCH, Payload, Producer, Run, Store};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, MySqlConnection, PgConnection, QueryBuilder,
    SqliteConnection, query, query_as, raw_sql,
};

const INSERT: &str = "INSERT INTO taskwheel_tasks (kind, payload)";
const READY: &str = "status = 'pending' AND blocked = 0 AND kind = 'noop'";
const CLAIM: &str = "status = 'processing', token = 1, lease = 1, consumer = 'floor'";
const SETTLE: &str = "status = 'succeeded', lease = NULL, attempts = attempts + 1";

trait Bare: Sized {
    /// How many connections claim and settle side by side.
    const WORKERS: usize = 2;

    async fn open(url: &str) -> Result<Self>;
    async fn insert(&mut self, payloads: Vec<String>) -> Result<()>;
    async fn claim(&mut self) -> Result<Vec<(i64, Vec<u8>)>>;
    async fn settle(&mut self, ids: Vec<i64>) -> Result<()>;
}

impl Bare for PgConnection {
    async fn open(url: &str) -> Result<Self> {
        let mut connection = Self::connect(url).await?;
        let indexes_only = "SET enable_seqscan = off; SET enable_bitmapscan = off;
            SET enable_sort = off; SET jit = off";
        raw_sql(indexes_only).execute(&mut connection).await?;
        Ok(connection)
    }

    async fn insert(&mut self, payloads: Vec<String>) -> Result<()> {
        let insert = AssertSqlSafe(format!("{INSERT} SELECT 'noop', unnest($1)"));
        query(insert).bind(payloads).execute(self).await?;
        Ok(())
    }

    async fn claim(&mut self) -> Result<Vec<(i64, Vec<u8>)>> {
        let claim = format!(
            "UPDATE taskwheel_tasks SET {CLAIM}, started_at = now() WHERE id = ANY(ARRAY(
                 SELECT id FROM taskwheel_tasks WHERE {READY} AND 0 - priority = 0
                 AND run_at <= now() ORDER BY run_at, id LIMIT {BATCH} FOR UPDATE SKIP LOCKED))
             RETURNING id, payload"
        );
        let rows: Vec<(i64, String)> = query_as(AssertSqlSafe(claim)).fetch_all(self).await?;
        Ok(rows
            .into_iter()
            .map(|(id, json)| (id, json.into()))
            .collect())
    }

    async fn settle(&mut self, ids: Vec<i64>) -> Result<()> {
        let settle = format!(
            "UPDATE taskwheel_tasks SET {SETTLE}, finished_at = now() WHERE id = ANY($1) AND token = 1"
        );
        query(AssertSqlSafe(settle)).bind(ids).execute(self).await?;
        Ok(())
    }
}

/// One `INSERT` with a row for each payload.
macro_rules! insert_rows {
    ($connection:expr, $payloads:expr) => {{
        let mut insert = QueryBuilder::new(INSERT);
        insert.push_values($payloads, |mut row, payload| {
            row.push("'noop'").push_bind(payload);
        });
        insert.build().execute($connection).await?;
        Ok(())
    }};
}

impl Bare for MySqlConnection {
    async fn open(url: &str) -> Result<Self> {
        let mut connection = Self::connect(url).await?;
        let isolation = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
        raw_sql(isolation).execute(&mut connection).await?;
        Ok(connection)
    }

    async fn insert(&mut self, payloads: Vec<String>) -> Result<()> {
        insert_rows!(self, payloads)
    }

    async fn claim(&mut self) -> Result<Vec<(i64, Vec<u8>)>> {
        let mut tx = self.begin().await?;
        let due = format!(
            "SELECT id, payload FROM taskwheel_tasks FORCE INDEX (taskwheel_tasks_status)
             WHERE {READY} AND claim_rank = 0 AND run_at <= UTC_TIMESTAMP(6)
             ORDER BY run_at, id LIMIT {BATCH} FOR UPDATE SKIP LOCKED"
        );
        let rows: Vec<(i64, Vec<u8>)> = query_as(AssertSqlSafe(due)).fetch_all(&mut *tx).await?;
        if !rows.is_empty() {
            let claim = format!(
                "UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
                 SET {CLAIM}, started_at = UTC_TIMESTAMP(6) WHERE id IN ({})",
                list(rows.iter().map(|row| row.0))
            );
            raw_sql(AssertSqlSafe(claim)).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(rows)
    }

    async fn settle(&mut self, ids: Vec<i64>) -> Result<()> {
        let settle = format!(
            "UPDATE taskwheel_tasks FORCE INDEX (PRIMARY)
             SET {SETTLE}, finished_at = UTC_TIMESTAMP(6) WHERE id IN ({}) AND token = 1",
            list(ids)
        );
        raw_sql(AssertSqlSafe(settle)).execute(self).await?;
        Ok(())
    }
}

const SQLITE_NOW: &str = "CAST(unixepoch('subsec') * 1000000 AS INTEGER)";

impl Bare for SqliteConnection {
    const WORKERS: usize = 1;

    async fn open(url: &str) -> Result<Self> {
        let options: sqlx::sqlite::SqliteConnectOptions = url.parse()?;
        Ok(options.row_buffer_size(BATCH).connect().await?)
    }

    async fn insert(&mut self, payloads: Vec<String>) -> Result<()> {
        insert_rows!(self, payloads)
    }

    async fn claim(&mut self) -> Result<Vec<(i64, Vec<u8>)>> {
        let claim = format!(
            "UPDATE taskwheel_tasks SET {CLAIM}, started_at = {SQLITE_NOW} WHERE id IN (
                 SELECT id FROM taskwheel_tasks WHERE {READY} AND 0 - priority = 0
                 AND run_at <= {SQLITE_NOW} ORDER BY run_at, id LIMIT {BATCH})
             RETURNING id, payload"
        );
        Ok(query_as(AssertSqlSafe(claim)).fetch_all(self).await?)
    }

    async fn settle(&mut self, ids: Vec<i64>) -> Result<()> {
        let settle = format!(
            "UPDATE taskwheel_tasks SET {SETTLE}, finished_at = {SQLITE_NOW}
             WHERE id IN (SELECT value FROM json_each(?)) AND token = 1"
        );
        let ids = serde_json::to_string(&ids)?;
        query(AssertSqlSafe(settle)).bind(ids).execute(self).await?;
        Ok(())
    }
}

fn list(ids: impl IntoIterator<Item = i64>) -> String {
    Vec::from_iter(ids.into_iter().map(|id| id.to_string())).join(",")
}

struct Queue<C>(C);

impl<C: Bare> Producer for Queue<C> {
    async fn enqueue(&mut self, payload: Payload) -> Result<()> {
        self.enqueue_all(vec![payload]).await
    }

    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()> {
        let payloads: Result<_, _> = payloads.iter().map(serde_json::to_string).collect();
        self.0.insert(payloads?).await
    }
}

async fn work<C: Bare>(url: &str) -> Result<()> {
    let mut connection = C::open(url).await?;
    loop {
        let tasks = connection.claim().await?;
        if tasks.is_empty() {
            return std::future::pending().await;
        }
        for (_, payload) in &tasks {
            harness::handle(&serde_json::from_slice(payload)?);
        }
        let ids = tasks.into_iter().map(|(id, _)| id);
        connection.settle(ids.collect()).await?;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let run = Run::from_stdin()?;
    taskwheel::connect(&run.url).await?.close().await;
    let unfinished = contenders::counter(&run, contenders::UNFINISHED_IN_TASKWHEEL).await?;
    // A macro, since only a concrete connection's futures are known to be `Send`.
    macro_rules! measure {
        ($connection:ty) => {{
            let url = run.url.clone();
            let workers = async move {
                let workers = (0..<$connection>::WORKERS).map(|_| work::<$connection>(&url));
                try_join_all(workers).await.map(drop)
            };
            let queue = Queue(<$connection>::open(&run.url).await?);
            run.measure(queue, workers, unfinished).await
        }};
    }
    match run.store {
        Store::Postgres => measure!(PgConnection),
        Store::Mysql => measure!(MySqlConnection),
        Store::Sqlite => measure!(SqliteConnection),
        Store::Memory => bail!("memory has no SQL"),
    }
}
