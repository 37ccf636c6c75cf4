//! The main pages on a database server, with two instances that answer requests in turn.

use std::{
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use serde_json::json;
use taskwheel::{
    AnyStore,
    axum::{Router, extract::Request},
    http::{Access, AdminRouter, Auth},
    prelude::*,
};
use tower::ServiceExt;

use super::{chromium::Chromium, listen};
use crate::support::Database;

sql_tests! { the_main_pages_work_across_two_instances: [postgres, mysql] }

/// Runs a consumer and a scheduler, and gives the routes of their service. A mail bounces unless
/// it has bounced before.
fn instance(store: AnyStore) -> Router {
    let mail = handler_fn("mail", async |task: Task<()>| {
        if task.checkpoint::<bool>()?.is_none() {
            task.save_checkpoint(true).await?;
            return Err(TaskError::permanent("邮箱已满 📪"));
        }
        Ok(())
    });
    let consumer = Consumer::new(store.clone()).handler(mail);
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let operations = Operations::new(store.clone())
        .consumer(consumer.handle())
        .scheduler(scheduler.handle());
    tokio::spawn(consumer.run(pending::<()>()));
    tokio::spawn(scheduler.run(pending::<()>()));
    let admin = AdminRouter::new(operations, Auth::loopback(Access::ReadWrite));
    Router::new().nest_service("/ops", admin.schedule_store(store).build())
}

/// Serves a load balancer that sends each request to the other instance.
async fn balance(instances: [Router; 2]) -> String {
    let requests = Arc::new(AtomicUsize::new(0));
    let forward = move |request: Request| {
        let instance = instances[requests.fetch_add(1, Relaxed) % 2].clone();
        instance.oneshot(request)
    };
    format!(
        "http://{}/ops",
        listen(Router::new().fallback(forward)).await
    )
}

async fn the_main_pages_work_across_two_instances(database: &Database) {
    let (store, other) = (database.store().await, database.store().await);
    let root = balance([instance(store.clone()), instance(other)]).await;
    let operations = Operations::new(store.clone());
    let end_of = async |id| {
        let ended = operations.wait(id, Duration::from_secs(60)).await;
        ended.unwrap().status
    };
    let mail = NewTask::new("mail", ()).key("订单-7");
    let id = store.enqueue(mail).await.unwrap().id();
    assert_eq!(end_of(id).await, Status::Failed);

    let browser = Chromium::start();
    browser.open(&root);
    browser.until_it_says("Throughput");
    browser.click("nav [href$=tasks]", "订单-7");
    browser.click("tbody a", "邮箱已满 📪");
    browser.click("[data-key=retry] button", "Attempts");
    assert_eq!(end_of(id).await, Status::Succeeded);

    browser.click("nav [href$=kinds]", "Rate limit");
    browser.until("$('[data-label=Consumers]').innerText === '2'");
    browser.click("[aria-label='Limits: mail']", "Concurrency");
    browser.fill("concurrency", "3");
    browser.click("button.primary", "Saved.");
    browser.until("$('[data-label=\"Concurrency limit\"]').innerText.startsWith('3')");

    browser.open(&format!("{root}/schedules/new"));
    browser.fill("name", "日报");
    browser.fill("kind", "mail");
    browser.fill("cron", "0 9 1 1 *");
    browser.fill("timezone", "Asia/Shanghai");
    browser.until_it_says("By the clocks of Asia/Shanghai");
    browser.click("button.primary", "Saved.");
    browser.until_it_says("-01-01 09:00:00");
    browser.click("[data-key=run] button", "Enqueued 1 task.");
    browser.until_it_says("邮箱已满 📪");
    browser.click("[data-key=pause] button", "Paused.");
    browser.click("nav [href$=schedules]", "paused");
    assert!(!store.schedule("日报").await.unwrap().is_enabled());
    assert_eq!(browser.errors(), json!([]));
}
