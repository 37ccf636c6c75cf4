//! A workflow's time line, its links, and its signal.

use std::{future::pending, time::Duration};

use serde_json::json;
use taskwheel::{
    http::{Access, Auth},
    prelude::*,
};
use tokio::time::sleep;

use super::{appearance::look_at, chromium::Chromium, serve};
use crate::client::{admin, enqueue};

const MINUTE: Duration = Duration::from_secs(60);

async fn order(task: Task<()>) -> Result<(), TaskError> {
    let charge = || async {
        sleep(MINUTE).await;
        Ok(json!({"charge": "ch_81", "cents": 4200}))
    };
    task.step("charge", charge).await?;
    task.signal::<()>("changed", 2 * MINUTE).await?;
    let packs = (0..20).map(|item| NewTask::new("pack", item));
    _ = task.spawn_all("pack", packs).await?.join().await?;
    task.sleep("cool-off", 2 * MINUTE).await?;
    let receipt = task.signal::<String>("delivered", 10_080 * MINUTE).await?;
    Ok(task.set_output(receipt)?)
}

async fn pack(task: Task<u32>) -> Result<(), TaskError> {
    sleep(MINUTE).await;
    match task.payload() {
        7 => Err(TaskError::permanent("out of stock")),
        _ => Ok(()),
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn a_time_line_is_drawn_in_order_and_leads_to_children_and_to_a_signal() {
    let store = MemoryStore::new();
    let id = enqueue(&store, NewTask::new("order", ())).await;
    enqueue(&store, NewTask::new("invoice", ()).after([id])).await;
    let consumer = Consumer::new(store.clone()).handler(handler_fn("order", order));
    tokio::spawn(
        consumer
            .handler(handler_fn("pack", pack))
            .run(pending::<()>()),
    );
    sleep(12 * MINUTE).await;
    tokio::time::resume();
    let root = serve(admin(&store, Auth::anyone(Access::ReadWrite))).await;

    let visit = move || {
        look_at(
            &root,
            &[
                ("workflow", "tasks/1".to_owned()),
                ("signal", "tasks/signal?id=1".to_owned()),
            ],
        );
        let browser = Chromium::start();
        browser.open(&format!("{root}/tasks/1"));
        let states = browser.eval("$$('.steps .state').map((cell) => cell.innerText)");
        assert_eq!(
            states,
            json!(["done", "timed out", "done", "done", "waiting"])
        );
        let follow_each_other = "$$('.span line:not(.track)').map((line) => line.getBBox())
            .every((bar, at, bars) => bar.width > 20 && (at === 0 || Math.abs(bar.x - bars[at - 1].x - bars[at - 1].width) < 10))";
        assert_eq!(browser.eval(follow_each_other), true);

        browser.click(".steps a.failed", "out of stock");
        assert_eq!(browser.eval("$$('tbody tr').length"), 1);
        browser.click("tbody a", "Parent");
        browser.click(".facts a[href='1']", "cool-off");
        browser.click(".steps a[href^=signal]", "The first value wins");
        browser.fill("value", r#""left at the door""#);
        browser.click("button.primary", "left at the door");
        assert_eq!(browser.errors(), json!([]));
    };
    tokio::task::spawn_blocking(visit).await.unwrap();
    let ended = Operations::new(store).wait(id, MINUTE).await.unwrap();
    assert_eq!(ended.decode_output::<String>().unwrap(), "left at the door");
}
