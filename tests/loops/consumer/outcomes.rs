//! What each way of ending a run does to its task.

use serde::Deserialize;
use serde_json::json;
use taskwheel::store::{AsClaim, Outcome, SettleRequest};

use crate::rig::*;

fn attempts(limit: u32) -> HandlerSettings {
    let retry = RetryPolicy::fixed(secs(10));
    HandlerSettings::new().max_attempts(limit).retry(retry)
}

#[tokio::test(start_paused = true)]
async fn a_handler_gets_its_payload_key_and_attempt() {
    let rig = Rig::new();
    let payload = json!({ "name": "张三\0\"", "cents": u64::MAX });
    let id = rig.add(NewTask::new("job", &payload).key("k")).await;
    let handler = rig.handler("job", move |task| {
        assert_eq!(task.payload(), &payload);
        assert_eq!((task.id(), task.key(), task.attempt()), (id, Some("k"), 1));
        assert_eq!((task.schedule(), task.is_cancelled()), (None, false));
        async { Ok(()) }
    });
    rig.consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_key_runs_once_however_often_it_is_enqueued() {
    let rig = Rig::new();
    let _consumer = rig.consumer().handler(rig.slow("job", secs(1))).start();
    let id = rig.add(task("job").key("k")).await;
    for status in [Status::Processing, Status::Succeeded] {
        sleep(ms(600)).await;
        let again = rig.store.enqueue(task("job").key("k")).await.unwrap();
        assert_eq!(
            (again.id(), again.is_duplicate(), again.status()),
            (id, true, status)
        );
    }
    sleep(MINUTE).await;
    assert_eq!(rig.ids(), [id]);
}

#[tokio::test(start_paused = true)]
async fn tasks_start_by_priority_then_due_time_then_id() {
    let rig = Rig::new();
    let third = rig.add(task("job")).await;
    let fourth = rig.add(task("job")).await;
    let fifth = rig
        .add(task("job").priority(-1).run_at(rig.start - DAY))
        .await;
    let second = rig.add(task("job").run_at(rig.start - HOUR)).await;
    let first = rig.add(task("job").priority(1)).await;
    let consumer = rig.consumer().handler(rig.quick("job")).concurrency(1);
    consumer.run_until_idle().await.unwrap();
    assert_eq!(rig.ids(), [first, second, third, fourth, fifth]);
}

#[tokio::test(start_paused = true)]
async fn max_attempts_is_exactly_the_number_of_runs() {
    for (of_handler, of_task, runs) in
        [(1, None, 1), (3, None, 3), (1, Some(3), 3), (3, Some(1), 1)]
    {
        let rig = Rig::new();
        let id = rig
            .add(of_task.into_iter().fold(task("job"), NewTask::max_attempts))
            .await;
        let handler = rig.failing("job").settings(attempts(of_handler));
        let _consumer = rig.consumer().handler(handler).start();
        sleep(MINUTE).await;
        assert_eq!(rig.each(|run| run.attempt), Vec::from_iter(1..=runs));
        assert_eq!(rig.state(id).await, (Status::Failed, runs, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn retries_follow_the_policy_or_the_errors_own_delay() {
    let rig = Rig::new();
    rig.add(task("job")).await;
    let handler = rig.handler("job", |task| async move {
        match task.attempt() {
            2 => Err(TaskError::retry_after(ms(1500), "slow down")),
            _ => Err("no luck".into()),
        }
    });
    let linear = RetryPolicy::from_fn(|attempt| secs(10) * attempt);
    let _consumer = rig
        .consumer()
        .handler(handler.settings(attempts(4).retry(linear)))
        .start();
    sleep(MINUTE).await;
    assert_eq!(rig.starts(), [0, 10_000, 11_500, 41_500].map(ms));
}

#[tokio::test(start_paused = true)]
async fn a_retry_policy_that_panics_gives_way_to_the_default() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let settings = attempts(2).retry(RetryPolicy::from_fn(|_| panic!("a bug")));
    let _consumer = rig
        .consumer()
        .handler(rig.failing("job").settings(settings))
        .start();
    sleep(secs(2)).await;
    assert_eq!(rig.state(id).await, (Status::Failed, 2, 0));
}

#[tokio::test(start_paused = true)]
async fn run_until_idle_counts_each_outcome_and_leaves_what_is_not_due() {
    let rig = Rig::new();
    for wish in ["succeed", "succeed", "retry", "fail", "snooze"] {
        rig.add(NewTask::new("job", wish)).await;
    }
    rig.add(task("job").delay(HOUR)).await;
    let handler = handler_fn("job", |task: Task<String>| async move {
        match task.payload().as_str() {
            "retry" => Err("no luck".into()),
            "fail" => Err(TaskError::permanent("no such account")),
            "snooze" => Err(TaskError::snooze(HOUR)),
            _ => Ok(()),
        }
    });
    let counts = rig
        .consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(
        (
            counts.succeeded,
            counts.retried,
            counts.failed,
            counts.snoozed
        ),
        (2, 1, 1, 1)
    );
    assert_eq!((counts.total(), rig.count(Status::Pending).await), (5, 3));
}

#[tokio::test(start_paused = true)]
async fn run_until_idle_runs_what_its_handlers_enqueue_even_without_wake_ups() {
    let rig = Rig::new();
    rig.add(NewTask::new("job", 5)).await;
    let store = rig.store.clone();
    let handler = handler_fn("job", move |task: Task<u32>| {
        let (store, left) = (store.clone(), *task.payload());
        async move {
            sleep(ms(150)).await;
            let next = (left > 0).then(|| NewTask::new("job", left - 1));
            Ok(store.enqueue_all(next).await.map(drop)?)
        }
    });
    let consumer = rig.flaky().without_hints().consumer().handler(handler);
    assert_eq!(consumer.run_until_idle().await.unwrap().succeeded, 6);
}

#[tokio::test(start_paused = true)]
async fn a_thousand_snoozes_use_no_attempt() {
    let rig = Rig::new();
    let id = rig.add(task("job").max_attempts(1)).await;
    let handler = rig.handler("job", |_| async { Err(TaskError::snooze(ms(100))) });
    let _consumer = rig.consumer().handler(handler).start();
    sleep(ms(99_950)).await;
    assert_eq!(rig.each(|run| run.attempt), [1; 1000]);
    assert_eq!(rig.state(id).await, (Status::Pending, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn the_whole_source_chain_of_an_error_is_stored() {
    #[derive(Debug, thiserror::Error)]
    #[error("cannot send the bill")]
    struct Outer(#[source] std::io::Error);

    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let handler = rig.handler("job", |_| async {
        Err(Outer(std::io::Error::other("disk full")))?
    });
    rig.consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(rig.error(id).await, "cannot send the bill: disk full");
}

#[tokio::test(start_paused = true)]
async fn a_payload_of_the_wrong_shape_fails_alone_and_names_the_field() {
    #[derive(Deserialize)]
    struct Bill {
        #[serde(rename = "cents")]
        _cents: u64,
    }

    let rig = Rig::new();
    let bad = rig
        .add(NewTask::new("job", json!({ "cents": "many" })))
        .await;
    rig.add_many(3, NewTask::new("job", json!({ "cents": 1 })))
        .await;
    let handler = handler_fn("job", |_: Task<Bill>| async { Ok(()) });
    let counts = rig
        .consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!((counts.succeeded, counts.retried), (3, 1));
    assert_says(rig.error(bad).await, "at `cents`, expected u64");
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_never_returns_times_out_and_frees_its_slot() {
    struct PanicsOnDrop;

    impl Drop for PanicsOnDrop {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }

    let rig = Rig::new();
    let ids = rig.add_many(2, task("job")).await;
    let handler = rig.handler("job", |_| async {
        let _held = PanicsOnDrop;
        std::future::pending().await
    });
    let consumer = rig
        .consumer()
        .handler(handler.settings(attempts(1).timeout(secs(5))));
    consumer.concurrency(1).run_until_idle().await.unwrap();
    assert_eq!(rig.starts(), [0, 5].map(secs));
    assert_eq!(rig.runs()[0].cancel_reason, Some(CancelReason::TimedOut));
    assert_says(rig.error(ids[1]).await, "timed out after 5s");
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_is_never_idle_times_out_too() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let handler = rig.handler("job", |_| async {
        loop {
            tokio::task::consume_budget().await;
        }
    });
    let _consumer = rig
        .consumer()
        .handler(handler.settings(attempts(1).timeout(secs(1))))
        .start();
    for _ in 0..200 {
        tokio::time::advance(ms(10)).await;
    }
    assert_eq!(rig.state(id).await, (Status::Failed, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_committed_completion_stands_whatever_the_handler_returns() {
    let rig = Rig::new();
    let (id, store) = (rig.add(task("job")).await, rig.store.clone());
    let handler = rig.handler("job", move |task| {
        let (store, output) = (store.clone(), task.begin_completion());
        async move {
            let success = (task.claim(), Outcome::Succeeded { output });
            store.settle(&SettleRequest::new([success])).await?;
            Err(TaskError::permanent("too late"))
        }
    });
    let counts = rig
        .consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!((counts.succeeded, counts.total()), (1, 1));
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn ok_after_a_completion_that_never_committed_is_a_failed_attempt() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let handler = rig.handler("job", |task| async move {
        task.begin_completion();
        Ok(())
    });
    rig.consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(rig.state(id).await, (Status::Pending, 1, 0));
    assert_says(rig.error(id).await, "never committed");
}

#[tokio::test(start_paused = true)]
async fn a_kind_with_no_handler_waits_in_the_backlog_for_a_later_deploy() {
    let rig = Rig::new();
    let id = rig.add(task("new")).await;
    let _old = rig.consumer().handler(rig.quick("old")).start();
    sleep(MINUTE).await;
    assert_eq!(
        rig.store
            .statistics()
            .await
            .unwrap()
            .kind("new")
            .unwrap()
            .due,
        1
    );
    rig.consumer()
        .handler(rig.quick("new"))
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(rig.state(id).await, (Status::Succeeded, 1, 0));
}

#[tokio::test(start_paused = true)]
async fn json_that_does_not_fit_waits_for_newer_code() {
    #[derive(Deserialize)]
    enum Old {
        Card,
    }
    #[derive(Deserialize)]
    enum New {
        Card,
        Transfer,
    }

    let rig = Rig::new();
    let id = rig.add(NewTask::new("pay", "Transfer")).await;
    let old = handler_fn("pay", |_: Task<Old>| async { Ok(()) });
    rig.consumer().handler(old).run_until_idle().await.unwrap();
    assert_eq!(rig.state(id).await, (Status::Pending, 1, 0));
    assert_eq!(
        rig.error(id).await,
        r#"cannot decode the payload: unknown variant, expected one of ["Card"]"#
    );

    rig.until(secs(2)).await;
    let new = handler_fn("pay", |_: Task<New>| async { Ok(()) });
    rig.consumer().handler(new).run_until_idle().await.unwrap();
    assert_eq!(rig.state(id).await, (Status::Succeeded, 2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_or_an_output_that_does_not_fit_is_not_quoted() {
    let rig = Rig::new();
    let id = rig.add(task("job")).await;
    let handler = handler_fn("job", |task: Task<()>| async move {
        assert_says(
            task.save_checkpoint([f64::NAN]).await.unwrap_err(),
            "at `[0]`, NaN",
        );
        assert_says(
            task.set_output(Some(f32::INFINITY)).unwrap_err(),
            "JSON cannot hold",
        );
        task.save_checkpoint(["secret"]).await?;
        let error = task.checkpoint::<[u8; 1]>().unwrap_err().to_string();
        assert_eq!(
            error,
            "invalid checkpoint: at `[0]`, expected u8, but found a string"
        );
        Ok(task.set_output("secret")?)
    });
    rig.consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    let error = rig.find(id).await.decode_output::<u8>().unwrap_err();
    assert_eq!(
        error.to_string(),
        "invalid output: expected u8, but found a string"
    );
}
