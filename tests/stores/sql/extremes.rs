//! Counts and durations at the ends of their columns.

use taskwheel::{
    chrono::Utc,
    store::{RecoverRequest, Renewal},
};

use super::*;
use crate::support::sql;

sql_tests! {
    the_highest_attempts_are_counted_and_back_off: [sqlite, postgres, mysql, mariadb],
    the_longest_lease_does_not_wrap_into_the_past: [sqlite, postgres, mysql, mariadb],
}

async fn the_highest_attempts_are_counted_and_back_off(database: &Database) {
    const MOST: u32 = i32::MAX as u32;
    let store = database.store().await;
    let script = [
        (9_999, false, Status::Pending, 10_000),
        (MOST - 1, false, Status::Failed, MOST),
        (MOST, true, Status::Succeeded, MOST),
    ];
    for (used, succeeds, status, attempts) in script {
        let task = NewTask::new("job", succeeds).max_attempts(MOST);
        let id = store.enqueue(task).await.unwrap().id();
        let age = format!("UPDATE taskwheel_tasks SET attempts = {used} WHERE id = {id}");
        sql(&store, &age).await;
        let handler = handler_fn("job", |task: Task<bool>| async move {
            task.payload().then_some(()).ok_or("it broke".into())
        });
        let consumer = Consumer::new(store.clone()).handler(handler);
        soon(consumer.run_until_idle()).await.unwrap();

        let task = store.find_task(id).await.unwrap();
        assert_eq!((task.status, task.attempts), (status, attempts));
        let backoff = Utc::now() + HOUR / 2..Utc::now() + HOUR;
        assert_eq!(backoff.contains(&task.run_at), status == Status::Pending);
    }
}

async fn the_longest_lease_does_not_wrap_into_the_past(database: &Database) {
    let store = database.store().await;
    store.enqueue(task("a")).await.unwrap();
    let lease = Lease::new(["job"], Duration::MAX);
    store.open_lease(&lease).await.unwrap();
    let renewal = store.renew(&lease).await.unwrap();
    assert_eq!(renewal, Renewal::held(vec![]));
    assert_eq!(claim(&store, &lease, 1).await.len(), 1);
    let recovered = store.recover(&RecoverRequest::new(1)).await.unwrap();
    assert_eq!(recovered.requeued, 0);
}
