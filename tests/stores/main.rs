//! What the stores do, each by itself and compared with one another.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod broken;
mod conformance;
mod testing;
