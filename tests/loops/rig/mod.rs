//! A store with a clock that a test can set, and the means to start and stop loops over it.

mod faults;
mod journal;
mod logs;
mod wire;

pub(crate) use std::time::Duration;
use std::{ops::Deref, sync::Arc};

pub(crate) use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
pub(crate) use taskwheel::{Error, TaskRecord, prelude::*};
use taskwheel::{Intake, IntakeHandle, MessageSource};
pub(crate) use tokio::time::sleep;
use tokio::{sync::oneshot, task::JoinHandle, time::Instant};

pub(crate) use self::{
    faults::{Fault, Flaky},
    journal::Journal,
    logs::Logs,
    wire::Call,
};

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) const MINUTE: Duration = secs(60);
pub(crate) const HOUR: Duration = secs(3600);
pub(crate) const DAY: Duration = secs(86_400);

/// Lets the loops do all that takes no time.
pub(crate) async fn run_ready_work() {
    sleep(ms(1)).await;
}

pub(crate) fn task(kind: &str) -> NewTask {
    NewTask::new(kind, ())
}

pub(crate) fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{text:?} does not say {part:?}");
}

#[track_caller]
pub(crate) fn assert_within<T: PartialOrd + std::fmt::Debug>(value: T, low: T, high: T) {
    assert!(
        low <= value && value <= high,
        "{value:?} is not within {low:?} and {high:?}"
    );
}

/// Derefs to its [`Journal`].
pub(crate) struct Rig {
    pub(crate) store: MemoryStore,
    /// The store's time when the test began.
    pub(crate) start: DateTime<Utc>,
    origin: Instant,
    steps: Arc<Mutex<TimeDelta>>,
    journal: Journal,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::at("2030-01-01T00:00:00Z")
    }

    pub(crate) fn at(start: &str) -> Self {
        let (start, origin) = (time(start), Instant::now());
        let steps = Arc::new(Mutex::new(TimeDelta::zero()));
        let stepped = Arc::clone(&steps);
        Self {
            store: MemoryStore::new().clock(move || start + origin.elapsed() + *stepped.lock()),
            start,
            origin,
            steps,
            journal: Journal::new(),
        }
    }

    /// Sets the store's clock on or back, and leaves the process's timers alone.
    pub(crate) fn step_clock(&self, seconds: i64) {
        *self.steps.lock() += TimeDelta::seconds(seconds);
    }

    /// Sleeps until this long after the test began.
    pub(crate) async fn until(&self, elapsed: Duration) {
        tokio::time::sleep_until(self.origin + elapsed).await;
    }

    /// One process's connection to the store.
    pub(crate) fn flaky(&self) -> Flaky {
        Flaky {
            store: self.store.clone(),
            wire: Arc::default(),
        }
    }

    pub(crate) fn consumer(&self) -> Consumer<MemoryStore> {
        Consumer::new(self.store.clone())
    }

    pub(crate) fn scheduler(&self) -> DynamicScheduler<MemoryStore, MemoryStore> {
        DynamicScheduler::new(self.store.clone(), self.store.clone())
    }

    pub(crate) async fn add(&self, task: NewTask) -> TaskId {
        self.store.enqueue(task).await.unwrap().id()
    }

    pub(crate) async fn add_many(&self, count: usize, task: NewTask) -> Vec<TaskId> {
        let added = self.store.enqueue_all(std::iter::repeat_n(task, count));
        added.await.unwrap().iter().map(Enqueued::id).collect()
    }

    pub(crate) async fn save(&self, schedule: Schedule) {
        self.store.save(schedule).await.unwrap();
    }

    pub(crate) async fn find(&self, id: TaskId) -> TaskRecord {
        self.store.find_task(id).await.unwrap()
    }

    /// A task's status, attempts and recoveries.
    pub(crate) async fn state(&self, id: TaskId) -> (Status, u32, u32) {
        let task = self.find(id).await;
        (task.status, task.attempts, task.recoveries)
    }

    pub(crate) async fn error(&self, id: TaskId) -> String {
        self.find(id).await.last_error.unwrap()
    }

    pub(crate) async fn list(&self, filter: TaskFilter) -> Vec<taskwheel::TaskSummary> {
        let mut request = ListRequest::new(filter).oldest_first().limit(1000);
        let mut tasks = Vec::new();
        loop {
            let page = self.store.list_tasks(&request).await.unwrap();
            tasks.extend(page.items);
            if page.next.is_none() {
                return tasks;
            }
            request.cursor = page.next;
        }
    }

    pub(crate) async fn count(&self, status: Status) -> usize {
        self.list(TaskFilter::new().status(status)).await.len()
    }

    /// The instants for which `schedule` has tasks, in seconds from the start.
    pub(crate) async fn fires(&self, schedule: &str) -> Vec<i64> {
        let tasks = self.list(TaskFilter::new().schedule(schedule)).await;
        let instants = tasks
            .into_iter()
            .map(|task| task.origin.unwrap().scheduled_for);
        instants.map(|at| (at - self.start).num_seconds()).collect()
    }
}

