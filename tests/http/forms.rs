//! A form does what was confirmed, once, and the page that follows says what is true.

use std::time::Duration;

use taskwheel::{
    axum::Router,
    http::{Access, Auth},
    prelude::*,
};
use tokio::sync::mpsc;

use crate::client::{Client, admin, enqueue, open};

async fn enqueue_mail(store: &MemoryStore, count: usize) {
    let tasks = (0..count).map(|_| NewTask::new("mail", ()));
    store.enqueue_all(tasks).await.unwrap();
}

#[tokio::test]
async fn a_confirmation_counts_its_tasks_and_takes_no_others() {
    let (store, client) = open();
    enqueue_mail(&store, 1205).await;
    let older = TaskFilter::new().ids((1..=5).map(TaskId::new));
    store.cancel_tasks(&TaskFilter::new()).await.unwrap();
    store.retry_tasks(&older).await.unwrap();
    let page = client.get("/tasks/delete?status=cancelled").await;
    let form = page.says("Delete 1,200 tasks?").form("Delete 1,200 tasks");

    // Five older tasks and five new ones come to match, and one that was counted ceases to.
    enqueue_mail(&store, 5).await;
    store.cancel_tasks(&TaskFilter::new()).await.unwrap();
    store.retry_task(TaskId::new(6)).await.unwrap();
    let done = client.submit(&form, "").await;
    client.follow(done).await.says("Deleted 1,199 tasks.");
    assert_eq!(store.statistics().await.unwrap().kinds[0].cancelled, 10);

    let none = client.get("/tasks/delete?kind=sms").await;
    none.says("There is no task to delete").lacks("<button");
}

#[tokio::test(start_paused = true)]
async fn a_confirmation_of_too_many_to_name_spares_later_tasks() {
    let (store, client) = open();
    enqueue_mail(&store, 10_001).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let page = client.get("/tasks/delete?kind=mail").await;
    let form = page.form("Delete 10,000 or more tasks");
    enqueue_mail(&store, 5).await;
    client.submit(&form, "").await.is(303);
    assert_eq!(store.statistics().await.unwrap().kinds[0].due, 5);
}

