//! What the dashboard and the metrics cost.

use std::time::Duration;

use metrics_exporter_prometheus::PrometheusBuilder;
use taskwheel::{
    axum::{body::Body, extract::Request},
    http::{Access, AdminRouter, Auth},
    prelude::*,
};
use tower::ServiceExt;

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    operations, report,
};

/// Five times as often as an open dashboard does.
const REFRESH: Duration = Duration::from_secs(1);
const TOKEN: &str = "a-token-for-the-benchmark";

/// A recorder cannot be taken away again, so the plain drains all come first.
pub(crate) async fn watched(backend: Backend) -> Result {
    const COUNT: usize = 4 * BACKLOG;
    let drain_rate = async |is_watched: bool| {
        let measure = async |database: &Database| {
            fill(database, COUNT, task).await?;
            tokio::select! {
                rate = drain(consumer(database), COUNT) => rate,
                failure = watch(database), if is_watched => failure,
            }
        };
        median(async || backend.with_fresh(measure).await).await
    };
    let plain = drain_rate(false).await?;
    PrometheusBuilder::new().install_recorder()?;
    report_share(
        "Drain with metrics on and the dashboard open",
        drain_rate(true).await? / plain,
    );
    Ok(())
}

/// Ends only with an error.
async fn watch(database: &Database) -> Result<f64> {
    let auth = Auth::token(TOKEN, Access::ReadOnly)?;
    let router = AdminRouter::new(Operations::new(database.sql().clone()), auth).build();
    let mut refreshes = tokio::time::interval(REFRESH);
    loop {
        refreshes.tick().await;
        let request = Request::get("/overview").header("authorization", format!("Bearer {TOKEN}"));
        let status = router
            .clone()
            .oneshot(request.body(Body::empty())?)
            .await?
            .status();
        if !status.is_success() {
            return Err(format!("the overview answered {status}").into());
        }
    }
}

pub(crate) async fn pages(backend: Backend) -> Result {
    let measure =
        async |database: &Database| operations::measure(database.sql(), &database.url).await;
    for (label, took) in backend.with_fresh(measure).await? {
        report(format_args!("{label}, ms"), took.as_millis());
    }
    Ok(())
}
