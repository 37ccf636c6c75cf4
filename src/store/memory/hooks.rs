//! [`FailureHookStore`] in memory.

use async_trait::async_trait;

use super::MemoryStore;
use crate::{
    Error,
    store::{FailureHookStore, KindState},
};

#[async_trait]
impl FailureHookStore for MemoryStore {
    async fn save_hook(&self, kind: &str, hook_kind: Option<&str>) -> Result<(), Error> {
        let (state, hook) = (&mut *self.state.lock(), hook_kind.map(str::to_owned));
        state.table.index.kind(kind).failure_hook.clone_from(&hook);
        let stored = state.kinds.entry(kind.to_owned());
        stored.or_insert_with(|| KindState::new(kind)).failure_hook = hook;
        Ok(())
    }
}
