//! Moves a service on MySQL from its own tables, those of `old_tables.sql`, while its old worker is
//! being retired. Nobody is paid twice, and no retry is lost. `docs/moving-in.md` gives the steps.
//!
//! ```text
//! export ADMIN_TOKEN=$(openssl rand -hex 32)
//! cargo run --example moving_in --features http,mysql -- mysql://app@localhost/shop
//! cargo run --example moving_in --features http,mysql -- mysql://app@localhost/shop --old-worker-stopped
//! ```
//!
//! The dashboard asks for a password, which is that token.

mod old_tasks;
mod rewards;
#[cfg(all(test, feature = "postgres", feature = "sqlite"))]
mod tests;

use std::{env, net::SocketAddr};

use taskwheel::{
    ScheduleField, SqlSchedules,
    axum::{self, Router},
    http::{Access, AdminRouter, Auth},
    prelude::*,
};
use tokio::net::TcpListener;

use self::{old_tasks::OldWorker, rewards::Pay};

/// The schedules need no move: the scheduler reads the old table, and the dashboard edits it.
fn schedule_table(store: &MySqlStore) -> SqlSchedules {
    SqlSchedules::new(store.clone(), "sys_task_config")
        .name("task_name")
        .cron("cron_expression")
        .enabled("task_status")
        .description("remark")
        .fixed(ScheduleField::Dialect, "spring")
        .fixed(ScheduleField::Timezone, "Asia/Shanghai")
}

fn dashboard(store: &MySqlStore, auth: Auth) -> Router {
    let admin = AdminRouter::new(Operations::new(store.clone()), auth);
    admin.schedule_store(schedule_table(store)).build()
}

/// Runs the rewards and, once the old scheduler has stopped, the schedules.
async fn work(
    store: &MySqlStore,
    old_worker: OldWorker,
    stop: impl Future<Output = ()> + Clone + Send + 'static,
) -> Result<(), taskwheel::Error> {
    // A schedule enqueues a task of the kind that is its name.
    let report = handler_fn("daily_report", |_: Task<()>| async {
        println!("Here the daily report would be made");
        Ok(())
    });
    let consumer = Consumer::new(store.clone()).handler(Pay(store.clone()));
    let consuming = consumer.handler(report).run(stop.clone());
    if old_worker == OldWorker::Running {
        return consuming.await.map(drop);
    }
    let scheduler = DynamicScheduler::new(schedule_table(store), store.clone());
    tokio::try_join!(consuming, scheduler.run(stop)).map(drop)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, old_worker) = match &Vec::from_iter(env::args())[..] {
        [_, url] => (url.clone(), OldWorker::Running),
        [_, url, flag] if flag == "--old-worker-stopped" => (url.clone(), OldWorker::Stopped),
        _ => return Err("usage: moving_in DATABASE_URL [--old-worker-stopped]".into()),
    };
    let token = env::var("ADMIN_TOKEN")
        .map_err(|_| "set ADMIN_TOKEN to the dashboard's password, of 16 characters or more")?;
    let auth = Auth::token(token, Access::ReadWrite)?;

    let store = MySqlStore::connect(&url).await?;
    old_tasks::move_all(&store, old_worker).await?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("Dashboard: http://{}/", listener.local_addr()?);
    let admin = dashboard(&store, auth).into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, admin).into_future());
    Ok(work(&store, old_worker, shutdown_signal()).await?)
}
