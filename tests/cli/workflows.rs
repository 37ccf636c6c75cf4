//! Steps, signals, dependencies and shards.

use std::time::Duration;

use serde_json::json;
use taskwheel::prelude::*;

use crate::shell::{sqlite, task};

#[tokio::test]
async fn a_parked_task_is_shown_explained_and_signalled() {
    let (shell, store, _database) = sqlite().await;
    let work = async || {
        let order = handler_fn("order", |task: Task<()>| async move {
            task.step("charge", || async { Ok(4200) }).await?;
            task.spawn_all("pack", [1, 2].map(|item| NewTask::new("pack", item)))
                .await?;
            let paid = task
                .signal::<i32>("paid", Duration::from_secs(3600))
                .await?;
            Ok(task.set_output(paid)?)
        });
        Consumer::new(store.clone())
            .handler(order)
            .run_until_idle()
            .await
            .unwrap();
    };
    shell.ok("enqueue order --key o-7");
    work().await;
    shell.ok("tasks cancel 3");
    let shown = shell.ok("tasks show 1").prints("4200").prints("waiting");
    shown
        .prints("2 in all: 1 cancelled, 1 pending")
        .prints("1 of 2 (50%)");
    shell.ok("tasks why 1").prints("the signal \"paid\" since");
    assert_eq!(shell.column("tasks list --parent 1", "id"), json!([3, 2]));
    assert_eq!(shell.json("stats")["kinds"][0]["parked"], 1);

    shell.run("tasks signal 1").exits(2);
    shell
        .run("tasks signal 1 paid oops")
        .exits(2)
        .remarks("not JSON")
        .remarks("quote it for the shell");
    shell.run("tasks signal 9 paid").exits(1);
    shell.ok("tasks signal 1 payed").prints("not waiting");
    shell
        .ok("tasks signal --kind order --key o-7 paid -5")
        .prints("to task 1.")
        .lacks("not waiting");
    shell.ok("tasks signal 1 paid 6").prints("Nothing was sent");
    work().await;
    assert_eq!(task(&store, 1).await.output.as_deref(), Some("-5"));
}

#[tokio::test]
async fn an_enqueue_and_a_file_take_dependencies_and_shards() {
    let (shell, store, _database) = sqlite().await;
    shell.ok("enqueue resize --shards 4");
    shell.ok("enqueue resize");
    shell.ok("enqueue publish --after 1,2");
    let line = r#"{"kind": "tidy", "after": "1, 2", "after_finished": [3.0], "shards": 2}"#;
    shell.feed("enqueue --file -", line).exits(0);
    shell
        .run("enqueue publish --after 9")
        .exits(2)
        .remarks("task 9 does not exist");

    assert_eq!(task(&store, 1).await.workflow().shards, Some(4));
    assert_eq!(
        task(&store, 4)
            .await
            .workflow()
            .unmet_dependencies()
            .count(),
        3
    );
    assert_eq!(
        shell.column("tasks list --depends-on 2", "id"),
        json!([4, 3])
    );
    shell.ok("tasks list --status parked").prints("parked");
    let shown = shell.ok("tasks show 3").lacks("9999-");
    shown.prints("It runs after").prints("tidy");
}
