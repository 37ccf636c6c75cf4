//! Three other drivers, each of which enqueues and completes tasks in a transaction of its own.
//!
//! `scripts/with-databases cargo test --manifest-path tests/drivers/Cargo.toml`

#![cfg(test)]

mod scenario;
#[path = "../../support/database.rs"]
#[expect(dead_code, reason = "the main package uses the rest")]
mod support;
mod with_diesel;
mod with_sea_orm;
mod with_tokio_postgres;
