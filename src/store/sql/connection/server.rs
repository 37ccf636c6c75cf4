//! Checking a server's settings before the store relies on them.

use super::{session::Session, source::Connections};
use crate::{
    Error,
    store::sql::{
        dialect::{Fault, Settings},
        text::{Sql, sql},
    },
};

impl Connections {
    /// Fails for a setting of the server or of the pool under which the store cannot work.
    pub(crate) async fn check_settings(&self) -> Result<(), Error> {
        if self.dialect.sql().settings.is_none() {
            return Ok(());
        }
        let settings = settings(&mut self.reader().await?).await?;
        if let Some(bytes) = self.dialect.check_settings(&settings)? {
            self.learnt.max_statement_bytes.get_or_init(|| bytes);
        }
        Ok(())
    }

    /// Checks the first connection that a caller lends, which may come from a pool with other
    /// settings. To check each one would cost every call a round trip.
    pub(crate) async fn check_borrowed(&self, session: &mut Session<'_>) -> Result<(), Error> {
        if self.learnt.has_checked_borrowed.get().is_none() {
            self.dialect
                .check_borrowed_settings(&settings(session).await?)?;
            self.learnt.has_checked_borrowed.get_or_init(|| ());
        }
        Ok(())
    }

    /// Puts a SQLite file in WAL mode, which the file then keeps. In any other mode, such as that
    /// of a backup, one reader stops every writer.
    pub(crate) async fn use_write_ahead_log(&self) -> Result<(), Error> {
        let switch = || async {
            let mut session = self.writer().await?;
            if !blocks_writers(&mut session).await? {
                return Ok(false);
            }
            session
                .script("PRAGMA journal_mode = WAL")
                .await
                .map(|()| true)
        };
        match self.retry(switch).await {
            Ok(true) => {}
            // A file that may only be read has no writer to stop.
            Err(error) if self.fault(&error) == Some(Fault::Other) => return Ok(()),
            Err(Error::Timeout(cause)) => {
                let message = format!("cannot set SQLite's journal_mode to WAL: {cause}");
                return Err(Error::Timeout(message));
            }
            unchanged => return unchanged.map(drop),
        }
        // Each new connection of a pool that names another mode tries to switch back.
        let stays = async {
            let mut fresh = self.connect().await?;
            Ok::<_, Error>(!blocks_writers(&mut self.borrow(&mut *fresh, "")).await?)
        };
        match stays.await {
            Ok(true) => Ok(()),
            Err(error) if self.fault(&error) != Some(Fault::Contention) => Err(error),
            _ => Err(Error::Setup(
                "the pool sets a journal_mode in which one reader stops every writer: give it \
                 `SqliteJournalMode::Wal`"
                    .to_owned(),
            )),
        }
    }
}

async fn settings(session: &mut Session<'_>) -> Result<Settings, Error> {
    let Some(select) = session.dialect.sql().settings else {
        return Ok(Settings::new());
    };
    let rows = session.fetch(Sql::new(select, Vec::new())).await?;
    Ok(rows
        .iter()
        .map(|row| (row.text("Variable_name"), row.text("Value")))
        .collect())
}

async fn blocks_writers(session: &mut Session<'_>) -> Result<bool, Error> {
    let mode = session.fetch_one(sql!("PRAGMA journal_mode")).await?;
    Ok(["delete", "truncate", "persist"].contains(&mode.text("journal_mode").as_str()))
}
