//! The command, as a real process on real databases.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod cron;
mod enqueue;
mod files;
mod import;
mod keys;
mod kinds;
mod partitions;
mod safety;
mod schedules;
mod serve;
mod shell;
mod system;
mod tasks;
mod tour;
mod workflows;
