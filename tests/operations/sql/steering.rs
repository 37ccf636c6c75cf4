//! Cancelling and waiting, beside other instances and open transactions.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::future::join_all;
use sqlx::Pool;
use taskwheel::{SqlStore, store::SqlDatabase};
use tokio::sync::mpsc;

use super::*;

sql_tests! {
    a_cancel_reaches_a_handler_on_another_instance,
    a_locked_task_spares_no_other_from_a_bulk_change: [postgres, mysql, mariadb],
    an_open_enqueue_holds_up_no_other_serial_key: [postgres, mysql, mariadb],
    a_thousand_waiters_share_one_poll,
}

async fn a_cancel_reaches_a_handler_on_another_instance(database: &Database) {
    let (here, there) = (database.store().await, database.store().await);
    let id = enqueue(&here, task("mail")).await;
    let (tell, mut told) = mpsc::unbounded_channel();
    let handler = handler_fn("mail", move |task: Task<()>| {
        let tell = tell.clone();
        async move {
            tell.send(task.cancel_reason()).unwrap();
            task.cancelled().await;
            tell.send(task.cancel_reason()).unwrap();
            Err(TaskError::interrupted())
        }
    });
    let cancel = async {
        assert_eq!(told.recv().await, Some(None));
        here.cancel_task(id).await.unwrap();
        let ended = Operations::new(here).wait(id, MINUTE).await.unwrap();
        assert_eq!(ended.status, Status::Cancelled);
        assert_eq!(told.recv().await, Some(Some(CancelReason::Cancelled)));
    };
    let consumer = Consumer::new(there).handler(handler).lease(9 * SECOND);
    consumer.run(cancel).await.unwrap();
}

async fn a_locked_task_spares_no_other_from_a_bulk_change(database: &Database) {
    let store = database.store().await;
    let enqueued = store.enqueue_all(vec![task("mail"); 600]).await.unwrap();
    let locked = enqueued[599].id();
    let mut tx = Session::begin(&store).await;
    let lock = format!("UPDATE taskwheel_tasks SET priority = 1 WHERE id = {locked}");
    tx.sql(&lock).await;

    let refusal = store.delete_tasks(&TaskFilter::new()).await.unwrap_err();
    assert!(matches!(refusal, Error::Incomplete(_)), "{refusal:?}");
    assert_has(refusal, &format!("task {locked} is locked"));
    tx.rollback().await;
    assert_eq!(store.delete_tasks(&TaskFilter::new()).await.unwrap(), 1);
}

async fn an_open_enqueue_holds_up_no_other_serial_key(database: &Database) {
    let store = database.store().await;
    let mut tx = Session::begin(&store).await;
    tx.enqueue(task("mail").serial_key("open")).await.unwrap();
    let lease = Lease::new(["mail"], 60 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    for count in [5, 1000] {
        let tasks = (0..count).map(|key| task("mail").serial_key(format!("{count}-{key}")));
        store.enqueue_all(tasks).await.unwrap();
        let claimed = store.claim(&ClaimRequest::new(&lease, [("mail", 5)])).await;
        assert_eq!(claimed.unwrap().batches[0].tasks.len(), 5);
    }
    tx.rollback().await;
}

async fn a_thousand_waiters_share_one_poll(database: &Database) {
    let store = database.store().await;
    let tasks = (0..1000).map(|number| NewTask::new("double", number));
    let enqueued = store.enqueue_all(tasks).await.unwrap();
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = counting::<sqlx::Sqlite>(&store, &calls)
        .or_else(|| counting::<sqlx::Postgres>(&store, &calls))
        .or_else(|| counting::<sqlx::MySql>(&store, &calls));
    let operations = Operations::new(database.adapt(counted.unwrap()));
    let waiters = enqueued.iter().map(|task| task.id());
    let waiters = join_all(waiters.map(|id| operations.wait(id, 2 * MINUTE)));

    let work = async {
        // Every waiter has joined by now, and would have made its own call.
        while calls.load(Relaxed) < 5 {
            let early = operations.wait(enqueued[0].id(), SECOND / 10).await;
            assert!(matches!(early, Err(Error::Timeout(_))), "{early:?}");
        }
        let polls = calls.load(Relaxed);
        assert!(polls < 20, "{polls} polls");
        let double = handler_fn("double", |task: Task<usize>| async move {
            Ok(task.set_output(task.payload() * 2)?)
        });
        let consumer = Consumer::new(store.clone()).handler(double);
        consumer.run_until_idle().await.unwrap();
        let calls = calls.load(Relaxed);
        assert!(calls < 1500, "{calls} calls, where each waiter needs one");
    };
    let (ended, ()) = tokio::join!(biased; waiters, work);
    for (number, task) in ended.into_iter().enumerate() {
        assert_eq!(task.unwrap().decode_output::<usize>().unwrap(), number * 2);
    }
}

/// A store on the same database that counts its calls, if that database is a `DB`.
fn counting<DB: SqlDatabase>(store: &AnyStore, calls: &Arc<AtomicUsize>) -> Option<AnyStore>
where
    AnyStore: From<SqlStore<Pool<DB>>>,
{
    let (pool, calls) = (store.downcast::<DB>()?.pool().clone(), Arc::clone(calls));
    let options = pool.options().clone().max_connections(4);
    let options = options.after_release(move |_, _| {
        calls.fetch_add(1, Relaxed);
        Box::pin(async { Ok(true) })
    });
    let pool = options.connect_lazy_with((*pool.connect_options()).clone());
    Some(SqlStore::from_pool(pool).timeout(MINUTE).into())
}
