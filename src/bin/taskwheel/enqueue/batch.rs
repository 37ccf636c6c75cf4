//! Storing the tasks of a checked file, a part at a time.

use std::time::{Duration, Instant};

use serde::Serialize;
use sqlx::Pool;
use taskwheel::{AnyStore, Error, SqlStore, shutdown_signal, store::SqlDatabase};
use tokio::time::sleep;

use super::{file::CheckedFile, progress};
use crate::failure::{Failure, Outcome};

/// Outlasts the longest sleep of a writer that waits for SQLite's lock, which is 100 ms.
const LONGEST_PAUSE: Duration = Duration::from_millis(120);

#[derive(Default, Serialize)]
pub(super) struct Totals {
    pub(super) enqueued: u64,
    pub(super) duplicates: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) replaced: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Commit {
    AtTheEnd,
    /// SQLite has one writer at a time, so one long transaction would cost the workers their leases.
    AfterEachPart,
}

pub(super) async fn enqueue(store: &AnyStore, file: CheckedFile) -> Outcome<Totals> {
    if let Some(store) = store.downcast::<sqlx::Postgres>() {
        enqueue_on(&store, file, Commit::AtTheEnd).await
    } else if let Some(store) = store.downcast::<sqlx::MySql>() {
        enqueue_on(&store, file, Commit::AtTheEnd).await
    } else if let Some(store) = store.downcast::<sqlx::Sqlite>() {
        enqueue_on(&store, file, Commit::AfterEachPart).await
    } else {
        Err(Error::Unsupported("enqueueing a file").into())
    }
}

async fn enqueue_on<DB: SqlDatabase>(
    store: &SqlStore<Pool<DB>>,
    mut file: CheckedFile,
    commit: Commit,
) -> Outcome<Totals> {
    let template = "Enqueueing {wide_bar} {human_pos}/{human_len}, {eta} left";
    let bar = progress(Some(file.tasks_left()), template);
    let (mut totals, mut stop) = (Totals::default(), shutdown_signal());
    while file.tasks_left() > 0 {
        let committed_lines = file.lines_read();
        let stopped = |reason: &dyn std::fmt::Display| match committed_lines {
            0 => Failure::failed(format_args!("{reason}; nothing was enqueued")),
            last => Failure::failed(format_args!(
                "{reason}; lines 1 to {last} were enqueued, and none after them"
            )),
        };
        let began = Instant::now();
        let writing = async {
            let mut tx = store.begin().await?;
            loop {
                let answers = store.enqueue_all_in(&mut *tx, file.next_part()?).await;
                for enqueued in answers.map_err(|error| file.locate(error))? {
                    match enqueued.is_duplicate() {
                        true => totals.duplicates += 1,
                        false if enqueued.is_replaced() => totals.replaced += 1,
                        false => totals.enqueued += 1,
                    }
                }
                bar.set_position(totals.enqueued + totals.duplicates + totals.replaced);
                if commit == Commit::AfterEachPart || file.tasks_left() == 0 {
                    return Ok::<_, taskwheel::BoxError>(tx);
                }
            }
        };
        let tx = tokio::select! {
            biased;
            () = &mut stop => return Err(stopped(&"interrupted")),
            written = writing => written.map_err(|error| stopped(&error))?,
        };
        tx.commit().await.map_err(|error| {
            Failure::failed(format_args!(
                "the commit of lines {} to {} failed ({error}): all of their tasks may be enqueued, \
                 or none; those with a key are safe to enqueue again",
                committed_lines + 1,
                file.lines_read(),
            ))
        })?;
        if file.tasks_left() > 0 {
            // A waiting writer's sleeps grow with its wait, so a short transaction needs no more.
            sleep(began.elapsed().min(LONGEST_PAUSE)).await;
        }
    }
    Ok(totals)
}
