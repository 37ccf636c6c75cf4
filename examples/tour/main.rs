//! Rewards granted exactly once, and a cron edited live, on a temporary SQLite file.
//!
//! `cargo run --example tour --features sqlite`
//!
//! Given the path of a closed SQLite database, it starts from a copy of that, and migrates the copy.

mod screen;

use std::{env, fs, path::Path, time::Duration};

use futures::FutureExt;
use taskwheel::{
    chrono::{DateTime, Utc},
    prelude::*,
    sqlx::{
        self, SqlitePool,
        sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
    },
};
use tokio::{
    sync::{Notify, mpsc, oneshot},
    time::{Instant, sleep, timeout},
};

use crate::screen::{CYAN, GREEN, YELLOW, commas, heading, paint};

const USERS: u64 = 10_000;
const DUPLICATES: u64 = 2_000;
const WAIT_LIMIT: Duration = Duration::from_secs(30);

static EXPORTING: Notify = Notify::const_new();

struct GrantReward(SqliteStore);

#[async_trait]
impl TaskHandler for GrantReward {
    const KIND: &'static str = "grant-reward";
    type Payload = i64;

    async fn handle(&self, task: Task<i64>) -> Result<(), TaskError> {
        let mut tx = self.0.begin().await?;
        let grant = sqlx::query("INSERT INTO ledger (user_id) VALUES (?)").bind(task.payload());
        grant.execute(&mut *tx).await?;
        if task.payload() % 50 == 0 && task.attempt() == 1 {
            return Err("a failure halfway through".into());
        }
        // The ledger's row and the task's success commit together, or not at all.
        self.0.complete_in(&mut tx, &task).await?;
        Ok(tx.commit().await?)
    }

    fn settings(&self) -> HandlerSettings {
        HandlerSettings::new().concurrency(1) // SQLite has one writer at a time.
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("tour.db");
    if let Some(original) = env::args_os().nth(1) {
        fs::copy(&original, &file)
            .map_err(|error| format!("cannot copy {}: {error}", original.display()))?;
    }
    let store = open(&file).await?;
    let nightly = Schedule::new("report", "0 0 2 * * ?");
    store.declare(nightly).await?;
    println!("A tour of Taskwheel, on a temporary SQLite file");

    let (ran, mut reports) = mpsc::unbounded_channel();
    let report = handler_fn("report", move |task: Task<()>| {
        let sent = ran.send(task.scheduled_for());
        async move { Ok(sent?) }
    });
    let export = handler_fn("export", |task: Task<()>| async move {
        println!("   a long export has started");
        EXPORTING.notify_one();
        task.cancelled().await;
        println!("   it is asked to stop, and hands its task back");
        Err(TaskError::interrupted())
    });
    let consumer = Consumer::new(store.clone()).handler(GrantReward(store.clone()));
    let consumer = consumer.handler(report).handler(export);
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let (runs, schedules) = (consumer.handle(), scheduler.handle());

    let (stop, stopped) = oneshot::channel::<()>();
    let stopped = stopped.shared(); // A service would use `shutdown_signal()`.
    let steps = async {
        enqueue_rewards(&store).await?;
        watch_grants(&runs).await?;
        edit_cron(store.pool(), &schedules, &mut reports).await?;
        add_bad_cron(store.pool(), &schedules, &mut reports).await?;

        heading("5. Stop gracefully");
        let id = store.enqueue(NewTask::new("export", ())).await?.id();
        timeout(WAIT_LIMIT, EXPORTING.notified()).await?;
        drop(stop);
        Ok::<_, BoxError>(id)
    };
    let loops = async {
        let (consuming, firing) = (consumer.run(stopped.clone()), scheduler.run(stopped));
        Ok(tokio::try_join!(consuming, firing)?)
    };
    let (export, _) = tokio::try_join!(steps, loops)?;
    let export = store.find_task(export).await?;
    let (status, attempts) = (export.status, export.attempts);
    println!(
        "   stopped: the export is {status} for the next start, with {attempts} attempts used"
    );

    let verdict = audit(store.pool(), runs.counts().retried).await;
    store.close().await;
    verdict
}

/// A service would call `SqliteStore::connect(url)`, which syncs the disk at every commit. This
/// file need not survive a power cut, so the tour brings a pool that does not wait for the disk.
async fn open(file: &Path) -> Result<SqliteStore, BoxError> {
    let options = SqliteConnectOptions::new()
        .filename(file)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Off);
    let store = SqliteStore::from_pool(SqlitePool::connect_with(options).await?);
    store.migrate().await?;
    // No unique index, so that a reward granted twice would show.
    let ledger = sqlx::query("CREATE TABLE ledger (user_id INTEGER NOT NULL)");
    ledger.execute(store.pool()).await?;
    Ok(store)
}

