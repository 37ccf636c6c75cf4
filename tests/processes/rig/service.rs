//! The inside of a worker process: a consumer and a scheduler that record what they do.

mod mixture;
mod workflows;

use std::{
    collections::HashMap,
    io::{self, Write},
    panic::resume_unwind,
    process,
    sync::{LazyLock, Mutex},
    time::Duration,
};

use chrono::Utc;
use sqlx::AssertSqlSafe;
use taskwheel::{Joined, prelude::*};
use tokio::{runtime, sync::watch, task::block_in_place, time::sleep};

use super::protocol::{Ending, Event, Instruction, Job, KIND, Record, Setup};

static INSTRUCTIONS: LazyLock<watch::Sender<HashMap<TaskId, Ending>>> =
    LazyLock::new(Default::default);

/// Works until SIGTERM, or until the test that started it is gone.
pub(crate) async fn main() -> ! {
    // The test harness has left a line unfinished.
    println!();
    record(Event::Spawned);
    let line = io::stdin().lines().next().unwrap().unwrap();
    let setup = serde_json::from_str(&line).unwrap();
    std::thread::spawn(|| {
        for line in io::stdin().lines() {
            let (task, ending): Instruction = serde_json::from_str(&line.unwrap()).unwrap();
            INSTRUCTIONS.send_modify(|instructions| _ = instructions.insert(task, ending));
        }
        process::exit(1);
    });
    tracing_subscriber::fmt()
        .with_env_filter("taskwheel=warn")
        .with_ansi(false)
        .without_time()
        .with_writer(Mutex::new(Log))
        .init();
    if let Err(error) = serve(setup).await {
        record(Event::Refused(error.to_string()));
        process::exit(1);
    }
    process::exit(0)
}

async fn serve(setup: Setup) -> Result<(), taskwheel::Error> {
    let stop = shutdown_signal();
    let mut store = taskwheel::connect(&setup.url).await?.timeout(setup.timeout);
    if setup.poll_only {
        store = store.poll_only();
    }
    let jobs = Jobs {
        store: store.clone(),
        timeout: setup.handler_timeout,
    };
    let mut consumer = Consumer::new(store.clone());
    if setup.has_more_kinds {
        consumer = consumer.batch_handler(jobs.bulk()).handler(jobs.alert());
    }
    let consumer = match setup.batch_size {
        Some(size) => consumer.batch_handler(Batches(jobs).size(size)),
        None => consumer.handler(jobs),
    };
    let mut consumer = consumer
        .concurrency(setup.concurrency)
        .lease(setup.lease)
        .grace(setup.grace)
        .poll_interval(setup.poll_interval)
        .max_recoveries(setup.max_recoveries);
    if let Some(period) = setup.retention {
        let failed = setup.has_more_kinds.then_some(period);
        consumer = consumer.retention(
            Retention::default()
                .finished(period)
                .keyed(period)
                .failed(failed),
        );
    }
    let source = Source {
        store: store.clone(),
        own_cron: setup.own_cron,
    };
    let scheduler = DynamicScheduler::new(source, store.clone());
    let operations = Operations::new(store.clone())
        .consumer(consumer.handle())
        .scheduler(scheduler.handle());
    tokio::spawn(record_health(operations, consumer.handle()));
    tokio::spawn(enqueue(store, setup.enqueues));
    tokio::try_join!(consumer.run(stop.clone()), scheduler.run(stop)).map(drop)
}

async fn record_health(operations: Operations, consumer: ConsumerHandle) {
    let (mut was_good, mut earlier) = (false, consumer.counts());
    for round in 1.. {
        sleep(Duration::from_millis(50)).await;
        let (health, counts) = (operations.health(), consumer.counts());
        // Loops that have yet to finish a round have not failed one either.
        let good = health.is_healthy() && health.last_progress().is_some();
        if good != was_good || (!health.is_healthy() && round % 20 == 0) {
            let text = health.to_string();
            record(Event::Health { good, text });
        }
        if counts.lost != earlier.lost {
            record(Event::Lost(counts.lost));
        }
        if counts.succeeded > 0 && earlier.succeeded == 0 {
            record(Event::FirstSuccess);
        }
        (was_good, earlier) = (good, counts);
    }
}

async fn enqueue(store: AnyStore, count: i64) {
    let first = i64::from(process::id()) * count;
    for number in first..first + count {
        if let Err(error) = store.enqueue(Job::Ledger(number).task()).await {
            record(Event::Refused(error.to_string()));
        }
    }
}

#[derive(Clone)]
struct Jobs {
    store: AnyStore,
    timeout: Duration,
}

#[async_trait]
impl TaskHandler for Jobs {
    const KIND: &'static str = KIND;
    type Payload = Job;

    fn settings(&self) -> HandlerSettings {
        HandlerSettings::new().timeout(self.timeout)
    }

