use chrono::TimeDelta;
use serde_json::json;

use crate::shell::{sqlite, task};

#[tokio::test]
async fn every_option_reaches_the_store() {
    let (shell, store, _database) = sqlite().await;
    let payload = r#"{"big": 123456789012345678901234567890}"#;
    let options =
        "--key k --delay 5m --priority -3 --max-attempts 2 --serial-key user-7 --metadata a=b=c";
    shell
        .ok(&format!("enqueue ' mail ' '{payload}' {options}"))
        .prints("Enqueued task 1.");
    let first = task(&store, 1).await;
    assert_eq!((&*first.kind, &*first.payload), ("mail", payload));
    assert_eq!(
        (first.key.as_deref(), first.serial_key.as_deref()),
        (Some("k"), Some("user-7"))
    );
    assert_eq!((first.priority, first.max_attempts), (-3, Some(2)));
    assert_eq!(first.metadata["a"], "b=c");
    let delay = first.run_at - first.created_at;
    assert!(
        TimeDelta::minutes(4) < delay && delay <= TimeDelta::minutes(5),
        "{delay}"
    );

    shell.ok("enqueue mail --run-at '2030-01-31 09:00 Asia/Shanghai'");
    let second = task(&store, 2).await;
    assert_eq!(second.run_at.to_rfc3339(), "2030-01-31T01:00:00+00:00");
    assert_eq!(second.payload, "null");
}

#[tokio::test]
async fn a_duplicate_is_an_answer() {
    let (shell, _, _database) = sqlite().await;
    let line = "enqueue mail 1 --key k";
    assert_eq!(
        shell.json(line),
        json!({"id": 1, "duplicate": false, "status": "pending"})
    );
    assert_eq!(
        shell.json(line),
        json!({"id": 1, "duplicate": true, "status": "pending"})
    );
    shell.ok(line).prints("duplicate of task 1");
}

#[tokio::test]
async fn misuse_is_named_and_adds_nothing() {
    let (shell, _, _database) = sqlite().await;
    for (arguments, reason) in [
        ("", "<KIND>"),
        ("''", "invalid kind"),
        ("mail Ada", "is not JSON"),
        ("mail --key ''", "invalid key"),
        ("mail --delay 5", "is not a duration"),
        ("mail --delay 5m --run-at now", "not both"),
        ("mail --run-at '2030-01-31 09:00'", "names no zone"),
        ("mail --priority 40000", "--priority"),
        ("mail --max-attempts 0", "invalid max_attempts"),
        ("mail --file -", "cannot be used with"),
        ("--file - --delay 5m", "cannot be used with"),
    ] {
        shell
            .run(&format!("enqueue {arguments}"))
            .exits(2)
            .remarks(reason);
    }
    assert_eq!(shell.column("tasks list", "id"), json!([]));
}
