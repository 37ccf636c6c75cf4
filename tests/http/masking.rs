//! Secrets are masked wherever they could show, and an edit never saves the mask.

use std::time::Duration;

use serde_json::{Value, json};
use taskwheel::{
    Redaction,
    http::{Access, Auth},
    prelude::*,
};

use crate::{
    client::{Client, admin, encoded, enqueue, open},
    pages::field,
};

const CARD: &str = "4111111111111111";

#[test]
fn json_keeps_all_but_its_secrets() {
    for (stored, shown) in [
        (r#"{"id": 1.10, "cvv":123}"#, r#"{"id": 1.10, "cvv":"*"}"#),
        (
            r#"[{"a":{"APIToken":"x\"y"}}]"#,
            r#"[{"a":{"APIToken":"*"}}]"#,
        ),
        (
            r#"{"credentials":{"a":["}"]},"b":1}"#,
            r#"{"credentials":"*","b":1}"#,
        ),
        (
            r#"{"PGPASSWORD":"x","CVV2":"1"}"#,
            r#"{"PGPASSWORD":"*","CVV2":"*"}"#,
        ),
        (
            r#"{"Card Number":"1","tokens":["x"]}"#,
            r#"{"Card Number":"*","tokens":"*"}"#,
        ),
        (r#"{"\u5bc6\u7801":"x"}"#, r#"{"\u5bc6\u7801":"*"}"#),
        (r#"{"n":4111111111111111}"#, r#"{"n":"*"}"#),
        (r#"{"3782-822463-10005":0}"#, r#"{"*":0}"#),
        (
            r#"{"body":"{\"pin\":\"1 2\"}"}"#,
            r#"{"body":"{\"pin\":\"*\"}"}"#,
        ),
        (
            r#"[{"name":"X-Api-Key","value":"x"}]"#,
            r#"[{"name":"X-Api-Key","value":"*"}]"#,
        ),
        (
            r#"[{"value":"x","name":"password"},{"value":"y","name":"colour"}]"#,
            r#"[{"value":"*","name":"password"},{"value":"y","name":"colour"}]"#,
        ),
        (
            r#"[["X-Api-Key", "x"],["Accept","y"],["pin",1]]"#,
            r#"[["X-Api-Key", "*"],["Accept","y"],["pin","*"]]"#,
        ),
        (
            r#"["dump","--password","x","--no-auth","--user","y"]"#,
            r#"["dump","--password","*","--no-auth","--user","y"]"#,
        ),
        (
            r#"{"cvn":1,"card_code":2,"AccountKey":"x","mnemonic":"y"}"#,
            r#"{"cvn":"*","card_code":"*","AccountKey":"*","mnemonic":"*"}"#,
        ),
        (r#"{password: 'a b'}"#, r#"{password: '*'}"#),
    ] {
        assert_eq!(
            Redaction::new().json(stored),
            shown.replace('*', "[masked]")
        );
    }
    let harmless = r#"{"secretary":"a","compass":"b","author":"c","max_tokens":9,"token":null,
        "at":1700000000004,"ratio":0.4111111111111111,"order":4111111111111112,"key":"d",
        "sum":4111.111111111111,"columns":["token","a","b"],"option":"--password","next":"e"}"#;
    assert_eq!(Redaction::new().json(harmless), harmless);
}

#[test]
fn a_message_keeps_all_but_its_secrets() {
    for (stored, shown) in [
        ("card 5555 5555 5555 4444 123 failed", "card * 123 failed"),
        ("order 12 4111-1111-1111-1111.", "order 12 *."),
        ("4111.1111.1111.1111 or 3782.822463.10005.", "* or *."),
        ("4111  1111  1111  1111, 4111 - 1111 - 1111 - 1111", "*, *"),
        ("?n=4111+1111+1111+1111&a=1", "?n=*&a=1"),
        ("%224111%201111%201111%201111%22", "%22*%22"),
        ("api_tokens=9f3a max_tokens=9", "api_tokens=* max_tokens=9"),
        (
            r#"[("x-api-key", "a b"), ("accept", "c")]"#,
            r#"[("x-api-key", "*"), ("accept", "c")]"#,
        ),
        (
            "GET /a?access_token=x&y&page=2 gave 401",
            "GET /a?access_token=*&page=2 gave 401",
        ),
        ("password=p@s,s;)x, user=ada", "password=*, user=ada"),
        (
            r#"Login { pwd: Some("a b"), id: 7 }"#,
            "Login { pwd: *, id: 7 }",
        ),
        (r#"{"pin":1234,"id":7}"#, r#"{"pin":*,"id":7}"#),
        (r#""{\"secret\":\"a\\\" b\"}""#, r#""{\"secret\":\"*\"}""#),
        ("Cookie: a=b; c=d\nHost: h", "Cookie: *\nHost: h"),
        ("sent Bearer abc and cvv 123", "sent Bearer * and cvv *"),
        ("bad API key: abc", "bad API key: *"),
        ("<password>a b</password>", "<password>*</password>"),
        ("Key (token)=(abc) exists", "Key (token)=* exists"),
        (
            "postgres://ada:p@ss@db:5432/x",
            "postgres://ada:*@db:5432/x",
        ),
        ("密码：x 错误", "密码：* 错误"),
        (
            "the token has expired in auth::check",
            "the token has expired in auth::check",
        ),
    ] {
        let shown = shown.replace('*', "[masked]");
        let masked = Redaction::new().text(stored);
        assert_eq!(masked, shown);
        assert_eq!(Redaction::new().text(&masked), masked, "masking twice");
    }
}

#[test]
fn no_cut_shows_part_of_a_secret() {
    let whole = r#"{"a":"4111 1111 1111 1111","b":4111111111111111,"token":{"c":"ZZZ"},
        "url":"amqp://u:ZZZ@h","body":"{\"pwd\":\"ZZZ\"}\npin=ZZZ","\u5bc6\u7801":"ZZZ",
        "headers":[["Cookie","ZZZ"]],"arguments":["a","--token","ZZZ","b"]}"#;
    for end in 0..whole.len() {
        let shown = Redaction::new().json(&format!("{}…", &whole[..end]));
        let digits = shown.replace(' ', "");
        assert!(
            !shown.contains('Z') && !digits.contains("4111111"),
            "{shown}"
        );
    }
}

#[test]
fn any_text_is_masked_without_a_panic_and_json_stays_json() {
    let pieces =
        r#"token|cvv|Cookie|Bearer |name|value|:|=|"|'|\|{|}|[|]|(|<|>|,| |…|密|://|@|4111"#;
    let (pieces, mut random): (Vec<_>, _) =
        (pieces.split('|').collect(), fastrand::Rng::with_seed(1));
    let rule = Redaction::new();
    for _ in 0..3000 {
        let mut text = || -> String {
            (0..random.usize(..12))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect()
        };
        rule.json(&text());
        let json = json!({text(): [text(), {text(): text()}]}).to_string();
        serde_json::from_str::<Value>(&rule.json(&json)).expect(&json);
    }
}

/// A schedule whose one run has failed with secrets in every place, and a task that awaits a retry.
async fn full_of_secrets() -> MemoryStore {
    let store = MemoryStore::new();
    let payload = json!({"card": CARD, "cvv": "ZZZ", "order": "visible"});
    let schedule = Schedule::new("pay", "@daily")
        .payload(&payload)
        .max_attempts(1);
    store.save(schedule.clone()).await.unwrap();
    store.fire_now(&schedule).await.unwrap();
    enqueue(
        &store,
        NewTask::new("pay", payload).metadata("Authorization", "ZZZ"),
    )
    .await;
    enqueue(&store, NewTask::new("pay", ())).await;
    let pay = handler_fn("pay", |task: Task<Value>| async move {
        task.save_checkpoint(json!({"refreshToken": "ZZZ"})).await?;
        task.set_output(json!({"api_key": "ZZZ"}))?;
        let error = format!("{CARD} was declined, password=ZZZ");
        match task.payload().is_null() {
            true => Ok(()),
            false => Err(TaskError::retry_after(Duration::from_secs(600), error)),
        }
    });
    Consumer::new(store.clone())
        .handler(pay)
        .run_until_idle()
        .await
        .unwrap();
    store
}

#[tokio::test]
async fn no_route_shows_a_secret_until_a_writer_reveals_it() {
    let store = full_of_secrets().await;
    let client = |access| Client::new(admin(&store, Auth::anyone(access)).build());
    let (reader, writer) = (client(Access::ReadOnly), client(Access::ReadWrite));
    let paths = "/api/tasks /api/tasks/1 /api/tasks/2 /api/tasks/3 /api/tasks/3/wait \
        /api/tasks/1/explanation /api/tasks/2/explanation /api/schedules /api/schedules/pay \
        /api/schedules/pay/history /tasks /tasks/1 /tasks/2 /tasks/3 /schedules/show?name=pay";
    for path in paths.split(' ') {
        for client in [&reader, &writer] {
            let reply = client.get(path).await.is(200);
            reply.says("[masked]").lacks("ZZZ").lacks(CARD);
        }
    }
    for path in [
        "/overview",
        "/api/diagnosis",
        "/schedules",
        "/schedules/edit?name=pay",
    ] {
        writer.get(path).await.is(200).lacks("ZZZ").lacks(CARD);
    }
    reader.get("/tasks/1").await.says("visible").lacks("Reveal");

    for path in [
        "/api/tasks/1/reveal",
        "/tasks/1",
        "/api/schedules/pay/reveal",
        "/schedules/show?name=pay",
    ] {
        reader.post(path).await.is(403);
        writer.post(path).await.is(200).says("ZZZ").says(CARD);
    }
}

#[tokio::test]
async fn the_rule_can_be_changed_or_lifted() {
    let store = full_of_secrets().await;
    let payload = async |rule| {
        let router = admin(&store, Auth::anyone(Access::ReadOnly))
            .redact(rule)
            .build();
        Client::new(router).get("/api/tasks/1").await.json(200)["payload"].take()
    };
    assert_eq!(
        payload(Redaction::new().mask("Order").show("CVV")).await,
        json!({"card": "[masked]", "cvv": "ZZZ", "order": "[masked]"})
    );
    assert_eq!(payload(Redaction::none()).await["card"], CARD);
}

#[tokio::test]
async fn a_reader_cannot_test_a_guess_against_the_version() {
    let store = MemoryStore::new();
    let reader = Client::new(admin(&store, Auth::anyone(Access::ReadOnly)).build());
    let mut versions = Vec::new();
    for pin in [1, 2] {
        let schedule = Schedule::new("pay", "@daily").payload(json!({"pin": pin}));
        store.save(schedule).await.unwrap();
        versions.push(reader.get("/api/schedules").await.column("version"));
    }
    assert_eq!(versions[0], versions[1]);
}

#[tokio::test]
async fn an_edit_keeps_the_value_behind_a_mask_or_is_refused() {
    let (store, client) = open();
    let stored = r#"{"n": 1, "db": {"password": "a"}, "to": [{"token": "b"}, {"token": "c"}]}"#;
    store
        .save(Schedule::new("sync", "@daily").payload_json(stored))
        .await
        .unwrap();
    let payload = async || {
        store
            .schedule("sync")
            .await
            .unwrap()
            .get_payload_json()
            .unwrap()
            .to_owned()
    };

    let version = field(&client.get("/schedules/edit?name=sync").await, "version");
    let typed = encoded(&Redaction::new().json(stored).replace('1', "2"));
    let form = format!("name=sync&version={version}&cron=@daily&payload={typed}");
    client.send("POST", "/schedules/edit", form).await.is(303);
    assert_eq!(payload().await, stored.replace('1', "2"));

    let shown = client.get("/api/schedules/sync").await.json(200);
    let patch = async |payload| {
        let edit = json!({"version": shown["version"], "payload": payload});
        client.send("PATCH", "/api/schedules/sync", edit).await
    };
    for moved in [
        json!({"other": {"password": "[masked]"}}),
        json!({"db": {"password": "[masked]x"}}),
        json!({"to": [{"token": "[masked]"}]}),
    ] {
        patch(moved).await.blames(422, "payload");
    }
    patch(json!({"db": {"password": "[masked]"}, "pin": 7}))
        .await
        .is(200);
    assert_eq!(payload().await, r#"{"db":{"password":"a"},"pin":7}"#);

    let copy = json!({"name": "copy", "cron": "@daily", "payload": shown["payload"]});
    client
        .send("POST", "/api/schedules", copy)
        .await
        .blames(422, "payload");
}
