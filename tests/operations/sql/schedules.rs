//! What the SQL stores remember of schedules beside their rows.

use taskwheel::{
    Trouble,
    chrono::TimeDelta,
    store::{Fire, SchedulerRegistry},
};
use tokio::task::JoinSet;

use super::*;

sql_tests! {
    a_change_counts_from_when_it_was_made_though_no_scheduler_ran,
    a_row_from_before_any_declaration_counts_as_edited_where_it_differs,
    another_process_knows_the_defaults_and_the_source_of_a_scheduler,
    only_the_cursors_of_deleted_schedules_are_removed,
    a_call_of_many_fires_answers_for_each_in_order,
}

/// Runs `scheduler` until the answer is dropped, and returns once it has fired what is due.
async fn run(scheduler: DynamicScheduler<impl ScheduleSource, AnyStore>) -> impl Drop {
    let handle = scheduler.handle();
    let running = JoinSet::from_iter([scheduler.run(pending::<()>())]);
    // The first round writes the terms, and the second fires.
    for _ in 0..2 {
        handle.refresh().await.unwrap();
    }
    running
}

async fn a_change_counts_from_when_it_was_made_though_no_scheduler_ran(database: &Database) {
    let store = database.store().await;
    let clock = async || store.cursors(&[]).await.unwrap().now;
    let secondly = |name| Schedule::new(name, "* * * * * *").overlap(Overlap::Allow);
    for name in ["resumed", "by hand"] {
        store.save(secondly(name)).await.unwrap();
        store.pause_schedule(name).await.unwrap();
    }
    let next_second = async || {
        let second = clock().await.timestamp() + 1;
        while clock().await.timestamp() < second {
            sleep(Duration::from_millis(20)).await;
        }
        DateTime::from_timestamp(second, 0).unwrap()
    };
    let paused_instant = next_second().await;
    store.resume_schedule("resumed").await.unwrap();
    store.save(secondly("created")).await.unwrap();
    sql(
        &store,
        "UPDATE taskwheel_schedules SET enabled = TRUE WHERE name = 'by hand'",
    )
    .await;
    let missed_instant = next_second().await;

    let _scheduler = run(DynamicScheduler::new(store.clone(), store.clone())).await;
    let operations = Operations::new(store.clone());
    let first = async |name| {
        let runs = operations.schedule_history(name, None, 1000).await.unwrap();
        runs.items.last().map(|run| run.scheduled_for)
    };
    for name in ["resumed", "created"] {
        let first = first(name).await.unwrap();
        assert!(
            paused_instant < first && first <= missed_instant,
            "{name}: {first}"
        );
    }
    assert!(
        first("by hand")
            .await
            .is_none_or(|first| first > missed_instant)
    );
}

async fn a_row_from_before_any_declaration_counts_as_edited_where_it_differs(database: &Database) {
    let store = database.store().await;
    for insert in [
        "INSERT INTO taskwheel_schedules (name, cron) VALUES ('report', '0 4 * * *')",
        "INSERT INTO taskwheel_kinds (kind, limits_set, concurrency) VALUES ('mail', TRUE, 9)",
    ] {
        sql(&store, insert).await;
    }
    let (report, limits) = (
        Schedule::new("report", "0 2 * * *"),
        KindLimits::new().concurrency(2),
    );
    let rate = Rate::per_second(5);
    for (report, limits) in [
        (report.clone(), limits),
        (report.group("new"), limits.rate(rate)),
    ] {
        store.declare(report).await.unwrap();
        store.declare_limits("mail", limits).await.unwrap();
    }
    let operations = Operations::new(store.clone()).source(store.clone());
    let report = operations.find_schedule("report").await.unwrap();
    assert_eq!(
        report.schedule,
        Schedule::new("report", "0 4 * * *").group("new")
    );
    let [cron] = &report.edited_fields()[..] else {
        panic!("{:?}", report.edited);
    };
    assert_eq!(
        [cron.field.as_str(), &cron.value, &cron.declared],
        ["cron", "0 4 * * *", "0 2 * * *"]
    );
    let mail = store.kind_state("mail").await.unwrap();
    assert_eq!(mail.limits, limits.concurrency(9).rate(rate));
}

async fn another_process_knows_the_defaults_and_the_source_of_a_scheduler(database: &Database) {
    let (here, there) = (database.store().await, database.store().await);
    let operations = Operations::new(here.clone()).source(here.clone());
    let _own_list = run(DynamicScheduler::new(
        [Schedule::new("job", "@yearly")],
        there.clone(),
    ))
    .await;
    here.save(Schedule::new("job", "0 9 1 1 *")).await.unwrap();
    let report = operations.find_schedule("job").await.unwrap();
    assert_eq!((report.unread, report.next_fire), (true, None));
    assert_eq!(report.findings[0].trouble, Trouble::NotFiring);

    let scheduler = DynamicScheduler::new(there.clone(), there).default_dialect(Dialect::Spring);
    let _table = run(scheduler.default_timezone("Asia/Tokyo")).await;
    let tuesdays = Schedule::new("new", "0 0 9 ? * 2");
    let next = operations.preview(&tuesdays).await.unwrap().next().unwrap();
    assert_eq!(next.format("%a %R %z").to_string(), "Tue 09:00 +0900");
}

async fn only_the_cursors_of_deleted_schedules_are_removed(database: &Database) {
    let store = database.store().await;
    let names = ["back", "deleted", "elsewhere", "kept"].map(str::to_owned);
    for name in &names {
        store.save(Schedule::new(name, "@yearly")).await.unwrap();
    }
    for name in &names[..3] {
        store.delete_schedule(name).await.unwrap();
    }
    sql(
        &store,
        "INSERT INTO taskwheel_schedules (name, cron) VALUES ('back', '@yearly')",
    )
    .await;
    let left_after = async |hours| {
        let time = Utc::now() + TimeDelta::hours(hours);
        store.prune_cursors(time, &names[2..3]).await.unwrap();
        let cursors = store.cursors(&names).await.unwrap().cursors;
        let mut left = Vec::from_iter(cursors.into_iter().map(|cursor| cursor.name));
        left.sort();
        left
    };
    assert_eq!(left_after(-1).await, names);
    assert_eq!(left_after(1).await, ["back", "elsewhere", "kept"]);
}

async fn a_call_of_many_fires_answers_for_each_in_order(database: &Database) {
    let store = database.store().await;
    let fire = |number: usize| {
        let schedule = Schedule::new(number.to_string(), "@daily");
        Fire::of(&schedule, &store.capabilities())
            .unwrap()
            .at(Utc::now())
    };
    let skipped = [0, 700, 1100];
    store.fire(skipped.map(fire).into()).await.unwrap();
    let answers = store.fire((0..1200).map(fire).collect()).await.unwrap();
    let found = (0..1200).filter(|&at| answers[at] == Fired::Skipped);
    assert_eq!(Vec::from_iter(found), skipped);
}
