//! The consumer and the scheduler, over the memory store and on paused time.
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
