//! Settings of servers and connections: the store works under each, or refuses it by name.

use sqlx::{
    Connection, MySqlConnection, SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode},
};
use taskwheel::{Error, store::RecoverRequest};

use super::*;
use crate::support::sql;

sql_tests! {
    a_charset_in_the_url_does_not_damage_text: [mysql, mariadb],
    a_callers_connection_that_would_damage_text_is_refused: [mysql, mariadb],
    a_pool_with_a_harmful_setting_is_refused_by_name: [mysql, mariadb],
    statement_based_logging_is_refused_only_if_there_is_a_log: [mysql, mariadb],
    safe_updates_stop_no_write_and_stay_on_for_the_user: [mysql, mariadb],
    a_database_in_sql_ascii_lists_and_runs_any_text: [postgres],
    a_statement_that_the_server_ends_is_a_timeout: [postgres],
    a_user_can_still_choose_the_isolation_level: [postgres, pgbouncer],
    tasks_run_under_a_stricter_default_isolation_level: [postgres],
    a_users_own_columns_and_child_tables_change_no_claim: [postgres],
    a_claim_that_may_have_committed_is_an_error: [postgres],
    a_restored_backup_is_put_in_wal_mode: [sqlite],
    a_pool_that_insists_on_another_journal_mode_is_refused: [sqlite],
}

const EMOJI: &str = "hi 😀";

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, setting: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Setup(_)), "{error:?}");
    assert_says(error, &[setting]);
}

async fn a_charset_in_the_url_does_not_damage_text(database: &Database) {
    for options in ["charset=utf8", "charset=latin1&collation=latin1_bin"] {
        let store = taskwheel::connect(&format!("{}?{options}", database.url()))
            .await
            .unwrap();
        let id = store
            .enqueue(NewTask::new("job", EMOJI))
            .await
            .unwrap()
            .id();
        let echo = handler_fn("job", |task: Task<String>| async move {
            Err(TaskError::permanent(task.into_payload()))
        });
        soon(Consumer::new(store.clone()).handler(echo).run_until_idle())
            .await
            .unwrap();
        assert_eq!(
            store.find_task(id).await.unwrap().last_error.unwrap(),
            EMOJI
        );
    }
}

async fn a_callers_connection_that_would_damage_text_is_refused(database: &Database) {
    let store = database.store().await.downcast::<MySql>().unwrap();
    let url = format!("{}?charset=utf8", database.url());
    let mut connection = MySqlConnection::connect(&url).await.unwrap();
    for _ in 0..2 {
        let enqueued = store.enqueue_in(&mut connection, NewTask::new("job", EMOJI));
        assert_refused(enqueued.await, "utf8mb4");
    }
}

async fn a_pool_with_a_harmful_setting_is_refused_by_name(database: &Database) {
    database.store().await;
    for (set_up, setting) in [
        ("SET NAMES utf8", "character_set_client"),
        (
            "SET character_set_results = latin1",
            "character_set_results",
        ),
        ("SET sql_select_limit = 1000", "sql_select_limit"),
    ] {
        let store = on_own_pool(database, 2, set_up);
        assert_refused(store.migrate().await, setting);
        assert_refused(store.enqueue(task("a")).await, setting);
    }
}

async fn statement_based_logging_is_refused_only_if_there_is_a_log(database: &Database) {
    let has_log = sql(&database.store().await, "SELECT @@log_bin").await == ["1"];
    let store = on_own_pool(database, 2, "SET binlog_format = STATEMENT");
    let enqueued = store.enqueue_all([task("a"), task("b")]).await;
    match has_log {
        true => assert_refused(enqueued, "binlog_format"),
        false => assert_eq!(enqueued.unwrap().len(), 2),
    }
}

async fn safe_updates_stop_no_write_and_stay_on_for_the_user(database: &Database) {
    let store = on_own_pool(database, 1, "SET sql_safe_updates = 1");
    store.migrate().await.unwrap();
    store
        .enqueue_all([task("a"), task("b").serial_key("line")])
        .await
        .unwrap();
    let crashed = lease(&store).await;
    until(async || {
        claim(&store, &crashed, 2).await;
        store.statistics().await.unwrap().kinds[0].processing == 2
    })
    .await;
    expire(&store, &crashed).await;
    assert_eq!(
        store
            .recover(&RecoverRequest::new(10))
            .await
            .unwrap()
            .requeued,
        2
    );
    let handler = handler_fn("job", |task: Task<()>| async move {
        Ok(task.save_checkpoint(1).await?)
    });
    let consumer = Consumer::new(store.clone()).handler(handler);
    assert_eq!(soon(consumer.run_until_idle()).await.unwrap().succeeded, 2);
    assert_eq!(
        store
            .delete_tasks(&TaskFilter::new().kind("job"))
            .await
            .unwrap(),
        2
    );
    assert_eq!(sql(&store, "SELECT @@sql_safe_updates").await, ["1"]);
}

