//! Importing a long history, against the bulk enqueue.

use std::time::Instant;

use taskwheel::{
    chrono::{TimeDelta, Utc},
    prelude::*,
};

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    process::megabytes,
    report,
};

/// A million tasks, or `TASKWHEEL_BENCH_TASKS`, of which one in a hundred is still open.
pub(crate) async fn import(backend: Backend) -> Result {
    let count = setting("TASKWHEEL_BENCH_TASKS", 1_000_000)?;
    let keyed = |at| task(at).key(format!("reward-{at}"));
    let start = Utc::now() - TimeDelta::seconds(count as i64);
    let old = |at: usize| match at % 100 {
        0 => keyed(at).attempts_used(2).last_error("timed out"),
        _ => keyed(at).already_succeeded(start + TimeDelta::seconds(at as i64)),
    };
    let import = async |database: &Database| {
        let start = Instant::now();
        let imported = database.store.import((0..count).map(old)).await?;
        assert_eq!(imported.added, count as u64);
        Ok(rate(count, start))
    };
    let imported = backend.with_fresh(import).await?;
    report_rate("Import", imported);
    report("Peak MB, importing", megabytes("VmHWM")?);

    let bulk = backend
        .with_fresh(async |fresh| fill(fresh, count, task).await)
        .await?;
    let with_keys = backend
        .with_fresh(async |fresh| fill(fresh, count, keyed).await)
        .await?;
    for (label, rate) in [
        ("bulk enqueue", bulk),
        ("bulk enqueue with keys", with_keys),
    ] {
        report_rate(&format!("The {label}"), rate);
        report_share(&format!("Import, against the {label}"), imported / rate);
    }
    Ok(())
}