    async fn handle(&self, task: Task<Job>) -> Result<(), TaskError> {
        let job = *task.payload();
        let is_recorded = !matches!(job, Job::Nothing | Job::Ledger(_) | Job::Tick);
        let _run = is_recorded.then(|| Run::start(task.id()));
        match job {
            Job::Nothing => {}
            Job::Ledger(number) => self.write(&task, number, drop).await?,
            Job::Tick => {
                let instant = task.scheduled_for().unwrap().timestamp();
                self.write(&task, -instant, drop).await?;
            }
            Job::Sleep { millis } => sleep(Duration::from_millis(millis)).await,
            Job::Edit { key, edit } => {
                let task = task.id();
                record(Event::Edited { task, key, edit });
                sleep(Duration::from_millis(30)).await;
            }
            Job::Held => self.follow_instruction(&task).await?,
            Job::Blocking => {
                block_in_place(|| {
                    runtime::Handle::current().block_on(self.follow_instruction(&task))
                })?;
            }
            Job::Beating => loop {
                record(Event::Beat(task.id()));
                sleep(Duration::from_millis(20)).await;
            },
            Job::Order(number) => self.order(&task, number).await?,
            Job::Mixture(number) => self.mixture(&task, number).await?,
            Job::Spread(first) => {
                self.write(&task, first + i64::from(task.shard().index), drop)
                    .await?
            }
            Job::Deliver(order) => _ = self.store.signal(order, "delivered", order).await?,
            Job::Parent(count) => self.parent(&task, count).await?,
            Job::HeldStep => self.held_step(&task).await?,
            Job::Shard { .. } => self.shard(&task).await?,
            Job::Abort => process::abort(),
            Job::Error => return Err("it cannot be done".into()),
            // Unlike `panic!`, this prints nothing.
            Job::Panic => resume_unwind(Box::new("a bug")),
        }
        Ok(())
    }

    async fn after_shards(&self, task: Task<Job>, _: Joined) -> Result<(), TaskError> {
        match task.payload() {
            Job::Shard { .. } => self.sum_up(&task).await,
            _ => Ok(()),
        }
    }
}

/// Writes the ledger entries of a batch together, after it has done its other jobs one by one.
struct Batches(Jobs);

#[async_trait]
impl BatchHandler for Batches {
    const KIND: &'static str = KIND;
    type Payload = Job;

    fn settings(&self) -> HandlerSettings {
        let soon = RetryPolicy::fixed(Duration::from_millis(100));
        self.0.settings().max_attempts(3).retry(soon)
    }

    async fn handle_batch(&self, batch: TaskBatch<Job>) -> Result<(), TaskError> {
        let mut rows = Vec::new();
        for task in &batch {
            match task.payload() {
                Job::Ledger(number) => rows.push(format!("({number})")),
                _ => self.0.handle(task.clone()).await?,
            }
        }
        let insert = AssertSqlSafe(format!(
            "INSERT INTO ledger (entry) VALUES {}",
            rows.join(",")
        ));
        with_driver!(self.0.store, |store| {
            let mut tx = store.begin().await?;
            sqlx::raw_sql(insert).execute(&mut *tx).await?;
            store.complete_all_in(&mut tx, &batch).await?;
            Ok(tx.commit().await?)
        })
    }
}

impl Jobs {
    async fn follow_instruction(&self, task: &Task<Job>) -> Result<(), TaskError> {
        let id = task.id();
        match instruction_for(id).await {
            Ending::Success => Ok(()),
            Ending::Failure => Err(TaskError::permanent("it was told to fail")),
            Ending::Ledger => self.write(task, id.get(), drop).await,
            Ending::StallBeforeCommit => self.write(task, id.get(), stall).await,
        }
    }

    async fn write(
        &self,
        task: &TaskContext,
        number: i64,
        before_commit: fn(TaskId),
    ) -> Result<(), TaskError> {
        with_driver!(self.store, |store| {
            let mut tx = store.begin().await?;
            entry(number).execute(&mut *tx).await?;
            store.complete_in(&mut tx, task).await?;
            before_commit(task.id());
            Ok(tx.commit().await?)
        })
    }
}

fn entry(number: i64) -> sqlx::RawSql {
    sqlx::raw_sql(AssertSqlSafe(format!(
        "INSERT INTO ledger (entry) VALUES ({number})"
    )))
}

async fn instruction_for(task: TaskId) -> Ending {
    let mut instructions = INSTRUCTIONS.subscribe();
    let told = instructions.wait_for(|instructions| instructions.contains_key(&task));
    told.await.unwrap()[&task]
}

/// Blocks the thread, so that the consumer cannot drop the transaction.
fn stall(task: TaskId) {
    record(Event::Stalled);
    let mut instructions = INSTRUCTIONS.subscribe();
    let told = instructions.wait_for(|instructions| matches!(instructions[&task], Ending::Ledger));
    block_in_place(|| runtime::Handle::current().block_on(told).map(drop)).unwrap();
}

struct Run(TaskId);

impl Run {
    fn start(task: TaskId) -> Self {
        record(Event::Started(task));
        Self(task)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        record(Event::Ended(self.0));
    }
}

struct Source {
    store: AnyStore,
    own_cron: Option<String>,
}

#[async_trait]
impl ScheduleSource for Source {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        let schedules = match &self.own_cron {
            Some(cron) => vec![Job::Tick.schedule("tick", cron)],
            None => self.store.schedules().await?,
        };
        for schedule in &schedules {
            record(Event::Read(schedule.get_cron().to_owned()));
        }
        Ok(schedules)
    }

    async fn schedules_named(&self, names: &[String]) -> Result<Vec<Schedule>, BoxError> {
        match self.own_cron {
            Some(_) => self.schedules().await,
            None => self.store.schedules_named(names).await,
        }
    }

    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        self.store.revision().await
    }
}

struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        record(Event::Logged(String::from_utf8_lossy(line).trim().into()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The line is in the pipe when this returns, so it outlives a kill.
fn record(event: Event) {
    let (worker, at) = (process::id(), Utc::now());
    let line = serde_json::to_string(&Record { worker, at, event });
    println!("{}", line.unwrap());
}
