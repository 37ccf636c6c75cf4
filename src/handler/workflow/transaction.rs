//! A step that is one transaction.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::Pool;

use super::run::to_task_error;
use crate::{SqlStore, TaskContext, TaskError, store::SqlDatabase};

impl TaskContext {
    /// A [`step`](Self::step) whose writes happen exactly once. It begins a transaction, passes it
    /// to `work`, and commits the step's value with it.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")]
    /// # mod example {
    /// use taskwheel::{prelude::*, sqlx};
    ///
    /// async fn reserve(store: &SqliteStore, task: Task<i64>) -> Result<(), TaskError> {
    ///     task.transactional_step(store, "reserve", async |tx| {
    ///         let update = sqlx::query("UPDATE stock SET units = units - 1 WHERE item = ?");
    ///         update.bind(task.payload()).execute(tx).await?;
    ///         Ok(())
    ///     })
    ///     .await
    /// }
    /// # fn is_send(store: &SqliteStore, task: Task<i64>) -> impl Send { reserve(store, task) }
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step). The transaction is then rolled back.
    pub async fn transactional_step<DB: SqlDatabase, T: Serialize + DeserializeOwned>(
        &self,
        store: &SqlStore<Pool<DB>>,
        name: impl Into<String>,
        work: impl AsyncFnOnce(&mut DB::Connection) -> Result<T, TaskError>,
    ) -> Result<T, TaskError> {
        let name = name.into();
        let transact = || async {
            let mut tx = store.begin().await?;
            let value = work(&mut tx).await?;
            // A task that a test built has no row to fill.
            if self.store().is_some() {
                let saved = store.step_in(&mut tx, self, &name, &value).await;
                saved.map_err(to_task_error)?;
            }
            tx.commit().await?;
            Ok(value)
        };
        self.step(name.clone(), transact).await
    }
}
