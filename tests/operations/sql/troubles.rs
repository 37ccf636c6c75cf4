//! Each trouble is found, and is no longer found once its advice is followed.

use taskwheel::Trouble;

use super::*;
use crate::troubles::{assert_healthy, only_finding};

sql_tests! {
    nothing_is_consumed,
    something_ran_twice,
    the_backlog_grows,
    the_backlog_grows_behind_a_serial_key,
    a_process_is_stuck,
    a_task_stays_in_processing,
    a_schedule_is_invalid,
}

async fn setup(database: &Database) -> (AnyStore, Operations) {
    let store = database.store().await;
    (store.clone(), Operations::new(store.clone()).source(store))
}

async fn nothing_is_consumed(database: &Database) {
    let (store, operations) = setup(database).await;
    let lease = Lease::new(["EX-7"], 60 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    enqueue(&store, task("ex_7")).await;
    let finding = only_finding(&operations, Trouble::NotConsumed).await;
    assert_has(&finding, r#"handles "ex_7", and "EX-7" is spelled nearly"#);

    drain(&store, "ex_7").await;
    assert_healthy(&operations).await;

    store.pause_kind("EX-7").await.unwrap();
    enqueue(&store, task("EX-7")).await;
    let finding = only_finding(&operations, Trouble::NotConsumed).await;
    assert_has(finding, "is paused; waiting: 1");

    store.resume_kind("EX-7").await.unwrap();
    assert_healthy(&operations).await;
}

async fn something_ran_twice(database: &Database) {
    let (store, operations) = setup(database).await;
    let id = enqueue(&store, task("mail").key("ada")).await;
    claim(&store, "mail").await;
    expire_leases(&store).await;
    let consumer = Consumer::new(store.clone()).handler(taking("mail", Duration::ZERO));
    consumer.run(operations.wait(id, MINUTE)).await.unwrap();
    let finding = only_finding(&operations, Trouble::RanTwice).await;
    assert_eq!(finding.task, Some(id));

    let old = enqueue(&store, task("old").run_at(ago(61 * MINUTE))).await;
    let age =
        "UPDATE taskwheel_tasks SET status = 'succeeded', recoveries = 1, finished_at = run_at";
    sql(&store, &format!("{age} WHERE id = {old}")).await;
    store.delete_task(id).await.unwrap();
    assert_healthy(&operations).await;
}

async fn the_backlog_grows(database: &Database) {
    let (store, operations) = setup(database).await;
    let late = task("mail").run_at(ago(10 * MINUTE));
    store.enqueue_all(vec![late; 20]).await.unwrap();
    claim(&store, "mail").await;
    let finding = only_finding(&operations, Trouble::Backlog).await;
    assert_has(finding, "due: 19, processing: 1");
    assert_healthy(&operations.clone().max_due_age(60 * MINUTE)).await;

    drain(&store, "mail").await;
    assert_healthy(&operations).await;
}

async fn the_backlog_grows_behind_a_serial_key(database: &Database) {
    let (store, operations) = setup(database).await;
    let step = task("mail").serial_key("ada");
    let head = enqueue(&store, step.clone().delay(60 * MINUTE)).await;
    enqueue(&store, step.run_at(ago(10 * MINUTE))).await;
    let lease = Lease::new(["mail"], 60 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    drain(&store, "mail").await;
    let finding = only_finding(&operations, Trouble::Backlog).await;
    assert_has(finding, "blocked: 1");

    store.cancel_task(head).await.unwrap();
    drain(&store, "mail").await;
    assert_healthy(&operations).await;
}

async fn a_process_is_stuck(database: &Database) {
    let (store, operations) = setup(database).await;
    let lease = Lease::new(["mail"], 60 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    enqueue(&store, task("mail").run_at(ago(2 * MINUTE))).await;
    let finding = only_finding(&operations, Trouble::Stuck).await;
    assert_has(finding, &lease.consumer);

    drain(&store, "mail").await;
    assert_healthy(&operations).await;
}

async fn a_task_stays_in_processing(database: &Database) {
    let (store, operations) = setup(database).await;
    let id = enqueue(&store, task("mail").run_at(ago(20 * MINUTE))).await;
    claim(&store, "mail").await;
    assert_healthy(&operations).await;

    sql(&store, "UPDATE taskwheel_tasks SET started_at = run_at").await;
    let finding = only_finding(&operations, Trouble::StaysProcessing).await;
    assert_has(&finding, "has been running on");
    assert_eq!(finding.task, Some(id));

    expire_leases(&store).await;
    let finding = only_finding(&operations, Trouble::StaysProcessing).await;
    assert_has(&finding, "whose lease has expired");
    assert_eq!(finding.task, Some(id));
}

async fn a_schedule_is_invalid(database: &Database) {
    let (store, operations) = setup(database).await;
    let insert = "INSERT INTO taskwheel_schedules (name, cron) VALUES ('report', '0 25 * * *')";
    sql(&store, insert).await;
    let finding = only_finding(&operations, Trouble::InvalidSchedule).await;
    assert_eq!(finding.schedule.as_deref(), Some("report"));

    sql(&store, "UPDATE taskwheel_schedules SET cron = '0 2 * * *'").await;
    let findings = operations.diagnose().await.unwrap().findings;
    let troubles = Vec::from_iter(findings.iter().map(|finding| finding.trouble));
    assert_eq!(troubles, [Trouble::NotConsumed, Trouble::NotFiring]);
}
