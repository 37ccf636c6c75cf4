//! The moment past which no handler may be polled.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use tokio::time::Instant;

/// A moment shortly before the lease runs out, in nanoseconds from `origin`. It becomes 0 once a
/// worker has seen it pass.
///
/// A worker that sees it pass abandons its task, which is only safe if the lease then ends. So
/// passing and extending race on one word, and only one of them wins.
pub(super) struct Deadline {
    origin: Instant,
    nanos: AtomicU64,
}

impl Deadline {
    pub(super) fn new() -> Self {
        Self {
            origin: Instant::now(),
            nanos: AtomicU64::new(0),
        }
    }

    /// Sets the deadline of a new lease.
    pub(super) fn set(&self, deadline: Instant) {
        self.nanos.store(self.nanos_at(deadline), SeqCst);
    }

    /// Moves the deadline, unless a worker has seen it pass. Tells whether it moved.
    pub(super) fn extend(&self, deadline: Instant) -> bool {
        let extended = |nanos| (nanos != 0).then(|| self.nanos_at(deadline));
        self.nanos.fetch_update(SeqCst, SeqCst, extended).is_ok()
    }

    pub(super) fn has_passed(&self, now: Instant) -> bool {
        let now = self.nanos_at(now);
        let passed = |nanos| (nanos <= now).then_some(0);
        self.nanos.fetch_update(SeqCst, SeqCst, passed).is_ok()
    }

    fn nanos_at(&self, instant: Instant) -> u64 {
        let nanos = instant.saturating_duration_since(self.origin).as_nanos();
        u64::try_from(nanos).unwrap_or(u64::MAX)
    }
}
