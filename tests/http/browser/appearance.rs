//! Every page on a desk and on a phone, in light and dark.
//!
//! The pictures stay in `target/tmp/screenshots`. `scripts/draw-dashboard` takes the manual's
//! from there.

use std::path::Path;

use serde_json::json;
use taskwheel::{
    http::{Access, AdminRouter, Auth, Operator},
    prelude::*,
};

use super::{chromium::Chromium, serve, shop};

/// The visible text whose contrast with its background is below WCAG's 4.5 to 1.
const FAINT_TEXT: &str = "(() => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const light = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const ground = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === 'rgba(0, 0, 0, 0)' ? ground(element.parentElement) : colour;
    };
    return $$('body *').filter((element) => element.checkVisibility() && element.innerText?.trim()).filter((element) => {
        const ratio = light(getComputedStyle(element).color) / light(ground(element));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map((element) => element.innerText);
})()";

const UNLABELLED: &str = "$$('input:not([type=hidden]), select, textarea')
    .filter((field) => !field.labels.length).map((field) => field.name)";

const SPILLING: &str = "$$('label > *, .card > *')
    .filter((child) => child.getBoundingClientRect().right > child.parentElement.getBoundingClientRect().right + 1)
    .map((child) => child.outerHTML)";

#[tokio::test(start_paused = true)]
#[ignore = "needs Chromium"]
async fn every_page_fits_and_is_legible() {
    let (store, operations) = shop::open().await;
    tokio::time::resume();
    let failed = TaskFilter::new()
        .kind("deliver-webhook")
        .status(Status::Failed);
    let failed = store
        .list_tasks(&ListRequest::new(failed))
        .await
        .unwrap()
        .items[0]
        .id;
    let auth = Auth::custom(async |_| Ok::<_, ()>(Operator::new("on-call", Access::ReadWrite)));
    let root = serve(AdminRouter::new(operations, auth).schedule_store(store)).await;
    let pages = [
        ("overview", "overview".to_owned()),
        ("tasks", "tasks?limit=12".to_owned()),
        ("failed", "tasks?status=failed&limit=6".to_owned()),
        ("task", format!("tasks/{failed}")),
        ("confirm", "tasks/delete?status=failed".to_owned()),
        ("kinds", "kinds".to_owned()),
        ("limits", "kinds/limits?kind=send-email".to_owned()),
        ("schedules", "schedules".to_owned()),
        ("schedule", "schedules/show?name=ledger-sync".to_owned()),
        ("editor", "schedules/edit?name=daily-report".to_owned()),
    ];
    tokio::task::spawn_blocking(move || look_at(&root, &pages))
        .await
        .unwrap();
}

pub(super) fn look_at(root: &str, pages: &[(&str, String)]) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
    std::fs::create_dir_all(&folder).unwrap();
    let browser = Chromium::start();
    for (name, page) in pages {
        browser.open(&format!("{root}/{page}"));
        assert_eq!(browser.eval(UNLABELLED), json!([]), "{name}");
        if *name == "overview" {
            browser.prefer("light");
            // Above the consumers, which bear the name of this machine.
            let height = browser.eval("Math.floor($('[data-key=consumers]').offsetTop) - 1");
            browser.screenshot(&folder.join("dashboard.png"), &height);
        }
        let mut grounds = Vec::new();
        for scheme in ["dark", "light"] {
            browser.prefer(scheme);
            grounds.push(browser.eval("getComputedStyle(document.body).backgroundColor"));
            assert_eq!(browser.eval(FAINT_TEXT), json!([]), "{name} in {scheme}");
            for width in [360, 840, 1280] {
                browser.resize(width, 600);
                assert_eq!(
                    browser.eval("document.documentElement.scrollWidth"),
                    width,
                    "{name}"
                );
                assert_eq!(browser.eval(SPILLING), json!([]), "{name} at {width}");
                let height = browser.eval("document.documentElement.scrollHeight");
                browser.screenshot(
                    &folder.join(format!("{name}-{width}-{scheme}.png")),
                    &height,
                );
            }
        }
        assert_ne!(grounds[0], grounds[1]);
        assert_eq!(browser.errors(), json!([]), "{name}");
    }
}
