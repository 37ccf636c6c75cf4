//! Storing many tasks in one transaction, a part at a time so that the bar can move.

use serde::Serialize;
use sqlx::Pool;
use taskwheel::{AnyStore, Error, NewTask, SqlStore, store::SqlDatabase};

use super::progress;
use crate::failure::{Failure, Outcome};

const PART: usize = 2000;

#[derive(Default, Serialize)]
pub(super) struct Totals {
    pub(super) enqueued: u64,
    pub(super) duplicates: u64,
}

pub(super) async fn enqueue(store: &AnyStore, tasks: Vec<NewTask>) -> Outcome<Totals> {
    if let Some(store) = store.downcast::<sqlx::Postgres>() {
        enqueue_on(&store, tasks).await
    } else if let Some(store) = store.downcast::<sqlx::MySql>() {
        enqueue_on(&store, tasks).await
    } else if let Some(store) = store.downcast::<sqlx::Sqlite>() {
        enqueue_on(&store, tasks).await
    } else {
        Err(Error::Unsupported("enqueueing a file").into())
    }
}

async fn enqueue_on<DB: SqlDatabase>(
    store: &SqlStore<Pool<DB>>,
    tasks: Vec<NewTask>,
) -> Outcome<Totals> {
    let rolled_back = |error| Failure::failed(format_args!("{error}; nothing was enqueued"));
    let template = "Enqueueing {wide_bar} {human_pos}/{human_len}, {eta} left";
    let bar = progress(Some(tasks.len() as u64), template);
    let (mut tasks, mut totals) = (tasks.into_iter(), Totals::default());
    let mut tx = store.begin().await.map_err(rolled_back)?;
    while tasks.len() > 0 {
        let part = store.enqueue_all_in(&mut *tx, tasks.by_ref().take(PART));
        for enqueued in part.await.map_err(rolled_back)? {
            match enqueued.is_duplicate() {
                true => totals.duplicates += 1,
                false => totals.enqueued += 1,
            }
        }
        bar.set_position(totals.enqueued + totals.duplicates);
    }
    tx.commit().await.map_err(|error| {
        Failure::failed(format_args!(
            "the commit failed ({error}): all of the tasks may be enqueued, or none; those with a \
             key are safe to enqueue again"
        ))
    })?;
    Ok(totals)
}
