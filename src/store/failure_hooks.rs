//! The part of a store that answers a final failure with another task.

use async_trait::async_trait;

use crate::Error;

/// A store that adds a [`rules::hook`](super::rules::hook) whenever a task of a kind with a hook
/// fails for good, and does not prune that task before its hook has ended.
///
/// A service calls [`set_failure_hook`](super::TaskStoreExt::set_failure_hook) in place of this
/// trait.
#[async_trait]
pub trait FailureHookStore: Send + Sync {
    /// Gives `kind` this hook in place of any other; `None` leaves it with no hook.
    async fn save_hook(&self, kind: &str, hook_kind: Option<&str>) -> Result<(), Error>;
}

/// The feature's name in errors.
pub(super) const FAILURE_HOOKS: &str = "failure hooks";
