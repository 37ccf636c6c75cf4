//! Each trouble is found, and is no longer found once its advice is followed.

use taskwheel::{Finding, Trouble};

use super::*;

pub(crate) async fn only_finding(operations: &Operations, trouble: Trouble) -> Finding {
    let mut findings = operations.diagnose().await.unwrap().findings;
    let troubles: Vec<_> = findings.iter().map(|finding| finding.trouble).collect();
    assert_eq!(troubles, [trouble], "{findings:#?}");
    findings.remove(0)
}

pub(crate) async fn assert_healthy(operations: &Operations) {
    let diagnosis = operations.diagnose().await.unwrap();
    assert!(diagnosis.is_healthy(), "{diagnosis:#?}");
}

fn setup() -> (MemoryStore, Operations) {
    let store = MemoryStore::new();
    (store.clone(), Operations::new(store.clone()).source(store))
}

#[tokio::test(start_paused = true)]
async fn nothing_is_consumed_because_a_kind_is_misspelled() {
    let (store, operations) = setup();
    start(Consumer::new(store.clone()).handler(taking("EX-7", SECOND))).await;
    enqueue(&store, task("ex_7")).await;

    let finding = only_finding(&operations, Trouble::NotConsumed).await;
    assert_has(&finding, r#"handles "ex_7", and "EX-7" is spelled nearly"#);
    assert_eq!(finding.kind.as_deref(), Some("ex_7"));

    start(Consumer::new(store).handler(taking("ex_7", SECOND))).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn nothing_is_consumed_because_a_kind_is_paused() {
    let (store, operations) = setup();
    store.pause_kind("mail").await.unwrap();
    start(Consumer::new(store.clone()).handler(taking("mail", SECOND))).await;
    assert_healthy(&operations).await;

    enqueue(&store, task("mail")).await;
    sleep(10 * MINUTE).await;
    assert_has(
        only_finding(&operations, Trouble::NotConsumed).await,
        "is paused",
    );

    store.resume_kind("mail").await.unwrap();
    sleep(SECOND / 10).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn something_ran_twice() {
    let (store, operations) = setup();
    let id = enqueue(&store, task("mail")).await;
    claim_and_die(&store, "mail").await;
    start(Consumer::new(store).handler(taking("mail", MINUTE))).await;
    assert_eq!(
        only_finding(&operations, Trouble::RanTwice).await.task,
        Some(id)
    );

    operations.wait(id, 2 * MINUTE).await.unwrap();
    assert_eq!(
        only_finding(&operations, Trouble::RanTwice).await.task,
        Some(id)
    );

    sleep(60 * MINUTE).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn the_backlog_grows() {
    let (store, operations) = setup();
    store.enqueue_all(vec![task("mail"); 20]).await.unwrap();
    let consumer = Consumer::new(store.clone()).handler(taking("mail", MINUTE));
    start(consumer.concurrency(1)).await;
    sleep(4 * MINUTE).await;
    assert_healthy(&operations).await;

    sleep(MINUTE + 30 * SECOND).await;
    let finding = only_finding(&operations, Trouble::Backlog).await;
    assert_has(&finding, "due for 5m 30s; due: 14, processing: 1");
    assert_healthy(&operations.clone().max_due_age(10 * MINUTE)).await;

    store
        .set_limits("mail", KindLimits::new().concurrency(1))
        .await
        .unwrap();
    assert_has(
        only_finding(&operations, Trouble::Backlog).await,
        "limits (1 at once)",
    );

    store.set_limits("mail", KindLimits::new()).await.unwrap();
    start(Consumer::new(store).handler(taking("mail", MINUTE))).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn the_backlog_grows_behind_a_head_that_keeps_failing() {
    let (store, operations) = setup();
    let head = enqueue(&store, task("charge").serial_key("ada")).await;
    enqueue(&store, task("mail").serial_key("ada").delay(10 * MINUTE)).await;
    let failing = handler_fn("charge", |_: Task<()>| async {
        Err(TaskError::retry_after(60 * MINUTE, "card declined"))
    });
    let consumer = Consumer::new(store.clone()).handler(failing);
    start(consumer.handler(taking("mail", SECOND))).await;
    sleep(14 * MINUTE).await;
    assert_healthy(&operations).await;

    sleep(2 * MINUTE).await;
    let finding = only_finding(&operations, Trouble::Backlog).await;
    assert_has(finding, "due for 6m, behind another with its serial key");

    store.cancel_task(head).await.unwrap();
    sleep(2 * SECOND).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn a_process_renews_its_lease_and_claims_nothing() {
    let (store, operations) = setup();
    let lease = Lease::new(["mail"], 10 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    enqueue(&store, task("mail")).await;
    assert_healthy(&operations).await;

    sleep(2 * MINUTE).await;
    assert_has(
        only_finding(&operations, Trouble::Stuck).await,
        &lease.consumer,
    );
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_is_busy_or_held_by_a_rate_is_not_stuck() {
    let (store, operations) = setup();
    enqueue(&store, task("slow")).await;
    let consumer = Consumer::new(store.clone()).handler(taking("slow", 3 * MINUTE));
    start(consumer.handler(taking("mail", SECOND)).concurrency(1)).await;
    store.enqueue_all(vec![task("mail"); 2]).await.unwrap();
    sleep(2 * MINUTE).await;
    assert_healthy(&operations).await;

    let hourly = KindLimits::new().rate(Rate::new(1, 60 * MINUTE));
    store.set_limits("mail", hourly).await.unwrap();
    sleep(2 * MINUTE + 30 * SECOND).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn a_handle_shows_where_its_process_is_stuck() {
    struct Hanging;
    #[async_trait]
    impl ScheduleSource for Hanging {
        async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
            pending().await
        }
    }
    let (store, operations) = setup();
    let scheduler = DynamicScheduler::new(Hanging, store.clone());
    let consumer = start(Consumer::new(store).handler(taking("mail", SECOND))).await;
    let operations = operations.scheduler(scheduler.handle()).consumer(consumer);
    tokio::spawn(scheduler.run(pending::<()>()));
    sleep(10 * SECOND).await;

    let finding = only_finding(&operations, Trouble::Stuck).await;
    assert_has(
        finding,
        "scheduler: it has been trying to read the schedules",
    );
    assert!(!operations.health().is_healthy());
}

#[tokio::test(start_paused = true)]
async fn a_scheduler_that_died_is_missed_from_another_process() {
    let (store, operations) = setup();
    store
        .save(Schedule::new("tick", "@every 10s"))
        .await
        .unwrap();
    start(Consumer::new(store.clone()).handler(taking("tick", SECOND))).await;
    let scheduler =
        || DynamicScheduler::new(store.clone(), store.clone()).default_timezone("Asia/Tokyo");
    scheduler().run(sleep(5 * MINUTE)).await.unwrap();
    only_finding(&operations, Trouble::NotFiring).await;

    sleep(2 * MINUTE).await;
    let finding = only_finding(&operations, Trouble::Stuck).await;
    assert_eq!(finding.schedule.as_deref(), Some("tick"));

    tokio::spawn(scheduler().run(pending::<()>()));
    sleep(SECOND).await;
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn a_task_stays_in_processing_with_no_consumer() {
    let (store, operations) = setup();
    let id = enqueue(&store, task("mail")).await;
    claim_and_die(&store, "mail").await;
    let finding = only_finding(&operations, Trouble::StaysProcessing).await;
    assert_has(&finding, "whose lease has expired");
    assert_eq!(finding.task, Some(id));
}

#[tokio::test(start_paused = true)]
async fn a_task_stays_in_processing_because_its_handler_hangs() {
    let (store, operations) = setup();
    let id = enqueue(&store, task("mail")).await;
    start(Consumer::new(store.clone()).handler(taking("mail", 1000 * MINUTE))).await;
    sleep(14 * MINUTE).await;
    assert_healthy(&operations).await;

    sleep(2 * MINUTE).await;
    assert_has(
        only_finding(&operations, Trouble::StaysProcessing).await,
        "for 16m",
    );
    assert_healthy(&operations.clone().max_run_time(60 * MINUTE)).await;

    store.cancel_task(id).await.unwrap();
    operations.wait(id, MINUTE).await.unwrap();
    assert_healthy(&operations).await;
}

#[tokio::test(start_paused = true)]
async fn an_invalid_schedule_is_found_once() {
    let (store, operations) = setup();
    let source = [Schedule::new("report", "0 25 * * *")];
    let scheduler = DynamicScheduler::new(source.clone(), store);
    let operations = operations.source(source).scheduler(scheduler.handle());
    tokio::spawn(scheduler.run(pending::<()>()));
    operations.refresh().await.unwrap();

    let finding = only_finding(&operations, Trouble::InvalidSchedule).await;
    assert_has(&finding, "25");
    assert_eq!(finding.schedule.as_deref(), Some("report"));
}

#[tokio::test]
async fn a_source_that_fails_is_a_finding() {
    struct Failing;
    #[async_trait]
    impl ScheduleSource for Failing {
        async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
            Err("no such table".into())
        }
    }
    let operations = setup().1.source(Failing);
    assert_has(
        only_finding(&operations, Trouble::Stuck).await,
        "no such table",
    );
}
