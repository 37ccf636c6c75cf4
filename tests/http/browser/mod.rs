//! The dashboard in real Chromium, always under a prefix.

mod access;
mod appearance;
mod chromium;
#[cfg(all(feature = "mysql", feature = "postgres"))]
mod cluster;
mod safety;
mod sharing;
mod shop;
mod workflows;
mod working;

use std::net::SocketAddr;

use taskwheel::{
    axum::{self, Router},
    http::AdminRouter,
};
use tokio::net::TcpListener;

/// Serves `app` on a free loopback port.
async fn listen(app: Router) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let app = app.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

/// Serves the dashboard, and answers with its address.
async fn serve(admin: AdminRouter) -> String {
    let address = listen(Router::new().nest_service("/ops/jobs", admin.build())).await;
    format!("http://{address}/ops/jobs")
}
