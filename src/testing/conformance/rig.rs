//! The store under test, and shorthand for driving it by hand.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};

use super::check::{BoundedWait, Checked, holds, one, same};
use crate::{
    NewTask, Status, TaskId, TaskStore, TaskStoreExt,
    store::{
        Claim, ClaimRequest, Claimed, ClaimedTask, Lease, Outcome, RecoverRequest, Recovered,
        SettleRequest, Settled,
    },
    time::{between, later},
};

pub(super) const KIND: &str = "job";
pub(super) const HOUR: Duration = Duration::from_secs(3600);
pub(super) const SUCCESS: Outcome = Outcome::Succeeded { output: None };
pub(super) const NONE: [&str; 0] = [];

/// A task of [`KIND`], by whose key a case can tell it and ask for its status.
pub(super) fn task(key: impl ToString) -> NewTask {
    NewTask::new(KIND, ()).key(key.to_string())
}

pub(super) fn failure() -> Outcome {
    let error = "it broke".to_owned();
    Outcome::Failed { error }
}

pub(super) fn retry(delay: Duration) -> Outcome {
    let error = "it broke".to_owned();
    Outcome::Retried { error, delay }
}

/// A claimed task.
#[derive(Clone, Debug)]
pub(super) struct Held {
    pub(super) claim: Claim,
    pub(super) task: ClaimedTask,
}

pub(super) fn keys(held: &[Held]) -> Vec<&str> {
    let keys = held.iter().map(|held| held.task.key.as_deref());
    keys.map(|key| key.unwrap_or("(no key)")).collect()
}

pub(super) fn ids(held: &[Held]) -> Vec<TaskId> {
    held.iter().map(|held| held.task.id).collect()
}

#[derive(Clone)]
pub(super) struct Rig {
    pub(super) store: Arc<dyn TaskStore>,
}

impl Rig {
    pub(super) fn new(store: impl TaskStore) -> Self {
        let store = Arc::new(store);
        Self { store }
    }

    pub(super) async fn add(
        &self,
        tasks: impl IntoIterator<Item = NewTask>,
    ) -> Checked<Vec<TaskId>> {
        let answers = self.store.enqueue_all(tasks).await?;
        let duplicate = answers.iter().find(|answer| answer.is_duplicate());
        let rule = "a task is a duplicate only if its kind and key are taken, byte for byte";
        holds(duplicate.is_none(), duplicate, rule)?;
        Ok(answers.iter().map(|answer| answer.id()).collect())
    }

    /// The status of [`task`]`(key)`, as the answer to a duplicate tells it.
    pub(super) async fn status(&self, key: impl ToString) -> Checked<Status> {
        let answer = self.store.enqueue(task(key)).await?;
        let rule = "a key must stay taken for as long as its task is kept";
        holds(answer.is_duplicate(), answer, rule)?;
        Ok(answer.status())
    }

    pub(super) async fn now(&self) -> Checked<DateTime<Utc>> {
        Ok(self.store.cursors(&[]).await?.now)
    }

    /// Waits until the store's clock is past `wait` from now.
    pub(super) async fn pass(&self, wait: Duration) -> Checked {
        let soon = BoundedWait::new("the time that `cursors` answers with must move on");
        let mut now = self.now().await?;
        let end = later(now, wait);
        while now <= end {
            tokio::time::sleep(between(now, end)).await;
            soon.again().await?;
            now = self.now().await?;
        }
        Ok(())
    }

    /// A lease that outlasts the case, so that a slow machine changes no answer.
    pub(super) async fn lease(&self) -> Checked<Lease> {
        let lease = Lease::new([KIND], HOUR);
        self.store.open_lease(&lease).await?;
        Ok(lease)
    }

    /// Renews a lease for a moment, and lets that run out.
    pub(super) async fn expire(&self, lease: &Lease) -> Checked {
        let mut lease = lease.clone();
        lease.ttl = Duration::from_millis(10);
        self.store.renew(&lease).await?;
        self.pass(lease.ttl).await
    }

    pub(super) async fn recover(&self) -> Checked<(usize, usize)> {
        let request = RecoverRequest::new(1000);
        let Recovered {
            requeued, ended, ..
        } = self.store.recover(&request).await?;
        Ok((requeued, ended))
    }

    /// The process that holds `lease` dies, and its tasks are recovered.
    pub(super) async fn crash(&self, lease: &Lease) -> Checked<(usize, usize)> {
        self.expire(lease).await?;
        self.recover().await
    }

    pub(super) async fn ask(&self, request: &ClaimRequest) -> Checked<(Vec<Held>, Claimed)> {
        let claimed = self.store.claim(request).await?;
        let rule = "`claim` must answer with a batch for each kind asked, even an empty one";
        same(claimed.batches.len(), request.kinds.len(), rule)?;
        let tasks = claimed.batches.iter().flat_map(|batch| &batch.tasks);
        let held = tasks.map(|task| Held {
            claim: Claim::new(task.id, request.token),
            task: task.clone(),
        });
        Ok((held.collect(), claimed))
    }

    /// Claims up to `count` tasks of [`KIND`].
    pub(super) async fn claim(&self, lease: &Lease, count: usize) -> Checked<Vec<Held>> {
        let request = ClaimRequest::new(lease, [(KIND, count)]);
        Ok(self.ask(&request).await?.0)
    }

    pub(super) async fn claim_one(&self, lease: &Lease) -> Checked<Held> {
        let rule = "a claim of one task must take one, when one is pending and due";
        one(self.claim(lease, 1).await?, rule)
    }

    /// Claims until `count` tasks have come, since a serial key may unblock a task a little late.
    pub(super) async fn claim_soon(&self, lease: &Lease, count: usize) -> Checked<Vec<Held>> {
        let soon = BoundedWait::new("a due task that waits behind no other must be claimed");
        let mut held = self.claim(lease, 100).await?;
        while held.len() < count {
            soon.again().await?;
            held.extend(self.claim(lease, 100).await?);
        }
        held.sort_by_key(|held| held.task.id);
        Ok(held)
    }

    pub(super) async fn settle_all(
        &self,
        outcomes: impl IntoIterator<Item = (Claim, Outcome)>,
    ) -> Checked<Vec<Settled>> {
        let request = SettleRequest::new(outcomes);
        let answers = self.store.settle(&request).await?;
        let rule = "`settle` must answer once for each settlement";
        same(answers.len(), request.settlements.len(), rule)?;
        Ok(answers)
    }

    /// Settles one claim, and asks again for as long as its task is busy.
    pub(super) async fn settle(&self, held: &Held, outcome: Outcome) -> Checked<Settled> {
        let soon =
            BoundedWait::new("a task must be `Busy` only while another transaction locks it");
        loop {
            match self.settle_all([(held.claim, outcome.clone())]).await?[0] {
                Settled::Busy => soon.again().await?,
                answer => return Ok(answer),
            }
        }
    }

    /// Settles a claim that is good.
    pub(super) async fn finish(&self, held: &Held, outcome: Outcome) -> Checked {
        let expected = Settled::Applied(outcome.status());
        let rule = "an outcome must be applied while its task is processing under its token";
        same(self.settle(held, outcome).await?, expected, rule)
    }
}
