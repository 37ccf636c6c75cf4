//! Children that have ended, with no store behind them.

use chrono::Utc;
use serde::Serialize;

use crate::{
    Joined, Status, TaskId, TaskRecord,
    task::{json, limits::OUTPUT_BYTES},
};

/// Builds the [`Joined`] with which to call [`after_shards`](crate::TaskHandler::after_shards), or
/// a function of your own, directly.
///
/// ```
/// use taskwheel::testing::TestChildren;
///
/// # #[tokio::main] async fn main() -> Result<(), taskwheel::Error> {
/// let shards = TestChildren::new().succeeded(40).failed("no route").build();
/// assert_eq!((shards.total(), shards.failed()), (2, 1));
/// assert_eq!(shards.outputs::<u32>(0..1).await?[0].output, Some(40));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TestChildren(Vec<TaskRecord>);

impl TestChildren {
    /// No children yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one that succeeded with `output`.
    ///
    /// # Panics
    ///
    /// If no run could have set that output.
    #[track_caller]
    pub fn succeeded(self, output: impl Serialize) -> Self {
        match json::encode("output", &output, OUTPUT_BYTES) {
            Ok(output) => self.with(Status::Succeeded, Some(output), None),
            Err(error) => panic!("{error}"),
        }
    }

    /// Adds one that failed for good with `error`.
    pub fn failed(self, error: impl Into<String>) -> Self {
        self.with(Status::Failed, None, Some(error.into()))
    }

    /// Adds one that was cancelled.
    pub fn cancelled(self) -> Self {
        self.with(Status::Cancelled, None, None)
    }

    /// The children, in the order added.
    pub fn build(self) -> Joined {
        Joined::given(self.0)
    }

    fn with(mut self, status: Status, output: Option<String>, error: Option<String>) -> Self {
        let id = TaskId::new(self.0.len() as i64 + 1);
        let mut child = TaskRecord::stored(id, "test", "null", Utc::now());
        (child.status, child.output, child.last_error) = (status, output, error);
        self.0.push(child);
        self
    }
}
