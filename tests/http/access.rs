//! Who is admitted, what they may change, and what the log says of it.

use std::{net::SocketAddr, sync::Arc};

use serde_json::{Value, json};
use taskwheel::{
    axum::{
        Extension, Router,
        extract::{ConnectInfo, Request},
        http::Version,
        middleware::map_request,
        response::Redirect,
        routing::{any, get},
    },
    http::{Access, Auth, Operator},
    prelude::*,
};

use crate::client::{Client, admin, enqueue, open};

const ADA: &str = "ada-0123456789:abcdef";
const GUEST: &str = "guest-0123456789abcdef";

/// One request for each change that the router offers, in an order in which all succeed.
const CHANGES: &[(&str, &str, &str)] = &[
    ("POST", "/api/tasks/1/cancel", ""),
    ("POST", "/api/tasks/1/reveal", ""),
    ("POST", "/tasks/1", ""),
    ("POST", "/api/tasks/1/retry", ""),
    ("DELETE", "/api/tasks/1", ""),
    ("POST", "/api/tasks/cancel?kind=sms", ""),
    ("POST", "/api/tasks/retry?kind=sms", ""),
    ("POST", "/api/tasks/delete?kind=sms", ""),
    ("POST", "/api/kinds/mail/pause", ""),
    ("POST", "/api/kinds/mail/resume", ""),
    ("PATCH", "/api/kinds/mail/limits", r#"{"rate": "1/s"}"#),
    (
        "POST",
        "/api/schedules",
        r#"{"name": "a", "cron": "@daily"}"#,
    ),
    ("POST", "/api/schedules/a/reveal", ""),
    ("POST", "/schedules/show?name=a", ""),
    ("POST", "/api/schedules/a/pause", ""),
    ("POST", "/api/schedules/a/resume", ""),
    ("POST", "/api/schedules/a/run", ""),
    ("DELETE", "/api/schedules/a", ""),
    ("POST", "/tasks/2/cancel", ""),
    ("POST", "/tasks/2/retry", ""),
    ("POST", "/tasks/2/delete", ""),
    ("POST", "/tasks/cancel?all=true", ""),
    ("POST", "/tasks/retry?all=true", ""),
    ("POST", "/tasks/delete?all=true", ""),
    ("POST", "/kinds/pause?kind=mail", ""),
    ("POST", "/kinds/resume?kind=mail", ""),
    ("POST", "/kinds/limits", "kind=mail&concurrency=2"),
    ("POST", "/schedules/new", "name=b&cron=@daily"),
    ("POST", "/schedules/pause?name=b", ""),
    ("POST", "/schedules/resume?name=b", ""),
    ("POST", "/schedules/run?name=b", ""),
    ("POST", "/schedules/delete?name=b", ""),
];

async fn with_tokens() -> (MemoryStore, Client) {
    let store = MemoryStore::new();
    for _ in 0..2 {
        enqueue(&store, NewTask::new("mail", ())).await;
    }
    let auth = Auth::tokens([
        (ADA, Operator::new("ada", Access::ReadWrite)),
        (GUEST, Operator::new("guest", Access::ReadOnly)),
    ]);
    let own = Router::new().route("/metrics", any("up 1"));
    let router = admin(&store, auth.unwrap()).merge(own).build();
    (store, Client::new(router))
}

fn bearing(client: &Client, token: &str) -> Client {
    client.with("authorization", format!("Bearer {token}"))
}

async fn assert_changes_nothing(store: &MemoryStore, client: &Client, status: u16) {
    let before = store.statistics().await.unwrap().kinds[0].due;
    let others = [
        ("PATCH", "/api/schedules/a", "{}"),
        ("POST", "/api/refresh", ""),
        ("POST", "/schedules/edit", ""),
        ("POST", "/schedules/refresh", ""),
        ("POST", "/metrics", ""),
    ];
    for (method, path, body) in CHANGES.iter().chain(&others) {
        let reply = client.send(method, path, body).await;
        assert_eq!(reply.status, status, "{method} {path}");
    }
    assert_eq!(store.statistics().await.unwrap().kinds[0].due, before);
    assert_eq!(store.kinds().await.unwrap(), []);
    assert_eq!(store.schedules().await.unwrap(), []);
}

#[tokio::test]
async fn a_token_is_a_bearer_or_a_password() {
    let (_, client) = with_tokens().await;
    // The second is "名字:ada-0123456789:abcdef".
    let basic = "Basic 5ZCN5a2XOmFkYS0wMTIzNDU2Nzg5OmFiY2RlZg==";
    for header in [&format!("bearer  {ADA} "), basic] {
        let client = client.with("authorization", header);
        client.get("/api/tasks").await.is(200);
        client.get("/metrics").await.says("up 1");
        client.get("/tasks").await.is(200).says("<span>ada</span>");
    }
}

#[tokio::test]
async fn without_a_valid_token_nothing_is_shown_or_changed() {
    let (store, client) = with_tokens().await;
    let almost = [
        format!("Bearer {}", &ADA[1..]),
        format!("Bearer {ADA}0"),
        format!("Digest {ADA}"),
    ];
    let broken = ["", "Bearer ", "Basic !", "Basic YWRhOg=="].map(str::to_owned);
    let wrong = almost.into_iter().chain(broken);
    let wrong = wrong.map(|header| client.with("authorization", header));
    for client in wrong.chain([client.clone()]) {
        for path in ["/", "/api/tasks/1", "/api/nothing", "/tasks/1", "/metrics"] {
            let reply = client.get(path).await.is(401).lacks("mail");
            assert!(
                reply.headers["www-authenticate"]
                    .as_bytes()
                    .starts_with(b"Basic ")
            );
        }
        assert_changes_nothing(&store, &client, 401).await;
    }
}

#[test]
fn a_weak_token_is_refused_and_none_is_printed() {
    let refusal = |token: &str| {
        Auth::token(token, Access::ReadOnly)
            .unwrap_err()
            .to_string()
    };
    assert!(refusal("").contains("at least 16"));
    assert!(refusal("short           \n").contains("at least 16"));
    assert!(refusal("口令口令口令口令口令").contains("ASCII"));
    let operator = Operator::new("ada", Access::ReadWrite);
    assert!(Auth::tokens([(ADA, operator.clone()), (ADA, operator)]).is_err());
    let auth = Auth::token(format!("{ADA}\r\n"), Access::ReadOnly).unwrap();
    assert!(!format!("{:?}", admin(&MemoryStore::new(), auth)).contains(ADA));
}

#[tokio::test]
async fn a_reader_changes_nothing_and_is_offered_no_change() {
    let (store, client) = with_tokens().await;
    let guest = bearing(&client, GUEST);
    assert_changes_nothing(&store, &guest, 403).await;

    store.save(Schedule::new("report", "@daily")).await.unwrap();
    for path in [
        "/tasks",
        "/tasks/1",
        "/kinds",
        "/schedules",
        "/schedules/show?name=report",
    ] {
        let page = guest.get(path).await.is(200).says("read-only");
        page.lacks(r#"method="post""#).lacks("…</a>").lacks("edit?");
    }
    for path in [
        "/schedules/new",
        "/kinds/limits",
        "/tasks/1/delete",
        "/tasks/delete?all=true",
    ] {
        guest.get(path).await.is(403);
    }
}

#[tokio::test]
async fn another_site_changes_nothing_even_with_the_token() {
    let (store, client) = with_tokens().await;
    let ada = bearing(&client, ADA).with("host", "ops.test");
    let foreign = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://other.test"),
        ("origin", "https://ops.test:8443"),
        ("origin", "null"),
    ];
    for (name, value) in foreign {
        assert_changes_nothing(&store, &ada.with(name, value), 403).await;
    }
    for (name, value) in [
        ("sec-fetch-site", "same-origin"),
        ("origin", "https://ops.test"),
    ] {
        ada.with(name, value)
            .post("/api/kinds/mail/pause")
            .await
            .is(204);
    }
}

#[tokio::test]
async fn following_a_link_changes_nothing() {
    let (store, client) = with_tokens().await;
    for (_, path, _) in CHANGES {
        bearing(&client, ADA).get(path).await;
    }
    assert_eq!(store.statistics().await.unwrap().kinds[0].due, 2);
    assert_eq!(store.kinds().await.unwrap(), []);
}

#[tokio::test]
async fn loopback_needs_a_local_peer_that_names_this_machine() {
    let router = admin(&MemoryStore::new(), Auth::loopback(Access::ReadWrite)).build();
    let from = |peer: &str, host: &str| {
        let peer = ConnectInfo(peer.parse::<SocketAddr>().unwrap());
        Client::new(router.clone().layer(Extension(peer))).with("host", host)
    };
    for host in ["localhost", "LocalHost:80", "127.0.0.1:8080", "[::1]:8080"] {
        for peer in ["127.0.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            from(peer, host).get("/api/tasks").await.is(200);
        }
    }
    for host in [
        "rebound.test",
        "localhost.rebound.test",
        "127.0.0.1.rebound.test",
        "",
    ] {
        from("127.0.0.1:1", host).get("/api/tasks").await.is(403);
    }
    from("192.0.2.1:1", "localhost")
        .get("/api/tasks")
        .await
        .is(403);
    let proxied = from("127.0.0.1:1", "localhost").with("x-forwarded-for", "192.0.2.1");
    proxied.get("/api/tasks").await.is(403);
    let as_old_nginx = map_request(async |mut request: Request| {
        *request.version_mut() = Version::HTTP_10;
        request
    });
    let peer = ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 1)));
    let proxied = Client::new(router.clone().layer(as_old_nginx).layer(Extension(peer)));
    proxied
        .with("host", "127.0.0.1")
        .get("/api/tasks")
        .await
        .is(403);

    let unknown_peer = Client::new(router.clone()).with("host", "localhost");
    unknown_peer
        .get("/api/tasks")
        .await
        .is(500)
        .says("with_connect_info");
}

