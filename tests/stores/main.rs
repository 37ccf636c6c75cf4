//! What the stores do, each by itself and compared with one another.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod broken;
mod conformance;
mod releases;
mod sql;
mod testing;
