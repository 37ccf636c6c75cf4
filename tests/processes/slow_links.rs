//! A database that is many milliseconds away.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use taskwheel::{
    prelude::*,
    store::{ClaimRequest, Lease},
};

use crate::{
    rig::{Cluster, Job, KIND, LEASE, SlowLink, eventually, exclusive_cpu},
    support::Database,
};

sql_tests! {
    thousands_of_orphans_are_back_within_the_lease_and_ten_seconds: [postgres, mysql],
    a_graceful_stop_leaves_no_result_unwritten: [postgres, mysql],
}

async fn thousands_of_orphans_are_back_within_the_lease_and_ten_seconds(database: &Database) {
    const ORPHANS: usize = 4096;
    let cluster = Cluster::on(database).await;
    cluster.enqueue_all(vec![Job::Nothing; ORPHANS]).await;
    let mut lease = Lease::new([KIND], Duration::from_secs(3600));
    cluster.store.open_lease(&lease).await.unwrap();
    while cluster.count("status = 'pending'").await > 0 {
        let request = ClaimRequest::new(&lease, [(KIND, ORPHANS)]);
        cluster.store.claim(&request).await.unwrap();
    }

    let link = SlowLink::to(database.url(), Duration::from_millis(200)).await;
    let other = handler_fn("other", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(AnyStore::open(link.url()).await.unwrap()).handler(other);
    let handle = consumer.handle();
    let running = tokio::spawn(consumer.run(std::future::pending::<()>()));
    eventually("a round", async || {
        handle.health().last_progress().is_some()
    })
    .await;

    // Round trips take most of the time allowed, so no other test may add to it.
    let _cpu = exclusive_cpu().await;
    lease.ttl = LEASE;
    cluster.store.renew(&lease).await.unwrap();
    let died = Instant::now();
    eventually("the recovery", async || {
        cluster.count("status = 'processing'").await == 0
    })
    .await;
    let took = died.elapsed();
    assert!(took < LEASE + Duration::from_secs(10), "{took:?}");
    assert_eq!(
        cluster.count("status = 'pending' AND recoveries = 1").await,
        ORPHANS as i64
    );
    running.abort();
}

async fn a_graceful_stop_leaves_no_result_unwritten(database: &Database) {
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::on(database).await;
    cluster.enqueue_all(vec![Job::Nothing; 12_000]).await;
    let link = SlowLink::to(database.url(), Duration::from_millis(20)).await;
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let handler = handler_fn(KIND, move |task: Task<Job>| {
        let run = counted.fetch_add(1, Relaxed);
        async move { Ok(task.set_output(run)?) }
    });
    let consumer = Consumer::new(AnyStore::open(link.url()).await.unwrap()).handler(handler);
    let stop = eventually("some runs", async || runs.load(Relaxed) > 3000);
    consumer
        .grace(Duration::from_secs(5))
        .run(stop)
        .await
        .unwrap();
    assert_eq!(cluster.count("status = 'processing'").await, 0);
    assert_eq!(
        cluster.count("status = 'succeeded'").await,
        runs.load(Relaxed) as i64
    );
}

#[cfg(feature = "testing")]
mod conformance {
    use futures::{StreamExt, stream};
    use taskwheel::testing::conformance::Suite;

    use super::*;

    sql_tests! { the_suites_pass_when_a_round_trip_takes_20_ms: [postgres] }

    /// The cases spend their time waiting, so many can run at once.
    const AT_ONCE: usize = 12;

    fn suites(store: Option<&AnyStore>) -> [Suite<'_>; 3] {
        let store = move || async move { store.unwrap().clone() };
        [
            Suite::task_store(store),
            Suite::task_admin(store),
            Suite::schedule_store(store),
        ]
    }

    async fn the_suites_pass_when_a_round_trip_takes_20_ms(any: &Database) {
        let _cpu = exclusive_cpu().await;
        let cases = suites(None).into_iter().enumerate();
        let cases =
            cases.flat_map(|(at, suite)| Vec::from_iter(suite.names().map(|name| (at, name))));
        let run = async |(at, name)| {
            let database = Database::fresh(any.server()).await;
            database.store().await.close().await;
            let link = SlowLink::to(database.url(), Duration::from_millis(20)).await;
            let store = AnyStore::open(link.url()).await.unwrap();
            let suite = suites(Some(&store)).into_iter().nth(at).unwrap();
            suite.only(name).run().await.assert_passed();
        };
        let running = stream::iter(cases).map(run).buffer_unordered(AT_ONCE);
        running.collect::<()>().await;
    }
}
