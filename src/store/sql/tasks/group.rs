//! Single enqueues from many callers, sharing one commit.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

use super::enqueue::{enqueue, enqueue_in};
use crate::{
    Enqueued, Error,
    store::{ValidTask, sql::engine::Engine},
};

/// A write that takes longer is waiting for a lock, and later callers do not queue behind it.
const WRITE_WAIT: Duration = Duration::from_millis(50);

/// A caller's answer, or its task back to insert alone.
type Answer = Result<Result<Vec<Enqueued>, Error>, Box<ValidTask>>;
type Member = (ValidTask, oneshot::Sender<Answer>);

pub(crate) struct GroupCommit {
    writes: Arc<Semaphore>,
    waiting: Mutex<Vec<Member>>,
}

impl GroupCommit {
    pub(crate) fn new(single_writer: bool) -> Self {
        Self {
            // With two writes at once, one is being built while the other commits.
            writes: Arc::new(Semaphore::new(if single_writer { 1 } else { 2 })),
            waiting: Mutex::default(),
        }
    }

    /// A lone caller waits for nobody. Those who come during a write all go in the next.
    pub(crate) async fn enqueue(
        &self,
        engine: &Engine,
        task: ValidTask,
    ) -> Result<Vec<Enqueued>, Error> {
        if let Ok(_writing) = self.writes.try_acquire() {
            return enqueue(engine, &[task]).await;
        }
        let (reply, mut answer) = oneshot::channel();
        self.waiting.lock().push((task, reply));
        let answer = tokio::select! {
            biased;
            answer = &mut answer => answer,
            permit = timeout(WRITE_WAIT, Arc::clone(&self.writes).acquire_owned()) => {
                self.write_waiting(engine, permit.ok().and_then(Result::ok));
                answer.await
            }
        };
        match answer.map_err(Error::store)? {
            Ok(enqueued) => enqueued,
            Err(task) => enqueue(engine, &[*task]).await,
        }
    }

    /// Writes the tasks that wait, unless another caller has taken them along.
    fn write_waiting(&self, engine: &Engine, permit: Option<OwnedSemaphorePermit>) {
        let members = std::mem::take(&mut *self.waiting.lock());
        if !members.is_empty() {
            // The write is spawned, so that this caller going away does not fail the others.
            tokio::spawn(write(engine.clone(), members, permit));
        }
    }
}

async fn write(engine: Engine, members: Vec<Member>, permit: Option<OwnedSemaphorePermit>) {
    let present = members.into_iter().filter(|(_, reply)| !reply.is_closed());
    let (tasks, replies): (Vec<_>, Vec<_>) = present.unzip();
    let mut is_committing = false;
    let result = async {
        let mut tx = engine.begin().await?;
        let enqueued = enqueue_in(&mut tx, &tasks).await?;
        is_committing = true;
        engine.commit(tx).await.map(|()| enqueued)
    }
    .await;
    drop(permit);
    for (at, (task, reply)) in tasks.into_iter().zip(replies).enumerate() {
        let _ = reply.send(match &result {
            Ok(enqueued) => Ok(Ok(vec![enqueued[at]])),
            // Nothing is stored, and the cause may be one member's key, payload or dependency.
            Err(Error::Store(_) | Error::Invalid { .. }) if !is_committing => Err(Box::new(task)),
            Err(error) => Ok(Err(error.clone())),
        });
    }
}
