//! Enqueueing and completing inside the caller's own transaction.

use sqlx::{Pool, Transaction};
use tokio::time::timeout;

use super::{
    boxed,
    store::{SqlDatabase, SqlStore},
};
use crate::{
    Enqueued, Error, NewTask,
    store::{
        AsClaim, AsClaims, Claim, Token, ValidTask,
        ext::count_replaced,
        key_policies::check_kind_and_key,
        sql::{
            connection::{Session, timed_out},
            tasks::fenced_feature,
        },
    },
};

impl<DB: SqlDatabase> SqlStore<Pool<DB>> {
    /// Begins a transaction on the pool for your own writes. On SQLite it takes the write lock at
    /// once, where a plain `begin` fails if it reads first and another writer gets in between.
    /// On MySQL it is safe to drop, where a plain `begin` leaves the connection in a transaction.
    /// After a failover it leaves the old primary, if that is read-only.
    pub async fn begin(&self) -> Result<Transaction<'static, DB>, Error> {
        let limit = self.engine.connections.timeout;
        let begin = || async {
            let (pool, begin) = (self.pool.clone(), DB::DIALECT.sql().begin_for_user);
            // The call is spawned, since sqlx cannot roll back a MySQL `BEGIN` whose future was
            // dropped. Its own, longer limit frees the pool's place if the connection went silent.
            let beginning = tokio::spawn(async move {
                let begun = timeout(limit.saturating_mul(2), pool.begin_with(begin)).await;
                begun.map_err(std::io::Error::from)?
            });
            timeout(limit, beginning)
                .await
                .map_err(|_| timed_out("no transaction began", limit))?
                .map_err(Error::store)?
                .map_err(Error::store)
        };
        self.engine.retry(begin).await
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
        let task = self.capabilities.admit(task)?;
        Ok(self.insert_in(connection, &[task]).await?[0])
    }

    /// Enqueues tasks on your connection or transaction, and answers for each. Tasks with serial
    /// keys, key policies, partitions or dependencies, and over 1,000 tasks, need a transaction.
    pub fn enqueue_all_in<'a>(
        &'a self,
        connection: &'a mut DB::Connection,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> impl Future<Output = Result<Vec<Enqueued>, Error>> + Send {
        let tasks = self.capabilities.admit_all(tasks);
        async move { self.insert_in(connection, &tasks?).await }
    }

    /// Does what [`cancel_key`](crate::TaskStoreExt::cancel_key) does, if and once you commit.
    ///
    /// At `REPEATABLE READ`, a task with an idempotency [`key`](NewTask::key) is found only if your
    /// transaction's snapshot has it.
    pub async fn cancel_key_in(
        &self,
        connection: &mut DB::Connection,
        kind: &str,
        key: &str,
    ) -> Result<u64, Error> {
        check_kind_and_key(kind, key)?;
        let mut session = self.borrow(connection).await?;
        let cancelled = boxed::cancel_key(&mut session, kind, key).await;
        let cancelled =
            cancelled.inspect_err(|error| self.engine.connections.note_borrowed_error(error))?;
        self.engine.notifier.announce_in(&mut session).await?;
        Ok(cancelled)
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
    /// [`Error::Stale`] if this run no longer owns the task, and [`Error::Setup`] for a `TestTask`,
    /// which is in no store. Do not commit after any error.
    pub fn complete_in<'a>(
        &'a self,
        connection: &'a mut DB::Connection,
        task: &impl AsClaim,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let (claim, output) = (task.claim(), task.begin_completion());
        let (has_followers, may_complete) = (task.has_followers(), task.check_completion());
        async move {
            may_complete?;
            check_claimed("complete_in", claim)?;
            let mut session = self.borrow(connection).await?;
            let completed =
                boxed::complete(&mut session, claim, output.as_deref(), has_followers).await;
            completed.inspect_err(|error| self.engine.connections.note_borrowed_error(error))
        }
    }

    /// Makes the success of a batch's unmarked tasks part of your transaction, as
    /// [`complete_in`](Self::complete_in) does for one task.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")]
    /// # mod example {
    /// use taskwheel::{prelude::*, sqlx};
    ///
    /// async fn grant(store: &SqliteStore, batch: TaskBatch<i64>) -> Result<(), TaskError> {
    ///     let mut insert = sqlx::QueryBuilder::new("INSERT INTO ledger (user_id)");
    ///     insert.push_values(&batch, |mut row, task| _ = row.push_bind(task.payload()));
    ///     let mut tx = store.begin().await?;
    ///     insert.build().execute(&mut *tx).await?;
    ///     store.complete_all_in(&mut tx, &batch).await?;
    ///     Ok(tx.commit().await?)
    /// }
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Stale`] if this run no longer owns one of the tasks. Then none is completed, and the
    /// others run again with no attempt used. [`Error::Invalid`] outside a transaction. Do not commit
    /// after any error.
    pub fn complete_all_in<'a, T: AsClaims + ?Sized>(
        &'a self,
        connection: &'a mut DB::Connection,
        batch: &T,
    ) -> impl Future<Output = Result<(), Error>> + Send {
        let tasks = batch.claims();
        let completions = Vec::from_iter(
            tasks
                .iter()
                .map(|task| (task.claim(), task.begin_completion())),
        );
        let has_followers = tasks.iter().map(AsClaim::has_followers).max().flatten();
        async move {
            let mut session = self.borrow(connection).await?;
            let completed = boxed::complete_all(&mut session, &completions, has_followers).await;
            if let Err(Error::Stale) = completed {
                tasks.iter().for_each(AsClaim::note_stale_batch);
            }
            completed.inspect_err(|error| self.engine.connections.note_borrowed_error(error))
        }
    }

    pub(super) async fn borrow<'a>(
        &self,
        connection: &'a mut DB::Connection,
    ) -> Result<Session<'a>, Error> {
        let server = self.engine.check().await?;
        let mut session = self.engine.connections.borrow(connection, server);
        self.engine.connections.check_borrowed(&mut session).await?;
        Ok(session)
    }

    async fn insert_in(
        &self,
        connection: &mut DB::Connection,
        tasks: &[ValidTask],
    ) -> Result<Vec<Enqueued>, Error> {
        let mut session = self.borrow(connection).await?;
        let (fence, feature) = (&self.shared.fence, fenced_feature(tasks));
        fence.pass_in(&self.engine, &mut session, feature).await?;
        let enqueued = boxed::enqueue_in(&mut session, tasks).await;
        let enqueued =
            enqueued.inspect_err(|error| self.engine.connections.note_borrowed_error(error))?;
        self.engine.notifier.announce_in(&mut session).await?;
        count_replaced(&enqueued);
        Ok(enqueued)
    }
}

/// Refuses the claim of a `TestTask`, in the name of the `method` that was given it.
pub(super) fn check_claimed(method: &str, claim: Claim) -> Result<Claim, Error> {
    if claim.token == Token::UNCLAIMED {
        return Err(Error::Setup(format!(
            "`{method}` was given a `TestTask`, which is in no store: enqueue the task, and run the \
             handler with `Consumer::run_until_idle`"
        )));
    }
    Ok(claim)
}