async fn enqueue_rewards(store: &SqliteStore) -> Result<(), BoxError> {
    heading("1. Enqueue a reward for each user, some of them twice");
    let users = (1..=USERS).chain(1..=DUPLICATES);
    let rewards = users.map(|user| GrantReward::task(user as i64).key(format!("welcome-{user}")));
    let answers = store.enqueue_all(rewards).await?;
    let offered = answers.len() as u64;
    let added = answers.iter().filter(|task| !task.is_duplicate()).count() as u64;
    let [offered, added, duplicates] = [offered, added, offered - added].map(commas);
    println!("   {offered} offered: {added} new, {duplicates} known by their keys as duplicates");
    Ok(())
}

async fn watch_grants(runs: &ConsumerHandle) -> Result<(), BoxError> {
    heading("2. Grant each in its own transaction; one in 50 fails halfway at first");
    let began = Instant::now();
    for percent in 1..=100 {
        let granted = USERS * percent / 100;
        until(|| runs.counts().succeeded >= granted).await?;
        let (granted, retried) = (commas(granted), runs.counts().retried);
        let seconds = began.elapsed().as_secs_f64();
        let label = format!("{granted:>6} granted  {retried:>3} retried  {seconds:>4.1} s");
        screen::progress(percent, &label)?;
    }
    Ok(())
}

type Reports = mpsc::UnboundedReceiver<Option<DateTime<Utc>>>;

async fn edit_cron(
    pool: &SqlitePool,
    schedules: &SchedulerHandle,
    reports: &mut Reports,
) -> Result<(), BoxError> {
    heading("3. Change a nightly schedule to every second by plain SQL, with no restart");
    for schedule in schedules.refresh().await? {
        let next = schedule.next_fire.ok_or("the report will never fire")?;
        println!("   {} is next due at {next}", schedule.name);
    }
    let edit = "UPDATE taskwheel_schedules SET cron = '* * * * * ?'";
    operator(pool, edit).await?;
    for _ in 0..3 {
        show_report(reports).await?;
    }
    Ok(())
}

async fn add_bad_cron(
    pool: &SqlitePool,
    schedules: &SchedulerHandle,
    reports: &mut Reports,
) -> Result<(), BoxError> {
    heading("4. Add a bad cron: it is reported, and stops no other schedule");
    let typo = "INSERT INTO taskwheel_schedules (name, cron) VALUES ('typo', '0 25 * * *')";
    operator(pool, typo).await?;
    until(|| !schedules.health().warnings().is_empty()).await?;
    for warning in schedules.health().warnings() {
        println!("   {}", paint(YELLOW, &format!("! {warning}")));
    }
    show_report(reports).await
}

async fn audit(pool: &SqlitePool, retried: u64) -> Result<(), BoxError> {
    heading("6. Count the ledger");
    let count = sqlx::query_as("SELECT COUNT(*), COUNT(DISTINCT user_id) FROM ledger");
    let (rows, rewarded): (u64, u64) = count.fetch_one(pool).await?;
    screen::table(&[
        ("Rewards offered", USERS + DUPLICATES),
        ("Users", USERS),
        ("Failures retried", retried),
        ("Rows in the ledger", rows),
        ("Missing", USERS.abs_diff(rewarded)),
        ("Granted twice", rows - rewarded),
    ]);
    if (rows, rewarded) != (USERS, USERS) {
        return Err("the ledger does not hold every reward exactly once".into());
    }
    let verdict = paint(GREEN, "✓ Every reward is there exactly once.");
    println!("   {verdict}");
    Ok(())
}

async fn operator(pool: &SqlitePool, statement: &'static str) -> Result<(), BoxError> {
    println!("   {}", paint(CYAN, &format!("> {statement}")));
    sqlx::query(statement).execute(pool).await?;
    Ok(())
}

async fn show_report(reports: &mut Reports) -> Result<(), BoxError> {
    let instant = timeout(WAIT_LIMIT, reports.recv()).await?.flatten();
    let instant = instant.ok_or("the report was not fired by its schedule")?;
    println!("   report ran for {} UTC", instant.time());
    Ok(())
}

async fn until(has_happened: impl Fn() -> bool) -> Result<(), BoxError> {
    let began = Instant::now();
    while !has_happened() {
        if began.elapsed() > WAIT_LIMIT {
            return Err("the tour has stalled".into());
        }
        sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
