//! A task store that breaks one rule.

use std::{collections::HashMap, future::pending, sync::Mutex, time::Duration};

use futures::stream::{self, BoxStream};
use taskwheel::{Enqueued, Error, TaskId, async_trait, store::*};

use self::Flaw::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    ForgetsKeys,
    FoldsCase,
    InsertsBackwards,
    RewritesPayloads,
    IgnoresPriority,
    IgnoresDelay,
    IgnoresBytes,
    HidesBacklog,
    AlwaysSaysDue,
    CriesWolf,
    ClaimsTooMany,
    ClaimsTwice,
    ChargesSnoozes,
    IgnoresTokens,
    ForgetsSettles,
    IgnoresAbandoned,
    RevivesLeases,
    NeverRenews,
    ExpiresEarly,
    NeverRecovers,
    NeverGivesUp,
    TrustsSuspects,
    PrunesKeys,
    IgnoresVersions,
    IgnoresGuards,
    IgnoresSerialKeys,
    DropsMetadata,
    DropsCheckpoints,
    HidesFeatures,
    /// No flaw at all, since it says so.
    LacksFeatures,
    Panics,
    Hangs,
}

pub(super) struct Broken {
    store: MemoryStore,
    flaw: Flaw,
    tokens: Mutex<HashMap<TaskId, Token>>,
}

impl Broken {
    pub(super) fn new(flaw: Flaw) -> Self {
        Self {
            store: MemoryStore::new(),
            flaw,
            tokens: Mutex::default(),
        }
    }

    fn as_stored(&self, lease: &Lease) -> Lease {
        let mut lease = lease.clone();
        if self.flaw == ExpiresEarly {
            lease.ttl /= 2;
        }
        lease
    }
}

#[async_trait]
impl TaskStore for Broken {
    async fn insert(&self, mut tasks: Vec<ValidTask>) -> Result<Vec<Enqueued>, Error> {
        for task in &mut tasks {
            match self.flaw {
                ForgetsKeys => task.key = None,
                FoldsCase => task.key = task.key.as_deref().map(str::to_lowercase),
                RewritesPayloads => task.payload = task.payload.replace("  ", " "),
                IgnoresPriority => task.priority = 0,
                IgnoresDelay => task.due = Due::After(Duration::ZERO),
                IgnoresSerialKeys => task.serial_key = None,
                DropsMetadata => task.metadata.clear(),
                Panics => panic!("a bug"),
                Hangs => pending().await,
                _ => {}
            }
        }
        if self.flaw == InsertsBackwards {
            tasks.reverse();
            return Ok(self.store.insert(tasks).await?.into_iter().rev().collect());
        }
        self.store.insert(tasks).await
    }

    async fn open_lease(&self, lease: &Lease) -> Result<(), Error> {
        self.store.open_lease(&self.as_stored(lease)).await
    }

    async fn renew(&self, lease: &Lease) -> Result<Renewal, Error> {
        match self.flaw {
            RevivesLeases => self.store.open_lease(lease).await?,
            NeverRenews => return Ok(Renewal::held(Vec::new())),
            _ => {}
        }
        self.store.renew(&self.as_stored(lease)).await
    }

    async fn claim(&self, request: &ClaimRequest) -> Result<Claimed, Error> {
        let mut request = request.clone();
        match self.flaw {
            IgnoresBytes => request.bytes = usize::MAX,
            ClaimsTooMany => request.kinds[0].count *= 2,
            TrustsSuspects => request.suspect = true,
            _ => {}
        }
        let mut claimed = self.store.claim(&request).await?;
        for batch in &mut claimed.batches {
            match self.flaw {
                HidesBacklog => batch.remaining = Remaining::Nothing,
                AlwaysSaysDue => batch.remaining = Remaining::Due,
                _ => {}
            }
            let tokens = batch.tasks.iter().map(|task| (task.id, request.token));
            self.tokens.lock().unwrap().extend(tokens);
        }
        if self.flaw == ClaimsTwice && self.tokens.lock().unwrap().len() < 4 {
            let mut undo = SettleRequest::default();
            undo.abandoned.push(request.token);
            self.store.settle(&undo).await?;
        }
        Ok(claimed)
    }

    async fn settle(&self, request: &SettleRequest) -> Result<Vec<Settled>, Error> {
        let mut request = request.clone();
        for Settlement { claim, outcome, .. } in &mut request.settlements {
            match (self.flaw, &*outcome) {
                (ChargesSnoozes, &Outcome::Snoozed { delay }) => {
                    let error = "snoozed".to_owned();
                    *outcome = Outcome::Retried { error, delay };
                }
                (IgnoresTokens, _) => {
                    let latest = self.tokens.lock().unwrap().get(&claim.id).copied();
                    claim.token = latest.unwrap_or(claim.token);
                }
                _ => {}
            }
        }
        if self.flaw == IgnoresAbandoned {
            request.abandoned.clear();
        }
        let answers = self.store.settle(&request).await?.into_iter();
        let answers = answers.map(|answer| match (self.flaw, answer) {
            (ForgetsSettles, Settled::AlreadySettled(_)) => Settled::Stale,
            _ => answer,
        });
        Ok(answers.collect())
    }

    async fn recover(&self, request: &RecoverRequest) -> Result<Recovered, Error> {
        let mut request = request.clone();
        match self.flaw {
            NeverRecovers => request.limit = 0,
            NeverGivesUp => request.max_recoveries = u32::MAX,
            _ => {}
        }
        self.store.recover(&request).await
    }

    async fn prune(&self, request: &PruneRequest) -> Result<usize, Error> {
        let mut request = request.clone();
        if self.flaw == PrunesKeys {
            request.retention = request
                .retention
                .keyed(request.retention.period(false, false));
        }
        self.store.prune(&request).await
    }

    async fn cursors(&self, names: &[String]) -> Result<Cursors, Error> {
        self.store.cursors(names).await
    }

    async fn fire(&self, mut fires: Vec<Fire>) -> Result<Vec<Fired>, Error> {
        for fire in &mut fires {
            match (self.flaw, &mut fire.cursor) {
                (IgnoresGuards, _) => fire.guard = Guard::Allow,
                (IgnoresVersions, Some(cursor)) => {
                    let name = std::slice::from_ref(&cursor.name);
                    let stored = self.store.cursors(name).await?.cursors.pop();
                    cursor.version = stored.map_or(0, |stored| stored.version);
                }
                _ => {}
            }
        }
        self.store.fire(fires).await
    }

    fn capabilities(&self) -> Capabilities {
        match self.flaw {
            HidesFeatures | LacksFeatures => Capabilities::default(),
            _ => self.store.capabilities(),
        }
    }

    fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        if self.flaw != CriesWolf {
            return Box::pin(stream::pending());
        }
        Box::pin(stream::unfold((), |()| async {
            tokio::time::sleep(Duration::from_millis(10)).await;
            Some((Wakeup::AnyKind, ()))
        }))
    }

    async fn checkpoint(&self, claim: Claim, progress: &str) -> Result<(), Error> {
        match self.flaw {
            DropsCheckpoints => Ok(()),
            LacksFeatures => Err(Error::Unsupported("checkpoints")),
            _ => self.store.checkpoint(claim, progress).await,
        }
    }
}
