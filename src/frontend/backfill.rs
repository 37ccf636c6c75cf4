//! A backfill as an operator asks for it.

use serde::Deserialize;

use super::moment::parse_time;
use crate::{Backfill, Error, Operations};

/// A period as typed. A time that names no zone is in the schedule's.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackfillRequest {
    pub from: String,
    pub to: String,
    #[serde(default)]
    pub dry_run: bool,
}

impl BackfillRequest {
    /// Backfills the schedule `name`, or only says what that would do.
    pub async fn send(&self, operations: &Operations, name: &str) -> Result<Backfill, Error> {
        let schedule = operations.read_schedule(name).await?;
        let backfiller = operations.backfiller(&schedule).await?;
        let time = |field, text| parse_time(field, text, Some(backfiller.zone()));
        let period = time("from", &self.from)?..time("to", &self.to)?;
        match self.dry_run {
            true => backfiller.plan(period),
            false => backfiller.run(operations.store(), period).await,
        }
    }
}
