//! Schedules from a table that the application already has: pause, resume, refresh and run-now.
//!
//! `cargo run --example own_schedule_table --features sqlite`

use taskwheel::{ScheduleField, SqlSchedules, parse_timezone, prelude::*, sqlx};

const ZONE: &str = "Asia/Shanghai";

const EXISTING_TABLE: &str = "
    CREATE TABLE sys_task_config (
        task_name TEXT PRIMARY KEY, cron_expression TEXT, task_status INTEGER,
        remark TEXT, task_group TEXT
    );
    INSERT INTO sys_task_config VALUES
        ('report', '0 0 2 * * ?', 1, 'The nightly report', 'finance'),
        ('sync', '0 0/5 * * * ?', 7, NULL, NULL)";

/// Applies edits now, not at the next poll, and answers with the names that will fire.
async fn refresh(scheduler: &SchedulerHandle, step: &str) -> Result<Vec<String>, BoxError> {
    println!("{step}");
    let mut firing = Vec::new();
    for state in scheduler.refresh().await? {
        match (state.next_fire, state.error) {
            (_, Some(error)) => println!("  {:<7} {error}", state.name),
            (None, None) => println!("  {:<7} paused", state.name),
            (Some(next), None) => {
                let next = next.with_timezone(&parse_timezone(ZONE)?).fixed_offset();
                println!("  {:<7} next at {next}", state.name);
                firing.push(state.name);
            }
        }
    }
    Ok(firing)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let store = SqliteStore::connect("sqlite::memory:").await?;
    sqlx::raw_sql(EXISTING_TABLE).execute(store.pool()).await?;
    let table = SqlSchedules::new(store.clone(), "sys_task_config")
        .name("task_name")
        .cron("cron_expression")
        .enabled("task_status")
        .description("remark")
        .group("task_group")
        .fixed(ScheduleField::Dialect, Dialect::Spring)
        .fixed(ScheduleField::Timezone, ZONE);

    let scheduler = DynamicScheduler::new(table.clone(), store.clone());
    let handle = scheduler.handle();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let running = tokio::spawn(scheduler.run(stopped));
    // The status 7 makes no sense. Its row is reported by name, and stops no other.
    assert_eq!(refresh(&handle, "At the start").await?, ["report"]);

    table.pause_schedule("report").await?;
    assert!(refresh(&handle, "Pause report").await?.is_empty());

    table.resume_schedule("report").await?;
    table.resume_schedule("sync").await?;
    let firing = refresh(&handle, "Resume report, and mend sync").await?;
    assert_eq!(firing, ["report", "sync"]);

    println!("Run report now");
    store.fire_now(&table.schedule("report").await?).await?;
    let report = handler_fn("report", |task: Task<()>| async move {
        println!("  report  ran as task {}", task.id());
        Ok(())
    });
    let counts = Consumer::new(store)
        .handler(report)
        .run_until_idle()
        .await?;
    assert_eq!(counts.succeeded, 1);

    drop(stop);
    Ok(running.await??)
}
