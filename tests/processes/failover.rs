//! A failover that leaves the old primary's sessions open, and read-only.
//!
//! One server plays both parts: it turns read-only for the sessions that exist, and lets new ones
//! write.

use std::time::{Duration, Instant};

use taskwheel::{SqlStore, prelude::*};

use crate::{
    rig::{LEASE, OwnServer, SLACK, eventually},
    support::{Server, Session, sql, with_login},
};

own_server_tests! { every_connection_leaves_the_old_primary }

/// The statements that create the user `app`, list its sessions, fence them, and promote new ones.
fn statements(server: Server) -> [&'static [&'static str]; 4] {
    if server.is_postgres() {
        return [
            &["CREATE ROLE app SUPERUSER LOGIN PASSWORD 'app'"],
            &["SELECT pid FROM pg_stat_activity WHERE usename = 'app'"],
            &[
                "ALTER SYSTEM SET default_transaction_read_only = on",
                "SELECT pg_reload_conf()",
            ],
            &["BEGIN READ WRITE; ALTER ROLE app SET default_transaction_read_only = off; COMMIT"],
        ];
    }
    [
        &[
            "CREATE USER app IDENTIFIED BY 'app'",
            "GRANT ALL ON taskwheel.* TO app",
        ],
        &["SELECT id FROM information_schema.processlist WHERE user = 'app'"],
        &["SET GLOBAL read_only = ON"],
        match server {
            Server::MariaDb => &["GRANT READ_ONLY ADMIN ON *.* TO app"],
            _ => &["GRANT SUPER ON *.* TO app"],
        },
    ]
}

/// A store on a user's own pool, which has several idle connections.
async fn on_full_pool(server: Server, url: &str) -> AnyStore {
    let store: AnyStore = match server.is_postgres() {
        true => SqlStore::from_pool(sqlx::PgPool::connect_lazy(url).unwrap()).into(),
        false => SqlStore::from_pool(sqlx::MySqlPool::connect_lazy(url).unwrap()).into(),
    };
    store.check().await.unwrap();
    futures::future::join_all((0..6).map(|_| Session::connection(&store))).await;
    store
}

async fn every_connection_leaves_the_old_primary(server: Server) {
    let own = OwnServer::start(server).await;
    let administrator = taskwheel::connect(own.url()).await.unwrap();
    let run = async |statements: &[&str]| {
        let mut rows = Vec::new();
        for statement in statements {
            rows = sql(&administrator, statement).await;
        }
        rows
    };
    let [create, list, fence, promote] = statements(server);
    run(create).await;
    let url = with_login(own.url(), "app", "app");
    let job = || NewTask::new("job", ());

    let idle = handler_fn("other", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(on_full_pool(server, &url).await).handler(idle);
    let running = tokio::spawn(consumer.lease(LEASE).run(std::future::pending::<()>()));
    eventually("the lease", async || {
        administrator.consumers().await.unwrap().len() == 1
    })
    .await;
    let consumers_sessions = run(list).await;
    let enqueuing = on_full_pool(server, &url).await;
    let beginning = on_full_pool(server, &url).await;
    let lending = on_full_pool(server, &url).await;
    let refusing = on_full_pool(server, &url).await;

    run(fence).await;
    eventually("the fence", async || refusing.check().await.is_err()).await;
    let error = refusing.enqueue(job()).await.unwrap_err();
    assert!(error.to_string().contains("takes no writes"), "{error}");
    run(promote).await;
    let promoted = Instant::now();

    for _ in 0..10 {
        enqueuing.enqueue(job()).await.unwrap();
        let mut tx = Session::begin(&beginning).await;
        // The user's own write comes first, so the store would never see it fail.
        tx.sql("INSERT INTO taskwheel_tasks (kind) VALUES ('job')")
            .await;
        tx.enqueue(job()).await.unwrap();
        tx.commit().await;
    }
    eventually("an enqueue on a lent connection", async || {
        Session::connection(&lending)
            .await
            .enqueue(job())
            .await
            .is_ok()
    })
    .await;
    eventually("the idle consumer's move", async || {
        !run(list)
            .await
            .iter()
            .any(|session| consumers_sessions.contains(session))
    })
    .await;
    assert!(promoted.elapsed() < Duration::from_secs(5) + SLACK);
    running.abort();
}
