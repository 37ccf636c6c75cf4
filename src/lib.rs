//! Durable tasks and live cron schedules, on PostgreSQL, MySQL, SQLite or in memory.
//!
//! You [enqueue](TaskStoreExt::enqueue) tasks in a store. A [`Consumer`] claims them and runs each
//! one's [`TaskHandler`], with retries, timeouts and recovery from crashes. A [`DynamicScheduler`]
//! enqueues a task at each instant of each [`Schedule`], and follows edits while it runs. Any number
//! of processes may share a SQL store, with no leader.
//!
//! ```no_run
//! use taskwheel::prelude::*;
//!
//! struct Greet;
//!
//! #[async_trait]
//! impl TaskHandler for Greet {
//!     const KIND: &'static str = "greet";
//!     type Payload = String;
//!
//!     async fn handle(&self, task: Task<String>) -> Result<(), TaskError> {
//!         println!("Hello, {}", task.payload());
//!         Ok(())
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), taskwheel::Error> {
//!     let store = MemoryStore::new(); // or PostgresStore::connect(url).await?
//!     store.enqueue(Greet::task("Ada".into()).key("greet-ada")).await?;
//!     store.declare(Schedule::new("greet", "0 9 * * MON").payload("everyone")).await?;
//!
//!     let consumer = Consumer::new(store.clone()).handler(Greet);
//!     let scheduler = DynamicScheduler::new(store.clone(), store);
//!     let stop = shutdown_signal();
//!     tokio::try_join!(consumer.run(stop.clone()), scheduler.run(stop))?;
//!     Ok(())
//! }
//! ```
//!
//! A task runs at least once. Make its effects safe to repeat, or commit them together with its
//! success through a SQL store's `complete_in`.
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Give a task a key, a delay or a priority | [`NewTask`] |
//! | Fail, retry or snooze | [`TaskError`], [`HandlerSettings`] |
//! | Notice a stop, save progress, set an output | [`TaskContext`] |
//! | Handle many tasks in one call | [`BatchHandler`], [`batch_fn`] |
//! | Edit schedules, or read them from your own table | [`ScheduleStore`], [`ScheduleSource`] |
//! | Read a cron expression | [`Cron`] |
//! | Find, retry, cancel, pause and limit tasks | [`TaskAdmin`] |
//! | Learn what is wrong | [`Operations`], [`Health`] |
//! | Bring in the tasks of another system | [`TaskStoreExt::import`] |
//! | Take tasks from a broker | [`Intake`] |
//! | Write a store | [`store`] |
//!
//! The manual is in the package's `docs` folder. The scripts and the comparison with other queues
//! are only in the repository.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `memory` (default) | `MemoryStore` |
//! | `postgres`, `mysql`, `sqlite` | That database's store, and `connect`, which picks one by URL |
//! | `tls` (default) | TLS for the SQL stores and the brokers, by rustls. Without one of them it adds nothing |
//! | `redis`, `rabbitmq` | `RedisStream` and `RabbitMqQueue`, the sources of an [`Intake`] |
//! | `metrics` | Counters, gauges and histograms, through the `metrics` crate |
//! | `http` | The JSON API and the dashboard, as an axum router |
//! | `cli` | The `taskwheel` command |
//! | `testing` | Helpers for your tests, and the conformance suite for stores |

#![cfg_attr(docsrs, feature(doc_cfg))]
// The rules that the built-in stores share have no caller in a build with none of them.
#![cfg_attr(
    not(any(
        feature = "memory",
        feature = "sqlite",
        feature = "postgres",
        feature = "mysql"
    )),
    allow(dead_code)
)]

// A module imports only from its own group and those above it.
mod duration;
mod error;
mod forward;
mod metrics;
mod on_drop;
mod time;
mod word;

mod cron;
mod moment;
mod redaction;
mod task;

mod schedule;

pub mod store;

mod handler;
mod health;

mod consumer;
mod intake;
mod scheduler;
mod shutdown;

mod operations;

#[cfg(feature = "testing")]
pub mod testing;

#[cfg(feature = "http")]
#[doc(hidden)]
pub mod frontend;
#[cfg(feature = "http")]
pub mod http;

