//! Each operator sees the controls that their access and the schedule source allow, and no others.

use serde_json::json;
use taskwheel::{
    axum::{
        Router,
        http::{
            header::{COOKIE, SET_COOKIE},
            request::Parts,
        },
        response::Redirect,
        routing::get,
    },
    http::{Access, AdminRouter, Auth, Operator},
    prelude::*,
};

use super::{chromium::Chromium, listen, serve};
use crate::client::{admin, enqueue};

/// The labels of the page's controls that change something.
const CHANGES: &str = "$$('form[method=post] button, a.button:is([href*=edit], [href*=new], [href*=delete], [href*=limits])')
    .map((control) => control.innerText)";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn each_token_gives_its_own_name_and_access() {
    let (writer, reader) = ("ada-0123456789abcdef", "grace-0123456789abcdef");
    let auth = Auth::tokens([
        (writer, Operator::new("ada", Access::ReadWrite)),
        (reader, Operator::new("grace", Access::ReadOnly)),
    ]);
    let store = MemoryStore::new();
    store.save(Schedule::new("report", "@daily")).await.unwrap();
    let id = enqueue(&store, NewTask::new("mail", ())).await;
    let root = serve(admin(&store, auth.unwrap())).await;
    let sign_in = |token| {
        let browser = Chromium::start();
        browser.open(&root.replace("://", &format!("://me:{token}@")));
        browser
    };

    let grace = sign_in(reader);
    for page in [
        "tasks?kind=mail",
        "tasks/1",
        "kinds",
        "schedules",
        "schedules/show?name=report",
    ] {
        grace.open(&format!("{root}/{page}"));
        grace.until("/grace\\s+read-only/.test($('.session').innerText)");
        assert_eq!(grace.eval(CHANGES), json!([]), "{page}");
    }
    let cancel = format!("fetch('{root}/tasks/1/cancel', {{method: 'POST'}})");
    assert_eq!(
        grace.eval(&format!("{cancel}.then((it) => it.status)")),
        403
    );
    assert_eq!(store.find_task(id).await.unwrap().status, Status::Pending);

    let ada = sign_in(writer);
    ada.open(&format!("{root}/tasks/1"));
    ada.until("$('.session').innerText.endsWith('ada')");
    ada.click("[data-key=cancel] button", "Cancelled.");
    assert_eq!(store.find_task(id).await.unwrap().status, Status::Cancelled);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_custom_check_sends_a_stranger_to_sign_in_and_then_admits_the_cookie() {
    let auth = Auth::custom(async |request: Parts| match request.headers.get(COOKIE) {
        Some(cookie) if cookie == "session=ada" => Ok(Operator::new("ada", Access::ReadWrite)),
        _ => Err(Redirect::to("/sign-in")),
    });
    let store = MemoryStore::new();
    let app = Router::new()
        .route("/sign-in", get("Please sign in"))
        .route("/welcome", get([(SET_COOKIE, "session=ada")]))
        .nest_service("/ops", admin(&store, auth).build());
    let (site, browser) = (format!("http://{}", listen(app).await), Chromium::start());

    browser.open(&format!("{site}/ops/schedules/new"));
    browser.until_it_says("Please sign in");

    browser.open(&format!("{site}/welcome"));
    browser.open(&format!("{site}/ops/schedules/new"));
    browser.fill("name", "report");
    browser.fill("cron", "@daily");
    browser.until("$$('#preview li').length === 5");
    browser.click("button.primary", "Saved.");

    // The session ends while the page is open.
    browser.eval("document.cookie = 'session=; max-age=0; path=/'");
    browser.click("[data-key=pause] button", "Please sign in");
    assert!(store.schedule("report").await.unwrap().is_enabled());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_schedule_from_a_read_only_source_can_be_run_but_not_edited() {
    let store = MemoryStore::new();
    let operations = Operations::new(store.clone()).source([Schedule::new("report", "@daily")]);
    let root = serve(AdminRouter::new(
        operations,
        Auth::loopback(Access::ReadWrite),
    ))
    .await;
    let browser = Chromium::start();

    for page in ["schedules", "schedules/show?name=report"] {
        browser.open(&format!("{root}/{page}"));
        assert_eq!(browser.eval(CHANGES), json!(["Run now"]), "{page}");
    }
    browser.click("[data-key=run] button", "Enqueued 1 task.");
    assert_eq!(
        store.find_task(TaskId::new(1)).await.unwrap().kind,
        "report"
    );

    browser.open(&format!("{root}/schedules/edit?name=report"));
    browser.until_it_says("read-only");
    assert_eq!(browser.eval(CHANGES), json!([]));
}
