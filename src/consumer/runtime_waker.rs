//! Keeps the runtime's timers and sockets served while a handler blocks one of its threads.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use tokio::runtime::{Handle, RuntimeFlavor};

/// Gives the runtime an empty task at each interval, until the returned guard is dropped.
///
/// Tokio polls for timers and I/O on one worker at a time. If that worker wakes a handler that
/// then blocks, the others sleep on, and no lease is renewed. Any new task wakes one, which takes
/// over, but only a thread outside the runtime can send it.
pub(super) fn start(interval: Duration) -> impl Sized {
    let (runtime, (alive, dropped)) = (Handle::current(), mpsc::channel::<()>());
    if runtime.runtime_flavor() == RuntimeFlavor::MultiThread {
        let wake = move || {
            while dropped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                runtime.spawn(async {});
            }
        };
        let thread = thread::Builder::new().name("taskwheel".to_owned());
        if let Err(error) = thread.spawn(wake) {
            tracing::warn!(%error, "cannot start a thread, so a handler that blocks may lose the lease");
        }
    }
    alive
}
