//! Long histories, which lie out of step with the order of ids.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use taskwheel::store::PruneRequest;

use super::*;
use crate::support::sql;

sql_tests! {
    a_search_by_time_finds_history_and_what_lies_around_it: [sqlite, postgres, mysql, mariadb],
    a_long_history_is_emptied_in_parts_around_a_refused_row: [sqlite],
    a_long_history_is_emptied_once: [sqlite, postgres, mysql, mariadb],
    history_in_a_callers_transaction_is_stored_with_its_commit,
}

/// `count` successes, a minute apart from `start` on.
fn history(name: &str, start: DateTime<Utc>, count: i64) -> impl Iterator<Item = NewTask> {
    (0..count).map(move |n| {
        let task = NewTask::new("job", "Ada").key(format!("{name}-{n}"));
        task.already_succeeded(start + TimeDelta::minutes(n))
    })
}

fn days_ago(days: i64) -> DateTime<Utc> {
    (Utc::now() - TimeDelta::days(days)).trunc_subsecs(0)
}

/// Each import is longer than a search's first walk, after which it narrows the ids by time.
async fn a_search_by_time_finds_history_and_what_lies_around_it(database: &Database) {
    let store = database.store().await;
    let (older, newer) = (days_ago(100), days_ago(50));
    store.enqueue(task("before")).await.unwrap();
    store.import(history("newer", newer, 2500)).await.unwrap();
    store.enqueue(task("between")).await.unwrap();
    let failed = task("failed").already_failed(days_ago(10), "no");
    let failed = store.enqueue(failed).await.unwrap().id();
    store.import(history("older", older, 2500)).await.unwrap();
    store.enqueue(task("after")).await.unwrap();
    store.retry_task(failed).await.unwrap();

    let (any, minute) = (TaskFilter::new, TimeDelta::minutes(1));
    let within = |start, minutes| any().since(start).until(start + minute * minutes);
    for (filter, expected) in [
        (
            any().since(days_ago(1)),
            &["before", "between", "after"][..],
        ),
        (within(newer, 2), &["newer-0", "newer-1"]),
        (within(older + minute * 2499, 9), &["older-2499"]),
        (any().until(older + minute), &["older-0"]),
        (any().since(days_ago(20)).until(days_ago(1)), &["failed"]),
        (within(days_ago(70), 60), &[]),
    ] {
        let newest_first = ListRequest::new(filter);
        for request in [newest_first.clone().oldest_first(), newest_first] {
            let mut found = store.list_tasks(&request).await.unwrap().items;
            found.sort_by_key(|task| task.id);
            let keys = Vec::from_iter(found.into_iter().filter_map(|task| task.key));
            assert_eq!(keys, expected, "{request:?}");
        }
    }
}

async fn empty(store: &AnyStore, limit: usize) -> usize {
    let request = PruneRequest::new(["job"], Retention::default().payloads(HOUR), limit);
    store.prune(&request).await.unwrap()
}

const FULL: &str = "SELECT task_key FROM taskwheel_tasks WHERE payload <> 'null'";

async fn a_long_history_is_emptied_once(database: &Database) {
    let store = database.store().await;
    let at_one_time = history("a", days_ago(9), 2100).map(|it| it.already_succeeded(days_ago(9)));
    let tasks = at_one_time.chain(history("b", days_ago(8), 2400));
    store.import(tasks).await.unwrap();
    for expected in [2000, 2000, 500, 0] {
        assert_eq!(empty(&store, 2000).await, expected);
    }
    assert_eq!(sql(&store, FULL).await, [""; 0]);

    // Only a payload that is put back by hand can show that the history is not read again.
    sql(
        &store,
        "UPDATE taskwheel_tasks SET payload = '1' WHERE task_key = 'b-7'",
    )
    .await;
    assert_eq!(empty(&database.store().await, 2000).await, 0);
    store.import(history("c", days_ago(30), 1)).await.unwrap();
    assert_eq!(empty(&store, 2000).await, 2);
}

async fn a_long_history_is_emptied_in_parts_around_a_refused_row(database: &Database) {
    let store = database.store().await;
    store.import(history("a", days_ago(9), 2500)).await.unwrap();
    let keep = "CREATE TRIGGER keep BEFORE UPDATE ON taskwheel_tasks WHEN OLD.task_key = 'a-7'
                BEGIN SELECT RAISE(ABORT, 'under audit'); END";
    sql(&store, keep).await;
    while empty(&store, 1000).await == 1000 {}
    assert_eq!(sql(&store, FULL).await, ["a-7"]);
    let reason = sql(&store, "SELECT reason FROM taskwheel_set_aside").await;
    assert_says(&reason[0], &["empty the payload", "under audit"]);

    sql(&store, "DROP TRIGGER keep").await;
    assert_eq!(empty(&store, 1000).await, 1);
}

async fn history_in_a_callers_transaction_is_stored_with_its_commit(database: &Database) {
    let store = database.store().await;
    let paid = || task("paid").already_succeeded(days_ago(9));
    let bare = Session::connection(&store).await.enqueue(paid()).await;
    assert_says(
        bare.unwrap_err(),
        &["already finished", "pass a transaction"],
    );
    let mut tx = Session::begin(&store).await;
    tx.enqueue(paid()).await.unwrap();
    tx.rollback().await;
    let mut tx = Session::begin(&store).await;
    assert!(!tx.enqueue(paid()).await.unwrap().is_duplicate());
    tx.commit().await;
    let again = store.enqueue(task("paid")).await.unwrap();
    assert_eq!(again.status(), Status::Succeeded);
}
