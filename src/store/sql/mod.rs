//! The SQL stores: each operation written once, and a dialect for each database.

// Each database's dialect and driver use only a part of what the layers offer.
#![cfg_attr(
    not(all(feature = "mysql", feature = "postgres", feature = "sqlite")),
    allow(dead_code)
)]

// A module imports only from its own group and those above it.
mod text;

mod dialect;

mod driver;

mod connection;

mod schema;

mod engine;

mod tasks;

mod schedules;

mod admin;

mod api;

pub use self::api::*;
