//! What the public types promise beyond their signatures, and a private field could take away.
#![cfg(feature = "memory")]

use std::time::Duration;

use taskwheel::{
    Batched, CronError, Error, HandlerFn, Health, IntakeHandle, Joined, Message, Redaction,
    Spawned, Tz, prelude::*,
};

fn shareable<T: Send + Sync + 'static>() {}

/// Fails by not compiling.
const _: fn() = || {
    shareable::<(Error, TaskError, CronError, Cron, Schedule, NewTask)>();
    shareable::<(Task<()>, TaskContext, HandlerFn, HandlerSettings)>();
    shareable::<(TaskBatch<()>, Batched, Joined, Spawned)>();
    shareable::<(IntakeHandle, Message, Redaction, Tz)>();
    shareable::<(Consumer<MemoryStore>, ConsumerHandle, Health, Operations)>();
    shareable::<(DynamicScheduler<MemoryStore, MemoryStore>, SchedulerHandle)>();
    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
    shareable::<AnyStore>();
    #[cfg(feature = "http")]
    shareable::<(taskwheel::http::Auth, taskwheel::http::AdminRouter)>();
};

/// A handler's future must be `Send`, so this too fails by not compiling.
const _: fn() -> HandlerFn = || {
    handler_fn("flow", async |task: Task<()>| {
        task.step("step", async || Ok(())).await?;
        task.sleep("sleep", Duration::ZERO).await?;
        task.signal::<()>("signal", Duration::ZERO).await?;
        let joined = task.spawn_all("children", []).await?.join().await?;
        Ok(joined.outputs::<()>(0..1).await.map(drop)?)
    })
};

#[tokio::test]
async fn an_arc_keeps_the_methods_that_a_store_overrides() {
    struct Undeletable;

    #[async_trait]
    impl ScheduleSource for Undeletable {
        async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
            Ok(vec![Schedule::new("report", "@daily")])
        }
    }

    #[async_trait]
    impl ScheduleStore for Undeletable {
        async fn swap_schedule(
            &self,
            _: &str,
            _: Option<&Schedule>,
            _: Option<&Schedule>,
        ) -> Result<bool, Error> {
            Ok(true)
        }

        async fn delete_schedule(&self, _: &str) -> Result<(), Error> {
            Err(Error::Unsupported("deleting"))
        }
    }

    let answer = std::sync::Arc::new(Undeletable)
        .delete_schedule("report")
        .await;
    assert!(matches!(answer, Err(Error::Unsupported(_))), "{answer:?}");
}