impl Deref for Rig {
    type Target = Journal;

    fn deref(&self) -> &Journal {
        &self.journal
    }
}

/// A schedule whose fires do not depend on its tasks being run.
pub(crate) fn every(seconds: u64) -> Schedule {
    Schedule::new("job", format!("@every {seconds}s")).overlap(Overlap::Allow)
}

/// A loop that runs until it is stopped, killed or dropped. Derefs to its handle.
#[must_use]
pub(crate) struct Running<H> {
    handle: H,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<(), Error>>,
}

impl<H> Running<H> {
    /// Answers with how long the stop took.
    pub(crate) async fn stop(self) -> Duration {
        let asked = Instant::now();
        self.stop.send(()).expect("the loop has ended by itself");
        self.task.await.unwrap().unwrap();
        asked.elapsed()
    }

    /// Drops the loop's future, which gives it no chance to tell the store anything.
    pub(crate) async fn kill(self) {
        self.task.abort();
        assert!(self.task.await.unwrap_err().is_cancelled());
    }
}

impl<H> Deref for Running<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.handle
    }
}

pub(crate) trait Start {
    type Handle;

    fn start(self) -> Running<Self::Handle>;
}

impl<S: TaskStore> Start for Consumer<S> {
    type Handle = ConsumerHandle;

    fn start(self) -> Running<ConsumerHandle> {
        let (handle, (stop, stopped)) = (self.handle(), oneshot::channel());
        let task = tokio::spawn(self.run(stopped));
        Running { handle, stop, task }
    }
}

impl<R: ScheduleSource, S: TaskStore> Start for DynamicScheduler<R, S> {
    type Handle = SchedulerHandle;

    fn start(self) -> Running<SchedulerHandle> {
        let (handle, (stop, stopped)) = (self.handle(), oneshot::channel());
        let task = tokio::spawn(self.run(stopped));
        Running { handle, stop, task }
    }
}

impl<R: MessageSource, S: TaskStore> Start for Intake<R, S> {
    type Handle = IntakeHandle;

    fn start(self) -> Running<IntakeHandle> {
        let (handle, (stop, stopped)) = (self.handle(), oneshot::channel());
        let task = tokio::spawn(self.run(stopped));
        Running { handle, stop, task }
    }
}

impl Flaky {
    pub(crate) fn consumer(&self) -> Consumer<Self> {
        Consumer::new(self.clone())
    }

    pub(crate) fn scheduler(&self) -> DynamicScheduler<Self, Self> {
        DynamicScheduler::new(self.clone(), self.clone())
    }
}

/// A source such as a user's own table: it checks nothing, and announces nothing.
#[derive(Clone, Default)]
pub(crate) struct Table(Arc<Mutex<Vec<Schedule>>>);

impl Table {
    pub(crate) fn set(&self, rows: impl IntoIterator<Item = Schedule>) {
        *self.0.lock() = Vec::from_iter(rows);
    }
}

#[async_trait]
impl ScheduleSource for Table {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        Ok(self.0.lock().clone())
    }
}
