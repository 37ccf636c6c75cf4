use serde_json::json;
use taskwheel::prelude::*;

use crate::shell::{consume, sqlite, task};

#[tokio::test]
async fn a_paused_kind_takes_tasks_and_runs_none_until_it_is_resumed() {
    let (shell, store, _database) = sqlite().await;
    shell
        .ok("kinds pause mail")
        .prints("paused")
        .remarks("check its spelling");
    shell.ok(r#"enqueue mail '"ok"'"#);
    consume(&store, "mail").await;
    assert_eq!(task(&store, 1).await.status, Status::Pending);
    shell
        .ok("tasks why 1")
        .prints(r#"the kind "mail" is paused"#);
    shell.ok("kinds list").prints("mail paused 0 0 - -");

    shell.ok("kinds resume mail").lacks("spelling");
    consume(&store, "mail").await;
    assert_eq!(task(&store, 1).await.status, Status::Succeeded);
}

#[tokio::test]
async fn a_limit_changes_only_what_it_names() {
    let (shell, store, _database) = sqlite().await;
    shell.ok("kinds limit mail --concurrency 4");
    shell
        .ok("kinds limit mail --rate 50/s")
        .prints("4 at once, 50/s");
    for misuse in [
        "",
        "--concurrency 0",
        "--concurrency ''",
        "--rate ''",
        "--rate 50",
        "--concurrency 9 --rate fast",
    ] {
        shell.run(&format!("kinds limit mail {misuse}")).exits(2);
    }
    let limits = KindLimits::new().concurrency(4).rate(Rate::per_second(50));
    assert_eq!(store.kind_state("mail").await.unwrap().limits, limits);

    shell.ok("kinds limit mail --concurrency None");
    let row = json!({"kind": "mail", "paused": false, "concurrency": null, "rate": "50/s", "processing": 0, "consumers": 0,
        "declared": {"concurrency": null, "rate": null}});
    assert_eq!(shell.json("kinds list"), json!({"items": [row]}));
}
