//! Back, double clicks, and two operators at once: a change is made once, and undoes no other.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use taskwheel::{
    axum::{
        Router,
        extract::Request,
        http::{Method, StatusCode},
        middleware::{Next, from_fn},
        response::IntoResponse,
    },
    http::{Access, Auth},
    prelude::*,
};

use super::{chromium::Chromium, listen, serve};
use crate::client::{admin, enqueue};

const SAVE: &str = "button.primary";

async fn dashboard(store: &MemoryStore) -> String {
    serve(admin(store, Auth::loopback(Access::ReadWrite))).await
}

fn report() -> Schedule {
    Schedule::new("report", "0 2 * * *").overlap(Overlap::Allow)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn saving_again_after_back_undoes_no_other_change() {
    let store = MemoryStore::new();
    store.save(report()).await.unwrap();
    let (root, browser) = (dashboard(&store).await, Chromium::start());

    browser.open(&format!("{root}/schedules/edit?name=report"));
    browser.fill("description", "Ada's");
    browser.click(SAVE, "Saved.");
    let theirs = report()
        .cron("0 3 * * *")
        .description("Ada's")
        .enabled(false);
    store.save(theirs.clone()).await.unwrap();

    browser.back();
    browser.fill("group", "finance");
    browser.click(SAVE, "Saved.");
    let both = theirs.group("finance");
    assert_eq!(store.schedule("report").await.unwrap(), both);

    browser.open(&format!("{root}/kinds/limits?kind=mail"));
    browser.fill("concurrency", "4");
    browser.click(SAVE, "Saved.");
    let theirs = KindLimits::new().concurrency(2);
    store.set_limits("mail", theirs).await.unwrap();

    browser.back();
    browser.fill("rate", "5/s");
    browser.click(SAVE, "Saved.");
    let both = theirs.rate(Rate::per_second(5));
    assert_eq!(store.kind_state("mail").await.unwrap().limits, both);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn the_second_of_two_operators_undoes_nothing() {
    let store = MemoryStore::new();
    store.save(report()).await.unwrap();
    let root = dashboard(&store).await;
    let (ada, grace) = (Chromium::start(), Chromium::start());
    let open_both = |page: &str| [&ada, &grace].map(|it| it.open(&format!("{root}/{page}")));

    open_both("schedules/edit?name=report");
    ada.fill("cron", "0 3 * * *");
    grace.fill("cron", "0 4 * * *");
    ada.click(SAVE, "Saved.");
    grace.click(SAVE, "Nothing was saved.");
    assert_eq!(grace.eval("$('[name=cron]').value"), "0 4 * * *");
    let saved = store.schedule("report").await.unwrap();
    assert_eq!(saved.get_cron(), "0 3 * * *");

    open_both("kinds/limits?kind=mail");
    ada.fill("concurrency", "4");
    grace.fill("rate", "5/s");
    ada.click(SAVE, "Saved.");
    grace.click(SAVE, "Saved.");
    let both = KindLimits::new().concurrency(4).rate(Rate::per_second(5));
    assert_eq!(store.kind_state("mail").await.unwrap().limits, both);

    open_both("kinds/limits?kind=mail");
    ada.fill("concurrency", "2");
    grace.fill("concurrency", "8");
    ada.click(SAVE, "Saved.");
    grace.click(SAVE, "someone else has set the concurrency to 2");
    let limits = store.kind_state("mail").await.unwrap().limits;
    assert_eq!(limits, both.concurrency(2));
}

/// Serves the dashboard over a link so slow that a second click comes before the first one's
/// answer. It counts the forms that arrive.
async fn slow_dashboard(store: &MemoryStore, with_script: bool, forms: Arc<AtomicUsize>) -> String {
    let link = from_fn(move |request: Request, next: Next| {
        let is_form =
            request.method() == Method::POST && !request.uri().path().ends_with("preview");
        forms.fetch_add(is_form.into(), SeqCst);
        async move {
            if !with_script && request.uri().path().ends_with(".js") {
                return StatusCode::NOT_FOUND.into_response();
            }
            let response = next.run(request).await;
            if is_form {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            response
        }
    });
    let admin = admin(store, Auth::loopback(Access::ReadWrite)).build();
    let app = Router::new().nest_service("/ops", admin).layer(link);
    format!("http://{}/ops", listen(app).await)
}

/// Double-clicks Run now, Save, Retry and Delete. Answers with the number of forms that were sent.
async fn double_click_each_button(with_script: bool) -> usize {
    let (store, forms) = (MemoryStore::new(), Arc::default());
    store.save(report()).await.unwrap();
    let id = enqueue(&store, NewTask::new("mail", ())).await;
    store.cancel_task(id).await.unwrap();
    let root = slow_dashboard(&store, with_script, Arc::clone(&forms)).await;
    let browser = Chromium::start();

    browser.open(&format!("{root}/schedules/show?name=report"));
    browser.double_click("[data-key=run] button", "Enqueued 1 task.");
    browser.open(&format!("{root}/schedules/edit?name=report"));
    browser.fill("group", "finance");
    browser.double_click(SAVE, "Saved.");
    browser.open(&format!("{root}/tasks/{id}"));
    browser.double_click("[data-key=retry] button", "Retried.");
    browser.open(&format!("{root}/tasks/delete?kind=mail"));
    browser.double_click(SAVE, "Deleted 1 task.");

    let all = ListRequest::new(TaskFilter::new());
    let left = store.list_tasks(&all).await.unwrap().items;
    let kinds: Vec<_> = left.iter().map(|task| &*task.kind).collect();
    assert_eq!(kinds, ["report"]);
    forms.load(SeqCst)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_double_click_sends_one_form() {
    assert_eq!(double_click_each_button(true).await, 4);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn without_the_script_a_double_click_still_makes_one_change() {
    let forms = double_click_each_button(false).await;
    assert!(forms > 4, "no form was sent twice");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_double_click_whose_second_half_reaches_the_next_page_makes_one_change() {
    const RUN: &str = "[data-key=run] button";
    let store = MemoryStore::new();
    store.save(report()).await.unwrap();
    let (root, browser) = (dashboard(&store).await, Chromium::start());

    browser.open(&format!("{root}/schedules/show?name=report"));
    browser.click(RUN, "Enqueued 1 task.");
    browser.finish_double_click(RUN);
    browser.click("[data-key=pause] button", "Paused.");
    assert_eq!(store.statistics().await.unwrap().kinds[0].due, 1);
}
