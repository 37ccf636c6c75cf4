//! Durable tasks and live cron schedules.

mod duration;
mod error;
mod metrics;
mod time;
mod word;

mod cron;
mod task;

mod schedule;

pub mod store;

mod handler;
mod health;

mod consumer;
mod scheduler;
mod shutdown;

#[cfg(feature = "http")]
pub mod http;

mod operations;

#[cfg(feature = "testing")]
pub mod testing;

pub use async_trait::async_trait;
#[cfg(feature = "http")]
pub use axum;
pub use chrono;
pub use chrono_tz;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
pub use sqlx;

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
pub use self::store::{AnyPool, AnyStore, SqlStore, connect};
#[doc(inline)]
pub use self::store::{
    Fired, KindLimits, ListRequest, Page, Rate, Retention, ScheduleStore, Statistics, TaskAdmin,
    TaskFilter, TaskStore, TaskStoreExt, TaskSummary,
};
pub use self::{
    consumer::{Consumer, ConsumerHandle, Counts},
    cron::{Cron, CronError, Dialect, parse_timezone},
    duration::parse_duration,
    error::{BoxError, Error},
    handler::{
        CancelReason, HandlerFn, HandlerSettings, IntoHandler, Middleware, Next, RetryPolicy, Task,
        TaskContext, TaskError, TaskHandler, handler_fn,
    },
    health::{Health, Problem},
    operations::{
        Cause, Diagnosis, Execution, Explanation, Finding, Operations, Reason, ScheduleReport,
        Trouble,
    },
    schedule::{Misfire, Overlap, Schedule, ScheduleSource},
    scheduler::{DynamicScheduler, ScheduleState, SchedulerHandle},
    shutdown::shutdown_signal,
    task::{Attempt, Enqueued, Metadata, NewTask, Origin, Status, TaskId, TaskRecord},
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
        BoxError, CancelReason, Consumer, ConsumerHandle, Cron, Dialect, DynamicScheduler,
        Enqueued, Fired, HandlerSettings, KindLimits, ListRequest, Middleware, Misfire, NewTask,
        Next, Operations, Overlap, Rate, Retention, RetryPolicy, Schedule, ScheduleSource,
        ScheduleStore, SchedulerHandle, Status, Task, TaskAdmin, TaskContext, TaskError,
        TaskFilter, TaskHandler, TaskId, TaskStore, TaskStoreExt, async_trait, handler_fn,
        shutdown_signal,
    };
}
