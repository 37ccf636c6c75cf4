//! A service with a consumer, a scheduler, the dashboard and metrics. Start it as many times as
//! you like on one database: the instances share the tasks, and each fire happens once.
//!
//! ```text
//! export ADMIN_TOKEN=$(openssl rand -hex 32)
//! cargo run --all-features --example service -- sqlite://tasks.db [127.0.0.1:8080]
//! ```
//!
//! The dashboard asks for a password, which is that token.

use std::{env, net::SocketAddr, time::Duration};

use metrics_exporter_prometheus::PrometheusBuilder;
use taskwheel::{
    axum::{self, Router, routing::get},
    http::{Access, AdminRouter, Auth},
    prelude::*,
};
use tokio::net::TcpListener;

struct Greet;

#[async_trait]
impl TaskHandler for Greet {
    const KIND: &'static str = "greet";
    type Payload = String;

    async fn handle(&self, task: Task<String>) -> Result<(), TaskError> {
        println!("Hello, {}", task.payload());
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let url = env::args()
        .nth(1)
        .ok_or("usage: service DATABASE_URL [ADDRESS]")?;
    let address = env::args().nth(2).unwrap_or("127.0.0.1:0".into());
    let token = env::var("ADMIN_TOKEN")
        .map_err(|_| "set ADMIN_TOKEN to the dashboard's password, of 16 characters or more")?;
    let auth = Auth::token(token, Access::ReadWrite)?;
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .init();
    let stop = shutdown_signal();

    let store = taskwheel::connect(&url).await?;
    // The stored schedule follows this, except in the fields that an operator has changed.
    let greeting = Schedule::new("greeting", "*/5 * * * * *").kind(Greet::KIND);
    store.declare(greeting.payload("world")).await?;

    let consumer = Consumer::new(store.clone()).handler(Greet);
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let operations = Operations::new(store.clone())
        .consumer(consumer.handle())
        .scheduler(scheduler.handle());

    let metrics = metrics(&operations)?;
    let admin = AdminRouter::new(operations, auth)
        .schedule_store(store)
        .merge(metrics)
        .build();
    let listener = TcpListener::bind(address).await?;
    println!("Dashboard: http://{}/", listener.local_addr()?);
    let admin = admin.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, admin).into_future());

    tokio::try_join!(consumer.run(stop.clone()), scheduler.run(stop))?;
    Ok(())
}

/// Starts recording metrics, and answers with the route that Prometheus scrapes.
fn metrics(operations: &Operations) -> Result<Router, BoxError> {
    let exporter = PrometheusBuilder::new().install_recorder()?;
    tokio::spawn(operations.record_backlog(Duration::from_secs(15)));

    // Without upkeep, an exporter that nobody scrapes keeps every sample.
    let kept = exporter.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            kept.run_upkeep();
        }
    });
    Ok(Router::new().route("/metrics", get(async move || exporter.render())))
}
