//! What a report and the diagnosis say of a schedule, beside what real schedulers do with it.

use std::sync::Arc;

use parking_lot::Mutex;
use taskwheel::{
    Finding, ScheduleReport, Trouble,
    chrono::{DateTime, TimeDelta, Utc},
};
use tokio::{sync::oneshot, task::JoinHandle, time::Instant};

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

/// A store whose clock starts at midnight UTC on Tuesday 1 January 2030, and can be set.
struct Service {
    store: MemoryStore,
    operations: Operations,
    offset: Arc<Mutex<TimeDelta>>,
}

struct Scheduler(
    oneshot::Sender<()>,
    JoinHandle<Result<(), taskwheel::Error>>,
);

impl Scheduler {
    async fn start(scheduler: DynamicScheduler<impl ScheduleSource, MemoryStore>) -> Self {
        let (stop, stopped) = oneshot::channel();
        let running = tokio::spawn(scheduler.run(stopped));
        sleep(Duration::from_millis(1)).await;
        Self(stop, running)
    }

    async fn stop(self) {
        drop(self.0);
        self.1.await.unwrap().unwrap();
    }
}

impl Service {
    async fn with(schedule: Schedule) -> Self {
        let start: DateTime<Utc> = "2030-01-01T00:00:00Z".parse().unwrap();
        let (origin, offset) = (Instant::now(), Arc::new(Mutex::new(TimeDelta::zero())));
        let set = Arc::clone(&offset);
        let store = MemoryStore::new().clock(move || start + origin.elapsed() + *set.lock());
        store.save(schedule).await.unwrap();
        Self {
            operations: Operations::new(store.clone()).source(store.clone()),
            store,
            offset,
        }
    }

    fn scheduler(&self) -> DynamicScheduler<MemoryStore, MemoryStore> {
        DynamicScheduler::new(self.store.clone(), self.store.clone())
    }

    async fn consume(&self, time: Duration) {
        let consumer = Consumer::new(self.store.clone()).handler(taking("job", time));
        start(
            consumer
                .lease(HOUR)
                .poll_interval(HOUR)
                .heartbeat_interval(HOUR),
        )
        .await;
    }

    async fn report(&self) -> ScheduleReport {
        self.operations.find_schedule("job").await.unwrap()
    }

    async fn next_fire(&self) -> String {
        self.report().await.next_fire.unwrap().to_rfc3339()
    }

    /// The diagnosis's findings about the schedule, which must be those of its report.
    async fn findings(&self) -> Vec<Finding> {
        let mut findings = self.operations.diagnose().await.unwrap().findings;
        findings.retain(|finding| finding.schedule.is_some());
        assert_eq!(findings, self.report().await.findings);
        findings
    }

    async fn only_finding(&self, trouble: Trouble) -> Finding {
        let mut findings = self.findings().await;
        assert_eq!(
            Vec::from_iter(findings.iter().map(|it| it.trouble)),
            [trouble]
        );
        findings.remove(0)
    }

