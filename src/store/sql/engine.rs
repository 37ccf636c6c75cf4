//! What every operation starts from: sessions on a database whose schema is known to be usable.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;

use super::{
    connection::{Connections, Notifier, Session},
    schema,
    text::{Row, Sql},
};
use crate::Error;

/// Clones share everything but their settings.
#[derive(Clone)]
pub(crate) struct Engine {
    pub(crate) connections: Connections,
    pub(crate) notifier: Notifier,
    /// What the server says of itself, once it and the schema have passed their check.
    server: Arc<OnceLock<String>>,
}

impl Engine {
    pub(crate) fn new(connections: Connections) -> Self {
        Self {
            connections,
            notifier: Notifier::new(),
            server: Arc::default(),
        }
    }

    /// Fails unless the server and the schema are usable, and answers with the server's version.
    /// Once they were, it asks no more.
    pub(crate) async fn check(&self) -> Result<&str, Error> {
        if let Some(server) = self.server.get() {
            return Ok(server);
        }
        let server = self.check_again().await?;
        Ok(self.server.get_or_init(|| server))
    }

    /// The server's version, or nothing if it has yet to be checked.
    pub(crate) fn known_server(&self) -> &str {
        self.server.get().map_or("", String::as_str)
    }

    /// Fails if a migration since the check has left this release behind. Whatever starts or
    /// removes work calls it first, while the results of running tasks are still written.
    pub(crate) async fn reread_version(&self) -> Result<(), Error> {
        let connections = self.checked().await?;
        let read = || async { schema::read_version(&mut connections.reader().await?).await };
        self.retry(read).await.map(drop)
    }

    /// Checks the settings, the server and the schema now, and answers with the server's version.
    /// The box keeps this future from adding its size to that of every call.
    pub(crate) fn check_again(&self) -> BoxFuture<'_, Result<String, Error>> {
        Box::pin(async {
            self.connections.check_settings().await?;
            let server = schema::check(&self.connections).await?;
            if self.connections.dialect.sql().single_writer {
                self.connections.use_write_ahead_log().await?;
            }
            Ok(server)
        })
    }

    pub(crate) async fn checked(&self) -> Result<&Connections, Error> {
        self.check().await.map(|_| &self.connections)
    }

    /// Repeats `attempt` while other transactions are in its way, until the timeout.
    pub(crate) fn retry<T, F>(
        &self,
        attempt: impl Fn() -> F,
    ) -> impl Future<Output = Result<T, Error>>
    where
        F: Future<Output = Result<T, Error>>,
    {
        self.connections.retry(attempt)
    }

    /// Runs one short read, outside any transaction.
    pub(crate) async fn read(&self, query: Sql<'_>) -> Result<Vec<Row>, Error> {
        let connections = self.checked().await?;
        self.retry(|| async { connections.reader().await?.fetch(query.clone()).await })
            .await
    }

    /// Runs one short read of the tasks' table, which must not use a plan made while it was empty.
    pub(crate) async fn read_by_index(&self, query: Sql<'_>) -> Result<Vec<Row>, Error> {
        if !self.connections.dialect.sql().keeps_plans {
            return self.read(query).await;
        }
        let read = || async {
            let mut tx = self.begin().await?;
            let rows = tx.fetch(query.clone()).await?;
            self.commit(tx).await.map(|()| rows)
        };
        self.retry(read).await
    }

    /// Runs one write, which commits by itself.
    pub(crate) async fn write(&self, statement: Sql<'_>) -> Result<(), Error> {
        let connections = self.checked().await?;
        let write = || async { connections.writer().await?.execute(statement.clone()).await };
        self.retry(write).await.map(drop)
    }

    /// A session for an operator's reads of tasks, which must not hold up the loops. Where plans
    /// are kept, only the settings of a transaction keep them good.
    pub(crate) async fn long_reader(&self) -> Result<Session<'_>, Error> {
        let session = self.checked().await?.pooled().await?;
        match session.dialect.sql().keeps_plans {
            true => session.begin().await,
            false => Ok(session),
        }
    }

    pub(crate) async fn begin(&self) -> Result<Session<'_>, Error> {
        self.checked().await?.writer().await?.begin().await
    }

    /// Commits, if a transaction was begun, and passes the session's wake-ups on.
    pub(crate) async fn commit(&self, session: Session<'_>) -> Result<(), Error> {
        self.notifier
            .announce(&self.connections, session.commit().await?);
        Ok(())
    }
}