#[tokio::test]
async fn the_search_form_shows_every_condition_of_a_link() {
    let (_, client) = open();
    let page = client
        .get("/tasks?since=1h+ago&status=failed,cancelled")
        .await;
    page.says(r#"value="1h ago""#)
        .lacks("datetime-local")
        .says("<option selected>failed,cancelled</option>");
}

#[tokio::test]
async fn a_form_that_is_submitted_twice_makes_its_change_once_and_says_so() {
    let (store, client) = open();
    let report = Schedule::new("report", "@daily").overlap(Overlap::Allow);
    store.save(report).await.unwrap();
    for (page, button, typed, notice) in [
        ("/schedules", "Run now", "", "Enqueued 1 task."),
        ("/tasks/1", "Cancel the task", "", "Cancelled."),
        ("/tasks/1", "Retry the task", "", "Retried."),
        (
            "/tasks/cancel?all=true",
            "Cancel 1 task",
            "",
            "Cancelled 1 task.",
        ),
        ("/tasks/1/delete", "Delete the task", "", "Deleted 1 task."),
        (
            "/schedules/edit?name=report",
            "Save",
            "cron=@hourly&overlap=allow",
            "Saved.",
        ),
        ("/schedules/new", "Save", "name=other&cron=@daily", "Saved."),
        ("/schedules/delete?name=other", "Delete", "", "Deleted."),
    ] {
        let form = client.get(page).await.form(button);
        let (first, second) =
            tokio::join!(client.submit(&form, typed), client.submit(&form, typed));
        for reply in [first, second, client.submit(&form, typed).await] {
            client.follow(reply).await.says(notice);
        }
    }
    assert_eq!(store.statistics().await.unwrap().kinds, []);

    for _ in 0..2 {
        let form = client.get("/schedules").await.form("Run now");
        client.submit(&form, "").await.is(303);
    }
    assert_eq!(store.statistics().await.unwrap().kinds[0].due, 2);
}

#[tokio::test]
async fn the_limits_form_undoes_no_limit_that_someone_else_has_set() {
    let (store, client) = open();
    let limits = async || store.kind_state("mail").await.unwrap().limits;
    let form = client.get("/kinds/limits?kind=mail").await.form("Save");
    let other_kind = client.get("/kinds/limits").await.form("Save");
    let theirs = KindLimits::new().rate(Rate::per_second(5));
    store.set_limits("mail", theirs).await.unwrap();

    for form in [form, other_kind] {
        client
            .submit(&form, "kind=mail&concurrency=4&rate=")
            .await
            .is(303);
        assert_eq!(limits().await, theirs.concurrency(4));
        let late = client.submit(&form, "kind=mail&rate=9/s").await;
        late.is(409).says("someone else has set the rate to 5/s");
    }
    let form = client.get("/kinds/limits?kind=mail").await.form("Save");
    client
        .submit(&form, "kind=mail&concurrency=4&rate=")
        .await
        .is(303);
    assert_eq!(limits().await, KindLimits::new().concurrency(4));
}

#[tokio::test]
async fn a_notice_says_nothing_that_the_page_belies() {
    let (store, client) = open();
    enqueue_mail(&store, 1).await;
    let (started, mut starts) = mpsc::unbounded_channel();
    let stubborn = handler_fn("mail", move |_: Task<()>| {
        started.send(()).unwrap();
        std::future::pending()
    });
    tokio::spawn(
        Consumer::new(store.clone())
            .handler(stubborn)
            .run_until_idle(),
    );
    starts.recv().await;
    for path in ["/tasks/1/cancel", "/tasks/cancel?all=true"] {
        let page = client.follow(client.post(path).await).await;
        page.says("Asked to stop").lacks("Cancelled");
    }

    store.save(Schedule::new("report", "@daily")).await.unwrap();
    let resumed_since = client.get("/schedules/show?name=report&done=pause").await;
    resumed_since.lacks("Paused.");
}

#[tokio::test]
async fn an_unknown_address_is_a_page_that_leads_back() {
    let router = admin(&MemoryStore::new(), Auth::anyone(Access::ReadOnly)).build();
    let nested = Router::new().nest_service("/admin", router.clone());
    for (router, path) in [(router, "/task/7"), (nested, "/admin/task/7")] {
        let page = Client::new(router).get(path).await.is(404);
        page.says("there is no such page")
            .says(r#"href="./../overview""#);
    }
}

#[tokio::test]
async fn a_key_with_a_stray_space_gets_a_hint() {
    let (store, client) = open();
    enqueue(&store, NewTask::new("mail", ()).key("a")).await;
    for path in ["/tasks?key=a+", "/api/tasks?key=+a"] {
        client.get(path).await.says("starts or ends with a space");
    }
    client.get("/api/tasks?key=a").await.lacks("hint");
    let error = store.find_task_by_key("mail", "a ").await.unwrap_err();
    assert!(error.to_string().contains("ends with a space"), "{error}");
}

#[tokio::test]
async fn the_list_of_schedules_keeps_its_filter_and_a_schedule_its_zone() {
    let (store, client) = open();
    let report = Schedule::new("report", "@daily").timezone("Asia/Shanghai");
    store.save(report.group("a&b")).await.unwrap();
    store
        .save(Schedule::new("ungrouped", "@daily"))
        .await
        .unwrap();
    for button in ["Run now", "Pause", "Resume"] {
        let form = client.get("/schedules?group=a%26b").await.form(button);
        let list = client.follow(client.submit(&form, "").await).await;
        list.says("report").lacks("ungrouped").lacks("CST");
        let page = client.get("/schedules/show?name=report").await;
        page.says(" Asia/Shanghai</a>").lacks("UTC").lacks("CST");
    }
}

#[tokio::test]
async fn the_buttons_of_a_row_with_a_stray_space_spare_its_namesake() {
    let (store, client) = open();
    let report = Schedule::new("report", "@daily");
    store.save(report.clone()).await.unwrap();
    for button in ["run", "pause", "delete"] {
        client
            .post(&format!("/schedules/{button}?name=report+"))
            .await
            .is(404);
    }
    assert_eq!(store.schedule("report").await.unwrap(), report);
}
