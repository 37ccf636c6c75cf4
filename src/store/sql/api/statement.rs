//! Enqueueing and completing inside a transaction of another driver.

use std::fmt;

use super::{store::SqlStore, transaction::check_claimed};
use crate::{
    Error, NewTask,
    store::{
        AsClaim,
        sql::{dialect::portable::render, tasks::portable, text::Sql},
    },
};

/// One SQL statement, for any driver or ORM to run on the store's database.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "a statement does nothing until a driver runs it"]
pub struct Statement {
    /// Its text, with `$1`, `$2` and so on for PostgreSQL, and `?` for the other databases.
    pub sql: String,
    /// The value of each placeholder, in order. Bind every one as text.
    pub params: Vec<String>,
}

/// Leaves the parameters out, since one is the payload.
impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement")
            .field("sql", &self.sql)
            .finish_non_exhaustive()
    }
}

impl<P> SqlStore<P> {
    /// The statement that enqueues `task`, for a transaction that sqlx did not begin. It adds
    /// nothing if the task's key is taken. Consumers find the task at their next poll.
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")]
    /// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
    /// use taskwheel::prelude::*;
    ///
    /// let store = SqliteStore::connect("sqlite::memory:").await?;
    /// let statement = store.enqueue_statement(NewTask::new("send-receipt", 42))?;
    /// assert!(statement.sql.starts_with("INSERT INTO taskwheel_tasks"));
    /// assert_eq!(statement.params, ["send-receipt", "42"]);
    /// # Ok(()) }
    /// # #[cfg(not(feature = "sqlite"))] fn main() {}
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a task that is past a limit, or that has a feature which one statement
    /// cannot store, such as a key policy. The error names it.
    pub fn enqueue_statement(&self, task: NewTask) -> Result<Statement, Error> {
        let task = self.capabilities.admit(task)?;
        Ok(self.statement(portable::enqueue(self.engine.connections.dialect, &task)?))
    }

    /// The statement that makes a running task a success, for a transaction that sqlx did not
    /// begin. From this call on, only the commit of that statement makes the task a success.
    ///
    /// If this run no longer owns the task, the statement fails with a database error that says
    /// `taskwheel: this run no longer owns the task`. Do not commit after any error.
    ///
    /// # Errors
    ///
    /// [`Error::Setup`] for a `TestTask`, which is in no store.
    pub fn complete_statement(&self, task: &impl AsClaim) -> Result<Statement, Error> {
        task.check_completion()?;
        let claim = check_claimed("complete_statement", task.claim())?;
        let (dialect, output) = (self.engine.connections.dialect, task.begin_completion());
        Ok(self.statement(portable::complete(dialect, claim, output.as_deref())))
    }

    fn statement(&self, statement: Sql<'_>) -> Statement {
        let dialect = self.engine.connections.dialect;
        let (mut sql, params) = render(dialect, statement);
        sql.insert_str(0, dialect.borrowed_prefix(self.engine.known_server()));
        Statement { sql, params }
    }
}