async fn a_database_in_sql_ascii_lists_and_runs_any_text(database: &Database) {
    let (server, name) = (database.server(), database.name());
    let create =
        format!("CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0");
    server.administer(create).await.unwrap();
    let store = taskwheel::connect(&format!("{}?dbname={name}", server.url()))
        .await
        .unwrap();
    let texts = ["", "a", "ab"].map(|start| format!("{start}{}", "错".repeat(400)));
    store
        .enqueue_all(texts.iter().map(|text| NewTask::new("job", text)))
        .await
        .unwrap();
    let latin1 = r#"INSERT INTO taskwheel_tasks (kind, payload) VALUES ('job', E'"caf\xe9"')"#;
    sql(&store, latin1).await;

    let listed = store.list_tasks(&ListRequest::new(TaskFilter::new())).await;
    let handler = handler_fn("job", |task: Task<String>| async move {
        assert!(task.payload().ends_with('错'));
        Ok(())
    });
    let counts = soon(
        Consumer::new(store.clone())
            .handler(handler)
            .run_until_idle(),
    )
    .await;
    server
        .administer(format!("DROP DATABASE {name} (FORCE)"))
        .await
        .unwrap();

    let (listed, counts) = (listed.unwrap().items, counts.unwrap());
    assert_eq!((listed.len(), counts.succeeded, counts.failed), (4, 3, 1));
    for task in &listed[1..] {
        assert!(task.payload_preview.ends_with("错…"), "{task:?}");
    }
}

async fn a_statement_that_the_server_ends_is_a_timeout(database: &Database) {
    let mut holder = Session::begin(&database.store().await).await;
    holder.enqueue(task("a")).await.unwrap();
    let store = on_own_pool(database, 2, "SET statement_timeout = 300");
    let error = store.enqueue(task("a")).await.unwrap_err();
    assert!(matches!(error, Error::Timeout(_)), "{error:?}");
}

async fn a_user_can_still_choose_the_isolation_level(database: &Database) {
    let mut tx = Session::begin(&database.store().await).await;
    tx.sql("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE").await;
    assert_eq!(tx.sql("SHOW transaction_isolation").await, ["serializable"]);
}

async fn tasks_run_under_a_stricter_default_isolation_level(database: &Database) {
    let tasks = [task("a"), task("b").serial_key("line")];
    database.store().await.enqueue_all(tasks).await.unwrap();
    let strict = "SET default_transaction_isolation = 'serializable'";
    let store = on_own_pool(database, 2, strict);
    let claims = claim(&store, &lease(&store).await, 9).await;
    let answers = settle(&store, &claims, Outcome::Succeeded { output: None }).await;
    assert_eq!(answers, [Settled::Applied(Status::Succeeded); 2]);
}

async fn a_users_own_columns_and_child_tables_change_no_claim(database: &Database) {
    let store = database.store().await;
    let changes =
        "ALTER TABLE taskwheel_tasks ADD started DATE, ADD wanted INT, ADD ids INT, ADD tokens INT;
        CREATE TABLE archive () INHERITS (taskwheel_tasks);
        INSERT INTO archive (id, kind) VALUES (1000, 'other')";
    database.run_script(changes).await;
    let id = store.enqueue(task("a")).await.unwrap().id();
    let claims = claim(&store, &lease(&store).await, 9).await;
    assert_eq!(ids(&claims), [id]);
    let answers = settle(&store, &claims, Outcome::Succeeded { output: None }).await;
    assert_eq!(answers, [Settled::Applied(Status::Succeeded)]);
}

async fn a_claim_that_may_have_committed_is_an_error(database: &Database) {
    let store = database.store().await;
    // Like a pooler's timeout, this error has no code that says what became of the statement.
    let fail_once = "CREATE SEQUENCE calls;
        CREATE FUNCTION fail_once() RETURNS TRIGGER LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('calls') = 1 THEN EXECUTE 'not sql'; END IF; RETURN NEW; END $$;
        CREATE TRIGGER fail_once BEFORE UPDATE ON taskwheel_tasks FOR EACH ROW EXECUTE FUNCTION fail_once()";
    database.run_script(fail_once).await;
    store.enqueue(task("a")).await.unwrap();
    let lease = lease(&store).await;
    let request = taskwheel::store::ClaimRequest::new(&lease, [("job", 1)]);
    store.claim(&request).await.unwrap_err();
    assert_eq!(claim(&store, &lease, 1).await.len(), 1);
}

async fn a_restored_backup_is_put_in_wal_mode(database: &Database) {
    let (original, folder) = (database.store().await, tempfile::tempdir().unwrap());
    for way in ["open", "from_pool", "read_only"] {
        let file = folder.path().join(way).display().to_string();
        sql(&original, &format!("VACUUM INTO '{file}'")).await;
        let url = format!("sqlite://{file}");
        let store = match way {
            "open" => AnyStore::open(&url).await.unwrap(),
            "from_pool" => SqlStore::from_pool(SqlitePool::connect_lazy(&url).unwrap()).into(),
            _ => AnyStore::open(&format!("{url}?mode=ro")).await.unwrap(),
        };
        store.statistics().await.unwrap();
        if way != "read_only" {
            let mut reader = Session::begin_with(&store, "BEGIN").await;
            reader.sql("SELECT COUNT(*) FROM taskwheel_tasks").await;
            store.enqueue(task("a")).await.unwrap();
        }
    }
}

async fn a_pool_that_insists_on_another_journal_mode_is_refused(database: &Database) {
    let options: SqliteConnectOptions = database.url().parse().unwrap();
    let options = options
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Delete);
    let pool = SqlitePool::connect_lazy_with(options.busy_timeout(Duration::from_millis(50)));
    assert_refused(SqlStore::from_pool(pool).migrate().await, "journal_mode");
}
