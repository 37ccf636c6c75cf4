use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::json;
use taskwheel::{
    Progress,
    prelude::*,
    store::{Claim, ClaimRequest, Lease, ProgressStore},
};

use crate::{
    shell::{Run, Shell, consume, sqlite},
    support::Database,
};

/// Mail 1 has succeeded, mail 2 and 3 have failed, and sms 4 is pending.
async fn four_tasks() -> (Shell, AnyStore, Database) {
    let (shell, store, database) = sqlite().await;
    let tasks = [
        ("mail", "ok"),
        ("mail", "no such mailbox"),
        ("mail", "full"),
        ("sms", "ok"),
    ];
    let tasks = tasks.map(|(kind, payload)| NewTask::new(kind, payload).key(payload));
    store.enqueue_all(tasks).await.unwrap();
    consume(&store, "mail").await;
    (shell, store, database)
}

#[tokio::test]
async fn a_list_is_filtered_and_paged() {
    let (shell, _, _database) = four_tasks().await;
    for (conditions, ids) in [
        ("", json!([4, 3, 2, 1])),
        ("--kind mail --status FAILED", json!([3, 2])),
        ("--status pending,succeeded", json!([4, 1])),
        ("--status pending --status succeeded", json!([4, 1])),
        ("--key ok", json!([4, 1])),
        ("--schedule report", json!([])),
        ("--since '1h ago' -n 1", json!([4])),
        ("--until '1h ago'", json!([])),
        ("--cursor 3", json!([2, 1])),
    ] {
        assert_eq!(
            shell.column(&format!("tasks list {conditions}"), "id"),
            ids,
            "{conditions}"
        );
    }
    shell
        .ok("tasks list -n 2")
        .prints("3 mail full failed 1 ended")
        .remarks("--cursor 3");
    shell
        .ok("tasks list --kind other")
        .prints("No task matches.");
    shell
        .run("tasks list --status done")
        .exits(2)
        .remarks("invalid status");
}

#[tokio::test]
async fn columns_line_up_under_wide_characters() {
    let (shell, store, _database) = sqlite().await;
    store
        .enqueue_all([NewTask::new("发送邮件", 1), NewTask::new("sms", 2)])
        .await
        .unwrap();
    let table = shell.ok("tasks list").stdout;
    assert!(
        table.contains(" 2  sms       -    pending")
            && table.contains(" 1  发送邮件  -    pending"),
        "{table}"
    );
}

