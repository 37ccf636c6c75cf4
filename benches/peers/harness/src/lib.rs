//! The workload and the measurements that every contender shares.
//!
//! A contender is a program. It reads its [`Run`], opens its queue, and hands [`Run::measure`] a
//! [`Producer`], a worker whose handler calls [`handle`], and a count of unfinished tasks.

mod measure;
mod workload;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use workload::{BATCH, Payload, TASKS, handle, handled};

/// A queue's two ways to enqueue. Each returns once its tasks are committed.
#[expect(async_fn_in_trait, reason = "a producer is never spawned")]
pub trait Producer {
    async fn enqueue(&mut self, payload: Payload) -> Result<()>;
    async fn enqueue_all(&mut self, payloads: Vec<Payload>) -> Result<()>;
}

/// What the runner asks of a contender: one measurement, in one fresh database.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub store: Store,
    pub url: String,
    /// The delay that a proxy adds on the way to the server and back.
    pub round_trip: Duration,
    pub setting: Setting,
    pub measure: Measure,
    pub time_box: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Store {
    Postgres,
    Mysql,
    Sqlite,
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Setting {
    /// Nothing touched.
    Defaults,
    /// A peer at its fastest.
    Tuned,
    /// Defaults, with a key on every task.
    Keyed,
    /// Defaults, with SQLite's `synchronous = NORMAL`.
    Normal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Measure {
    /// A worker empties a backlog. Also gives peak memory and bulk enqueue.
    Drain,
    /// One caller enqueues batches.
    Bulk,
    /// One caller enqueues one task at a time.
    Single,
    /// From before the enqueue call to the handler's start, on an idle worker.
    Pickup,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Metric {
    DrainRate,
    BulkRate,
    SingleRate,
    PickupP50Ms,
    PickupP99Ms,
    PeakMb,
}

/// One number that a run gives.
#[derive(Serialize, Deserialize)]
pub struct Figure {
    pub metric: Metric,
    pub value: f64,
    /// The time box ended before the workload did.
    pub cut_short: bool,
}

impl Run {
    pub fn from_stdin() -> Result<Self> {
        serde_json::from_reader(std::io::stdin()).context("expected a run from the `peers` runner")
    }

    pub fn is_tuned(&self) -> bool {
        self.setting == Setting::Tuned
    }

    /// Whether a round trip is so long that larger batches pay.
    pub fn is_far(&self) -> bool {
        self.round_trip >= Duration::from_millis(10)
    }

    /// Takes the measurement, prints its figures and ends the process.
    ///
    /// `worker` does nothing until it is polled, and then never returns. `unfinished` asks the
    /// store how many tasks have not succeeded. Its first call comes between a load and its drain.
    pub async fn measure(
        &self,
        mut producer: impl Producer,
        worker: impl Future<Output = Result<()>> + Send + 'static,
        mut unfinished: impl AsyncFnMut() -> Result<i64>,
    ) -> Result<()> {
        let (producer, time_box) = (&mut producer, self.time_box);
        let figures = match self.measure {
            Measure::Bulk => vec![measure::bulk(producer, time_box).await?.1],
            Measure::Single => vec![measure::single(producer, time_box).await?],
            Measure::Pickup => measure::beside(worker, measure::pickup(producer, time_box)).await?,
            Measure::Drain => {
                let (backlog, bulk) = measure::bulk(producer, time_box).await?;
                ensure!(
                    unfinished().await? == backlog as i64,
                    "the backlog is not whole"
                );
                let drain = measure::drain(backlog, unfinished, time_box);
                let mut figures = measure::beside(worker, drain).await?;
                figures.push(bulk);
                figures
            }
        };
        println!("{}", serde_json::to_string(&figures)?);
        // A slow worker is still busy, and a graceful stop would wait for it.
        std::process::exit(0)
    }
}
