//! Many processes on an empty database.

use std::{fs, iter};

use futures::future::join_all;

use crate::{
    rig::{
        Cluster, Event, Job, Journal, Outage, Proxy, Setup, Trigger, Worker, eventually,
        exclusive_cpu,
    },
    support::Database,
};

sql_tests! { ten_processes_migrate_at_once_and_one_is_killed_midway }

async fn ten_processes_migrate_at_once_and_one_is_killed_midway(database: &Database) {
    let _cpu = exclusive_cpu().await;
    let (journal, setup) = (
        Journal::default(),
        Setup::new(database.server(), database.url()),
    );
    let mut workers = Vec::from_iter(iter::repeat_with(|| Worker::spawn(&journal, &[])).take(10));
    join_all(workers.iter().map(|worker| worker.recorded(Event::Spawned))).await;
    let mut victim = workers.pop().unwrap();
    let begin_all = || workers.iter().for_each(|worker| worker.begin(&setup));

    if let Some(path) = database.url().strip_prefix("sqlite://") {
        victim.begin(&setup);
        // Making the file is the first step of several, which are too quick for a poll.
        while !fs::exists(path).unwrap() {
            assert_eq!(victim.exit_status(), None);
        }
        begin_all();
    } else {
        // The victim gets no further than its first change, and keeps whatever locks it has.
        let proxy = Proxy::to(database.url()).await;
        proxy.break_at(Trigger::To("CREATE TABLE"), Outage::Silent);
        victim.begin(&Setup {
            url: proxy.url().to_owned(),
            ..setup.clone()
        });
        proxy.wait_until_broken().await;
        begin_all();
        victim.kill();
    }
    victim.kill();

    eventually("the others to be healthy", async || {
        let refusals = journal.select(|record| matches!(record.event, Event::Refused(_)));
        assert!(refusals.is_empty(), "{refusals:?}");
        let is_healthy = |worker: &Worker| worker.health().is_some_and(|(good, _)| good);
        workers.iter().all(is_healthy)
    })
    .await;
    let cluster = Cluster::on(database).await;
    cluster.enqueue_all((0..10).map(Job::Ledger)).await;
    cluster.check_ledger(10).await;
}
