//! Schedules from a table that the application already has: pause, resume, refresh and run-now.
//!
//! `cargo run --example own_schedule_table --features sqlite`

use taskwheel::{
    parse_timezone,
    prelude::*,
    sqlx::{self, SqlitePool},
};

const ZONE: &str = "Asia/Shanghai";

const EXISTING_TABLE: &str = "
    CREATE TABLE sys_task_config (
        task_name TEXT PRIMARY KEY, cron_expression TEXT, task_status INTEGER,
        remark TEXT, task_group TEXT
    );
    INSERT INTO sys_task_config VALUES
        ('report', '0 0 2 * * ?', 1, 'The nightly report', 'finance'),
        ('sync', '0 0/5 * * * ?', 7, NULL, NULL)";

struct TaskConfig(SqlitePool);

#[async_trait]
impl ScheduleSource for TaskConfig {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        let select = "SELECT task_name, cron_expression, task_status, remark, task_group
                      FROM sys_task_config";
        let rows = sqlx::query_as(select).fetch_all(&self.0).await?;
        Ok(rows.into_iter().map(schedule).collect())
    }
}

type Text = Option<String>;
type Row = (String, Text, Option<i64>, Text, Text);

/// A row that makes no sense is reported by its name, and stops no other.
fn schedule((name, cron, status, remark, group): Row) -> Schedule {
    let Some(status @ (0 | 1)) = status else {
        return Schedule::invalid(name, "task_status is neither 0 (paused) nor 1 (running)");
    };
    Schedule::new(name, cron.unwrap_or_default())
        .enabled(status == 1)
        .description(remark.unwrap_or_default())
        .group(group.unwrap_or_default())
}

impl TaskConfig {
    /// Pausing and resuming are the application's own writes: Taskwheel only reads the table.
    async fn set_running(&self, name: &str, running: bool) -> Result<(), sqlx::Error> {
        let update = sqlx::query("UPDATE sys_task_config SET task_status = ? WHERE task_name = ?");
        update.bind(running).bind(name).execute(&self.0).await?;
        Ok(())
    }
}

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
    let table = std::sync::Arc::new(TaskConfig(store.pool().clone()));

    let scheduler = DynamicScheduler::new(table.clone(), store.clone())
        .default_dialect(Dialect::Spring)
        .default_timezone(ZONE);
    let handle = scheduler.handle();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let running = tokio::spawn(scheduler.run(stopped));
    assert_eq!(refresh(&handle, "At the start").await?, ["report"]);

    table.set_running("report", false).await?;
    assert!(refresh(&handle, "Pause report").await?.is_empty());

    table.set_running("report", true).await?;
    table.set_running("sync", true).await?;
    let firing = refresh(&handle, "Resume report, and mend sync").await?;
    assert_eq!(firing, ["report", "sync"]);

    println!("Run report now");
    for schedule in table.schedules_named(&["report".into()]).await? {
        store.fire_now(&schedule).await?;
    }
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
