//! The database that a command works on.

use std::sync::Arc;

use taskwheel::{AnyStore, Error, Operations, ScheduleStore, SqlSchedules};
use tracing::{Level, Subscriber, instrument::WithSubscriber};
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::{
    failure::{Failure, Outcome},
    output,
};

/// Connects only when asked, so that a command can refuse its arguments first.
pub(crate) struct Database {
    url: Option<String>,
    schedule_table: Option<String>,
    opened: Option<AnyStore>,
}

impl Database {
    pub(crate) fn new(url: Option<String>, schedule_table: Option<String>) -> Self {
        Self {
            url,
            schedule_table,
            opened: None,
        }
    }

    pub(crate) fn url(&self) -> Outcome<&str> {
        let url = self.url.as_deref().map(str::trim);
        url.filter(|url| !url.is_empty()).ok_or_else(|| {
            Failure::misuse("no database is named: give --database-url, or set DATABASE_URL")
        })
    }

    /// For a command that works on what exists. It creates and migrates nothing.
    pub(crate) async fn open(&mut self) -> Outcome<AnyStore> {
        let store = AnyStore::open(self.url()?)
            .with_subscriber(warnings())
            .await?;
        Ok(self.opened.insert(store).clone())
    }

    /// For a command that adds something. It creates the tables in a database that has none, and
    /// says so, which is how a mistyped file name shows. It never upgrades them.
    pub(crate) async fn open_or_create(&mut self) -> Outcome<AnyStore> {
        let store = match self.open_if_current().await? {
            Some(store) => store,
            None => self.create().await?,
        };
        Ok(self.opened.insert(store).clone())
    }

    /// The schedules of `store`, or those of the table that `--schedule-table` maps.
    pub(crate) fn schedules(&self, store: &AnyStore) -> Outcome<Arc<dyn ScheduleStore>> {
        let json = match self.schedule_table.as_deref().map_or("", str::trim) {
            "" => return Ok(Arc::new(store.clone())),
            json if json.starts_with('{') => json.to_owned(),
            path => std::fs::read_to_string(path).map_err(|error| {
                Failure::misuse(format_args!("cannot read the mapping in {path:?}: {error}"))
            })?,
        };
        Ok(Arc::new(SqlSchedules::from_json(store.clone(), &json)?))
    }

    /// Operations on the tasks of `store`, and on its [schedules](Self::schedules).
    pub(crate) fn operations(&self, store: &AnyStore) -> Outcome<Operations> {
        Ok(Operations::new(store.clone()).source(self.schedules(store)?))
    }

    /// Creates, upgrades or mends the tables, and answers whether there was anything to do.
    pub(crate) async fn migrate(&mut self) -> Outcome<bool> {
        self.opened = self.open_if_current().await?;
        let is_current = self.opened.is_some();
        if !is_current {
            self.opened = Some(AnyStore::connect(self.url()?).await?);
        }
        Ok(!is_current)
    }

    /// Sends the wake-ups that are left, so that consumers need not wait for their next poll.
    pub(crate) async fn close(self) {
        if let Some(store) = self.opened {
            store.close().await;
        }
    }

    /// The answer is `None` if the tables, or SQLite's file, may be missing or out of date.
    async fn open_if_current(&self) -> Outcome<Option<AnyStore>> {
        let url = self.url()?;
        let is_file = url.to_ascii_lowercase().starts_with("sqlite:");
        match AnyStore::open(url).with_subscriber(warnings()).await {
            Err(error) if is_file || matches!(error, Error::Schema(_)) => Ok(None),
            current => Ok(Some(current?)),
        }
    }

    async fn create(&self) -> Outcome<AnyStore> {
        let store = AnyStore::connect_unchecked(self.url()?).await?;
        if store.schema_version().await? > 0 {
            store.close().await;
            // This says what is wrong with them, unless another process has just created them.
            return Ok(AnyStore::open(self.url()?).await?);
        }
        store.migrate().await?;
        output::note("taskwheel's tables were missing, and have been created");
        Ok(store)
    }
}

/// Prints what the library warns of while it connects, such as an unknown option in the URL.
fn warnings() -> impl Subscriber + Send + Sync {
    let lines = fmt::layer().with_writer(std::io::stderr).with_ansi(false);
    let ours = Targets::new().with_target("taskwheel", Level::WARN);
    tracing_subscriber::registry()
        .with(ours)
        .with(lines.without_time().with_target(false))
}
