//! What a process costs at rest, and its memory under load.

use std::{
    future::pending,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use taskwheel::prelude::*;
use tokio::time::sleep;
use tracing_subscriber::{Layer, filter::Targets, layer::Context, prelude::*};

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    process::{cpu_percent, drain_elsewhere, megabytes},
    report,
};

static STATEMENTS: AtomicUsize = AtomicUsize::new(0);

/// sqlx logs an event for each statement.
struct CountStatements;

impl<S: tracing::Subscriber> Layer<S> for CountStatements {
    fn on_event(&self, _: &tracing::Event<'_>, _: Context<'_, S>) {
        STATEMENTS.fetch_add(1, Relaxed);
    }
}

/// Starts to count the statements that are sent to a server.
pub(crate) fn count_statements(backend: Backend) {
    if matches!(backend, Backend::Postgres | Backend::MySql) {
        let statements = Targets::new().with_target("sqlx::query", tracing::Level::TRACE);
        tracing_subscriber::registry()
            .with(CountStatements.with_filter(statements))
            .init();
    }
}

/// How many statements have been sent since the last call.
pub(crate) fn take_statement_count() -> usize {
    STATEMENTS.swap(0, Relaxed)
}

/// Reports what this process does once it has come to rest.
pub(crate) async fn report_rest(label: &str) -> Result {
    const PERIOD: Duration = Duration::from_secs(20);
    sleep(Duration::from_millis(1500)).await;
    take_statement_count();
    report(format_args!("CPU, {label}"), cpu_percent(PERIOD).await?);
    if let count @ 1.. = take_statement_count() {
        let rate = count as f64 / PERIOD.as_secs_f64();
        report(
            format_args!("Statements per second, {label}"),
            format_args!("{rate:.1}"),
        );
    }
    Ok(())
}

/// A consumer and a scheduler with nothing to do.
pub(crate) async fn idle(backend: Backend) -> Result {
    count_statements(backend);
    for (kinds, label) in [(1, "1 kind"), (100, "100 kinds")] {
        let measure = async |database: &Database| {
            let (store, yearly) = (database.store.clone(), Schedule::new("yearly", "@yearly"));
            let source: std::sync::Arc<dyn ScheduleSource> = if backend == Backend::Memory {
                std::sync::Arc::new(vec![yearly])
            } else {
                database.sql().declare(yearly).await?;
                std::sync::Arc::new(database.sql().clone())
            };
            let scheduler = DynamicScheduler::new(source, store).run(pending::<()>());
            let consumer = consumer_of_kinds(database, kinds).run(pending::<()>());
            beside(scheduler, beside(consumer, report_rest(label))).await
        };
        backend.with_fresh(measure).await?;
    }
    Ok(())
}

pub(crate) async fn peak(backend: Backend) -> Result {
    report_peak(backend, "50,000 tasks", async |fresh| {
        fill(fresh, BACKLOG, task).await.map(|_| BACKLOG)
    })
    .await?;
    report_peak(backend, "300 tasks of 1 MiB", async |fresh| {
        let payload = serde_json::json!({ "number": 0, "text": "x".repeat((1 << 20) - 100) });
        for _ in 0..300 {
            fresh.store.enqueue(NewTask::new(KIND, &payload)).await?;
        }
        Ok(300)
    })
    .await
}

pub(crate) async fn million(backend: Backend) -> Result {
    report_peak(backend, "a million tasks", async |fresh| {
        fill(fresh, 1_000_000, task).await.map(|_| 1_000_000)
    })
    .await
}

async fn report_peak(
    backend: Backend,
    label: &str,
    fill: impl AsyncFnOnce(&Database) -> Result<usize>,
) -> Result {
    let measure = async |database: &Database| {
        let count = fill(database).await?;
        let shift = drain_elsewhere(database, 1, Duration::ZERO)
            .await?
            .1
            .remove(0);
        assert_eq!(shift.succeeded, count);
        report(
            format_args!("Peak MB, draining {label}"),
            shift.peak_megabytes,
        );
        Ok(())
    };
    backend.with_fresh(measure).await
}

/// One store and one consumer, from the first task to the last.
pub(crate) async fn five_million(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        let consumer = consumer(database);
        let handle = consumer.handle();
        let feed = async {
            for done in (BACKLOG..=5_000_000).step_by(BACKLOG) {
                fill(database, BACKLOG, task).await?;
                until(|| handle.counts().succeeded >= done as u64).await?;
                if done % 1_000_000 == 0 {
                    report(
                        format_args!("Resident MB after {done} tasks"),
                        megabytes("VmRSS")?,
                    );
                }
            }
            Ok(())
        };
        beside(consumer.run(pending::<()>()), feed).await
    };
    backend.with_fresh(measure).await
}
