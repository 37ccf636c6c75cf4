//! The new worker.

use serde::{Deserialize, Serialize};
use taskwheel::{prelude::*, sqlx};

/// The old worker gave up after as many.
pub(crate) const MAX_ATTEMPTS: u32 = 5;

#[derive(Serialize, Deserialize)]
pub(crate) struct Reward {
    pub(crate) user: i64,
    pub(crate) points: i64,
}

/// The old key column ignored case and trailing spaces, and Taskwheel compares keys exactly. So
/// every key goes through this, in the move and in each producer.
pub(crate) fn reward_key(biz_key: &str) -> String {
    biz_key.trim_end_matches(' ').to_lowercase()
}

pub(crate) struct Pay(pub(crate) MySqlStore);

#[async_trait]
impl TaskHandler for Pay {
    const KIND: &'static str = "pay-reward";
    type Payload = Reward;

    fn settings(&self) -> HandlerSettings {
        HandlerSettings::new().max_attempts(MAX_ATTEMPTS)
    }

    async fn handle(&self, task: Task<Reward>) -> Result<(), TaskError> {
        let mut tx = self.0.begin().await?;
        sqlx::query("INSERT INTO reward_ledger (user_id, points) VALUES (?, ?)")
            .bind(task.payload().user)
            .bind(task.payload().points)
            .execute(&mut *tx)
            .await?;
        self.0.complete_in(&mut tx, &task).await?;
        Ok(tx.commit().await?)
    }
}