#[cfg(all(
    doctest,
    feature = "http",
    feature = "metrics",
    feature = "mysql",
    feature = "postgres",
    feature = "rabbitmq",
    feature = "redis",
    feature = "sqlite",
    feature = "testing"
))]
mod manual;

pub use async_trait::async_trait;
#[cfg(feature = "http")]
pub use axum;
pub use chrono;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
pub use sqlx;

#[cfg(feature = "rabbitmq")]
pub use self::intake::RabbitMqQueue;
#[cfg(feature = "redis")]
pub use self::intake::RedisStream;
#[cfg(feature = "memory")]
#[doc(inline)]
pub use self::store::MemoryStore;
#[cfg(feature = "mysql")]
#[doc(inline)]
pub use self::store::MySqlStore;
#[cfg(feature = "postgres")]
#[doc(inline)]
pub use self::store::PostgresStore;
#[cfg(feature = "sqlite")]
#[doc(inline)]
pub use self::store::SqliteStore;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
#[doc(inline)]
pub use self::store::{AnyStore, SqlSchedules, SqlStore, Statement, connect};
#[doc(inline)]
pub use self::store::{
    Backfill, Fired, Imported, KindLimits, ListRequest, Page, PartitionSummary, Rate, Retention,
    ScheduleStore, Statistics, TaskAdmin, TaskFilter, TaskStore, TaskStoreExt, TaskSummary,
    Waiting,
};
pub use self::{
    consumer::{Consumer, ConsumerHandle, Counts},
    cron::{Cron, CronError, Dialect, Tz, TzOffset, parse_timezone, timezone_names},
    error::{BoxError, Error},
    handler::{
        BatchHandler, Batched, CancelReason, Child, HandlerFn, HandlerSettings, IntoHandler,
        Joined, Middleware, Next, RetryPolicy, Spawned, Task, TaskBatch, TaskContext, TaskError,
        TaskHandler, batch_fn, handler_fn,
    },
    health::{Health, Problem},
    intake::{Intake, IntakeCounts, IntakeHandle, Message, MessageSource, RejectedMessage},
    operations::{
        Cause, ChildrenReport, Dependency, Diagnosis, ErrorGroup, Explanation, Finding, Operations,
        Reason, Relative, ScheduleReport, ScheduleRun, StepReport, StepState, Trouble,
        WorkflowReport,
    },
    redaction::Redaction,
    schedule::{EditedField, Misfire, Overlap, Schedule, ScheduleField, ScheduleSource},
    scheduler::{DynamicScheduler, ScheduleState, SchedulerHandle},
    shutdown::shutdown_signal,
    task::{
        Attempt, Enqueued, FailedTask, FailureCause, KeyPolicy, KeyRule, Metadata, NewTask, Origin,
        Progress, Shard, Status, StepKind, TaskId, TaskRecord,
    },
};

/// Everything that a service needs: `use taskwheel::prelude::*`.
pub mod prelude {
    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
    #[doc(no_inline)]
    pub use crate::AnyStore;
    #[cfg(feature = "memory")]
    #[doc(no_inline)]
    pub use crate::MemoryStore;
    #[cfg(feature = "mysql")]
    #[doc(no_inline)]
    pub use crate::MySqlStore;
    #[cfg(feature = "postgres")]
    #[doc(no_inline)]
    pub use crate::PostgresStore;
    #[cfg(feature = "sqlite")]
    #[doc(no_inline)]
    pub use crate::SqliteStore;
    #[doc(no_inline)]
    pub use crate::{
        BatchHandler, BoxError, CancelReason, Consumer, ConsumerHandle, Cron, Dialect,
        DynamicScheduler, Enqueued, Fired, HandlerSettings, KindLimits, ListRequest, Middleware,
        Misfire, NewTask, Next, Operations, Overlap, Rate, Retention, RetryPolicy, Schedule,
        ScheduleSource, ScheduleStore, SchedulerHandle, Status, Task, TaskAdmin, TaskBatch,
        TaskContext, TaskError, TaskFilter, TaskHandler, TaskId, TaskStore, TaskStoreExt,
        async_trait, batch_fn, handler_fn, shutdown_signal,
    };
}
