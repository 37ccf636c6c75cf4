//! URLs and logins, right and wrong.

mod urls;

use std::net::TcpListener;

use taskwheel::{Error, MySqlStore, PostgresStore};

use super::*;
use crate::support::with_login;

const PASSWORD: &str = "hunter2";

sql_tests! {
    a_url_may_be_typed_carelessly,
    a_refused_login_is_explained_without_the_password: [postgres, pgbouncer, mysql, mariadb],
    nothing_that_can_be_printed_holds_the_password: [postgres, mysql],
}

#[track_caller]
fn assert_explains(error: Error, parts: &[&str]) {
    assert!(
        !format!("{error} {error:?}").contains(PASSWORD),
        "{error:?}"
    );
    assert_says(error, parts);
}

async fn a_url_may_be_typed_carelessly(database: &Database) {
    database.store().await.enqueue(task("a")).await.unwrap();
    let (_, rest) = database.url().split_once(':').unwrap();
    let scheme = match database.server() {
        Server::Sqlite => "SQLite",
        Server::Postgres | Server::PgBouncer => "PostgreSQL",
        Server::MySql => "MySQL",
        Server::MariaDb => "mariadb",
    };
    let store = taskwheel::connect(&format!(" {scheme}:{rest}\r\n"))
        .await
        .unwrap();
    assert!(store.enqueue(task("a")).await.unwrap().is_duplicate());
}

#[tokio::test]
async fn a_wrong_url_is_explained_without_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let ours = |url: &str| url.replace("HOST", &address);
    for url in [
        "",
        "tasks.db",
        "oracle://app:hunter2@HOST/app",
        "jdbc:mysql://app:hunter2@HOST/app",
    ] {
        assert_explains(
            taskwheel::connect(&ours(url)).await.unwrap_err(),
            &["invalid url", "postgres://"],
        );
    }
    for url in [
        "postgres://app:hunter2#x@HOST/app",
        "mysql://app:hunter2/x@HOST/app",
    ] {
        assert_explains(
            taskwheel::connect(&ours(url)).await.unwrap_err(),
            &["invalid url", "%XX"],
        );
    }
    let crossed = PostgresStore::connect(&ours("mysql://app:hunter2@HOST/app")).await;
    assert_explains(crossed.unwrap_err(), &["starts with `postgres:`"]);
    let crossed = MySqlStore::connect("sqlite::memory:").await;
    assert_explains(crossed.unwrap_err(), &["starts with `mysql:`"]);
}

#[tokio::test]
async fn a_server_that_hangs_up_is_explained_without_the_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    for scheme in ["postgres", "mysql"] {
        let url = format!("{scheme}://app:{PASSWORD}@{address}/app");
        assert_explains(
            taskwheel::connect(&url).await.unwrap_err(),
            &["cannot connect", "port"],
        );
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_explained_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let url = |name| format!("sqlite://{}", folder.path().join(name).display());
    assert_explains(
        taskwheel::connect(&url("absent/tasks.db"))
            .await
            .unwrap_err(),
        &["path"],
    );
    assert_explains(
        AnyStore::open(&url("absent.db")).await.unwrap_err(),
        &["path"],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    let (notes, text) = (folder.path().join("notes.txt"), "Buy milk. ".repeat(100));
    std::fs::write(&notes, &text).unwrap();
    assert_explains(
        taskwheel::connect(&url("notes.txt")).await.unwrap_err(),
        &["not a database"],
    );
    assert_eq!(std::fs::read_to_string(notes).unwrap(), text);
}

fn login(url: &str) -> (&str, &str) {
    let (_, rest) = url.split_once("://").unwrap();
    rest.split_once('@').unwrap().0.split_once(':').unwrap()
}

async fn a_refused_login_is_explained_without_the_password(database: &Database) {
    let url = with_login(database.url(), login(database.url()).0, PASSWORD);
    let cause = if database.server().is_mysql() {
        "denied"
    } else {
        "authentication failed"
    };
    assert_explains(
        taskwheel::connect(&url).await.unwrap_err(),
        &[cause, "password"],
    );
}

async fn nothing_that_can_be_printed_holds_the_password(database: &Database) {
    let store = database.store().await;
    let consumer = Consumer::new(store.clone());
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    let typed = (store.downcast::<Postgres>(), store.downcast::<MySql>());
    let printed = format!("{:?}", (&store, store.pool(), typed, consumer, scheduler));
    assert!(!printed.contains(login(database.url()).1), "{printed}");
}
