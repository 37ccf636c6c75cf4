//! The database that a command works on.

use taskwheel::{AnyStore, Error, Operations};

use crate::{
    failure::{Failure, Outcome},
    output,
};

/// Connects only when asked, so that a command can refuse its arguments first.
pub(crate) struct Database {
    url: Option<String>,
    opened: Option<AnyStore>,
}

impl Database {
    pub(crate) fn new(url: Option<String>) -> Self {
        Self { url, opened: None }
    }

    pub(crate) fn url(&self) -> Outcome<&str> {
        let url = self.url.as_deref().map(str::trim);
        url.filter(|url| !url.is_empty()).ok_or_else(|| {
            Failure::misuse("no database is named: give --database-url, or set DATABASE_URL")
        })
    }

    /// For a command that works on what exists. It creates and migrates nothing.
    pub(crate) async fn open(&mut self) -> Outcome<AnyStore> {
        let store = AnyStore::open(self.url()?).await?;
        Ok(self.opened.insert(store).clone())
    }

    /// For a command that adds something. It says if it had to create the tables, which is how a
    /// mistyped file name shows. With one schema version, that is all that a migration can do.
    pub(crate) async fn open_or_create(&mut self) -> Outcome<AnyStore> {
        let (store, migrated) = self.migrate().await?;
        if migrated {
            output::note("taskwheel's tables were missing, and have been created");
        }
        Ok(store)
    }

    /// Also answers whether there was anything to do.
    pub(crate) async fn migrate(&mut self) -> Outcome<(AnyStore, bool)> {
        let url = self.url()?;
        let is_file = url.to_ascii_lowercase().starts_with("sqlite:");
        let (store, migrated) = match AnyStore::open(url).await {
            Err(error) if is_file || matches!(error, Error::Schema(_)) => {
                (AnyStore::connect(url).await?, true)
            }
            current => (current?, false),
        };
        Ok((self.opened.insert(store).clone(), migrated))
    }

    /// Sends the wake-ups that are left, so that consumers need not wait for their next poll.
    pub(crate) async fn close(self) {
        if let Some(store) = self.opened {
            store.close().await;
        }
    }
}

/// Operations on the store's tasks and its schedules.
pub(crate) fn operations(store: &AnyStore) -> Operations {
    Operations::new(store.clone()).source(store.clone())
}
