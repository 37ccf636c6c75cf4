//! The process's stop signals, for services that want them.

use futures::FutureExt;

/// Completes at Ctrl-C or, on Unix, SIGTERM. Give a clone to each `run`.
///
/// The library listens for no signal unless this is called. From the call on, these signals no
/// longer end the process by themselves.
///
/// ```no_run
/// use taskwheel::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let ping = handler_fn("ping", |_: Task<()>| async { Ok(()) });
/// Consumer::new(MemoryStore::new()).handler(ping).run(shutdown_signal()).await
/// # }
/// ```
///
/// # Panics
///
/// Outside a Tokio runtime with its I/O driver, as `#[tokio::main]` sets up.
pub fn shutdown_signal() -> impl Future<Output = ()> + Clone + Send + Sync + Unpin + 'static {
    // Listening starts here and not at the first poll, so that an early signal is not missed.
    let listening = listen();
    let signalled = async move {
        match listening {
            Ok(signal) => signal.await,
            Err(error) => {
                tracing::error!(%error, "cannot listen for stop signals");
                std::future::pending().await
            }
        }
    };
    signalled.boxed().shared()
}

#[cfg(unix)]
fn listen() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn listen() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
