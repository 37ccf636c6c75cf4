//! What key policies cost an enqueue.

use std::time::{Duration, Instant};

use taskwheel::prelude::*;

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    report,
};

const ALONE: usize = 300;
const HOUR: Duration = Duration::from_secs(3600);

type Make = fn(usize) -> NewTask;

/// Each figure is the time of an enqueue with a policy, over that of one with an idempotency key.
pub(crate) async fn policies(backend: Backend) -> Result {
    let keyed: Make = |at| task(at).key(format!("order-{at}"));
    let debounced: Make = |at| task(at).debounce(format!("order-{at}"), HOUR, HOUR * 2);
    for (way, is_bulk) in [("alone", false), ("in bulk", true)] {
        for (keys, is_waiting) in [("new", false), ("waiting", true)] {
            let seconds = async |make, is_waiting| {
                let measure = async |database: &Database| {
                    if is_waiting {
                        enqueue(database, make, is_bulk).await?;
                    }
                    enqueue(database, make, is_bulk).await
                };
                backend.with_fresh(measure).await
            };
            let ratio =
                async || Ok(seconds(debounced, is_waiting).await? / seconds(keyed, false).await?);
            report(
                format_args!("Debounce of {keys} keys, {way}, times a keyed enqueue"),
                format_args!("{:.2}", median(ratio).await?),
            );
        }
    }
    Ok(())
}

async fn enqueue(database: &Database, make: Make, is_bulk: bool) -> Result<f64> {
    let start = Instant::now();
    if is_bulk {
        fill(database, BACKLOG, make).await?;
    } else {
        for at in 0..ALONE {
            database.store.enqueue(make(at)).await?;
        }
    }
    Ok(start.elapsed().as_secs_f64())
}
