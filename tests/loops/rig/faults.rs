//! A wire whose faults a test switches on and off, and which counts its calls.

use std::{collections::BTreeMap, future::pending, sync::Arc, time::Duration};

use parking_lot::Mutex;
use taskwheel::{
    Error,
    store::{Claimed, Remaining},
};
use tokio::time::sleep;

use super::wire::{Call, Wire, Wired};

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Fail,
    FailWith(Error),
    Panic,
    Hang,
    /// The call waits, then is carried out.
    Delay(Duration),
    /// The call is carried out, then its reply waits.
    DelayReply(Duration),
    LoseReply,
    /// The call fails at once, and is carried out all the same after this long.
    CommitLate(Duration),
}

pub(crate) type Flaky = Wired<Faults>;

#[derive(Default)]
pub(crate) struct Faults(Mutex<State>);

#[derive(Default)]
struct State {
    everywhere: Option<Fault>,
    /// The faults, each with the number of calls that it has yet to affect.
    faults: BTreeMap<Call, (Fault, usize)>,
    calls: BTreeMap<Call, usize>,
    time_per_task: BTreeMap<Call, Duration>,
    claim_sizes: Vec<usize>,
    without_hints: bool,
    reports_locked_tasks: bool,
}

impl Flaky {
    pub(crate) fn without_hints(self) -> Self {
        self.wire.0.lock().without_hints = true;
        self
    }

    /// Every claim says that tasks are due, as when another transaction has them locked.
    pub(crate) fn report_locked_tasks(&self) {
        self.wire.0.lock().reports_locked_tasks = true;
    }

    /// Makes the call take this long for each task that it writes or may write.
    pub(crate) fn time_per_task(&self, call: Call, time: Duration) {
        self.wire.0.lock().time_per_task.insert(call, time);
    }

    pub(crate) fn always(&self, call: Call, fault: Fault) {
        self.times(usize::MAX, call, fault);
    }

    pub(crate) fn times(&self, times: usize, call: Call, fault: Fault) {
        self.wire.0.lock().faults.insert(call, (fault, times));
    }

    pub(crate) fn everywhere(&self, fault: Fault) {
        self.wire.0.lock().everywhere = Some(fault);
    }

    pub(crate) fn clear(&self) {
        let mut state = self.wire.0.lock();
        state.everywhere = None;
        state.faults.clear();
    }

    pub(crate) fn calls(&self, call: Call) -> usize {
        self.wire.0.lock().calls.get(&call).copied().unwrap_or(0)
    }

    /// The calls made since this was last asked.
    pub(crate) fn take_calls(&self) -> Vec<(Call, usize)> {
        Vec::from_iter(std::mem::take(&mut self.wire.0.lock().calls))
    }

    /// How many tasks each claim took, but for those that took none.
    pub(crate) fn claim_sizes(&self) -> Vec<usize> {
        self.wire.0.lock().claim_sizes.clone()
    }
}

impl State {
    fn next_fault(&mut self, call: Call) -> Option<Fault> {
        *self.calls.entry(call).or_default() += 1;
        match self.faults.get_mut(&call) {
            Some((fault, left @ 1..)) => {
                *left -= 1;
                Some(fault.clone())
            }
            _ => self.everywhere.clone(),
        }
    }
}

impl Wire for Faults {
    async fn carry<T: Send + 'static>(
        self: &Arc<Self>,
        call: Call,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let Some(fault) = self.0.lock().next_fault(call) else {
            return work.await;
        };
        match fault {
            Fault::Fail => {}
            Fault::FailWith(error) => return Err(error),
            Fault::Panic => panic!("a bug in the driver"),
            Fault::Hang => pending().await,
            Fault::Delay(wait) => {
                sleep(wait).await;
                return work.await;
            }
            Fault::DelayReply(wait) => {
                let reply = work.await;
                sleep(wait).await;
                return reply;
            }
            Fault::LoseReply => drop(work.await),
            Fault::CommitLate(wait) => drop(tokio::spawn(async move {
                sleep(wait).await;
                work.await
            })),
        }
        Err(Error::store("connection reset"))
    }

    fn work_time(&self, call: Call, tasks: usize) -> Duration {
        let each = self.0.lock().time_per_task.get(&call).copied();
        each.unwrap_or_default() * tasks as u32
    }

    fn passes_hints(&self) -> bool {
        !self.0.lock().without_hints
    }

    fn claimed(&self, claimed: &mut Claimed) {
        let mut state = self.0.lock();
        let size: usize = claimed.batches.iter().map(|batch| batch.tasks.len()).sum();
        state.claim_sizes.extend((size > 0).then_some(size));
        if state.reports_locked_tasks {
            for batch in &mut claimed.batches {
                batch.remaining = Remaining::Due;
            }
        }
    }
}
