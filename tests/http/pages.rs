//! The dashboard's pages and forms, as a browser without scripts meets them.

use taskwheel::{
    Progress,
    axum::Router,
    http::{Access, Auth},
    prelude::*,
    store::{Claim, ClaimRequest, Lease, ProgressStore},
};

use crate::client::{Client, Reply, admin, encoded, enqueue, open};

pub(crate) fn field(page: &Reply, name: &str) -> String {
    let (_, rest) = page
        .text
        .split_once(&format!(r#"name="{name}" value=""#))
        .unwrap();
    rest[..rest.find('"').unwrap()].to_owned()
}

#[tokio::test]
async fn it_works_under_any_prefix() {
    let store = MemoryStore::new();
    enqueue(&store, NewTask::new("mail", ())).await;
    let router = admin(&store, Auth::anyone(Access::ReadWrite)).build();
    let client = Client::new(
        Router::new()
            .nest_service("/ops/jobs", router.clone())
            .nest("/tenants/{id}/{name}", router),
    );
    let roots = [
        ("/ops/jobs", "./jobs/overview"),
        ("/ops/jobs/", "overview"),
        ("/tenants/7/jobs", "./jobs/overview"),
    ];
    for (root, location) in roots {
        assert_eq!(client.get(root).await.is(303).headers["location"], location);
        let root = root.trim_end_matches('/');
        let page = client.get(&format!("{root}/tasks/1")).await.is(200);
        page.says(r#"href="./../overview""#).lacks(r#"="/"#);
        let kind = client.get(&format!("{root}/api/kinds/mail")).await;
        assert_eq!(kind.json(200)["kind"], "mail");
    }
}

#[tokio::test]
async fn a_failure_is_a_page_with_its_status() {
    let (_, client) = open();
    for (path, status) in [
        ("/tasks/9", 404),
        ("/tasks/x", 422),
        ("/overview?range=1y", 422),
        ("/kinds/pause", 405),
    ] {
        let page = client.get(path).await.is(status).says(r#"role="alert">"#);
        assert_eq!(page.headers["content-type"], "text/html; charset=utf-8");
    }
    let page = client.get("/tasks?id=x&kind=mail").await.is(422);
    page.says(r#"name="id" aria-invalid"#)
        .says(r#"value="mail""#);
}

#[tokio::test]
async fn a_link_cannot_put_its_own_words_in_a_notice() {
    let (_, client) = open();
    client
        .get("/tasks?done=retry:1200")
        .await
        .says("Retried 1,200 tasks.");
    for done in ["Call+555", "retry:Call+555"] {
        client
            .get(&format!("/tasks?done={done}"))
            .await
            .is(200)
            .lacks("555<")
            .lacks("Call");
    }
}

#[tokio::test]
async fn a_search_pages_and_its_conditions_reach_the_change() {
    let (store, client) = open();
    let kinds = std::iter::repeat_n("mail", 51).chain(["sms"]);
    store
        .enqueue_all(kinds.map(|kind| NewTask::new(kind, ())))
        .await
        .unwrap();

    let page = client
        .get("/tasks?id=+&kind=mail&key=&status=&since=2001-01-01T00:00")
        .await;
    let conditions = "kind=mail&#38;since=2001-01-01T00%3A00";
    page.lacks("#52")
        .says(&format!("tasks?{conditions}&#38;cursor=2"))
        .says(&format!("tasks/delete?all=true&amp;{conditions}"));

    let change = "/tasks/delete?all=true&kind=mail&since=2001-01-01T00%3A00";
    client.get(change).await.says("Delete 51 tasks?");
    let done = client.post(change).await.is(303);
    assert!(
        done.headers["location"]
            .as_bytes()
            .ends_with(b"done=delete:51")
    );
    assert!(store.find_task(TaskId::new(52)).await.is_ok());
}

#[tokio::test]
async fn the_editor_keeps_what_was_typed_when_it_refuses() {
    let (store, client) = open();
    store.save(Schedule::new("report", "@daily")).await.unwrap();
    let version = field(&client.get("/schedules/edit?name=report").await, "version");
    let submit = async |path, fields: &str| {
        let form = format!("name=report&version={version}&enabled=true&group=typed&{fields}");
        client.send("POST", path, form).await
    };

    let preview = submit("/schedules/preview", "cron=30+9+*+*+*&timezone=asia/tokyo").await;
    assert_eq!(preview.text.matches("T09:30:00+09:00").count(), 5);
    for (fields, wrong) in [
        ("cron=x", "cron"),
        ("cron=@daily&max_attempts=x", "max_attempts"),
        ("cron=@daily&payload={", "payload"),
    ] {
        let page = submit("/schedules/edit", fields).await.is(422);
        assert_eq!(
            field(
                &page.says(&format!(r#"name="{wrong}" aria-invalid"#)),
                "group"
            ),
            "typed"
        );
    }

    let lines = encoded("one\r\ntwo");
    submit(
        "/schedules/edit",
        &format!("cron=@hourly&description={lines}"),
    )
    .await
    .is(303);
    let late = submit("/schedules/edit", "cron=@weekly").await.is(409);
    assert_eq!(
        field(&late.says("someone else has changed"), "cron"),
        "@weekly"
    );
    let saved = Schedule::new("report", "@hourly")
        .group("typed")
        .description("one\ntwo");
    assert_eq!(store.schedule("report").await.unwrap(), saved);
}

#[tokio::test]
async fn the_editor_shows_a_stored_mistake_as_it_is() {
    let (store, client) = open();
    let broken = Schedule::new("report", "@daily").overlap("queu");
    store
        .swap_schedule("report", None, Some(&broken))
        .await
        .unwrap();
    let page = client.get("/schedules/edit?name=report").await;
    page.says("<option selected>queu</option>")
        .says("invalid overlap");
}

#[tokio::test]
async fn limits_are_set_and_lifted_by_a_form() {
    let (store, client) = open();
    let submit = async |form| client.send("POST", "/kinds/limits", form).await;
    submit("kind=mail&concurrency=+4+&rate=50+per+second")
        .await
        .is(303);
    assert_eq!(
        field(&client.get("/kinds/limits?kind=mail").await, "rate"),
        "50/s"
    );

    submit("kind=mail&rate=fast")
        .await
        .is(422)
        .says(r#"name="rate" aria-invalid"#);
    submit("kind=mail&concurrency=4&rate=").await.is(303);
    assert_eq!(
        store.kind_state("mail").await.unwrap().limits,
        KindLimits::new().concurrency(4)
    );
}

#[tokio::test]
async fn a_flood_of_findings_is_cut_short() {
    let (store, client) = open();
    let unhandled = (0..12).map(|n| NewTask::new(format!("kind-{n}"), ()));
    store.enqueue_all(unhandled).await.unwrap();
    let page = client.get("/overview").await.says("See all 12 findings");
    assert_eq!(page.text.matches("Nothing is consumed").count(), 10);
}

#[tokio::test]
async fn a_running_tasks_progress_is_a_bar() {
    let (store, client) = open();
    let id = enqueue(&store, NewTask::new("export", ())).await;
    let lease = Lease::new(["export"], std::time::Duration::from_secs(3600));
    store.open_lease(&lease).await.unwrap();
    let request = ClaimRequest::new(&lease, [("export", 1)]);
    store.claim(&request).await.unwrap();
    client.get("/tasks/1").await.lacks("<progress");

    let report = (Claim::new(id, request.token), Progress::new(3, 8));
    store.save_progress(lease.id, &[report]).await.unwrap();
    let bar = r#"<progress value="37" max="100""#;
    client.get("/tasks").await.says(bar);
    client
        .get("/tasks/1")
        .await
        .says(bar)
        .says("and has done 3 of 8 (37%)");
    let task = client.get("/api/tasks/1").await.json(200);
    assert_eq!(task["progress"], serde_json::json!({"done": 3, "total": 8}));
}
