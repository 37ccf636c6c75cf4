//! Partitions in callers' transactions and from plain SQL, and their tables.

use std::{future::pending, iter::repeat_n};

use taskwheel::{
    Cause, Waiting,
    prelude::*,
    store::{ClaimRequest, RecoverRequest, Remaining},
};

use super::{HOUR, SUCCESS, claim, ids, lease, refusals::refuse, settle, soon, task, until};
use crate::support::{Database, Session, sql};

sql_tests! {
    plain_sql_gives_a_task_its_partition,
    a_completion_frees_its_partitions_slot_and_the_tables_empty,
    open_transactions_of_one_partition_wait_for_nothing: [postgres, pgbouncer, mysql, mariadb],
    a_locked_partition_fails_no_claim: [postgres, mysql, mariadb],
    an_arrival_that_is_locked_keeps_the_kind_from_seeming_empty: [postgres, mysql, mariadb],
    a_task_that_cannot_join_its_queue_or_fall_due_stops_no_other,
    a_task_that_plain_sql_moves_is_found_again,
    a_limit_that_is_lifted_during_a_claim_holds_nothing_back: [postgres, mysql, mariadb],
    a_task_is_explained_whatever_name_plain_sql_gave_its_partition,
    an_empty_partition_key_counts_as_none,
    a_consumer_is_not_idle_while_it_passes_over_suspects,
    a_statements_task_starts_beside_held_tasks_with_no_partition,
    a_statements_task_is_counted_listed_and_cancelled_with_its_partition,
    the_tasks_with_no_partition_take_one_turn_among_very_many: [sqlite, postgres, mysql, mariadb],
    every_way_to_succeed_starts_the_next_task_without_a_poll: [sqlite, postgres, mysql, mariadb],
}

async fn one_at_a_time(store: &AnyStore) {
    let limits = KindLimits::new().partition_concurrency(1);
    store.set_limits("job", limits).await.unwrap();
}

async fn enqueue_by_statement(store: &AnyStore, task: NewTask) {
    let statement = store.enqueue_statement(task).unwrap();
    Session::connection(store)
        .await
        .run(statement)
        .await
        .unwrap();
}

