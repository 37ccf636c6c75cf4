//! Users' text stays text, and other sites stay out.

use std::{future::pending, time::Duration};

use serde_json::json;
use taskwheel::{
    axum::{Router, response::Html, routing::get},
    http::{Access, Auth, Operator},
    prelude::*,
};

use super::{
    chromium::{Chromium, ENTER, OTHER_SITE},
    listen, serve,
};
use crate::client::{admin, encoded, enqueue};

const TOKEN: &str = "0123456789abcdef";

/// Markup that would break out of an element, an attribute, a text area, a title or an address.
fn marked(field: &str) -> String {
    format!(r#"{field}中文'"></textarea></title><script>alert(1)</script>&amp;/../?#%"#)
}

async fn fill_with_markup(store: &MemoryStore) {
    let (kind, name) = (marked("kind"), marked("name"));
    let task = NewTask::new(&kind, "payload中文</pre><script>alert(1)</script>")
        .key(marked("key"))
        .serial_key(marked("serial"))
        .metadata(marked("label"), marked("value"));
    enqueue(store, task.clone()).await;
    enqueue(store, task.key("second")).await;
    let handler = handler_fn(kind.clone(), |task: Task<String>| async move {
        if task.key() != Some("second") && task.attempt() > 1 {
            return Ok(task.set_output("output中文<script>alert(1)</script>")?);
        }
        task.save_checkpoint("checkpoint中文<script>alert(1)</script>")
            .await?;
        let wait = if task.key() == Some("second") {
            3600
        } else {
            0
        };
        Err(TaskError::retry_after(
            Duration::from_secs(wait),
            marked("error"),
        ))
    });
    tokio::spawn(
        Consumer::new(store.clone())
            .handler(handler)
            .run(pending::<()>()),
    );
    while store.find_task(TaskId::new(2)).await.unwrap().attempts == 0 {
        tokio::task::yield_now().await;
    }

    let valid = Schedule::new(&name, "@daily").kind(marked("unhandled"));
    store.fire_now(&valid).await.unwrap();
    let broken = valid
        .cron(marked("cron"))
        .timezone(marked("zone"))
        .dialect(marked("dialect"))
        .overlap(marked("overlap"))
        .misfire(marked("misfire"))
        .group(marked("group"))
        .description(marked("description"))
        .payload_json(marked("payload"));
    store
        .swap_schedule(&name, None, Some(&broken))
        .await
        .unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn markup_and_chinese_in_every_field_stay_text() {
    let store = MemoryStore::new();
    fill_with_markup(&store).await;
    let auth =
        Auth::custom(async |_| Ok::<_, ()>(Operator::new(marked("operator"), Access::ReadWrite)));
    let (root, browser) = (serve(admin(&store, auth)).await, Chromium::start());
    let [kind, key, name] = ["kind", "key", "name"].map(|field| encoded(&marked(field)));

    let pages = [
        ("overview".to_owned(), "operator kind unhandled"),
        ("tasks".to_owned(), "kind key error"),
        (format!("tasks?kind={kind}&key={key}"), "kind key"),
        (format!("tasks/delete?kind={kind}"), "kind"),
        ("tasks/1".to_owned(), "kind key serial label value error"),
        ("tasks/2".to_owned(), "error"),
        ("tasks/3".to_owned(), "name unhandled"),
        ("kinds".to_owned(), "kind unhandled"),
        (format!("kinds/limits?kind={kind}"), "kind"),
        ("schedules".to_owned(), "name cron zone group description"),
        (
            format!("schedules/show?name={name}"),
            "name cron zone dialect overlap misfire group description payload",
        ),
        (
            format!("schedules/edit?name={name}"),
            "name cron zone dialect overlap misfire group description payload",
        ),
        (format!("schedules/delete?name={name}"), "name"),
    ];
    browser.resize(360, 740);
    for (page, fields) in pages {
        browser.open(&format!("{root}/{page}"));
        let shown =
            browser.eval("document.body.textContent + $$('input').map((input) => input.value)");
        for field in fields.split(' ') {
            assert!(
                shown.as_str().unwrap().contains(&marked(field)),
                "no {field} on {page}: {shown}"
            );
        }
        assert_eq!(browser.eval("$$('script').length"), 1, "{page}");
        assert_eq!(
            browser.eval("document.documentElement.scrollWidth"),
            360,
            "{page}"
        );

        let statuses = "Promise.all($$('main a').map(async (link) => [link.href, (await fetch(link.href)).status]))";
        for link in browser.eval(statuses).as_array().unwrap() {
            assert!(
                link[0].as_str().unwrap().starts_with(&root) && link[1] == 200,
                "{link} on {page}"
            );
        }
        assert_eq!(browser.errors(), json!([]), "{page}");
    }
    for (task, field) in [(1, "payload"), (1, "output"), (2, "checkpoint")] {
        browser.open(&format!("{root}/tasks/{task}"));
        browser.until_it_says(&format!("\"{field}中文<"));
    }

    browser.open(&format!(
        "{root}/schedules/show?name={}",
        encoded(&marked("missing"))
    ));
    browser.until_it_says("</script>&amp;");
    assert_eq!(browser.eval("$$('script').length"), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_token_given_once_serves_links_forms_and_the_script() {
    let store = MemoryStore::new();
    let auth = Auth::token(TOKEN, Access::ReadWrite).unwrap();
    let (root, browser) = (serve(admin(&store, auth)).await, Chromium::start());
    browser.open(&root.replace("://", &format!("://me:{TOKEN}@")));
    browser.until_it_says("Throughput");

    browser.open(&format!("{root}/schedules/new"));
    browser.tab_to("[name=name]");
    browser.press("report");
    browser.tab_to("[name=cron]");
    browser.press("@daily");
    browser.until("$$('#preview li').length === 5");
    browser.press(ENTER);
    browser.until_it_says("Saved.");
    assert!(store.schedule("report").await.is_ok());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_loopback_server_is_safe_from_another_site_and_from_rebinding() {
    let store = MemoryStore::new();
    let id = enqueue(&store, NewTask::new("secret", ())).await;
    let root = serve(admin(&store, Auth::loopback(Access::ReadWrite))).await;
    let form = format!(r#"<form method="post" action="{root}/tasks/1/cancel"></form>"#);
    let other = listen(Router::new().route("/", get(Html(form))))
        .await
        .port();
    let browser = Chromium::start();

    for site in [OTHER_SITE, "127.0.0.1"] {
        browser.open(&format!("http://{site}:{other}/"));
        browser.eval(&format!(
            "fetch('{root}/api/tasks/1/cancel', {{method: 'POST', mode: 'no-cors'}}).then(() => true)"
        ));
        browser.eval("$('form').submit()");
        browser.until_it_says("another site can change nothing");
    }
    browser.open(&format!("{root}/tasks").replace("127.0.0.1", OTHER_SITE));
    browser.until_it_says("only to localhost");
    assert_eq!(store.find_task(id).await.unwrap().status, Status::Pending);

    browser.open(&format!("{root}/tasks"));
    browser.until_it_says("secret");
}
