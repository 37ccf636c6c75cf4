//! What a consumer logs, and what it never does.

use std::collections::HashMap;

use serde_json::json;

use crate::rig::*;

#[tokio::test(start_paused = true)]
async fn each_run_has_a_span_and_one_event_with_its_result_and_duration() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let id = rig.add(task("job").key("k")).await;
    let handler = rig.handler("job", |task| async move {
        sleep(ms(250)).await;
        tracing::info!("from the handler");
        if task.attempt() == 1 {
            Err("no luck".into())
        } else {
            Ok(())
        }
    });
    let settings = HandlerSettings::new().retry(RetryPolicy::fixed(secs(2)));
    let _consumer = rig.consumer().handler(handler.settings(settings)).start();
    sleep(secs(5)).await;

    let span = |attempt| json!({ "name": "task", "id": id, "kind": "job", "key": "k", "attempt": attempt });
    let (own, ended) = (logs.saying("from the handler"), logs.saying("run ended"));
    assert_eq!((own.len(), ended.len()), (2, 2));
    assert_eq!([&own[0]["span"], &own[1]["span"]], [&span(1), &span(2)]);
    let fields = ["level", "outcome", "duration_ms", "error", "next_in"];
    let ended = Vec::from_iter(ended.iter().map(|event| fields.map(|field| &event[field])));
    let expected = json!([
        ["WARN", "retried", 250.0, "no luck", "2s"],
        ["INFO", "succeeded", 250.0, null, null]
    ]);
    assert_eq!(json!(ended), expected);
    assert_says(
        logs.text(),
        r#"task{id=1 kind="job" key="k" attempt=2}: taskwheel::consumer::report: run ended"#,
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_that_fails_for_good_is_logged_as_an_error() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    rig.add(task("job").max_attempts(1)).await;
    rig.consumer()
        .handler(rig.failing("job"))
        .run_until_idle()
        .await
        .unwrap();
    let event = &logs.saying("run ended")[0];
    assert_eq!(
        [&event["level"], &event["outcome"], &event["error"]],
        ["ERROR", "failed", "no luck"]
    );
}

#[tokio::test(start_paused = true)]
async fn no_part_of_a_payload_is_logged() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    for payload in [
        json!({ "secret": 1 }),
        json!({ "secret": "secret" }),
        json!("secret"),
    ] {
        rig.add(NewTask::new("job", payload).metadata("token", "secret"))
            .await;
    }
    let handler = handler_fn("job", |task: Task<HashMap<String, u8>>| async move {
        task.save_checkpoint("secret").await?;
        task.set_output("secret")?;
        tracing::info!(?task, "from the handler");
        Ok(())
    });
    rig.consumer()
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
    assert_eq!(logs.saying("run ended").len(), 3);
    assert_says(logs.text(), "cannot decode the payload");
    assert!(!logs.text().contains("secret"), "{}", logs.text());
}

#[tokio::test(start_paused = true)]
async fn users_text_cannot_forge_a_line_or_steer_a_terminal() {
    const HOSTILE: &str = "a\nERROR forged\r\u{1b}[2J\u{7}";
    let (rig, logs) = (Rig::new(), Logs::capture());
    let flaky = rig.flaky();
    rig.add(task("job").key(HOSTILE).max_attempts(1)).await;
    rig.store
        .swap_schedule(HOSTILE, None, Some(&Schedule::invalid(HOSTILE, HOSTILE)))
        .await
        .unwrap();
    flaky.always(Call::Recover, Fault::FailWith(Error::store(HOSTILE)));
    let handler = rig.handler("job", |_| async { Err(HOSTILE.into()) });
    let _loops = (
        flaky.consumer().handler(handler).start(),
        flaky.scheduler().start(),
    );
    sleep(secs(31)).await;

    assert_eq!(logs.saying("run ended")[0]["error"], HOSTILE);
    assert_eq!(logs.saying("schedule is invalid")[0]["schedule"], HOSTILE);
    assert_says(&logs.saying("consumer is alive")[0]["health"], "forged");
    assert_eq!(logs.text().lines().count(), logs.events().len());
    assert!(!logs.text().contains(['\r', '\u{1b}', '\u{7}']));
}

#[tokio::test(start_paused = true)]
async fn an_idle_consumer_logs_only_a_heartbeat_every_thirty_seconds_on_its_own_target() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let _consumer = rig.consumer().handler(rig.quick("job")).start();
    sleep(secs(121)).await;
    let events = logs.events();
    assert_eq!(
        (events.len(), &events[0]["message"]),
        (5, &json!("consumer started"))
    );
    for beat in &events[1..] {
        assert_eq!(
            [&beat["target"], &beat["health"]],
            ["taskwheel::heartbeat", "healthy"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_lasting_failure_is_logged_every_thirty_seconds_and_its_end_once() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let flaky = rig.flaky();
    flaky.always(Call::Claim, Fault::Fail);
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    sleep(secs(110)).await;
    flaky.clear();
    sleep(secs(10)).await;
    assert!(flaky.calls(Call::Claim) > 50);
    assert_eq!(logs.saying("failing").len(), 4);
    assert_eq!(logs.saying("working again").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_fails_on_and_off_does_not_flood_the_log() {
    let (rig, logs) = (Rig::new(), Logs::capture());
    let flaky = rig.flaky();
    let _consumer = flaky.consumer().handler(rig.quick("job")).start();
    for _ in 0..200 {
        flaky.times(1, Call::Settle, Fault::Fail);
        rig.add(task("job")).await;
        sleep(ms(100)).await;
    }
    assert_eq!(flaky.calls(Call::Settle), 400);
    assert_eq!(
        (
            logs.saying("failing").len(),
            logs.saying("working again").len()
        ),
        (1, 1)
    );
}
