//! Many connections at once, none to spare, and calls that are dropped.

use std::{
    collections::BTreeSet,
    future::{pending, poll_fn},
    sync::Arc,
    task::Poll,
};

use futures::future::{join_all, try_join_all};
use sqlx::mysql::MySqlConnectOptions;
use taskwheel::{
    Retention,
    store::{PruneRequest, RecoverRequest},
};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::{Builder, Handle},
    sync::Barrier,
    task::JoinSet,
    time::timeout,
};

use super::*;
use crate::support::sql;

sql_tests! {
    leases_are_renewed_while_handlers_hold_the_whole_pool,
    leases_are_renewed_while_a_handler_blocks_its_thread: [sqlite, postgres, mysql, mariadb],
    racing_claims_keep_their_count_on_fresh_and_stale_statistics: [sqlite, postgres, mysql, mariadb],
    racing_connections_add_one_task_for_a_key,
    no_conflict_of_busy_writers_reaches_a_caller,
    a_dropped_call_leaves_no_transaction_open,
    a_dropped_begin_leaves_no_transaction_open: [mysql, mariadb],
    a_dropped_consumer_leaves_nothing_running: [sqlite, postgres, mysql, mariadb],
}

/// Short enough to wait for, and long enough for a busy machine to keep.
const LEASE: Duration = Duration::from_secs(6);

/// Stores that share nothing but the database, as in so many processes.
async fn apart(database: &Database, count: usize) -> Vec<AnyStore> {
    database.store().await;
    Vec::from_iter((0..count).map(|_| on_own_pool(database, 1, "SELECT 1")))
}

/// Waits for three renewals, which is as long as a lease lasts.
async fn outlast_the_lease(observer: &AnyStore) {
    let mut renewals = BTreeSet::new();
    until(async || {
        renewals.extend(sql(observer, "SELECT id, renewed_at FROM taskwheel_leases").await);
        renewals.len() > 3
    })
    .await;
}

async fn leases_are_renewed_while_handlers_hold_the_whole_pool(database: &Database) {
    let observer = database.store().await;
    observer.enqueue_all([task(1), task(2)]).await.unwrap();
    let (store, meeting) = (
        on_own_pool(database, 2, "SELECT 1"),
        Arc::new(Barrier::new(3)),
    );
    let (own, own_meeting) = (store.clone(), Arc::clone(&meeting));
    let greedy = handler_fn("job", move |_: Task<()>| {
        let (store, meeting) = (own.clone(), Arc::clone(&own_meeting));
        async move {
            let _held = Session::connection(&store).await;
            meeting.wait().await;
            meeting.wait().await;
            Ok(())
        }
    });
    let consumer = Consumer::new(store).handler(greedy).lease(LEASE);
    let running = tokio::spawn(consumer.run_until_idle());

    soon(meeting.wait()).await;
    outlast_the_lease(&observer).await;
    soon(meeting.wait()).await;
    let counts = soon(running).await.unwrap().unwrap();
    assert_eq!((counts.succeeded, counts.lost), (2, 0));
}

async fn leases_are_renewed_while_a_handler_blocks_its_thread(database: &Database) {
    let store = database.store().await;
    store.enqueue(task(1)).await.unwrap();
    let (unblock, blocked) = std::sync::mpsc::channel::<()>();
    let blocked = Arc::new(parking_lot::Mutex::new(blocked));
    let blocking = handler_fn("job", move |_: Task<()>| {
        let blocked = Arc::clone(&blocked);
        async move {
            // After a timer it is on the thread that served the runtime's timers and sockets.
            tokio::time::sleep(Duration::from_millis(100)).await;
            let _ = blocked.lock().recv_timeout(LEASE * 4);
            Ok(())
        }
    });
    let consumer = Consumer::new(store.clone()).handler(blocking).lease(LEASE);
    let running = tokio::spawn(consumer.run_until_idle());
    outlast_the_lease(&store).await;
    drop(unblock);
    let counts = soon(running).await.unwrap().unwrap();
    assert_eq!((counts.succeeded, counts.lost), (1, 0));
}

