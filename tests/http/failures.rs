//! The overview shows what is failing, and each of its numbers leads to the tasks that it counts.

use std::time::Duration;

use serde_json::json;
use taskwheel::prelude::*;

use crate::client::{Client, Reply, enqueue, open};

const HOUR: Duration = Duration::from_secs(3600);

/// Runs a task for each error. One that starts with `later` is retried, and an empty one succeeds.
async fn run(store: &MemoryStore, errors: impl IntoIterator<Item = impl ToString>) {
    let tasks = errors
        .into_iter()
        .map(|error| NewTask::new("mail", error.to_string()));
    store.enqueue_all(Vec::from_iter(tasks)).await.unwrap();
    let mail = handler_fn("mail", |task: Task<String>| async move {
        match task.payload().clone() {
            error if error.is_empty() => Ok(()),
            error if error.starts_with("later") => Err(TaskError::retry_after(24 * HOUR, error)),
            error => Err(TaskError::permanent(error)),
        }
    });
    Consumer::new(store.clone())
        .handler(mail)
        .run_until_idle()
        .await
        .unwrap();
}

/// The conditions and the number of each link to tasks whose text starts with one.
fn counts(page: &Reply) -> Vec<(String, usize)> {
    let links = page.text.split(r#"href="tasks?"#).skip(1);
    let count = |link: &str| {
        let (conditions, text) = link.split_once(r#"">"#)?;
        let number = text.trim_start_matches("<b>").split([' ', '<']).next()?;
        let conditions = conditions.replace("&#38;", "&").replace("&amp;", "&");
        Some((conditions, number.parse().ok()?))
    };
    links.filter_map(count).collect()
}

async fn found(client: &Client, conditions: &str) -> usize {
    let list = client
        .get(&format!("/api/tasks?limit=1000&{conditions}"))
        .await;
    list.column("id").as_array().unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn each_number_of_the_overview_leads_to_just_its_tasks() {
    let (store, client) = open();
    run(&store, ["status 503", ""]).await;
    tokio::time::sleep(2 * HOUR).await;
    client.get("/overview").await.says("All is well");

    run(
        &store,
        (0..30).map(|n| format!("no mailbox for u{n}@example.com")),
    )
    .await;
    run(
        &store,
        ["status 503", "status 404", "status 503", "later", ""],
    )
    .await;
    for task in [
        NewTask::new("mail", ()).delay(HOUR),
        NewTask::new("sms", ()),
    ] {
        enqueue(&store, task).await;
    }
    let page = client.get("/overview").await.lacks("All is well");
    assert!(page.text.find("A kind is failing") < page.text.find("Nothing is consumed"));
    let counts = counts(&page);
    assert!(counts.len() >= 18, "{counts:?}");
    for (conditions, count) in counts {
        assert_eq!(found(&client, &conditions).await, count, "{conditions}");
    }

    let finding = client.get("/api/diagnosis").await.json(200)["findings"][0].take();
    let groups = finding["errors"].as_array().unwrap().iter();
    let groups = groups.map(|it| json!([it["count"], it["status"], it["error_group"]]));
    let expected = json!([
        [30, "failed", "no mailbox for *"],
        [2, "failed", "status 503"],
        [1, "failed", "status 404"],
        [1, "retrying", "later"],
    ]);
    assert_eq!(groups.collect::<serde_json::Value>(), expected);
}

#[tokio::test]
async fn a_search_by_error_cannot_confirm_a_guess() {
    let (store, client) = open();
    run(&store, ["declined: password=hunter, card 4111111111111111"]).await;
    for guess in [
        "error=hunter",
        "error=password%3Dh",
        "error=4111",
        "error_group=declined:+password%3Dhunter,+card+*",
    ] {
        assert_eq!(found(&client, guess).await, 0, "{guess}");
        client
            .get(&format!("/tasks?{guess}"))
            .await
            .says("No task matches");
        client
            .get(&format!("/tasks/delete?{guess}"))
            .await
            .says("There is no task");
        let retried = client.post(&format!("/api/tasks/retry?{guess}")).await;
        assert_eq!(retried.json(200)["count"], 0);
    }
    assert_eq!(found(&client, "error=DECLINED").await, 1);
    let page = client
        .get("/overview")
        .await
        .lacks("hunter")
        .lacks("4111111");
    assert_eq!(found(&client, &counts(&page)[0].0).await, 1);
    client
        .post("/api/tasks/delete?error=+")
        .await
        .blames(422, "error");
}

#[tokio::test]
async fn the_failures_that_no_group_shows_are_one_link_away() {
    let (store, client) = open();
    run(&store, ["a", "b", "c", "d", "e", "f", "g", "later", ""]).await;
    let page = client.get("/overview").await.says("in the last hour: 7");
    let (before, _) = page.text.split_once(r#"">See all that failed"#).unwrap();
    let conditions = before.rsplit_once('?').unwrap().1.replace("&amp;", "&");
    assert_eq!(found(&client, &conditions).await, 7);
}