async fn drain(store: &AnyStore) -> u64 {
    let handler = handler_fn("job", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(store.clone()).handler(handler);
    soon(consumer.run_until_idle()).await.unwrap().succeeded
}

async fn plain_sql_gives_a_task_its_partition(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store.pause_partition("job", "paused").await.unwrap();
    let insert = "INSERT INTO taskwheel_tasks (kind, partition_key) VALUES
        ('job', 'paused'), ('job', 'a'), ('job', 'a'), ('job', 'a'), ('job', 'b'), ('job', '')";
    sql(&store, insert).await;
    let mut started = Vec::new();
    for _ in 0..9 {
        started.extend(
            ids(&claim(&store, &lease, 1).await)
                .into_iter()
                .map(TaskId::get),
        );
    }
    let place = |id| started.iter().position(|&other| other == id);
    assert!(
        started.len() == 5 && place(1).is_none() && place(5) < place(3),
        "{started:?}"
    );
}

async fn a_completion_frees_its_partitions_slot_and_the_tables_empty(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    store
        .set_limits("job", KindLimits::new().partition_concurrency(1))
        .await
        .unwrap();
    store
        .enqueue_all([1, 2].map(|key| task(key).partition("acme")))
        .await
        .unwrap();
    for _ in 0..2 {
        let running = claim(&store, &lease, 9).await;
        assert_eq!((running.len(), claim(&store, &lease, 9).await), (1, vec![]));
        let mut tx = Session::begin(&store).await;
        tx.complete(&running[0]).await.unwrap();
        tx.commit().await;
    }
    claim(&store, &lease, 9).await;
    let left = "SELECT kind FROM taskwheel_arrivals UNION ALL
                SELECT kind FROM taskwheel_partitions WHERE partition_key <> '' UNION ALL
                SELECT kind FROM taskwheel_tasks WHERE queue_state IS NOT NULL OR run_at > finished_at";
    assert_eq!(sql(&store, left).await, [""; 0]);
}

async fn open_transactions_of_one_partition_wait_for_nothing(database: &Database) {
    let store = database.store().await;
    let (lease, of_acme) = (lease(&store).await, |key| task(key).partition("acme"));
    store.enqueue(of_acme("before")).await.unwrap();
    let (mut first, mut second) = (Session::begin(&store).await, Session::begin(&store).await);
    let id = first.enqueue(of_acme("committed")).await.unwrap().id();
    soon(second.enqueue(of_acme("rolled back"))).await.unwrap();
    let running = soon(claim(&store, &lease, 9)).await;
    assert_eq!(running.len(), 1);
    soon(settle(&store, &running, SUCCESS)).await;
    assert_eq!(claim(&store, &lease, 9).await, []);
    first.commit().await;
    second.rollback().await;
    assert_eq!(ids(&claim(&store, &lease, 9).await), [id]);
}

async fn a_locked_partition_fails_no_claim(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let tasks = ["frozen", "other"].map(|name| task(name).partition(name));
    let other = store.enqueue_all(tasks).await.unwrap()[1].id();
    claim(&store, &lease, 0).await;
    let mut frozen = Session::begin(&store).await;
    let lock = "SELECT kind FROM taskwheel_partitions WHERE kind = 'job' AND partition_key = 'frozen' FOR UPDATE";
    frozen.sql(lock).await;
    store
        .enqueue(task("more").partition("frozen"))
        .await
        .unwrap();
    assert_eq!(ids(&soon(claim(&store, &lease, 9)).await), [other]);
    frozen.rollback().await;
    assert_eq!(claim(&store, &lease, 9).await.len(), 2);
}

async fn an_arrival_that_is_locked_keeps_the_kind_from_seeming_empty(database: &Database) {
    let store = database.store().await;
    let request = ClaimRequest::new(&lease(&store).await, [("job", 9)]);
    store.enqueue(task(1).partition("acme")).await.unwrap();
    let mut other = Session::begin(&store).await;
    other
        .sql("SELECT * FROM taskwheel_arrivals FOR UPDATE")
        .await;
    let remaining = soon(store.claim(&request)).await.unwrap().batches[0].remaining;
    assert!(
        matches!(remaining, Remaining::Held(Some(_))),
        "{remaining:?}"
    );
    other.rollback().await;
}

async fn a_task_that_cannot_join_its_queue_or_fall_due_stops_no_other(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let of_acme = |key: usize| task(key).partition("acme");
    // A task that was released waits to be found due again.
    store.enqueue_all((0..10).map(of_acme)).await.unwrap();
    let running = claim(&store, &lease, 10).await;
    settle(&store, &running, taskwheel::store::Outcome::Released).await;
    for key in 10..20 {
        enqueue_by_statement(&store, of_acme(key)).await;
    }
    refuse(
        database,
        "UPDATE",
        "NEW.task_key IN ('7', '13') AND NEW.queue_state = 0",
    )
    .await;
    assert_eq!(drain(&store).await, 18);
    let failed = "SELECT task_key FROM taskwheel_tasks WHERE status = 'failed' ORDER BY id";
    assert_eq!(sql(&store, failed).await, ["7", "13"]);
}

async fn a_task_that_plain_sql_moves_is_found_again(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    let moves = [
        "kind = 'job'",
        "partition_key = 'new'",
        "partition_key = NULL",
        "partition_key = ''",
    ];
    store.pause_partition("job", "old").await.unwrap();
    store
        .enqueue(NewTask::new("other", ()).key("0").partition("acme"))
        .await
        .unwrap();
    store
        .enqueue_all((1..4).map(|key| task(key).partition("old")))
        .await
        .unwrap();
    for (key, assignment) in moves.into_iter().enumerate() {
        let update = format!("UPDATE taskwheel_tasks SET {assignment} WHERE task_key = '{key}'");
        sql(&store, &update).await;
    }
    let mut started = 0;
    for _ in 0..12 {
        store.recover(&RecoverRequest::new(100)).await.unwrap();
        started += claim(&store, &lease, 9).await.len();
    }
    assert_eq!(started, moves.len());
}

async fn an_empty_partition_key_counts_as_none(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    one_at_a_time(&store).await;
    let insert =
        "INSERT INTO taskwheel_tasks (kind, partition_key) VALUES ('job', ''), ('job', NULL)";
    sql(&store, insert).await;
    assert_eq!(claim(&store, &lease, 9).await.len(), 1);
    assert_eq!(claim(&store, &lease, 9).await, []);
}

async fn a_statements_task_starts_beside_held_tasks_with_no_partition(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    one_at_a_time(&store).await;
    store.enqueue_all((0..20).map(task)).await.unwrap();
    assert_eq!(claim(&store, &lease, 9).await.len(), 1);
    enqueue_by_statement(&store, task("new").partition("acme")).await;
    let started = [
        claim(&store, &lease, 9).await,
        claim(&store, &lease, 9).await,
    ];
    assert_eq!(ids(&started.concat()), [TaskId::new(21)]);
}

async fn a_statements_task_is_counted_listed_and_cancelled_with_its_partition(database: &Database) {
    let store = database.store().await;
    let of_acme = |key| task(key).partition("acme");
    store.enqueue(of_acme("queued")).await.unwrap();
    let line = |key| of_acme(key).serial_key("line");
    store
        .enqueue(task("head").serial_key("line"))
        .await
        .unwrap();
    for task in [
        of_acme("due"),
        of_acme("later").delay(HOUR),
        line("blocked"),
    ] {
        enqueue_by_statement(&store, task).await;
    }
    // A list looks among the latest tasks before it turns to an index.
    store
        .enqueue_all(repeat_n(NewTask::new("other", ()), 2100))
        .await
        .unwrap();

    let state = store.partition_summary("job", "acme").await.unwrap();
    assert_eq!((state.due, state.pending), (2, 4));
    let acme = || TaskFilter::new().kind("job").partition("acme");
    let due = ListRequest::new(acme().waiting(Waiting::Due));
    assert_eq!(store.list_tasks(&due).await.unwrap().items.len(), 2);
    let pending = ListRequest::new(acme().status(Status::Pending));
    assert_eq!(store.list_tasks(&pending).await.unwrap().items.len(), 4);
    assert_eq!(store.cancel_tasks(&acme()).await.unwrap(), 4);
}

async fn the_tasks_with_no_partition_take_one_turn_among_very_many(database: &Database) {
    const PARTITIONS: usize = 600;
    let store = database.store().await;
    let plain = NewTask::new("job", ());
    let named = (0..PARTITIONS * 2).map(|at| plain.clone().partition(format!("tenant-{}", at / 2)));
    store
        .enqueue_all(named.chain(repeat_n(plain.clone(), 50)))
        .await
        .unwrap();
    let lease = lease(&store).await;
    for _ in 0..2 {
        assert_eq!(
            claim(&store, &lease, PARTITIONS / 2).await.len(),
            PARTITIONS / 2
        );
    }
    let started =
        "SELECT id FROM taskwheel_tasks WHERE status = 'processing' AND partition_key IS NULL";
    let started = sql(&store, started).await.len();
    assert!(
        started <= 2,
        "{started} tasks with no partition started in one turn of the others"
    );
}

async fn every_way_to_succeed_starts_the_next_task_without_a_poll(database: &Database) {
    let store = database.store().await;
    one_at_a_time(&store).await;
    let ways = ["return", "complete_in", "statement", "return"].map(|way| NewTask::new("job", way));
    let named = ways.clone().map(|task| task.partition("acme"));
    let own = store.clone();
    let handler = handler_fn("job", move |task: Task<String>| {
        let store = own.clone();
        async move {
            let mut tx = Session::begin(&store).await;
            match task.payload().as_str() {
                "complete_in" => tx.complete(&task).await?,
                "statement" => tx.run(store.complete_statement(&task)?).await?,
                _ => {}
            }
            tx.commit().await;
            Ok(())
        }
    });
    let consumer = Consumer::new(store.clone())
        .handler(handler)
        .poll_interval(HOUR);
    let handle = consumer.handle();
    let running = tokio::spawn(consumer.run(pending::<()>()));
    for (tasks, total) in [(named, 4), (ways, 8)] {
        store.enqueue_all(tasks).await.unwrap();
        // A full partition is looked at after a minute in any case.
        let done = until(async || handle.counts().succeeded == total);
        tokio::time::timeout(HOUR / 120, done).await.unwrap();
    }
    running.abort();
}

async fn a_consumer_is_not_idle_while_it_passes_over_suspects(database: &Database) {
    let store = database.store().await;
    let tasks = (0..4).map(|key| task(key).partition(format!("tenant-{}", key % 2)));
    store.enqueue_all(tasks).await.unwrap();
    sql(&store, "UPDATE taskwheel_tasks SET recoveries = 2").await;
    assert_eq!(drain(&store).await, 4);
}

async fn a_limit_that_is_lifted_during_a_claim_holds_nothing_back(database: &Database) {
    let store = database.store().await;
    let lease = lease(&store).await;
    // The kind's own limit makes a claim wait for the kind's row, after it has read the others.
    let limits = KindLimits::new().concurrency(9);
    let hourly = limits.partition_rate(Rate::new(1, HOUR));
    store.set_limits("job", hourly).await.unwrap();
    let tasks = [1, 2].map(|key| task(key).partition("acme"));
    store.enqueue_all(tasks).await.unwrap();
    claim(&store, &lease, 0).await;

    let mut operator = Session::begin(&store).await;
    let lift = "UPDATE taskwheel_kinds SET partition_rate_count = NULL WHERE kind = 'job'";
    operator.sql(lift).await;
    let waiting = if database.server().is_postgres() {
        let pid = &operator.sql("SELECT pg_backend_pid()::text").await[0];
        format!("SELECT 'a' FROM pg_stat_activity WHERE {pid} = ANY(pg_blocking_pids(pid))")
    } else {
        "SELECT 'a' FROM information_schema.processlist
         WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info LIKE '%taskwheel_kinds%FOR UPDATE%'"
            .to_owned()
    };
    let commit = async {
        until(async || !sql(&store, &waiting).await.is_empty()).await;
        operator.commit().await;
    };
    let (first, ()) = tokio::join!(claim(&store, &lease, 9), commit);
    assert_eq!(first.len() + claim(&store, &lease, 9).await.len(), 2);
}

async fn a_task_is_explained_whatever_name_plain_sql_gave_its_partition(database: &Database) {
    let store = database.store().await;
    store.pause_partition("job", "acme").await.unwrap();
    for name in ["acme ", " ", "a\tb"] {
        let insert =
            format!("INSERT INTO taskwheel_tasks (kind, partition_key) VALUES ('job', '{name}')");
        sql(&store, &insert).await;
    }
    let tasks = store.list_tasks(&ListRequest::new(TaskFilter::new())).await;
    for task in tasks.unwrap().items {
        let why = Operations::new(store.clone()).explain(task.id).await;
        let causes = Vec::from_iter(why.unwrap().reasons.iter().map(|it| it.cause));
        assert_eq!(causes, [Cause::NoConsumer]);
    }
}
