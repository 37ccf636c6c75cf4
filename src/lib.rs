//! Durable tasks and live cron schedules.
