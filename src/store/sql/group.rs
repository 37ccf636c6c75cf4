//! Single enqueues from many callers, sharing one commit.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use super::{engine::Engine, insert::insert};
use crate::{Enqueued, Error, store::ValidTask};

/// Writes that take longer are waiting for a lock, and later callers do not queue behind them.
const PATIENCE: Duration = Duration::from_millis(50);

/// A caller's answer, or its task back to insert alone.
type Answer = Result<Result<Vec<Enqueued>, Error>, Box<ValidTask>>;

pub(super) struct Group {
    writes: Arc<Semaphore>,
    waiting: Mutex<Vec<(ValidTask, oneshot::Sender<Answer>)>>,
}

impl Group {
    pub(super) fn new(single_writer: bool) -> Self {
        Self {
            // With two, one is being built while the other commits.
            writes: Arc::new(Semaphore::new(if single_writer { 1 } else { 2 })),
            waiting: Mutex::default(),
        }
    }
}

impl Engine {
    /// A lone caller waits for nobody. Those who come during a write all go in the next.
    pub(super) async fn insert_one(&self, task: ValidTask) -> Result<Vec<Enqueued>, Error> {
        let Group { writes, waiting } = &self.group;
        if let Ok(_writing) = writes.try_acquire() {
            return self.insert(&[task]).await;
        }
        let (reply, mut answer) = oneshot::channel();
        waiting.lock().push((task, reply));
        let answer = tokio::select! {
            biased;
            answer = &mut answer => answer,
            turn = timeout(PATIENCE, Arc::clone(writes).acquire_owned()) => {
                self.start_group(turn.ok().and_then(Result::ok));
                answer.await
            }
        };
        match answer.map_err(Error::store)? {
            Ok(enqueued) => enqueued,
            Err(task) => self.insert(&[*task]).await,
        }
    }

    /// Writes the tasks that wait, unless another caller has taken them along.
    fn start_group(&self, turn: Option<OwnedSemaphorePermit>) {
        let members = std::mem::take(&mut *self.group.waiting.lock());
        if !members.is_empty() {
            // Spawned, so that this caller going away does not fail the others.
            tokio::spawn(self.clone().write_group(members, turn));
        }
    }

    async fn write_group(
        self,
        members: Vec<(ValidTask, oneshot::Sender<Answer>)>,
        turn: Option<OwnedSemaphorePermit>,
    ) {
        let present = members.into_iter().filter(|(_, reply)| !reply.is_closed());
        let (tasks, replies): (Vec<_>, Vec<_>) = present.unzip();
        let mut is_committing = false;
        let result = async {
            let mut tx = self.transaction().await?;
            let enqueued = insert(&mut tx, &tasks).await?;
            is_committing = true;
            tx.commit().await.map(|()| enqueued)
        }
        .await;
        drop(turn);
        for (at, (task, reply)) in tasks.into_iter().zip(replies).enumerate() {
            let _ = reply.send(match &result {
                Ok(enqueued) => Ok(Ok(vec![enqueued[at]])),
                // Nothing is stored, and the cause may be one member's locked key or long payload.
                Err(Error::Store(_)) if !is_committing => Err(Box::new(task)),
                Err(error) => Ok(Err(error.clone())),
            });
        }
    }
}