    /// The instants that have fired, oldest first.
    async fn fires(&self) -> Vec<String> {
        let runs = self.operations.schedule_history("job", None, 1000).await;
        let instants = runs.unwrap().items.into_iter().map(|run| run.scheduled_for);
        instants
            .rev()
            .map(|at| at.format("%d %T").to_string())
            .collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_fires_in_one_zone_which_is_the_one_shown() {
    let service = Service::with(Schedule::new("job", "0 9 * * *")).await;
    service.consume(SECOND).await;
    let in_zone = |zone| {
        let scheduler = service.scheduler().default_timezone(zone);
        Scheduler::start(
            scheduler
                .poll_interval(10 * MINUTE)
                .heartbeat_interval(10 * MINUTE),
        )
    };
    let (old, _new) = (in_zone("Asia/Tokyo").await, in_zone("Europe/Berlin").await);
    assert_eq!(service.next_fire().await, "2030-01-02T09:00:00+09:00");
    let finding = service.only_finding(Trouble::DefaultsDiffer).await;
    assert_has(finding, "(Asia/Tokyo), and not by those of");
    sleep(36 * HOUR).await;
    assert_eq!(service.fires().await, ["02 00:00:00"]);

    old.stop().await;
    assert_eq!(service.next_fire().await, "2030-01-03T09:00:00+01:00");
    sleep(24 * HOUR).await;
    assert_eq!(service.fires().await, ["02 00:00:00", "03 08:00:00"]);
    assert_eq!(service.findings().await, []);
}

#[tokio::test(start_paused = true)]
async fn an_edit_is_shown_under_the_defaults_of_a_scheduler_that_has_stopped() {
    let service = Service::with(Schedule::new("job", "@daily")).await;
    service.consume(SECOND).await;
    let scheduler = service.scheduler().default_timezone("Asia/Tokyo");
    Scheduler::start(scheduler).await.stop().await;
    let edited = Schedule::new("job", "0 10 * * *");
    service.store.save(edited).await.unwrap();
    assert_eq!(service.next_fire().await, "2030-01-01T10:00:00+09:00");
    assert!(service.report().await.unread);
    assert_has(
        service.only_finding(Trouble::NotFiring).await,
        "no live scheduler",
    );
}

#[tokio::test(start_paused = true)]
async fn a_row_that_no_live_scheduler_reads_is_shown_as_such_and_changes_no_other() {
    let service = Service::with(Schedule::new("job", "@daily")).await;
    service.consume(SECOND).await;
    let own = |name| DynamicScheduler::new([Schedule::new(name, "@hourly")], service.store.clone());
    let _other = Scheduler::start(own("other")).await;
    let report = service.report().await;
    assert_eq!((report.unread, report.next_fire), (true, None));
    assert_has(
        service.only_finding(Trouble::NotFiring).await,
        "other sources",
    );

    let real = Scheduler::start(own("job")).await;
    service.store.pause_schedule("job").await.unwrap();
    assert_has(
        service.only_finding(Trouble::NotFiring).await,
        "a schedule of that name",
    );
    real.stop().await;
    sleep(HOUR + 10 * MINUTE).await;
    service.store.delete_schedule("job").await.unwrap();
    sleep(10 * MINUTE).await;
    let _real = Scheduler::start(own("job")).await;
    assert_eq!(service.fires().await, ["01 01:00:00"]);
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_fired_under_a_wrong_clock_is_diagnosed_and_a_reset_mends_it() {
    let service = Service::with(Schedule::new("job", "* * * * * *").misfire(Misfire::Skip)).await;
    *service.offset.lock() = TimeDelta::days(30);
    let _scheduler = Scheduler::start(service.scheduler()).await;
    sleep(3 * SECOND).await;
    *service.offset.lock() = TimeDelta::zero();
    service.consume(Duration::ZERO).await;
    sleep(MINUTE).await;
    assert_eq!(service.next_fire().await, "2030-01-31T00:00:04+00:00");
    assert_has(
        service.only_finding(Trouble::NotFiring).await,
        "clock was ahead",
    );

    // The run that was enqueued for a month ahead would make every later fire skip.
    assert_eq!(service.operations.reset_schedule("job").await.unwrap(), 1);
    sleep(3 * SECOND).await;
    assert_eq!(service.fires().await.last().unwrap(), "01 00:01:06");
    assert_eq!(service.findings().await, []);
}

#[tokio::test(start_paused = true)]
async fn a_long_catch_up_is_diagnosed_and_a_reset_ends_it() {
    for overlap in [Overlap::Skip, Overlap::Queue] {
        let minutely = Schedule::new("job", "* * * * *").misfire(Misfire::All);
        let service = Service::with(minutely.overlap(overlap)).await;
        sleep(24 * HOUR).await;
        service.consume(20 * SECOND).await;
        let _scheduler = Scheduler::start(service.scheduler()).await;
        sleep(30 * SECOND).await;
        assert_has(service.only_finding(Trouble::CatchingUp).await, "behind");

        service.operations.reset_schedule("job").await.unwrap();
        sleep(MINUTE).await;
        let succeeded = ListRequest::new(TaskFilter::new().status(Status::Succeeded));
        let succeeded = service.store.list_tasks(&succeeded).await.unwrap().items;
        assert_eq!(succeeded.len(), 3, "{overlap}");
        assert_eq!(service.fires().await.last().unwrap(), "02 00:01:00");
        assert_eq!(service.findings().await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_whose_latest_runs_all_failed_is_diagnosed_until_one_succeeds() {
    for overlap in [Overlap::Skip, Overlap::Allow, Overlap::Replace] {
        let minutely = Schedule::new("job", "* * * * *").overlap(overlap);
        let service = Service::with(minutely.clone().payload(true)).await;
        let handler = handler_fn("job", |task: Task<bool>| async move {
            match task.payload() {
                true => Ok(()),
                false => Err(std::io::Error::other("no printer").into()),
            }
        });
        let settings = HandlerSettings::new().retry(RetryPolicy::fixed(HOUR));
        start(Consumer::new(service.store.clone()).handler(handler.settings(settings))).await;
        let _scheduler = Scheduler::start(service.scheduler()).await;
        sleep(MINUTE + SECOND).await;

        service
            .store
            .save(minutely.clone().payload(false))
            .await
            .unwrap();
        sleep(MINUTE).await;
        assert_eq!(service.findings().await, [], "one failure is no pattern");
        sleep(MINUTE).await;
        assert_has(
            service.only_finding(Trouble::FailingSchedule).await,
            "no printer",
        );

        service.store.save(minutely.payload(true)).await.unwrap();
        sleep(MINUTE).await;
        assert_eq!(service.findings().await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_whose_kind_nobody_handles_is_diagnosed_before_it_fires() {
    let service = Service::with(Schedule::new("job", "@yearly").kind("jobs")).await;
    service.consume(SECOND).await;
    let _scheduler = Scheduler::start(service.scheduler()).await;
    let finding = service.only_finding(Trouble::NotConsumed).await;
    assert_has(
        finding,
        r#"handles "jobs", and "job" is spelled nearly the same"#,
    );
    service.store.pause_schedule("job").await.unwrap();
    assert_eq!(service.findings().await, []);
}
