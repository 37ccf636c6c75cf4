//! The JSON API and the dashboard, through the router and in a real browser.

#[cfg(all(feature = "mysql", feature = "postgres"))]
#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod access;
mod browser;
mod calendars;
mod client;
mod enqueueing;
mod errors;
mod failures;
mod forms;
mod held_lines;
mod keys;
mod masking;
mod own_tables;
mod pages;
mod partitions;
mod schedules;
mod system;
mod tasks;
mod workflows;
