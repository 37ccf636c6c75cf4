//! Help with testing your handlers, your schedules and a store of your own.

pub mod conformance;
