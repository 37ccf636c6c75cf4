//! One simulation, from its seed to its history.
//!
//! Each process has a paused runtime of its own, so that it can be frozen or killed alone. They
//! meet only at the store. A process therefore runs ahead freely, and waits at its next call until
//! the others have reached that time. All of it is on one thread, with one random generator.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;
use taskwheel::MemoryStore;

use crate::{
    history::{History, Ms, time_at},
    node::Node,
    operator::Operator,
};

const NODES: usize = 3;
/// How long there are faults, not counting the blackout.
pub(crate) const FAULT_PERIOD: Ms = 15_000;

pub(crate) struct World {
    pub(crate) store: MemoryStore,
    /// The store's time.
    now: Arc<AtomicU64>,
    /// The time that everything but the running process has reached.
    horizon: AtomicU64,
    /// The share of calls that go wrong until the faults end.
    pub(crate) noise: f64,
    pub(crate) passes_hints: bool,
    pub(crate) history: Mutex<History>,
}

impl World {
    fn new() -> Self {
        let now = Arc::new(AtomicU64::new(0));
        let clock = Arc::clone(&now);
        let blackout = match fastrand::u8(..5) {
            0 => {
                let start = fastrand::u64(1000..FAULT_PERIOD - 1000);
                start..start + fastrand::u64(50_000..120_000)
            }
            _ => Ms::MAX..Ms::MAX,
        };
        Self {
            store: MemoryStore::new().clock(move || time_at(clock.load(Relaxed))),
            now,
            horizon: AtomicU64::new(0),
            noise: [0.0, 0.02, 0.1, 0.3][fastrand::usize(..4)],
            passes_hints: fastrand::bool(),
            history: Mutex::new(History {
                faults_end: FAULT_PERIOD + (blackout.end - blackout.start),
                blackout,
                concurrency: fastrand::usize(2..=8),
                ..History::default()
            }),
        }
    }

    pub(crate) fn now(&self) -> Ms {
        self.now.load(Relaxed)
    }

    /// Moves the store's clock to `time`, unless something else may yet happen before it.
    pub(crate) fn admits(&self, time: Ms) -> bool {
        let admitted = time <= self.horizon.load(Relaxed);
        if admitted {
            let earlier = self.now.swap(time, Relaxed);
            if earlier > time {
                self.complain(format!("the simulation went back from {earlier} to {time}"));
            }
        }
        admitted
    }

    pub(crate) fn complain(&self, complaint: String) {
        self.history.lock().complaints.push(complaint);
    }
}

pub(crate) fn simulate(seed: u64) -> History {
    fastrand::seed(seed);
    let world = Arc::new(World::new());
    let mut operator = Operator::new(&world);
    let mut nodes = Vec::from_iter((0..NODES).map(|number| Node::new(number, &world)));
    while let Some(action_at) = operator.next_action()
        && world.history.lock().complaints.is_empty()
    {
        nodes.sort_by_key(Node::clock);
        world
            .horizon
            .store(action_at.min(nodes[1].clock()), Relaxed);
        if nodes[0].clock() < action_at {
            nodes[0].step();
        } else if world.admits(action_at) {
            operator.act();
        }
    }
    nodes.into_iter().for_each(Node::finish);
    let tasks = operator.read_tasks();
    let mut history = std::mem::take(&mut *world.history.lock());
    history.tasks = tasks;
    history.events.sort_by_key(|&(at, task, _)| (at, task));
    history
        .runs
        .sort_by_key(|run| (run.started, run.until, run.task));
    history
}
