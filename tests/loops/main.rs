//! The consumer, the scheduler and the intake, over the memory store and on paused time.
#![cfg(feature = "memory")]

mod rig;

mod consumer {
    mod batch_handlers;
    mod batches;
    mod defaults;
    mod fairness;
    mod flow;
    mod health;
    mod logging;
    mod outages;
    mod outcomes;
    mod ownership;
    mod progress;
    mod setup;
    mod stopping;
    mod workflows;
}

// An intake takes a store in memory only under this feature.
#[cfg(feature = "testing")]
mod intake;

mod scheduler {
    mod calendars;
    mod clocks;
    mod cluster;
    mod downtime;
    mod edits;
    mod fixed_delay;
    mod misfire;
    mod overlap;
    mod reporting;
}
