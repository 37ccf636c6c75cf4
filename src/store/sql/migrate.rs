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
        if self.inspect().await? < self.latest_version() {
            patient.retry(|| patient.apply_migrations()).await.map_err(|error| match error {
                Error::Store(cause) => Error::Schema(format!(
                    "cannot create or update taskwheel's tables ({cause}): use a role that may, or \
                     apply the SQL from `taskwheel migrate --print` with your own tool"
                )),
                other => other,
            })?;
        }
        self.check_schema().await
    }

    /// Fails unless the server and the schema are usable. Once they were, it asks no more.
    pub(super) async fn check_schema(&self) -> Result<(), Error> {
        let check = || async {
            match (self.inspect().await?, self.latest_version()) {
                (0, _) => Err(missing_schema("there is no table taskwheel_migrations")),
                (found, latest) if found < latest => Err(missing_schema(format_args!(
                    "version {found}, where {latest} is needed"
                ))),
                _ => Ok(()),
            }
        };
        self.schema_checked.get_or_try_init(check).await.copied()
    }

    fn latest_version(&self) -> usize {
        self.adapter.phrases().migrations.len()
    }

    /// Checks the server, and answers with the schema's version.
    async fn inspect(&self) -> Result<usize, Error> {
        let phrases = self.adapter.phrases();
        self.retry(|| async {
            if phrases.single_writer {
                self.session(&*self.anchor_pool).await?;
            }
            let mut session = self.reader().await?;
            let server = session
                .fetch_one(sql!(phrases.server_version))
                .await?
                .text(0);
            self.adapter.check_server(&server)?;
            self.version(&mut session).await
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
        let versions =
            "SELECT MAX(version), MAX(COALESCE(usable_from, version)) FROM taskwheel_migrations";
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
        let mut tx = self.transaction().await?;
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
