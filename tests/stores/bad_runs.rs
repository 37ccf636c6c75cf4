//! Runs that go wrong in ways that must not stop a consumer.

use std::{panic::resume_unwind, time::Duration};

use serde::{Deserialize, Deserializer};
use taskwheel::prelude::*;

store_tests! {
    a_huge_error_is_cut_at_a_character_boundary,
    a_panic_anywhere_in_a_run_is_a_failed_attempt_and_the_loop_goes_on,
}

/// Panics without printing.
fn panic_in(place: &str) -> ! {
    resume_unwind(Box::new(format!("in {place}")))
}

fn retrying_in_an_hour() -> HandlerSettings {
    HandlerSettings::new().retry(RetryPolicy::fixed(Duration::from_secs(3600)))
}

async fn a_huge_error_is_cut_at_a_character_boundary(store: impl TaskAdmin + Clone) {
    let id = store.enqueue(NewTask::new("job", ())).await.unwrap().id();
    let handler = handler_fn("job", async |_: Task<()>| {
        Err("错".repeat(3_500_000).into())
    });
    let consumer = Consumer::new(store.clone()).handler(handler.settings(retrying_in_an_hour()));
    consumer.run_until_idle().await.unwrap();
    let error = store.find_task(id).await.unwrap().last_error;
    assert_eq!(error, Some("错".repeat(2729) + "…"));
}

async fn a_panic_anywhere_in_a_run_is_a_failed_attempt_and_the_loop_goes_on(
    store: impl TaskAdmin + Clone,
) {
    struct Undecodable;

    impl<'de> Deserialize<'de> for Undecodable {
        fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
            panic_in("decoding")
        }
    }

    struct Fragile;

    #[async_trait]
    impl Middleware for Fragile {
        async fn around(&self, task: &TaskContext, next: Next<'_>) -> Result<(), TaskError> {
            match task.kind() {
                "middleware" => panic_in("middleware"),
                _ => next.run().await,
            }
        }
    }

    for kind in ["handler", "decoding", "middleware"] {
        let bad = store.enqueue(NewTask::new(kind, ())).await.unwrap().id();
        let good = NewTask::new("good", ());
        let handlers = [
            handler_fn("handler", async |_: Task<()>| panic_in("handler")),
            handler_fn("decoding", async |_: Task<Undecodable>| Ok(())),
            handler_fn("middleware", async |_: Task<()>| Ok(())),
            handler_fn("good", async |_: Task<()>| Ok(())),
        ];
        store.enqueue_all(vec![good; 3]).await.unwrap();
        let mut consumer = Consumer::new(store.clone())
            .concurrency(1)
            .middleware(Fragile);
        for handler in handlers {
            consumer = consumer.handler(handler.settings(retrying_in_an_hour()));
        }
        let counts = consumer.run_until_idle().await.unwrap();
        assert_eq!((counts.retried, counts.succeeded), (1, 3));
        let bad = store.find_task(bad).await.unwrap();
        assert_eq!(
            (bad.status, bad.attempts, bad.recoveries),
            (Status::Pending, 1, 0)
        );
        assert_eq!(bad.last_error, Some(format!("panicked: in {kind}")));
    }
}