async fn racing_claims_keep_their_count_on_fresh_and_stale_statistics(database: &Database) {
    let stores = apart(database, 8).await;
    let analyze = match database.server().is_mysql() {
        true => "ANALYZE TABLE taskwheel_tasks",
        false => "ANALYZE taskwheel_tasks",
    };
    // Statistics that say there is one row are what make a planner run a subquery again.
    let mut added = vec![stores[0].enqueue(task("only")).await.unwrap()];
    sql(&stores[0], analyze).await;
    for is_fresh in [false, true] {
        let tasks = (0..400).map(|_| NewTask::new("job", ()));
        added.extend(stores[0].enqueue_all(tasks).await.unwrap());
        if is_fresh {
            sql(&stores[0], analyze).await;
        }
        let drain = async |store| {
            let (lease, mut taken) = (lease(store).await, Vec::new());
            while let claims @ [_, ..] = &claim(store, &lease, 7).await[..] {
                assert!(claims.len() <= 7);
                taken.extend(ids(claims));
            }
            taken
        };
        let mut taken = join_all(stores.iter().map(drain)).await.concat();
        taken.sort();
        assert_eq!(taken, Vec::from_iter(added.drain(..).map(|task| task.id())));
    }
}

async fn racing_connections_add_one_task_for_a_key(database: &Database) {
    let stores = apart(database, 32).await;
    join_all(stores.iter().map(|store| sql(store, "SELECT 1"))).await;
    for size in [1, 50] {
        let enqueue = async |(seed, store): (u64, &AnyStore)| {
            let mut keys = Vec::from_iter((0..size).map(|n| format!("{size} {n}")));
            fastrand::Rng::with_seed(seed).shuffle(&mut keys);
            let answers = store.enqueue_all(keys.iter().map(task)).await.unwrap();
            Vec::from_iter(keys.into_iter().zip(answers))
        };
        let answers = join_all((0..).zip(&stores).map(enqueue)).await.concat();
        let added = answers.iter().filter(|(_, answer)| !answer.is_duplicate());
        let pairs = BTreeSet::from_iter(answers.iter().map(|(key, answer)| (key, answer.id())));
        assert_eq!((added.count(), pairs.len()), (size, size));
    }
}

/// Makes every kind of write, with keys and a schedule that other rounds use too.
async fn busy_round(store: &AnyStore, lease: &Lease, seed: u64) -> Result<(), taskwheel::Error> {
    let mut random = fastrand::Rng::with_seed(seed);
    let tasks = (0..12).map(|n| match task(random.u8(..60)) {
        task if n % 4 == 0 => task.serial_key(random.u8(..3).to_string()),
        task => task,
    });
    store.enqueue_all(tasks).await?;
    store.enqueue(task(random.u8(..60))).await?;
    store
        .fire_now(&Schedule::new("job", "@daily").overlap(Overlap::Replace))
        .await?;
    store.renew(lease).await?;
    let request = ClaimRequest::new(lease, [("job", 10)]);
    let tasks = store.claim(&request).await?.batches.remove(0).tasks;
    let outcomes = tasks.iter().skip(1).map(|task| {
        let outcome = if random.u8(..8) == 0 {
            Outcome::Released
        } else {
            SUCCESS
        };
        (Claim::new(task.id, request.token), outcome)
    });
    store.settle(&SettleRequest::new(outcomes)).await?;
    let mut rest = SettleRequest::default();
    rest.abandoned.push(request.token);
    store.settle(&rest).await?;
    store.recover(&RecoverRequest::new(100)).await?;
    let at_once = Retention::default()
        .finished(Duration::ZERO)
        .keyed(Duration::ZERO);
    store
        .prune(&PruneRequest::new(["job"], at_once, 100))
        .await
        .map(drop)
}

async fn no_conflict_of_busy_writers_reaches_a_caller(database: &Database) {
    let stores = apart(database, 6).await;
    let work = async |(worker, store): (u64, &AnyStore)| {
        let lease = lease(store).await;
        for round in 0..12 {
            busy_round(store, &lease, worker * 100 + round).await?;
        }
        Ok::<_, taskwheel::Error>(())
    };
    try_join_all((0..).zip(&stores).map(work)).await.unwrap();
    assert_drains(&stores[0]).await;
}

