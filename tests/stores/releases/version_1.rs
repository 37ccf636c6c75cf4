//! The contents of every dump: a task in each state, a schedule that has fired, and a limited kind.

use std::time::Duration;

use taskwheel::{
    AnyStore, Origin,
    chrono::{DateTime, Utc},
    prelude::*,
    store::{Claim, ClaimRequest, Cursor, Fire, Lease, Outcome, RecoverRequest, SettleRequest},
};

use crate::support::sql;

const PAYLOAD: &str = r#"["Ada's 账单 🎁","\u0000\"",18446744073709551615]"#;

pub(super) fn far_future() -> DateTime<Utc> {
    "9000-01-02T03:04:05.678901Z".parse().unwrap()
}

pub(super) fn fired_at() -> DateTime<Utc> {
    "2025-01-01T18:00:00Z".parse().unwrap()
}

fn task(key: &str) -> NewTask {
    NewTask::from_json("bill", PAYLOAD).key(key)
}

fn schedule() -> Schedule {
    Schedule::new("nightly", "0 0 2 * * ?")
        .dialect(Dialect::Quartz)
        .timezone("Asia/Shanghai")
        .kind("report")
        .payload_json(PAYLOAD)
        .max_attempts(3)
        .group("finance")
        .description("The day's bills")
        .overlap(Overlap::Queue)
        .misfire(Misfire::Skip)
}

fn cursor(version: u64) -> Cursor {
    let mut cursor = Cursor::new("nightly");
    cursor.version = version;
    cursor.terms = "terms".to_owned();
    (cursor.since, cursor.fired_through) = (fired_at(), Some(fired_at()));
    cursor
}

fn limits() -> KindLimits {
    KindLimits::new().concurrency(4).rate(Rate::per_second(9))
}

pub(super) async fn write(store: &AnyStore) {
    let mut lease = Lease::new(["bill"], Duration::from_secs(3600));
    (lease.host, lease.consumer) = ("host".to_owned(), "billing".to_owned());
    store.open_lease(&lease).await.unwrap();
    let start = async |task: NewTask| {
        let id = store.enqueue(task).await.unwrap().id();
        let request = ClaimRequest::new(&lease, [("bill", 1)]);
        store.claim(&request).await.unwrap();
        Claim::new(id, request.token)
    };
    let (output, error) = (Some("[1]".to_owned()), "the card was refused".to_owned());
    for (key, outcome) in [
        ("succeeded", Outcome::Succeeded { output }),
        ("failed", Outcome::Failed { error }),
        ("cancelled", Outcome::Cancelled),
    ] {
        let claim = start(task(key)).await;
        store
            .settle(&SettleRequest::new([(claim, outcome)]))
            .await
            .unwrap();
    }
    let running = start(task("processing").serial_key("line")).await;
    store.checkpoint(running, "50").await.unwrap();
    let waiting = [
        task("blocked").serial_key("line"),
        task("pending")
            .priority(-7)
            .max_attempts(3)
            .metadata("trace", "abc"),
        task("later").run_at(far_future()),
    ];
    store.enqueue_all(waiting).await.unwrap();

    store.save(schedule()).await.unwrap();
    let mut fire = Fire::of(&schedule(), &store.capabilities()).unwrap();
    fire.cursor = Some(cursor(0));
    store.fire(vec![fire.at(fired_at())]).await.unwrap();
    store.set_limits("report", limits()).await.unwrap();

    // So that the dump reads the same on a host whose clock is behind this one's.
    let long_ago = "(SELECT since FROM taskwheel_cursors WHERE name = 'nightly')";
    let backdate = format!(
        "UPDATE taskwheel_leases SET renewed_at = {long_ago}, expires_at = {long_ago};
         UPDATE taskwheel_tasks SET run_at = {long_ago} WHERE kind IN ('bill', 'report') AND COALESCE(task_key, '') <> 'later'"
    );
    sql(store, &backdate).await;
}

pub(super) async fn assert_whole(store: &AnyStore) {
    let find = async |key| store.find_task_by_key("bill", key).await.unwrap();
    for (key, status, attempts) in [
        ("succeeded", Status::Succeeded, 1),
        ("failed", Status::Failed, 1),
        ("cancelled", Status::Cancelled, 0),
        ("processing", Status::Processing, 0),
        ("blocked", Status::Pending, 0),
        ("pending", Status::Pending, 0),
        ("later", Status::Pending, 0),
    ] {
        let found = find(key).await;
        assert_eq!(
            (found.status, found.attempts, &*found.payload),
            (status, attempts, PAYLOAD),
            "{key}"
        );
        assert_eq!(found.blocked, key == "blocked");
        assert_eq!(
            found.finished_at >= Some(found.created_at),
            status.is_finished()
        );
        assert!(found.created_at > fired_at());
        assert_eq!(
            store.enqueue(task(key)).await.unwrap(),
            Enqueued::duplicate(found.id, status)
        );
    }
    assert_eq!(find("succeeded").await.output.unwrap(), "[1]");
    let failed = find("failed").await;
    assert_eq!(failed.last_error.as_deref(), Some("the card was refused"));
    let runs = failed
        .failures
        .iter()
        .map(|run| (&*run.consumer, &run.error));
    assert_eq!(Vec::from_iter(runs), [("billing", &failed.last_error)]);
    assert_eq!(find("processing").await.checkpoint.unwrap(), "50");
    let pending = find("pending").await;
    assert_eq!((pending.priority, pending.max_attempts), (-7, Some(3)));
    assert_eq!(pending.metadata["trace"], "abc");
    assert_eq!(find("later").await.run_at, far_future());

    let names = ["nightly".to_owned()];
    assert_eq!(store.schedule("nightly").await.unwrap(), schedule());
    // A cursor also holds a private note of the latest edit, which only some releases write.
    let public = |it: Cursor| {
        let terms = (it.terms, it.earlier_terms, it.since);
        (
            it.name,
            it.version,
            terms,
            it.fired_through,
            it.skips,
            it.refusal,
        )
    };
    let cursors = store.cursors(&names).await.unwrap().cursors;
    let cursors = Vec::from_iter(cursors.into_iter().map(public));
    assert_eq!(cursors, [public(cursor(1))]);
    let fired = store.latest_tasks(&names).await.unwrap().remove(0);
    assert_eq!(fired.origin, Some(Origin::new("nightly", fired_at())));
    assert_eq!(store.kind_state("report").await.unwrap().limits, limits());

    // The work goes on where it stopped.
    let new = store.enqueue(task("new")).await.unwrap().id();
    assert!(new > fired.id);
    assert_eq!(
        store
            .recover(&RecoverRequest::new(10))
            .await
            .unwrap()
            .requeued,
        1
    );
    let handler = |kind| handler_fn(kind, |_: Task<(String, String, u64)>| async { Ok(()) });
    let consumer = Consumer::new(store.clone())
        .handler(handler("bill"))
        .handler(handler("report"));
    assert_eq!(consumer.run_until_idle().await.unwrap().succeeded, 5);
}
