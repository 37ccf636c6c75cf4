//! `taskwheel serve`.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use clap::Args;
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::json;
use taskwheel::{
    Operations,
    http::{Access, AdminRouter, Auth},
    shutdown_signal,
};
use tokio::net::{TcpListener, lookup_host};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::{Output, note},
};

const COUNTING_INTERVAL: Duration = Duration::from_secs(15);
/// How long requests may take to finish after the signal. One may be waiting for a task.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub(crate) struct Serve {
    /// The address and the port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Admit only whoever has this token, of 16 characters or more. Other users can read a command
    /// line, so prefer the variable. With none, it makes one and prints a link that signs in
    #[arg(long, env = "TASKWHEEL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Let nobody change anything
    #[arg(long)]
    read_only: bool,
}

impl Serve {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        let address = self.address().await?;
        let token = self.token.clone().map_or_else(random_token, Ok)?;
        let access = match self.read_only {
            true => Access::ReadOnly,
            false => Access::ReadWrite,
        };
        let auth = Auth::token(&token, access)?;
        let cannot_listen =
            |error| Failure::failed(format_args!("cannot listen on {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let store = match self.read_only {
            true => database.open().await?,
            false => database.open_or_create().await?,
        };

        let schedules = database.schedules(&store)?;

        log_to_stderr();
        let operations = Operations::new(store.clone());
        let admin = AdminRouter::new(operations.clone(), auth).schedule_store(schedules);
        let app = admin.merge(metrics_route()?).build();
        let app = app.into_make_service_with_connect_info::<SocketAddr>();
        let stop = shutdown_signal();
        let serving = axum::serve(listener, app).with_graceful_shutdown(stop.clone());
        announce(address, self.token.is_none().then_some(&token), out)?;
        tokio::select! {
            served = serving => served.map_err(Failure::failed),
            () = operations.record_backlog(COUNTING_INTERVAL) => Ok(()),
            () = async { stop.await; tokio::time::sleep(GRACE).await } => Ok(()),
        }
    }

    async fn address(&self) -> Outcome<SocketAddr> {
        let found = lookup_host(self.listen.trim()).await.ok();
        found.and_then(|mut found| found.next()).ok_or_else(|| {
            Failure::misuse(
                "--listen takes an address and a port, such as 127.0.0.1:8080 or [::]:8080",
            )
        })
    }
}

fn random_token() -> Outcome<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Failure::failed)?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// Prints the address, and the token if it was made here. One that was given is never printed.
fn announce(mut address: SocketAddr, made_token: Option<&str>, out: Output) -> Outcome {
    let url = format!("http://{address}/");
    let Some(token) = made_token else {
        return out.say(
            &json!({"url": url}),
            format_args!("Serving the dashboard at {url}"),
        );
    };
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    // A browser keeps a link's password for this origin alone, where a cookie would go to every
    // port of the host. Unlike a query, it is in no access log.
    let link = format!("http://taskwheel:{token}@{address}/");
    out.say(
        &json!({"url": url, "token": token, "link": link}),
        format_args!("Serving the dashboard. Sign in at {link}"),
    )?;
    note("the link's password is the token, until this process ends; TASKWHEEL_TOKEN sets one");
    Ok(())
}

fn metrics_route() -> Outcome<Router> {
    let metrics = PrometheusBuilder::new()
        .install_recorder()
        .map_err(Failure::failed)?;
    let render = async move || {
        (
            [(CONTENT_TYPE, "text/plain; version=0.0.4")],
            metrics.render(),
        )
    };
    Ok(Router::new().route("/metrics", get(render)))
}

fn log_to_stderr() {
    let levels = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into());
    // The driver logs pieces of the connection's settings, which may be a password.
    let ours = filter_fn(|event| event.target().starts_with("taskwheel"));
    let lines = fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(console::colors_enabled_stderr());
    tracing_subscriber::registry()
        .with(levels.from_env_lossy())
        .with(ours)
        .with(lines)
        .init();
}
