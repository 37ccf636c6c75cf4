//! Durable tasks and live cron schedules.

mod cron;

pub use self::cron::{Cron, CronError, Dialect, parse_timezone};
