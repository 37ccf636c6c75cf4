//! The part of a store that knows keys which are used again and again.

use async_trait::async_trait;

use crate::{
    Error,
    task::limits::{check_key, check_name},
};

/// A store whose [`insert`](super::TaskStore::insert) honours each task's
/// [`policy`](super::ValidTask::policy), by [`rules::enqueue`](super::rules::enqueue). It needs
/// serial keys too.
///
/// A service calls [`cancel_key`](super::TaskStoreExt::cancel_key) in place of this trait.
#[async_trait]
pub trait KeyPolicyStore: Send + Sync {
    /// [Cancels](super::rules::cancel) the unfinished tasks of `kind` that hold `key`, by a policy
    /// or as their idempotency key, and answers with their number.
    async fn cancel_holders(&self, kind: &str, key: &str) -> Result<u64, Error>;
}

/// The feature's name in errors.
pub(super) const KEY_POLICIES: &str = "key policies";

pub(super) fn check_kind_and_key(kind: &str, key: &str) -> Result<(), Error> {
    check_name("kind", kind)?;
    check_key("key", key)
}
