//! Durable tasks and live cron schedules.

mod error;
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

pub use async_trait::async_trait;
pub use chrono;
pub use chrono_tz;

#[cfg(feature = "memory")]
#[doc(inline)]
pub use self::store::MemoryStore;
#[doc(inline)]
pub use self::store::{Fired, KindLimits, Rate, Retention, ScheduleStore, TaskStore, TaskStoreExt};
pub use self::{
    consumer::{Consumer, ConsumerHandle, Counts},
    cron::{Cron, CronError, Dialect, parse_timezone},
    error::{BoxError, Error},
    handler::{
        CancelReason, HandlerFn, HandlerSettings, IntoHandler, Middleware, Next, RetryPolicy, Task,
        TaskContext, TaskError, TaskHandler, handler_fn,
    },
    health::{Health, Problem},
    schedule::{Misfire, Overlap, Schedule, ScheduleSource},
    scheduler::{DynamicScheduler, ScheduleState, SchedulerHandle},
    shutdown::shutdown_signal,
    task::{Attempt, Enqueued, Metadata, NewTask, Origin, Status, TaskId, TaskRecord},
};

/// Everything that a service needs: `use taskwheel::prelude::*`.
pub mod prelude {
    #[cfg(feature = "memory")]
    #[doc(no_inline)]
    pub use crate::MemoryStore;
    #[doc(no_inline)]
    pub use crate::{
        BoxError, CancelReason, Consumer, ConsumerHandle, Cron, Dialect, DynamicScheduler,
        Enqueued, Fired, HandlerSettings, Middleware, Misfire, NewTask, Next, Overlap, Retention,
        RetryPolicy, Schedule, ScheduleSource, ScheduleStore, SchedulerHandle, Status, Task,
        TaskContext, TaskError, TaskHandler, TaskId, TaskStore, TaskStoreExt, async_trait,
        handler_fn, shutdown_signal,
    };
}
