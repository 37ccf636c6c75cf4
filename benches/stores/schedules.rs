//! What cron expressions and many schedules cost.

use std::{
    future::pending,
    hint::black_box,
    time::{Duration, Instant},
};

use taskwheel::{
    chrono::{TimeDelta, Timelike, Utc},
    parse_timezone,
    prelude::*,
};
use tokio::time::sleep;

use crate::{
    Result,
    backend::{Backend, Database},
    load::beside,
    process::cpu_percent,
    report,
};

pub(crate) async fn cron(_: Backend) -> Result {
    let now = Utc::now().with_timezone(&parse_timezone("America/New_York")?);
    for text in [
        "*/5 * * * *",
        "0 0 2 * * ?",
        "0 30 9 ? * FRI#3",
        "0 0 0 29 2 ?",
    ] {
        let cron = Cron::parse(text)?;
        report(
            format_args!("`{text}`: parse, µs"),
            micros(|| Cron::parse(black_box(text))),
        );
        report(
            format_args!("`{text}`: next, µs"),
            micros(|| cron.next_after(black_box(&now))),
        );
    }
    Ok(())
}

fn micros<T>(call: impl Fn() -> T) -> String {
    const CALLS: u32 = 10_000;
    let start = Instant::now();
    (0..CALLS).for_each(|_| drop(black_box(call())));
    format!("{:.2}", (start.elapsed() / CALLS).as_secs_f64() * 1e6)
}

pub(crate) async fn schedules(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        let insert = async |group: &str, count: usize, cron: &str| {
            let rows =
                Vec::from_iter((0..count).map(|at| format!("('{group}-{at}', '{cron}', 'noop')")));
            let insert = "INSERT INTO taskwheel_schedules (name, cron, kind) VALUES";
            database
                .execute(format!("{insert} {}", rows.join(",")))
                .await
        };
        let due = (Utc::now() + TimeDelta::seconds(20))
            .with_nanosecond(0)
            .ok_or("no such time")?;
        insert("yearly", 9000, "@yearly").await?;
        insert(
            "soon",
            1000,
            &format!("{} {} {} * * ?", due.second(), due.minute(), due.hour()),
        )
        .await?;

        let scheduler = DynamicScheduler::new(database.sql().clone(), database.sql().clone());
        let handle = scheduler.handle();
        beside(scheduler.run(pending::<()>()), async {
            handle.refresh().await?;
            report(
                "CPU with 10,000 schedules",
                cpu_percent(Duration::from_secs(10)).await?,
            );
            sleep((due - Utc::now()).to_std()?).await;
            while database
                .store
                .statistics()
                .await?
                .kind("noop")
                .is_none_or(|kind| kind.due < 1000)
            {
                sleep(Duration::from_millis(10)).await;
            }
            report(
                "1,000 due at once are all enqueued, ms",
                (Utc::now() - due).num_milliseconds(),
            );
            Ok(())
        })
        .await
    };
    backend.with_fresh(measure).await
}
