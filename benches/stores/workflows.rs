//! What steps, children and waits cost, and what parked tasks cost the others.

use std::{
    future::{pending, ready},
    sync::Arc,
    time::{Duration, Instant},
};

use taskwheel::prelude::*;
use tokio::{sync::mpsc, time::sleep};

use crate::{
    Result,
    backend::{Backend, Database},
    footprint::{count_statements, report_rest},
    load::*,
    report,
};

const FLOW: &str = "flow";
const FLOWS: usize = 200;
const STEPS: usize = 10;
const WAKES: usize = 100;
const WEEK: Duration = Duration::from_secs(7 * 86_400);

pub(crate) async fn workflows(backend: Backend) -> Result {
    let saves = async |as_steps| {
        backend
            .with_fresh(async |it| save_rate(it, as_steps).await)
            .await
    };
    let mut rates = Vec::new();
    let cost = median(async || {
        let (checkpoints, steps) = (saves(false).await?, saves(true).await?);
        rates.push(steps);
        Ok(checkpoints / steps)
    });
    let cost = cost.await?;
    report_rate("Steps", percentile(&mut rates, 50));
    report("A step, against a checkpoint", format_args!("{cost:.2}×"));

    let measure = async |database: &Database| {
        let children = async || backend.with_fresh(drain_children).await;
        compare(database, "Children, of the usual drain", children).await?;
        wakes(database).await
    };
    backend.with_fresh(measure).await
}

/// The rate at which a consumer on its defaults saves steps or checkpoints, ten for each task.
async fn save_rate(database: &Database, as_steps: bool) -> Result<f64> {
    let handler = handler_fn(KIND, move |task: Task<Payload>| async move {
        for at in 0..STEPS {
            match as_steps {
                true => _ = task.step(format!("step {at}"), || ready(Ok(at))).await?,
                false => task.save_checkpoint(at).await?,
            }
        }
        Ok(())
    });
    fill(database, FLOWS, task).await?;
    let consumer = Consumer::new(database.store.clone()).handler(handler);
    Ok(drain(consumer, FLOWS).await? * STEPS as f64)
}

/// The rate from when the children are stored until their parent has joined them.
async fn drain_children(database: &Database) -> Result<f64> {
    let parent = || {
        handler_fn(FLOW, async |parent: Task<Payload>| {
            let children = parent.spawn_all("all", (0..BACKLOG).map(task)).await?;
            children.join().await.map(drop)
        })
    };
    database.store.enqueue(task_of(FLOW, 0)).await?;
    let spawner = Consumer::new(database.store.clone()).handler(parent());
    spawner.run_until_idle().await?;
    drain(consumer(database).handler(parent()), BACKLOG + 1).await
}

/// Compares the time from a signal, and from a child's end, to the resumed handler with that from an
/// enqueue to a plain one. The three take turns on one idle consumer.
async fn wakes(database: &Database) -> Result {
    let (moments, mut next) = mpsc::unbounded_channel();
    let note = Arc::new(move || moments.send(Instant::now()).map_err(TaskError::from));
    let (plain, resumed) = (Arc::clone(&note), note);
    let flow = handler_fn(FLOW, move |flow: Task<Payload>| {
        let note = Arc::clone(&resumed);
        async move {
            flow.signal::<()>("go", WEEK).await?;
            flow.step("note", || ready(note())).await?;
            let child = task(0).delay(Duration::from_millis(30));
            _ = flow.spawn_all("one", [child]).await?.join().await?;
            note()
        }
    });
    let plain = handler_fn(KIND, move |_: Task<Payload>| ready(plain()));
    let (store, mut waits) = (&database.store, [const { Vec::new() }; 3]);
    let mut moment = async || next.recv().await.ok_or("the consumer is gone");
    let rest = async || {
        sleep(Duration::from_millis(fastrand::u64(30..45))).await;
        Instant::now()
    };
    let measure = async {
        for number in 0..WAKES {
            let enqueued = rest().await;
            store.enqueue(task(number)).await?;
            let started = moment().await?;
            let id = store.enqueue(task_of(FLOW, number)).await?.id();
            let signalled = rest().await;
            store.signal(id, "go", ()).await?;
            let (woken, child_ended, joined) = (moment().await?, moment().await?, moment().await?);
            let times = [started - enqueued, woken - signalled, joined - child_ended];
            for (waits, time) in waits.iter_mut().zip(times) {
                waits.push(time.as_secs_f64() * 1e3);
            }
        }
        Ok(())
    };
    let consumer = Consumer::new(store.clone()).handler(flow).handler(plain);
    beside(consumer.run(pending::<()>()), measure).await?;
    let [plain, signal, join] = waits.map(|mut waits| percentile(&mut waits, 50));
    report("Pick-up, p50, ms", format_args!("{plain:.2}"));
    for (label, wait) in [("A signal", signal), ("A join", join)] {
        report(
            format_args!("{label}, against pick-up"),
            format_args!("{:.1}×", wait / plain),
        );
    }
    Ok(())
}

/// A million tasks of the drained kind, or `TASKWHEEL_BENCH_TASKS`, that wait for a signal.
pub(crate) async fn parked(backend: Backend) -> Result {
    let idle = async |database: &Database, label| {
        beside(consumer(database).run(pending::<()>()), report_rest(label)).await
    };
    let measure = async |database: &Database| {
        idle(database, "idle beside none").await?;
        park(database).await?;
        idle(database, "idle beside the parked").await?;
        let drain = async || usual_drain(database).await;
        compare(database, "Drain beside the parked", drain).await
    };
    count_statements(backend);
    backend.with_fresh(measure).await
}

async fn park(database: &Database) -> Result {
    let waiting = handler_fn(KIND, async |task: Task<Payload>| {
        task.signal::<()>("go", WEEK).await.map(drop)
    });
    let count = setting("TASKWHEEL_BENCH_TASKS", 1_000_000)?;
    fill(database, count, task).await?;
    let consumer = Consumer::new(database.store.clone()).handler(waiting);
    match consumer.concurrency(256).run_until_idle().await?.parked as usize {
        parked if parked == count => Ok(()),
        parked => Err(format!("{parked} of {count} tasks were parked").into()),
    }
}