#[tokio::test]
async fn a_custom_check_sees_the_middleware_and_gives_its_own_refusal() {
    let auth = Auth::custom(|request| async move {
        let name = request
            .extensions
            .get::<&str>()
            .ok_or(Redirect::to("/login"))?;
        Ok::<_, Redirect>(Operator::new(*name, Access::ReadWrite))
    });
    let router = admin(&MemoryStore::new(), auth).build();
    let refusal = Client::new(router.clone()).get("/tasks").await.is(303);
    assert_eq!(refusal.headers["location"], "/login");
    let grace = Client::new(router.layer(Extension("grace")));
    grace.get("/tasks").await.says("<span>grace</span>");
}

#[tokio::test]
async fn merging_it_leaves_the_routes_of_the_service_alone() {
    let auth = Auth::token(ADA, Access::ReadOnly).unwrap();
    let service = Router::new()
        .route("/shop", get("open"))
        .fallback("no such page");
    let client = Client::new(service.merge(admin(&MemoryStore::new(), auth).build()));
    client.get("/shop").await.is(200);
    client.get("/other").await.says("no such page");
    client.get("/tasks").await.is(401);
}

#[tokio::test]
async fn each_change_is_logged_once_with_who_made_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .json()
        .with_env_filter("taskwheel::audit=info")
        .with_writer(Arc::new(file.reopen().unwrap()));
    // Global, because a subscriber of one thread misses events that another thread met first.
    subscriber.init();

    let store = MemoryStore::new();
    for _ in 0..2 {
        enqueue(&store, NewTask::new("mail", ())).await;
    }
    let auth = Auth::tokens([(ADA, Operator::new("审计", Access::ReadWrite))]).unwrap();
    let client = bearing(&Client::new(admin(&store, auth).build()), ADA);
    for (method, path, body) in CHANGES {
        let reply = client.send(method, path, body).await;
        assert!(reply.status < 400, "{method} {path}: {}", reply.text);
    }
    client.post("/api/tasks/99/retry").await.is(404);

    let log = std::fs::read_to_string(file.path()).unwrap();
    let own = log
        .lines()
        .filter(|line| line.contains(r#""operator":"审计""#));
    let lines: Vec<Value> = own
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(lines.len(), CHANGES.len(), "{log}");
    let first =
        json!({"message": "changed", "operator": "审计", "change": "cancel_task", "subject": "1"});
    assert_eq!(lines[0]["fields"], first);
    let second =
        json!({"message": "revealed", "operator": "审计", "change": "reveal_task", "subject": "1"});
    assert_eq!(lines[1]["fields"], second);

    store.save(Schedule::new("c", "@daily")).await.unwrap();
    let version = &client.get("/api/schedules/c").await.json(200)["version"];
    let edit = json!({"version": version, "cron": "@hourly", "payload": "s3cret"});
    client.send("PATCH", "/api/schedules/c", edit).await.is(200);
    let log = std::fs::read_to_string(file.path()).unwrap();
    assert!(
        log.contains("[cron, payload] of") && !log.contains("s3cret"),
        "{log}"
    );
}

#[tokio::test]
async fn responses_are_not_cached_sniffed_or_framed() {
    let (_, client) = open();
    for path in ["/tasks", "/tasks/9", "/api/tasks", "/health"] {
        let headers = client.get(path).await.headers;
        assert_eq!(headers["cache-control"], "no-store");
        assert_eq!(headers["x-content-type-options"], "nosniff");
        let policy = headers["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("frame-ancestors 'self'") && !policy.contains("unsafe"));
    }
}