/// No task is locked, or stranded behind its serial key.
async fn assert_drains(store: &AnyStore) {
    let unfinished =
        "SELECT COUNT(*) FROM taskwheel_tasks WHERE kind = 'job' AND finished_at IS NULL";
    until(async || {
        let handler = handler_fn("job", |_: Task<()>| async { Ok(()) });
        Consumer::new(store.clone())
            .handler(handler)
            .run_until_idle()
            .await
            .unwrap();
        sql(store, unfinished).await == ["0"]
    })
    .await;
}

/// Inside a transaction that was left open, a row would be seen by nobody else.
async fn assert_autocommits(store: &AnyStore, observer: &AnyStore, mark: u32) {
    sql(
        store,
        &format!("INSERT INTO taskwheel_tasks (kind) VALUES ('mark {mark}')"),
    )
    .await;
    let marks = format!("SELECT COUNT(*) FROM taskwheel_tasks WHERE kind = 'mark {mark}'");
    assert_eq!(sql(observer, &marks).await, ["1"]);
}

async fn a_dropped_call_leaves_no_transaction_open(database: &Database) {
    let observer = database.store().await;
    let store = on_own_pool(database, 1, "SELECT 1");
    let lease = lease(&store).await;
    let began = std::time::Instant::now();
    busy_round(&store, &lease, 0).await.unwrap();
    let round = began.elapsed().min(Duration::from_millis(100));
    for seed in 0..30 {
        let _ = timeout(round * seed / 30, busy_round(&store, &lease, seed.into())).await;
        assert_autocommits(&store, &observer, seed).await;
    }
    expire(&observer, &lease).await;
    assert_drains(&observer).await;
}

/// A store with one connection to MySQL, which passes through a task of this runtime.
async fn relayed(database: &Database) -> AnyStore {
    let options: MySqlConnectOptions = database.url().parse().unwrap();
    let server = (options.get_host().to_owned(), options.get_port());
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let options = options
        .host("127.0.0.1")
        .port(relay.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = relay.accept().await {
            let mut far = TcpStream::connect(&server).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });
        }
    });
    let pool = PoolOptions::<MySql>::new().max_connections(1);
    SqlStore::from_pool(pool.connect_lazy_with(options)).into()
}

async fn a_dropped_begin_leaves_no_transaction_open(database: &Database) {
    let observer = database.store().await;
    let drop_at_each_wait = async {
        let store = relayed(database).await;
        sql(&store, "SELECT 1").await;
        for waits in 1.. {
            let (mut begin, mut left) = (Box::pin(Session::begin(&store)), waits);
            let began = poll_fn(|context| match begin.as_mut().poll(context) {
                Poll::Pending if left > 1 => {
                    left -= 1;
                    Poll::Pending
                }
                polled => Poll::Ready(polled.is_ready()),
            })
            .await;
            drop(begin);
            assert_autocommits(&store, &observer, waits).await;
            if began {
                return store.close().await;
            }
        }
    };
    // On one thread with the relay, no answer comes before it is waited for, however fast the server.
    let one_thread = || Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| drop(scope.spawn(|| one_thread().block_on(drop_at_each_wait))));
}

async fn a_dropped_consumer_leaves_nothing_running(database: &Database) {
    let store = database.store().await;
    store.enqueue_all((0..50).map(task)).await.unwrap();
    for millis in [0, 1, 3, 10, 30, 100] {
        let stuck = handler_fn("job", |_: Task<()>| pending());
        let mut running = JoinSet::new();
        running.spawn(
            Consumer::new(store.clone())
                .handler(stuck)
                .run(pending::<()>()),
        );
        running.spawn(DynamicScheduler::new(store.clone(), store.clone()).run(pending::<()>()));
        assert!(
            timeout(Duration::from_millis(millis), running.join_next())
                .await
                .is_err()
        );
    }
    store.close().await;
    until(async || Handle::current().metrics().num_alive_tasks() == 0).await;
}
