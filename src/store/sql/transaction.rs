//! Enqueueing and completing inside the caller's own transaction.

use sqlx::{Pool, SqlSafeStr, Transaction};

use super::{SqlDatabase, SqlStore, insert::insert, settle::complete};
use crate::{
    Enqueued, Error, NewTask,
    store::{AsClaim, ValidTask},
};

impl<DB: SqlDatabase> SqlStore<Pool<DB>> {
    /// Begins a transaction on the pool for your own writes. On SQLite it takes the write lock at
    /// once, where a plain `begin` fails if it reads first and another writer gets in between.
    /// On MySQL it is safe to drop, where a plain `begin` leaves the connection in a transaction.
    pub async fn begin(&self) -> Result<Transaction<'static, DB>, Error> {
        let (engine, begin) = (&self.engine, DB::ADAPTER.phrases().begin_for_user);
        let begin = || async {
            let (pool, limit) = (self.pool.clone(), engine.timeout);
            // Spawned, since sqlx cannot roll back a MySQL `BEGIN` whose future was dropped.
            let beginning = tokio::spawn(async move {
                let begun = Transaction::begin(pool.acquire().await?, Some(begin.into_sql_str()));
                // Or a connection that went silent would keep its place in the pool.
                let begun = tokio::time::timeout(limit, begun).await;
                begun.map_err(std::io::Error::from)?
            });
            let begun = tokio::time::timeout(engine.timeout, beginning).await;
            begun
                .map_err(|_| engine.timed_out("no transaction began"))?
                .map_err(Error::store)?
                .map_err(Error::store)
        };
        engine.retry(begin).await
    }

    /// Enqueues a task on your connection or transaction: it exists if, and once, you commit.
    ///
    /// A deadlock is returned and not retried, since it ends your transaction: run that again. On
    /// MySQL, enqueues of one key can deadlock when the transaction that they wait for rolls back.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")]
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::BoxError> {
    /// use taskwheel::prelude::*;
    ///
    /// let store = SqliteStore::connect("sqlite::memory:").await?;
    /// let mut tx = store.begin().await?;
    /// // Insert the order, then:
    /// store.enqueue_in(&mut tx, NewTask::new("send-receipt", 42)).await?;
    /// tx.commit().await?;
    /// # Ok(()) }
    /// # #[cfg(not(feature = "sqlite"))] fn main() {}
    /// ```
    pub async fn enqueue_in(
        &self,
        connection: &mut DB::Connection,
        task: NewTask,
    ) -> Result<Enqueued, Error> {
        let task = self.engine.capabilities.admit(task)?;
        Ok(self.insert_in(connection, &[task]).await?[0])
    }

    /// Enqueues tasks on your connection or transaction, and answers for each. Tasks with serial
    /// keys, and over 1,000 tasks, need a transaction.
    pub fn enqueue_all_in<'a>(
        &'a self,
        connection: &'a mut DB::Connection,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> impl Future<Output = Result<Vec<Enqueued>, Error>> + Send {
        let tasks = self.engine.capabilities.admit_all(tasks);
        async move { self.insert_in(connection, &tasks?).await }
    }

    /// Makes a running task's success part of your transaction, so that your writes happen exactly
    /// once. After the commit the success stands, whatever the handler returns.
    ///
    /// On SQLite the transaction blocks every other writer, so keep it short.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")]
    /// # mod example {
    /// use taskwheel::{prelude::*, sqlx};
    ///
    /// async fn grant(store: &SqliteStore, task: Task<i64>) -> Result<(), TaskError> {
    ///     let mut tx = store.begin().await?;
    ///     sqlx::query("INSERT INTO ledger (user_id) VALUES (?)")
    ///         .bind(task.payload())
    ///         .execute(&mut *tx)
    ///         .await?;
    ///     store.complete_in(&mut tx, &task).await?;
    ///     Ok(tx.commit().await?)
    /// }
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if this run no longer owns the task. Do not commit after any error.
    pub fn complete_in<'a>(
        &'a self,
        connection: &'a mut DB::Connection,
        task: &impl AsClaim,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let (claim, output) = (task.claim(), task.begin_completion());
        async move {
            let mut session = self.engine.borrow(connection).await?;
            complete(&mut session, claim, output.as_deref()).await
        }
    }

    async fn insert_in(
        &self,
        connection: &mut DB::Connection,
        tasks: &[ValidTask],
    ) -> Result<Vec<Enqueued>, Error> {
        let mut session = self.engine.borrow(connection).await?;
        let enqueued = insert(&mut session, tasks).await?;
        self.engine.announce_in(&mut session).await?;
        Ok(enqueued)
    }
}
