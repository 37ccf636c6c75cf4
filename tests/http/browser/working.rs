//! An operator at the keyboard, on pages that refresh themselves.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::json;
use taskwheel::{
    axum::http::StatusCode,
    http::{Access, Auth, Operator},
    prelude::*,
};

use super::{
    chromium::{Chromium, ENTER, TAB},
    serve,
};
use crate::client::{admin, enqueue};

async fn start(store: &MemoryStore, page: &str) -> Chromium {
    let root = serve(admin(store, Auth::loopback(Access::ReadWrite))).await;
    let browser = Chromium::start();
    browser.open(&format!("{root}{page}"));
    browser
}

/// Tabs to a link or a button, presses Enter, and waits for the next page to say `text`.
#[track_caller]
fn follow(browser: &Chromium, selector: &str, text: &str) {
    browser.tab_to(selector);
    browser.navigate_by(|| browser.press(ENTER), text);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_schedule_is_previewed_saved_run_and_deleted_by_keyboard() {
    let store = MemoryStore::new();
    let browser = start(&store, "").await;
    follow(&browser, "nav [href$=schedules]", "There is no schedule");
    follow(&browser, "[href$=new]", "Type a cron");

    browser.tab_to("[name=name]");
    browser.press(&format!("日报<script>{TAB}0 9 * *"));
    browser.until_it_says("invalid cron");
    browser.press(&format!(" MON{TAB}Asia/Shanghai"));
    browser.until_it_says("By the clocks of Asia/Shanghai");
    let is_right = r"$$('#preview time').map((at) => /^Mon \S+ 09:00:00$/.test(at.textContent))";
    assert_eq!(
        browser.eval(is_right),
        json!([true, true, true, true, true])
    );
    assert_eq!(store.schedules().await.unwrap(), []);

    follow(&browser, "button.primary", "Saved.");
    let saved = Schedule::new("日报<script>", "0 9 * * MON").timezone("Asia/Shanghai");
    assert_eq!(store.schedule("日报<script>").await.unwrap(), saved);

    follow(&browser, "[data-key=run] button", "Enqueued 1 task.");
    follow(&browser, "[data-key=pause] button", "Paused.");
    assert!(!store.schedule("日报<script>").await.unwrap().is_enabled());
    follow(&browser, "[data-key=delete]", "cannot be undone");
    follow(&browser, "button.primary", "There is no schedule");
    assert_eq!(browser.errors(), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn tasks_are_found_and_steered_by_keyboard() {
    let store = MemoryStore::new();
    let id = enqueue(&store, NewTask::new("邮件", ()).key("订单-7")).await;
    let other = enqueue(&store, NewTask::new("sms", ())).await;
    let browser = start(&store, "/tasks").await;

    browser.press(&format!("{TAB}{ENTER}{TAB}"));
    assert_eq!(
        browser.eval("document.activeElement.textContent"),
        "Send a signal…",
        "the first link skips the menu"
    );
    browser.tab_to("[name=key]");
    browser.press("订单-7");
    follow(&browser, "search button", "Clear the search");
    follow(&browser, "[data-key=cancel]", "Cancel 1 task?");
    follow(&browser, "button.primary", "Cancelled 1 task.");
    assert_eq!(
        store.find_task(other).await.unwrap().status,
        Status::Pending
    );

    follow(&browser, "tbody a", "Payload");
    follow(&browser, "[data-key=retry] button", "Retried.");
    assert_eq!(store.find_task(id).await.unwrap().status, Status::Pending);

    follow(&browser, "nav [href$=kinds]", "Rate limit");
    follow(&browser, "[aria-label='Pause: 邮件']", "Paused.");
    assert!(store.kind_state("邮件").await.unwrap().paused);
    assert_eq!(browser.errors(), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn refreshing_disturbs_neither_typing_nor_focus() {
    let store = MemoryStore::new();
    let first = enqueue(&store, NewTask::new("first", ())).await;
    let browser = start(&store, "/tasks").await;

    browser.tab_to("[name=key]");
    browser.press("订单");
    enqueue(&store, NewTask::new("second", ())).await;
    browser.until_it_says("second");
    browser.press("-7");
    assert_eq!(browser.eval("$('[name=key]').value"), "订单-7");

    // The focused row changes, one arrives above it, and its neighbour goes.
    browser.tab_to("[href='tasks/1']");
    store.cancel_task(first).await.unwrap();
    store.delete_task(TaskId::new(2)).await.unwrap();
    enqueue(&store, NewTask::new("third", ())).await;
    let rows =
        "$$('tbody tr').map((row) => row.dataset.key + row.querySelector('.badge').textContent)";
    browser.until(&format!("{rows}.join() === '3pending,1cancelled'"));
    assert_eq!(
        browser.eval("document.activeElement.getAttribute('href')"),
        "tasks/1"
    );
    assert_eq!(browser.errors(), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_page_that_cannot_refresh_says_so_until_it_can() {
    let (store, is_up) = (MemoryStore::new(), Arc::new(AtomicBool::new(true)));
    let seen = is_up.clone();
    let auth = Auth::custom(move |_| {
        let operator = seen
            .load(Ordering::Relaxed)
            .then(|| Operator::new("ada", Access::ReadOnly));
        async { operator.ok_or(StatusCode::BAD_GATEWAY) }
    });
    let (root, browser) = (serve(admin(&store, auth)).await, Chromium::start());
    browser.open(&root);

    is_up.store(false, Ordering::Relaxed);
    browser.until_it_says("out of date");
    enqueue(&store, NewTask::new("invoice", ())).await;
    is_up.store(true, Ordering::Relaxed);
    browser.until_it_says("invoice");
    assert!(!browser.text().contains("out of date"));
    assert_ne!(
        browser.eval("$('svg .line').getBBox().height"),
        0,
        "the chart is drawn anew"
    );
}
