//! Key policies, expiry, rescheduling and failure hooks.

use serde_json::json;

use crate::shell::{consume, sqlite, task};

#[tokio::test]
async fn a_policy_replaces_and_is_explained() {
    let (shell, store, _database) = sqlite().await;
    let debounce = "--debounce product-7 --quiet 1h --at-most 2h";
    shell
        .ok(&format!("enqueue index 1 {debounce}"))
        .prints("Enqueued task 1.");
    shell
        .ok(&format!("enqueue index 2 {debounce}"))
        .prints("Replaced the waiting task 1.");
    shell
        .ok("enqueue index 3 --unique product-7")
        .prints("duplicate of task 1");
    assert_eq!(task(&store, 1).await.payload, "2");
    shell.ok("tasks why 1").prints("it is debounced");
    shell
        .ok("tasks show 1")
        .prints("debounce, at most 2h")
        .lacks("taskwheel:key:");
    shell.ok("tasks list --key product-7").prints("product-7");

    shell.ok("tasks reschedule 1 --run-at '2040-01-31 09:00 Asia/Shanghai'");
    assert_eq!(
        task(&store, 1).await.run_at.to_rfc3339(),
        "2040-01-31T01:00:00+00:00"
    );
    shell.ok("tasks cancel 1");
    shell.ok("enqueue index 4 --replace product-7");
    shell
        .ok("tasks why 1")
        .prints("task 2 has since taken its key");
    shell
        .run("tasks retry 1")
        .exits(1)
        .remarks("a later task has taken its key");
}

#[tokio::test]
async fn options_that_do_not_go_together_are_named() {
    let (shell, _, _database) = sqlite().await;
    for (options, remark) in [
        ("--debounce k --quiet 1s", "at_most: debounce needs it"),
        ("--period 1s", "it goes only with throttle"),
        ("--key k --replace k", "together with key"),
        (
            "--expires-in 1s --expires-at 2040-01-01T00:00:00Z",
            "not both",
        ),
    ] {
        shell
            .run(&format!("enqueue index {options}"))
            .exits(2)
            .remarks(remark);
    }
}

#[tokio::test]
async fn a_file_takes_the_same_options() {
    let (shell, store, _database) = sqlite().await;
    let line = |payload| json!({"kind": "sync", "payload": payload, "throttle": "k", "period": "5m", "expires_in": "1h"});
    let run = shell.feed("enqueue --file -", format!("{}\n{}", line(1), line(2)));
    run.exits(0).prints("Enqueued 1 task, replaced 1.");
    let task = task(&store, 1).await;
    assert_eq!((&*task.payload, task.expires_at.is_some()), ("2", true));
}

#[tokio::test]
async fn an_expired_task_fails_and_calls_its_hook() {
    let (shell, store, _database) = sqlite().await;
    shell
        .ok("kinds hook code alert")
        .prints("adds a task of \"alert\"")
        .remarks("\"code\": check its spelling")
        .remarks("\"alert\": check its spelling");
    shell.ok("enqueue code --expires-at 2001-01-01T00:00:00Z");
    shell.ok("tasks why 1").prints("it has expired");
    consume(&store, "other").await;
    let why = shell
        .ok("tasks why 1")
        .prints("expired at 2001-01-01T00:00:00Z");
    why.prints("its failure hook is task 2");
    assert_eq!(shell.json("tasks show 2")["payload"]["cause"], "expired");
    shell.ok("kinds list").prints("FAILURE HOOK");
    shell.ok("kinds hook code --clear").prints("adds no task");
}
