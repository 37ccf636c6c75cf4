//! One process's connection to the store: it keeps calls in time order, and spoils some.

use std::{future::pending, ops::Range, sync::Arc, time::Duration};

use parking_lot::Mutex;
use taskwheel::{
    Error, Fired,
    store::{Claimed, Fire},
};
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use crate::{
    history::{Fault, Move, Ms, ms_at},
    wire::{Call, Wire},
    world::World,
};

/// Several times what any simulation needs, so only a loop that spins gets there.
const MOST_CALLS: usize = 30_000;

pub(crate) struct Connection {
    pub(crate) world: Arc<World>,
    pub(crate) node: usize,
    /// One moment, by the simulation's clock and by the process's.
    born: (Ms, Instant),
    /// Makes the process hand control back to the simulation.
    pub(crate) pause: Notify,
    pub(crate) resume: Notify,
    pub(crate) state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) cut_off_until: Ms,
    pub(crate) last_freeze: Range<Ms>,
    pub(crate) has_exited: bool,
}

pub(crate) async fn wait(ms: Ms) {
    sleep(Duration::from_millis(ms)).await;
}

impl Connection {
    pub(crate) fn new(world: &Arc<World>, node: usize, now: Ms) -> Arc<Self> {
        Arc::new(Self {
            world: Arc::clone(world),
            node,
            born: (now, Instant::now()),
            pause: Notify::new(),
            resume: Notify::new(),
            state: Mutex::default(),
        })
    }

    pub(crate) fn now(&self) -> Ms {
        self.born.0 + self.born.1.elapsed().as_millis() as Ms
    }

    pub(crate) fn note(&self, fault: Fault) {
        self.world
            .history
            .lock()
            .faults
            .push((self.now(), self.node, fault));
    }

    pub(crate) fn exit(&self) {
        self.state.lock().has_exited = true;
        self.pause.notify_one();
    }

    /// Carries `work` out once the rest of the world has reached this process's time.
    async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        while !self.world.admits(self.now()) {
            self.pause.notify_one();
            self.resume.notified().await;
        }
        work.await
    }

    /// The fault that affects the next call, and the time left until the faults end.
    fn draw(&self) -> Option<(Fault, Ms)> {
        let faults_left = self
            .world
            .history
            .lock()
            .faults_end
            .checked_sub(self.now())?;
        let is_cut_off = self.now() < self.state.lock().cut_off_until;
        if !is_cut_off && fastrand::f64() >= self.world.noise {
            return None;
        }
        let fault = match fastrand::u8(..20) {
            0 => Fault::HungCall,
            _ if is_cut_off => Fault::FailedCall,
            1..5 => Fault::FailedCall,
            5..9 => Fault::LostReply,
            9..12 => Fault::LateCommit,
            _ => Fault::SlowCall,
        };
        self.note(fault);
        Some((fault, faults_left))
    }

    fn is_spinning(&self) -> bool {
        let calls = &mut self.world.history.lock().calls;
        *calls += 1;
        *calls > MOST_CALLS
    }
}

/// Draws a latency from a millisecond to two seconds, a short one more often.
fn latency() -> Ms {
    fastrand::u64(1..=2 << fastrand::u8(..11))
}

impl Wire for Connection {
    async fn carry<T: Send + 'static>(
        self: &Arc<Self>,
        call: Call,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        if self.is_spinning() {
            self.world
                .complain(format!("a loop spins on {call:?} at {}", self.now()));
            self.exit();
            return pending().await;
        }
        match self.draw() {
            None => return self.in_turn(work).await,
            Some((Fault::SlowCall, _)) => {
                wait(latency()).await;
                let reply = self.in_turn(work).await;
                wait(latency()).await;
                return reply;
            }
            Some((Fault::HungCall, faults_left)) => wait(faults_left).await,
            Some((Fault::LostReply, _)) => drop(self.in_turn(work).await),
            Some((Fault::LateCommit, _)) => {
                let connection = Arc::clone(self);
                tokio::spawn(async move {
                    wait(latency()).await;
                    connection.in_turn(work).await
                });
            }
            Some(_) => {}
        }
        Err(Error::store("connection reset"))
    }

    fn passes_hints(&self) -> bool {
        self.world.passes_hints
    }

    fn passes_workflows(&self) -> bool {
        true
    }

    fn claimed(&self, claimed: &mut Claimed) {
        let tasks = claimed.batches.iter().flat_map(|batch| &batch.tasks);
        let claims = tasks.map(|task| (self.world.now(), task.id));
        self.world.history.lock().claims.extend(claims);
    }

    fn fired(&self, fire: &Fire, answer: Fired) {
        if matches!(answer, Fired::Conflict | Fired::Early | Fired::Waiting) {
            return;
        }
        let cursor = fire.cursor.as_ref().unwrap();
        let step = Move {
            at: self.world.now(),
            terms: cursor.terms.clone(),
            since: ms_at(cursor.since),
            through: cursor.fired_through.map_or(0, ms_at),
            answer,
            version: fire.task.as_ref().map(|task| task.payload.parse().unwrap()),
        };
        let schedules = &mut self.world.history.lock().schedules;
        let schedule = schedules
            .iter_mut()
            .find(|schedule| schedule.name == fire.schedule);
        if let Some(schedule) = schedule {
            schedule.moves.push(step);
        }
    }
}
