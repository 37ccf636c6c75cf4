//! Creating the tables, and refusing those that this release cannot use.

use std::{fmt::Display, time::Duration};

use super::{engine::Engine, session::Session, statement::sql};
use crate::Error;

/// Ten processes may be queueing to migrate a database that is busy.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn missing_schema(cause: impl Display) -> Error {
    Error::Schema(format!(
        "taskwheel's tables are missing or out of date ({cause}): check the database and the \
         search path, then call `migrate()` or run `taskwheel migrate`"
    ))
}

impl Engine {
    pub(super) async fn migrate(&self) -> Result<(), Error> {
        let mut patient = self.clone();
        patient.timeout = self.timeout.max(PATIENCE);
        // Looking first means that a current schema needs no lock, and no right to change it.
        if self.inspect().await?.1 < self.latest_version() {
            patient.retry(|| patient.apply_migrations()).await.map_err(|error| match error {
                Error::Store(cause) => Error::Schema(format!(
                    "cannot create or update taskwheel's tables ({cause}): use a role that may, or \
                     apply the SQL from `taskwheel migrate --print` with your own tool"
                )),
                other => other,
            })?;
            if self.adapter.phrases().single_writer {
                self.refuse_private_databases().await?;
            }
        }
        self.check_schema().await.map(drop)
    }

    /// Fails if the pool does not see the tables that were just made on the store's own connection.
    async fn refuse_private_databases(&self) -> Result<(), Error> {
        let in_pool = || async { self.version(&mut self.pooled().await?).await };
        match self.retry(in_pool).await? {
            0 => Err(Error::Setup(
                "each connection of the pool has a database of its own: for one in memory, use \
                 the URL `sqlite::memory:`"
                    .to_owned(),
            )),
            _ => Ok(()),
        }
    }

    /// Fails unless the server and the schema are usable, and answers with what the server says of
    /// itself. Once they were, it asks no more.
    pub(super) async fn check_schema(&self) -> Result<&str, Error> {
        if let Some(server) = self.checked_server.get() {
            return Ok(server);
        }
        // Boxed, or it would add its size to the future of every call.
        let (server, found) = Box::pin(self.inspect()).await?;
        match self.latest_version() {
            _ if found == 0 => Err(missing_schema("there is no table taskwheel_migrations")),
            latest if found < latest => Err(missing_schema(format_args!(
                "version {found}, where {latest} is needed"
            ))),
            _ => Ok(self.checked_server.get_or_init(|| server)),
        }
    }

    fn latest_version(&self) -> usize {
        self.adapter.phrases().migrations.len()
    }

    /// Checks the server, and answers with what it says of itself and the schema's version.
    async fn inspect(&self) -> Result<(String, usize), Error> {
        let phrases = self.adapter.phrases();
        self.retry(|| async {
            if phrases.single_writer {
                self.cast_anchor().await?;
            }
            let mut session = self.unchecked_reader().await?;
            let server = session
                .fetch_one(sql!(phrases.server_version))
                .await?
                .text(0);
            self.adapter.check_server(&server)?;
            Ok((server, self.version(&mut session).await?))
        })
        .await
    }

    async fn version(&self, session: &mut Session<'_>) -> Result<usize, Error> {
        if !session
            .fetch_one(sql!(self.adapter.phrases().has_schema))
            .await?
            .flag(0)
        {
            return Ok(0);
        }
        // A later migration may say that earlier releases can go on, as a rolling deploy needs.
        let versions = "SELECT MAX(version) AS version, MAX(COALESCE(usable_from, version)) AS usable_from FROM taskwheel_migrations";
        let row = session.fetch_one(sql!(versions)).await?;
        let (found, latest) = (row.size(0), self.latest_version());
        if row.size(1) > latest {
            return Err(Error::Schema(format!(
                "the database has version {found} of taskwheel's schema, and this release knows \
                 only up to version {latest}: upgrade taskwheel"
            )));
        }
        Ok(found)
    }

    async fn apply_migrations(&self) -> Result<(), Error> {
        let phrases = self.adapter.phrases();
        let mut tx = self.unchecked_writer().await?.begin().await?;
        if let Some(lock) = phrases.lock_migrations {
            tx.script(lock).await?;
        }
        let applied = self.version(&mut tx).await?;
        for migration in phrases.migrations.iter().skip(applied) {
            tx.script(migration).await?;
        }
        tx.commit().await
    }
}

#[cfg(all(test, feature = "sqlite", feature = "postgres", feature = "mysql"))]
mod tests {
    use sqlx::{MySql, Postgres, Sqlite};

    use super::super::link::Backend;

    #[test]
    fn a_server_that_is_too_old_is_refused_with_the_version_to_get() {
        for (adapter, refused, remedy, accepted) in [
            (Sqlite::ADAPTER, "3.9.2", "3.43 or later", "3.43.0"),
            (
                Postgres::ADAPTER,
                "UTF8 9.6.24",
                "12 or later",
                "UTF8 18beta1",
            ),
            (
                Postgres::ADAPTER,
                "LATIN1 15.1",
                "'UTF8'",
                "UTF8 12.0 (Debian)",
            ),
            (MySql::ADAPTER, "5.7.44-log", "8.0.17 or later", "8.0.17"),
            (
                MySql::ADAPTER,
                "10.5.9-MariaDB",
                "10.6 or later",
                "10.11.2-MariaDB-1",
            ),
        ] {
            let error = adapter.check_server(refused).unwrap_err().to_string();
            assert!(error.contains(remedy), "{error}");
            adapter.check_server(accepted).unwrap();
        }
    }
}
