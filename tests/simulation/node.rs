//! A machine, whose process runs a consumer and a scheduler until something happens to it.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use taskwheel::prelude::*;
use tokio::{
    runtime::{Builder, Runtime},
    sync::oneshot,
    time::{advance, timeout},
};

use crate::{
    connection::Connection,
    history::{Fault, Ms},
    wire::Wired,
    work,
    workflows::Flow,
    world::World,
};

const LEASE: Duration = Duration::from_secs(3);
const GRACE: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_secs(1);
const LONGEST_STOP: Ms = GRACE.as_millis() as Ms + 5000;

pub(crate) struct Node {
    number: usize,
    world: Arc<World>,
    clock: Ms,
    next_fault: Ms,
    process: Option<Process>,
}

/// Dropping it is a crash.
struct Process {
    runtime: Runtime,
    connection: Arc<Connection>,
    /// `None` once it was asked to stop.
    stop: Option<oneshot::Sender<()>>,
    consumer: ConsumerHandle,
    scheduler: SchedulerHandle,
}

impl Node {
    pub(crate) fn new(number: usize, world: &Arc<World>) -> Self {
        Self {
            number,
            world: Arc::clone(world),
            clock: fastrand::u64(..1000),
            next_fault: 0,
            process: None,
        }
    }

    pub(crate) fn clock(&self) -> Ms {
        self.clock
    }

    /// Runs until a call has to wait for the others, the process exits, or its next fault.
    pub(crate) fn step(&mut self) {
        let Some(Process {
            runtime,
            connection,
            ..
        }) = &self.process
        else {
            self.process = Some(Process::start(&self.world, self.number, self.clock));
            return self.plan_fault();
        };
        let blackout = self.world.history.lock().blackout.clone();
        let until = match self.clock < blackout.end {
            true => self.next_fault.min(blackout.start),
            false => self.next_fault,
        };
        connection.resume.notify_waiters();
        self.clock = runtime.block_on(async {
            let limit = Duration::from_millis(until.saturating_sub(connection.now()));
            let _ = timeout(limit, connection.pause.notified()).await;
            connection.now()
        });
        if connection.state.lock().has_exited {
            self.go_down();
        } else if blackout.contains(&self.clock) {
            self.freeze(blackout.end - self.clock);
        } else if self.clock >= self.next_fault {
            self.inject_fault();
        }
    }

    /// After the faults end, every process is healthy again without help.
    pub(crate) fn finish(self) {
        let Some(process) = &self.process else { return };
        let _context = process.runtime.enter();
        for health in [process.consumer.health(), process.scheduler.health()] {
            if !health.is_healthy() {
                self.world
                    .complain(format!("node {} ended {health}", self.number));
            }
        }
    }

    fn plan_fault(&mut self) {
        let at = self.clock + fastrand::u64(100..10_000);
        self.next_fault = if at < self.faults_end() { at } else { Ms::MAX };
    }

    fn inject_fault(&mut self) {
        let length = fastrand::u64(1..6000).min(self.faults_end().saturating_sub(self.clock));
        let process = self.process.as_mut().unwrap();
        if process.stop.is_none() {
            let complaint = format!("node {} had not stopped by {}", self.number, self.clock);
            return self.world.complain(complaint);
        }
        let faults = [Fault::Crash, Fault::Freeze, Fault::Stop, Fault::Outage];
        let fault = fastrand::choice(faults).unwrap();
        self.world
            .history
            .lock()
            .faults
            .push((self.clock, self.number, fault));
        match fault {
            Fault::Crash => self.go_down(),
            Fault::Freeze => self.freeze(length),
            Fault::Stop => {
                process.stop = None;
                self.next_fault = self.clock + LONGEST_STOP;
            }
            _ => {
                process.connection.state.lock().cut_off_until = self.clock + length;
                self.plan_fault();
            }
        }
    }

    fn freeze(&mut self, length: Ms) {
        let (frozen_at, thaw) = (self.clock, self.past_blackout(self.clock + length));
        self.clock = thaw;
        let Process {
            runtime,
            connection,
            stop,
            ..
        } = self.process.as_ref().unwrap();
        connection.state.lock().last_freeze = frozen_at..thaw;
        runtime.block_on(advance(Duration::from_millis(thaw - frozen_at)));
        match stop {
            Some(_) => self.plan_fault(),
            None => self.next_fault = thaw + LONGEST_STOP,
        }
    }

    fn go_down(&mut self) {
        self.process = None;
        let longest = if self.clock < self.faults_end() {
            2500
        } else {
            100
        };
        self.clock = self.past_blackout(self.clock + fastrand::u64(..longest));
    }

    fn past_blackout(&self, time: Ms) -> Ms {
        let blackout = &self.world.history.lock().blackout;
        if blackout.contains(&time) {
            blackout.end
        } else {
            time
        }
    }

    fn faults_end(&self) -> Ms {
        self.world.history.lock().faults_end
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.connection.exit();
    }
}

impl Process {
    fn start(world: &Arc<World>, node: usize, now: Ms) -> Self {
        let mut builder = Builder::new_current_thread();
        let runtime = builder.enable_time().start_paused(true).build().unwrap();
        let connection = runtime.block_on(async { Connection::new(world, node, now) });
        let store = Wired {
            store: world.store.clone(),
            wire: Arc::clone(&connection),
        };
        let consumer = Consumer::new(store.clone())
            .concurrency(world.history.lock().concurrency)
            .lease(LEASE)
            .grace(GRACE)
            .poll_interval(POLL);
        let consumer = work::add_handlers(consumer, &connection);
        let consumer = consumer.handler(Flow(Arc::clone(&connection)));
        let scheduler = DynamicScheduler::new(store.clone(), store).poll_interval(POLL);
        let (stop, stopped) = oneshot::channel();
        let process = Self {
            runtime,
            connection: Arc::clone(&connection),
            stop: Some(stop),
            consumer: consumer.handle(),
            scheduler: scheduler.handle(),
        };
        let stopped = stopped.shared();
        process.runtime.spawn(async move {
            let ended = futures::try_join!(consumer.run(stopped.clone()), scheduler.run(stopped));
            if let Err(error) = ended {
                connection
                    .world
                    .complain(format!("a loop ended with: {error}"));
            }
            connection.exit();
        });
        process
    }
}
