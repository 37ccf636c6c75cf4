//! This process's use of the machine, as Linux reports it, and consumers in other processes.

use std::{
    env, fs,
    process::Stdio,
    time::{Duration, Instant},
};

use taskwheel::prelude::*;
use tokio::{process::Command, time::sleep};

use crate::{
    Result,
    backend::Database,
    load::{KIND, sleeping},
};

/// The share of one core that this process uses over `time`, in percent.
pub(crate) async fn cpu_percent(time: Duration) -> Result<String> {
    let used = || -> Result<f64> {
        let mut nanoseconds = 0.0;
        for thread in fs::read_dir("/proc/self/task")? {
            let schedstat = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += schedstat.split(' ').next().unwrap_or("").parse::<f64>()?;
        }
        Ok(nanoseconds / 1e9)
    };
    let before = used()?;
    sleep(time).await;
    Ok(format!(
        "{:.2}%",
        (used()? - before) / time.as_secs_f64() * 100.0
    ))
}

/// `VmRSS` is the resident size, and `VmHWM` its peak.
pub(crate) fn megabytes(field: &str) -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mut words = status
        .split_whitespace()
        .skip_while(|word| !word.starts_with(field));
    let kibibytes: f64 = words.nth(1).ok_or("no such field")?.parse()?;
    Ok(format!("{:.1}", kibibytes * 1024.0 / 1e6))
}

/// What one process did.
pub(crate) struct WorkerUsage {
    pub(crate) succeeded: usize,
    pub(crate) peak_megabytes: String,
}

/// Drains the store with fresh processes whose handlers sleep, and gives the time until the last
/// has ended.
pub(crate) async fn drain_elsewhere(
    database: &Database,
    processes: usize,
    sleep: Duration,
) -> Result<(Duration, Vec<WorkerUsage>)> {
    let start = Instant::now();
    let shift = async |_| {
        let output = Command::new(env::current_exe()?)
            .args(["--work", &sleep.as_millis().to_string()])
            .env("DATABASE_URL", &database.url)
            .stderr(Stdio::inherit())
            .output()
            .await?;
        let output = String::from_utf8(output.stdout)?;
        let (succeeded, peak) = output.split_once(' ').ok_or("a worker failed")?;
        Result::Ok(WorkerUsage {
            succeeded: succeeded.parse()?,
            peak_megabytes: peak.to_owned(),
        })
    };
    let shifts = futures::future::try_join_all((0..processes).map(shift)).await?;
    Ok((start.elapsed(), shifts))
}

/// The other side of [`drain_elsewhere`].
pub(crate) async fn work(arguments: &[&str]) -> Result {
    let handler = match arguments {
        ["0"] => crate::load::noop(KIND),
        [milliseconds] => sleeping(KIND, Duration::from_millis(milliseconds.parse()?)),
        _ => return Err("expected a handler's duration".into()),
    };
    let store = taskwheel::connect(&env::var("DATABASE_URL")?).await?;
    let counts = Consumer::new(store)
        .handler(handler)
        .run_until_idle()
        .await?;
    print!("{} {}", counts.succeeded, megabytes("VmHWM")?);
    Ok(())
}
