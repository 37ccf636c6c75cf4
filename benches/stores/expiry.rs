//! What expired tasks cost a fresh one behind them.

use std::time::{Duration, Instant};

use taskwheel::prelude::*;

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    report,
};

pub(crate) async fn expiry(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        let limits = KindLimits::new().rate(Rate::per_second(5));
        database.sql().set_limits(KIND, limits).await?;
        fill(database, 10_000, |at| task(at).expires_in(Duration::ZERO)).await?;
        database.store.enqueue(task(0)).await?;
        let start = Instant::now();
        drain(consumer(database), 1).await?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let wait = median(async || backend.with_fresh(&measure).await).await?;
    report(
        "A fresh task behind 10,000 expired, at 5/s, ms",
        format_args!("{wait:.0}"),
    );
    Ok(())
}
