use serde_json::json;
use taskwheel::prelude::*;

use crate::shell::{consume, sqlite, task};

#[tokio::test]
async fn a_paused_partition_is_listed_explained_and_cancelled_alone() {
    let (shell, store, _database) = sqlite().await;
    shell
        .ok("partitions pause mail acme")
        .remarks("check the spelling");
    for partition in ["acme", "acme", "shop"] {
        shell.ok(&format!(r#"enqueue mail '"ok"' --partition {partition}"#));
    }
    consume(&store, "mail").await;
    assert_eq!(task(&store, 3).await.status, Status::Succeeded);
    shell
        .ok("tasks why 1")
        .prints(r#"its partition "acme" is paused"#);
    shell.ok("partitions list mail").prints("acme paused 2");
    assert_eq!(
        shell.column("tasks list --partition acme", "id"),
        json!([2, 1])
    );

    shell.ok("tasks cancel 1");
    shell.ok("partitions resume mail acme").lacks("spelling");
    consume(&store, "mail").await;
    assert_eq!(task(&store, 2).await.status, Status::Succeeded);
    shell.ok("partitions list mail").prints("No partition");
}

#[tokio::test]
async fn a_partitions_limits_start_from_its_kinds_and_are_restored() {
    let (shell, _store, _database) = sqlite().await;
    shell.ok("kinds limit mail --partition-concurrency 2 --partition-rate 5/s");
    shell
        .ok("partitions limit mail acme --concurrency 9")
        .prints("9 at once, 5/s");
    for misuse in [
        "acme",
        "acme --concurrency 0",
        "acme --rate fast",
        "'' --rate 1/s",
    ] {
        shell
            .run(&format!("partitions limit mail {misuse}"))
            .exits(2);
    }
    shell
        .ok("partitions list mail")
        .prints("9 at once, 5/s (its own)");
    shell
        .ok("partitions restore mail acme")
        .prints("2 at once, 5/s");
}
