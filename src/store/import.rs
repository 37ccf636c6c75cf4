//! Bringing in the tasks of another system.

use std::{fmt, pin::pin};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use futures::{
    Stream, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use serde::Serialize;

use super::{
    Capabilities, TaskStore, ValidTask, capabilities::IMPORTS, one_each, task_store::check_features,
};
use crate::{BoxError, Error, NewTask};

/// A batch ends at either of these. It is all of an import that is in memory at once.
const BATCH_TASKS: usize = 10_000;
const BATCH_BYTES: usize = 8 << 20;
/// How far the other system's clock may be ahead of the store's.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

/// An [import](super::TaskStoreExt::import), which runs when it is awaited.
#[must_use = "an import does nothing until it is awaited"]
pub struct Import<'a, S: ?Sized> {
    store: &'a S,
    tasks: BoxStream<'a, Result<NewTask, Error>>,
    report: Box<dyn FnMut(Imported) + Send + 'a>,
}

/// How many tasks an [`Import`] has dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The tasks that it stored.
    pub added: u64,
    /// The tasks that it passed over, since their key was taken.
    pub duplicates: u64,
}

impl<'a, S: TaskStore + ?Sized> Import<'a, S> {
    pub(super) fn new<Form>(store: &'a S, tasks: impl ImportSource<'a, Form>) -> Self {
        Self {
            store,
            tasks: tasks.into_tasks(),
            report: Box::new(drop),
        }
    }

    /// Calls `report` with the totals so far, each time that a batch has been committed.
    pub fn progress(mut self, report: impl FnMut(Imported) + Send + 'a) -> Self {
        self.report = Box::new(report);
        self
    }

    async fn run(mut self) -> Result<Imported, Error> {
        let capabilities = self.store.capabilities();
        if !capabilities.imports {
            return Err(Error::Unsupported(IMPORTS));
        }
        let mut tasks = pin!(self.tasks.enumerate().fuse());
        let mut totals = Imported::default();
        loop {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while batch.len() < BATCH_TASKS
                && bytes < BATCH_BYTES
                && let Some((index, task)) = tasks.next().await
            {
                let task = admit(&capabilities, task?).map_err(|error| error.at_index(index))?;
                bytes += task.text_bytes();
                batch.push(task);
            }
            let count = batch.len();
            if count == 0 {
                return Ok(totals);
            }
            if batch.iter().any(|task| task.ending().is_some()) {
                let now = self.store.cursors(&[]).await?.now;
                for (task, index) in batch.iter().zip(totals.added + totals.duplicates..) {
                    check_ended_by(task, now).map_err(|error| error.at_index(index as usize))?;
                }
            }
            check_features(self.store, &batch)?;
            for answer in one_each(self.store.insert(batch).await?, count)? {
                match answer.is_duplicate() {
                    true => totals.duplicates += 1,
                    false => totals.added += 1,
                }
            }
            (self.report)(totals);
        }
    }
}

/// Checks `task` as an import does. The error names its key, by which its row can be found.
pub(crate) fn admit(capabilities: &Capabilities, task: NewTask) -> Result<ValidTask, Error> {
    let Some(key) = task.get_key().map(str::to_owned) else {
        let reason = "an import needs one on each task, so that it is safe to repeat";
        return Err(Error::invalid("key", reason));
    };
    capabilities.admit(task).map_err(|error| match error {
        Error::Invalid { field, reason, .. } if field != "key" => {
            Error::invalid(field, format!("{reason} (the key is {key:?})"))
        }
        error => error,
    })
}

/// Refuses a task that finished after `now`. The usual cause is a local time that was read as UTC,
/// which would also put every retry hours late.
pub(crate) fn check_ended_by(task: &ValidTask, now: DateTime<Utc>) -> Result<(), Error> {
    match task.ending_name().zip(task.ending()) {
        Some((name, (_, time))) if time - now > CLOCK_SKEW => {
            let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
            let key = task.key.as_deref().unwrap_or_default();
            let reason =
                format!("{time} has yet to come: check its time zone (the key is {key:?})");
            Err(Error::invalid(name, reason))
        }
        _ => Ok(()),
    }
}

impl<'a, S: TaskStore + ?Sized> IntoFuture for Import<'a, S> {
    type Output = Result<Imported, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl<S: ?Sized> fmt::Debug for Import<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").finish_non_exhaustive()
    }
}

/// What an import reads: an iterator or a stream, of [`NewTask`]s or of `Result`s of them.
///
/// `Form` only tells iterators from streams, and the compiler infers it.
pub trait ImportSource<'a, Form>: form::IntoTasks<'a, Form> {}

impl<'a, Form, S: form::IntoTasks<'a, Form>> ImportSource<'a, Form> for S {}

mod form {
    use super::{BoxError, BoxStream, Error, NewTask};

    pub trait IntoTasks<'a, Form> {
        fn into_tasks(self) -> BoxStream<'a, Result<NewTask, Error>>;
    }

    #[derive(Debug)]
    pub struct Iterated;

    #[derive(Debug)]
    pub struct Streamed;

    pub trait Item {
        fn into_task(self) -> Result<NewTask, Error>;
    }

    impl Item for NewTask {
        fn into_task(self) -> Result<NewTask, Error> {
            Ok(self)
        }
    }

    impl<E: Into<BoxError>> Item for Result<NewTask, E> {
        fn into_task(self) -> Result<NewTask, Error> {
            self.map_err(Error::store)
        }
    }
}

impl<'a, I> form::IntoTasks<'a, form::Iterated> for I
where
    I: IntoIterator<Item: form::Item, IntoIter: Send + 'a>,
{
    fn into_tasks(self) -> BoxStream<'a, Result<NewTask, Error>> {
        form::IntoTasks::<form::Streamed>::into_tasks(stream::iter(self))
    }
}

impl<'a, S> form::IntoTasks<'a, form::Streamed> for S
where
    S: Stream<Item: form::Item> + Send + 'a,
{
    fn into_tasks(self) -> BoxStream<'a, Result<NewTask, Error>> {
        Box::pin(self.map(form::Item::into_task))
    }
}
