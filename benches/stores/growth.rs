//! Whether the drain rate depends on what else the store holds.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use taskwheel::prelude::*;

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
};

const MILLION: usize = 1_000_000;
const DAY: Duration = Duration::from_secs(24 * 3600);

pub(crate) async fn stored(backend: Backend) -> Result {
    let finished = async |database: &Database| {
        let (mut shares, backlog) = ([0.0; 2], MILLION / 2);
        for share in &mut shares {
            let usual = median(async || backend.with_fresh(usual_drain).await).await?;
            fill(database, backlog, task).await?;
            *share = drain(consumer(database), backlog).await? / usual;
        }
        report_share("A backlog of 500,000", shares[0].min(shares[1]));
        compare(database, "A million finished", async || {
            usual_drain(database).await
        })
        .await
    };
    backend.with_fresh(finished).await?;

    let future = async |database: &Database| {
        fill(database, MILLION, |at| task(at).priority(1).delay(DAY)).await?;
        let label = "A million future tasks of higher priority";
        compare(database, label, async || usual_drain(database).await).await
    };
    backend.with_fresh(future).await
}

pub(crate) async fn busy(backend: Backend) -> Result {
    let kinds = async |database: &Database| {
        compare(database, "100 kinds", async || {
            fill(database, BACKLOG, |at| {
                task_of(&format!("{KIND}-{}", at % 100), at)
            })
            .await?;
            drain(consumer_of_kinds(database, 100), BACKLOG).await
        })
        .await
    };
    backend.with_fresh(kinds).await?;

    // They are of the drained kind, so that its claims would meet them if they could.
    let running = async |database: &Database| {
        const SLOW: usize = 5000;
        fill(database, SLOW, task).await?;
        let slow = Consumer::new(database.store.clone()).handler(sleeping(KIND, DAY));
        let (handle, slow) = (slow.handle(), slow.concurrency(SLOW));
        beside(slow.run(pending::<()>()), async {
            until(|| handle.running() == SLOW).await?;
            compare(database, "5,000 slow tasks running", async || {
                usual_drain(database).await
            })
            .await
        })
        .await
    };
    backend.with_fresh(running).await
}

/// Enqueues as fast as the consumer keeps up, while it prunes what finished 10 seconds ago.
pub(crate) async fn steady(backend: Backend) -> Result {
    const STEP: usize = 5000;
    let measure = async |database: &Database| {
        let retention = Retention::default().finished(Duration::from_secs(10));
        let consumer = consumer(database).retention(retention);
        let (handle, mut sent) = (consumer.handle(), 0);
        let feed = async {
            for minute in 1..=5 {
                let (start, before) = (Instant::now(), sent);
                while start.elapsed() < Duration::from_secs(60) {
                    fill(database, STEP, task).await?;
                    until(|| handle.counts().succeeded >= sent as u64).await?;
                    sent += STEP;
                }
                report_rate(&format!("Minute {minute}"), rate(sent - before, start));
            }
            Ok(())
        };
        beside(consumer.run(pending::<()>()), feed).await
    };
    backend.with_fresh(measure).await
}
