//! The measurements. Each ends with its workload or its time box, whichever comes first.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::time::sleep;

use crate::workload::{check_ran_once, watch_starts};
use crate::{BATCH, Figure, Metric, Payload, Producer, TASKS, handled};

/// Calls that open connections and prepare statements, and so are not timed.
const WARM_UP: usize = 10;

/// Enqueues the backlog, and gives its size and the rate.
pub async fn bulk(producer: &mut impl Producer, time_box: Duration) -> Result<(usize, Figure)> {
    let (start, mut count) = (Instant::now(), 0);
    while count < TASKS && start.elapsed() < time_box {
        producer
            .enqueue_all((count..count + BATCH).map(Payload::new).collect())
            .await?;
        count += BATCH;
    }
    Ok((
        count,
        rate(Metric::BulkRate, count, start.elapsed(), count < TASKS),
    ))
}

pub async fn single(producer: &mut impl Producer, time_box: Duration) -> Result<Figure> {
    for number in 0..WARM_UP {
        producer.enqueue(Payload::new(number)).await?;
    }
    let (start, mut count) = (Instant::now(), 0);
    while count < TASKS && start.elapsed() < time_box {
        producer.enqueue(Payload::new(WARM_UP + count)).await?;
        count += 1;
    }
    Ok(rate(Metric::SingleRate, count, start.elapsed(), false))
}

pub async fn drain(
    backlog: usize,
    mut unfinished: impl AsyncFnMut() -> Result<i64>,
    time_box: Duration,
) -> Result<Vec<Figure>> {
    let start = Instant::now();
    // Resets the peak, so that it is the drain's and not the enqueue's.
    std::fs::write("/proc/self/clear_refs", "5")?;
    let (finished, elapsed) = loop {
        sleep(Duration::from_millis(1)).await;
        // Read before the count, which shows the store as it was when the query began.
        let elapsed = start.elapsed();
        // Counting rows would slow the worker, so it waits until there can be an answer.
        if handled() >= backlog || elapsed >= time_box {
            let finished = backlog.saturating_sub(unfinished().await?.try_into()?);
            if finished == backlog || elapsed >= time_box {
                break (finished, elapsed);
            }
        }
    };
    check_ran_once(finished)?;
    let cut_short = finished < TASKS;
    let peak = Figure {
        metric: Metric::PeakMb,
        value: peak_megabytes()?,
        cut_short,
    };
    Ok(vec![
        rate(Metric::DrainRate, finished, elapsed, cut_short),
        peak,
    ])
}

pub async fn pickup(producer: &mut impl Producer, time_box: Duration) -> Result<Vec<Figure>> {
    let starts = watch_starts();
    sleep(Duration::from_millis(200)).await; // The worker starts, finds nothing, and idles.

    // Tasks arrive at their own uneven pace, so that they meet a polling worker at every phase.
    let (start, mut sent) = (Instant::now(), Vec::new());
    while sent.len() <= WARM_UP || start.elapsed() < time_box {
        let number = sent.len();
        sent.push(Instant::now());
        producer.enqueue(Payload::new(number)).await?;
        sleep(Duration::from_millis(7 + number as u64 * 3 % 7)).await;
    }
    while handled() < sent.len() && start.elapsed() < time_box + Duration::from_secs(1) {
        sleep(Duration::from_millis(5)).await;
    }
    check_ran_once(0)?;

    // A task that never started counts with the time it has waited, as a lower bound.
    let mut waits: Vec<_> = sent.iter().map(|sent| (sent.elapsed(), true)).collect();
    for (number, started) in starts.try_iter() {
        waits[number] = (started - sent[number], false);
    }
    let waits = &mut waits[WARM_UP..];
    waits.sort();
    let percentile = |metric, percent: usize| {
        let up_to = &waits[..(waits.len() * percent).div_ceil(100)];
        let value = up_to[up_to.len() - 1].0.as_secs_f64() * 1e3;
        Figure {
            metric,
            value,
            cut_short: up_to.iter().any(|&(_, waiting)| waiting),
        }
    };
    Ok(vec![
        percentile(Metric::PickupP50Ms, 50),
        percentile(Metric::PickupP99Ms, 99),
    ])
}

/// Starts the worker, and takes the measurement while it runs.
pub async fn beside<T>(
    worker: impl Future<Output = Result<()>> + Send + 'static,
    measurement: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        ended = tokio::spawn(worker) => bail!("the worker ended: {ended:?}"),
        figures = measurement => figures,
    }
}

fn rate(metric: Metric, count: usize, elapsed: Duration, cut_short: bool) -> Figure {
    Figure {
        metric,
        value: count as f64 / elapsed.as_secs_f64(),
        cut_short,
    }
}

fn peak_megabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let mut words = status
        .split_whitespace()
        .skip_while(|&word| word != "VmHWM:");
    let kibibytes: f64 = words
        .nth(1)
        .context("the kernel reports no peak memory")?
        .parse()?;
    Ok(kibibytes * 1024.0 / 1e6)
}