#[tokio::test]
async fn a_task_is_shown_explained_and_awaited_by_id_or_key() {
    let (shell, _, _database) = four_tasks().await;
    shell
        .ok("tasks show 2")
        .prints("Status failed")
        .prints("Last error\n no such mailbox")
        .prints("Recent attempts");
    assert_eq!(
        shell.json("tasks show --kind mail --key ok")["output"],
        json!({"sent": 1})
    );
    shell
        .ok("tasks why #4")
        .prints(r#"no live consumer handles "sms""#);
    assert_eq!(
        shell.json("tasks why --kind sms --key ok")["reasons"][0]["cause"],
        "no_consumer"
    );

    assert_eq!(shell.ok("tasks wait 1").stdout, "{\n  \"sent\": 1\n}\n");
    shell
        .run("tasks wait 2")
        .exits(1)
        .remarks("no such mailbox");
    shell
        .run("tasks wait 4 --timeout 10ms")
        .exits(1)
        .remarks("task 4");

    shell
        .run("tasks show 9")
        .exits(1)
        .remarks("task 9 does not exist");
    for misuse in ["", "four", "--kind mail", "1 --kind mail --key ok"] {
        shell.run(&format!("tasks show {misuse}")).exits(2);
    }
}

#[tokio::test]
async fn a_task_that_refuses_a_change_is_named_and_the_others_change() {
    let (shell, _, _database) = four_tasks().await;
    let run = shell
        .run("tasks retry 1 2,9")
        .exits(1)
        .prints("Retried 1 task.");
    run.remarks("task 1 has the status succeeded")
        .remarks("task 9 does not exist");
    assert_eq!(shell.json("tasks cancel 2 4 4"), json!({"count": 2}));
    shell.ok("tasks delete 1").prints("Deleted 1 task.");
    assert_eq!(
        shell.column("tasks list", "status"),
        json!(["cancelled", "failed", "cancelled"])
    );
}

#[tokio::test]
async fn a_bulk_change_needs_a_condition_or_all() {
    let (shell, _, _database) = four_tasks().await;
    for misuse in [
        "cancel",
        "delete --yes",
        "retry 2 --kind mail",
        "retry 2 --all",
        "retry --status pending",
    ] {
        shell.run(&format!("tasks {misuse}")).exits(2);
    }
    assert_eq!(
        shell.json("tasks delete --yes --kind ''"),
        json!({"count": 0})
    );
    assert_eq!(shell.json("tasks retry --kind mail"), json!({"count": 2}));
    assert_eq!(shell.json("tasks cancel --all"), json!({"count": 3}));
}

#[tokio::test]
async fn bulk_deletion_asks_first() {
    let (shell, _, _database) = four_tasks().await;
    for (which, reply) in [
        ("--status failed", ""),
        ("--status failed", "\n"),
        ("2 3", "no\n"),
    ] {
        let run = shell.feed(&format!("tasks delete {which}"), reply);
        run.exits(1).remarks("Delete 2 tasks?").remarks("--yes");
    }
    shell
        .ok("tasks delete --kind other")
        .prints("Deleted 0 tasks.")
        .lacks("?");
    shell
        .feed("tasks delete --status failed", " Y\r\n")
        .exits(0)
        .prints("Deleted 2 tasks.");
    assert_eq!(shell.column("tasks list", "id"), json!([4, 1]));
    shell
        .ok("tasks delete --all --yes")
        .prints("Deleted 2 tasks.")
        .lacks("?");
}

#[tokio::test]
async fn a_task_that_arrives_while_the_question_stands_is_spared() {
    for count in [2, 1001] {
        let (shell, store, _database) = sqlite().await;
        store
            .enqueue_all((0..count).map(|n| NewTask::new("mail", n)))
            .await
            .unwrap();
        let mut child = shell
            .command("tasks delete --kind mail --json")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();

        let late = store
            .enqueue(NewTask::new("mail", "late"))
            .await
            .unwrap()
            .id();
        child.stdin.take().unwrap().write_all(b"y\n").unwrap();
        let run = Run::from(child.wait_with_output().unwrap()).exits(0);
        assert_eq!(run.json(), json!({"count": count}));
        assert_eq!(shell.column("tasks list", "id"), json!([late]));
    }
}

#[tokio::test]
async fn the_doctor_names_each_error_and_the_conditions_that_find_its_tasks() {
    let (shell, store, _database) = sqlite().await;
    let tasks = ["full", "down", "down"].map(|error| NewTask::new("mail", error));
    store.enqueue_all(tasks).await.unwrap();
    let mail = handler_fn("mail", |task: Task<String>| async move {
        Err(TaskError::permanent(task.payload().clone()))
    });
    Consumer::new(store)
        .handler(mail)
        .run_until_idle()
        .await
        .unwrap();

    let run = shell.run("doctor").exits(1).prints("2 failed: down");
    let (_, conditions) = run.stdout.split_once("tasks list").unwrap();
    let conditions = conditions.lines().next().unwrap().replace('\'', "");
    assert_eq!(
        shell.json(&format!("tasks retry{conditions}")),
        json!({"count": 2})
    );
    shell
        .ok("tasks list --status due --error DOWN")
        .prints("down")
        .lacks("full");
    shell
        .run("tasks list --status late")
        .exits(2)
        .remarks("retrying");
}

#[tokio::test]
async fn a_held_line_is_diagnosed_explained_and_let_go() {
    let (shell, store, _database) = sqlite().await;
    shell.ok("enqueue export --serial-key ada");
    shell.ok("enqueue erase --serial-key ada");
    shell.ok("enqueue export --serial-key bob --continue-on-failure");
    let line = r#"{"kind": "export", "serial_key": "cy", "continue_on_failure": "TRUE"}"#;
    shell.feed("enqueue --file -", line).exits(0);
    let export = handler_fn("export", |_: Task<()>| async {
        Err(TaskError::permanent("no disk"))
    });
    Consumer::new(store)
        .handler(export)
        .run_until_idle()
        .await
        .unwrap();

    let doctor = shell.run("doctor").exits(1);
    doctor
        .prints(r#"holds the line "ada"; waiting: 1"#)
        .lacks("bob")
        .lacks(r#""cy""#);
    shell
        .ok("tasks why 2")
        .prints("behind task 1, which has failed");
    shell.ok("tasks show 1").prints("held by this failure");
    shell.ok("tasks show 3").prints("its line goes on");
    let declined = shell.feed("tasks delete --serial-key ada --status failed", "n\n");
    declined.exits(1).remarks("lets go 1 task");
    let cancelled = shell.ok("tasks cancel --status failed");
    cancelled
        .remarks("lets go 1 task")
        .prints("Cancelled 1 task.");
    shell.run("doctor").lacks("holds the line");
}

#[tokio::test]
async fn a_running_task_shows_its_progress() {
    let (shell, store, _database) = sqlite().await;
    let id = store
        .enqueue(NewTask::new("export", ()))
        .await
        .unwrap()
        .id();
    let lease = Lease::new(["export"], std::time::Duration::from_secs(3600));
    store.open_lease(&lease).await.unwrap();
    let request = ClaimRequest::new(&lease, [("export", 1)]);
    store.claim(&request).await.unwrap();
    let report = (Claim::new(id, request.token), Progress::new(3, 8));
    store.save_progress(lease.id, &[report]).await.unwrap();

    shell.ok("tasks show 1").prints("3 of 8 (37%)");
    shell.ok("tasks list").prints("37% done");
}
