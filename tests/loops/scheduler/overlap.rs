//! What a fire does while an earlier task of its schedule is unfinished.

use taskwheel::HandlerFn;

use crate::rig::*;

/// Two instances fire the schedule and run its tasks, for 55 seconds.
async fn run(rig: &Rig, schedule: Schedule, handler: impl Fn() -> HandlerFn) {
    rig.save(schedule).await;
    let start = |()| {
        (
            rig.scheduler().start(),
            rig.consumer().handler(handler()).start(),
        )
    };
    let _instances = [(); 2].map(start);
    sleep(secs(55)).await;
}

#[tokio::test(start_paused = true)]
async fn by_default_a_fire_is_skipped_logged_and_counted_while_a_task_runs() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    run(&rig, Schedule::new("job", "@every 10s"), || {
        rig.slow("job", secs(25))
    })
    .await;
    assert_eq!(rig.fires("job").await, [10, 40]);
    assert_eq!(logs.saying("fire skipped").len(), 3);
    assert_eq!(
        rig.store.cursors(&["job".into()]).await.unwrap().cursors[0].skips,
        3
    );
}

#[tokio::test(start_paused = true)]
async fn skip_holds_for_a_task_that_has_not_started_and_for_run_now() {
    let rig = Rig::new();
    let schedule = every(10).overlap(Overlap::Skip);
    run(&rig, schedule.clone(), || rig.quick("other")).await;
    assert_eq!(rig.store.fire_now(&schedule).await.unwrap(), Fired::Skipped);
    assert_eq!(rig.fires("job").await, [10]);
}

#[tokio::test(start_paused = true)]
async fn skip_supersedes_a_task_that_only_waits_to_retry() {
    let rig = Rig::new();
    let settings = HandlerSettings::new().retry(RetryPolicy::fixed(HOUR));
    run(&rig, every(20).overlap(Overlap::Skip), || {
        rig.failing("job").settings(settings.clone())
    })
    .await;
    assert_eq!(rig.starts(), [20, 40].map(secs));
    assert_eq!(rig.find(rig.ids()[0]).await.status, Status::Failed);
    assert_says(
        rig.error(rig.ids()[0]).await,
        "superseded by a later fire while waiting to retry after: no luck",
    );
}

#[tokio::test(start_paused = true)]
async fn a_schedule_fires_again_after_the_worker_of_its_task_is_killed() {
    let rig = Rig::new();
    rig.save(every(10).overlap(Overlap::Skip)).await;
    let _scheduler = rig.scheduler().start();
    let doomed = rig.consumer().handler(rig.stuck("job")).start();
    sleep(secs(11)).await;
    doomed.kill().await;
    let _heir = rig.consumer().handler(rig.quick("job")).start();
    rig.until(secs(65)).await;
    assert_eq!(rig.fires("job").await, [10, 50, 60]);
    assert_eq!(rig.count(Status::Succeeded).await, 3);
}

#[tokio::test(start_paused = true)]
async fn allow_runs_them_side_by_side() {
    let rig = Rig::new();
    run(&rig, every(10).overlap(Overlap::Allow), || {
        rig.slow("job", secs(25))
    })
    .await;
    assert_eq!(rig.starts(), [10, 20, 30, 40, 50].map(secs));
    assert_eq!(rig.peak("job"), 3);
}

#[tokio::test(start_paused = true)]
async fn queue_runs_them_in_order_one_at_a_time() {
    let rig = Rig::new();
    run(&rig, every(10).overlap(Overlap::Queue), || {
        rig.slow("job", secs(14))
    })
    .await;
    assert_eq!(rig.fires("job").await, [10, 20, 30, 40, 50]);
    assert_eq!(rig.starts(), [10, 24, 38, 52].map(secs));
    assert!(rig.ids().is_sorted());
}

#[tokio::test(start_paused = true)]
async fn replace_cancels_the_earlier_task_and_starts_once_it_has_stopped() {
    let rig = Rig::new();
    let handler = || {
        rig.handler("job", |task| async move {
            task.cancelled().await;
            sleep(secs(2)).await;
            Err(TaskError::interrupted())
        })
    };
    run(&rig, every(15).overlap(Overlap::Replace), handler).await;
    assert_eq!(rig.starts(), [15, 32, 47].map(secs));
    assert_eq!(
        (rig.peak("job"), rig.count(Status::Cancelled).await),
        (1, 2)
    );
}

#[tokio::test(start_paused = true)]
async fn no_other_task_may_join_the_line_of_a_schedule() {
    let rig = Rig::new();
    let intruder = task("job").serial_key("taskwheel:schedule:job");
    assert_says(
        rig.store.enqueue(intruder).await.unwrap_err(),
        r#"invalid serial_key: keys that begin with "taskwheel:schedule:" are reserved"#,
    );
    let neighbour = rig.add(task("job").serial_key("taskwheel:schedules")).await;
    assert_eq!(rig.list(TaskFilter::new()).await[0].id, neighbour);
}

#[tokio::test(start_paused = true)]
async fn a_superseded_run_is_logged_as_an_error_with_its_cause() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    rig.save(every(10).overlap(Overlap::Skip)).await;
    let settings = HandlerSettings::new().retry(RetryPolicy::fixed(HOUR));
    let _consumer = rig
        .consumer()
        .handler(rig.failing("job").settings(settings))
        .start();
    let _scheduler = rig.scheduler().start();
    sleep(secs(25)).await;
    let [event] = &logs.saying("task failed")[..] else {
        panic!("{}", logs.text());
    };
    assert_eq!([&event["level"], &event["schedule"]], ["ERROR", "job"]);
    assert_eq!(event["error"], rig.error(TaskId::new(1)).await);
}
