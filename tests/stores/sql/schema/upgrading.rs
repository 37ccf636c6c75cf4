//! Going from version 1 to the current one: by `migrate`, by another tool, raced or cut off.

use futures::future::try_join_all;
use taskwheel::Error;

use super::*;

sql_tests! {
    an_old_schema_is_refused_until_its_printed_upgrade_is_applied,
    ten_stores_may_upgrade_at_once,
    an_upgrade_that_stopped_after_any_step_is_finished_by_the_next: [sqlite, postgres, mysql, mariadb],
    a_line_keeps_one_head_between_any_two_steps: [sqlite, postgres, mysql, mariadb],
    an_upgrade_that_waits_for_a_transaction_lets_writers_by_and_may_be_dropped: [postgres, pgbouncer, mysql, mariadb],
    an_index_on_a_large_table_blocks_no_writer_and_survives_being_cut_off: [postgres, pgbouncer],
}

const INSERT: &str = "INSERT INTO taskwheel_tasks (kind, payload) VALUES ('old', 'null')";

fn start_migration(database: &Database) -> tokio::task::JoinHandle<Result<AnyStore, Error>> {
    let url = database.url().to_owned();
    tokio::spawn(async move { taskwheel::connect(&url).await })
}

async fn an_old_schema_is_refused_until_its_printed_upgrade_is_applied(database: &Database) {
    let store = unmigrated(database);
    assert_eq!(store.schema_version().await.unwrap(), 0);
    database.create_version_1().await;
    assert_eq!(store.schema_version().await.unwrap(), 1);
    for error in refusals(database, &store).await {
        assert!(matches!(error, Error::Schema(_)), "{error}");
        assert_says(error, &["version 1", "needs version 2", "--print --from 1"]);
    }

    let upgrade = |from| AnyStore::upgrade_sql(database.url(), from);
    database.run_script(&upgrade(1).unwrap()).await;
    assert_eq!(store.schema_version().await.unwrap(), 2);
    assert_works(&store).await;
    assert_eq!(upgrade(2).unwrap(), "");
    assert_says(upgrade(3).unwrap_err(), &["only up to version 2"]);
}

async fn ten_stores_may_upgrade_at_once(database: &Database) {
    database.create_version_1().await;
    let migrations = try_join_all((0..10).map(|_| start_migration(database)));
    for store in soon(migrations).await.unwrap() {
        store.unwrap().close().await;
    }
    assert_works(&database.store().await).await;
}

async fn an_upgrade_that_stopped_after_any_step_is_finished_by_the_next(database: &Database) {
    let upgrade = AnyStore::upgrade_sql(database.url(), 1).unwrap();
    let (unrecorded, _) = upgrade.split_once("INTO taskwheel_migrations").unwrap();
    // The first paragraph is a heading.
    for (end, _) in unrecorded.match_indices("\n\n").skip(1) {
        let database = Database::fresh(database.server()).await;
        database.create_version_1().await;
        database.run_script(&upgrade[..end]).await;
        let store = database.store().await;
        assert_works(&store).await;
        store.close().await;
    }
}

async fn a_line_keeps_one_head_between_any_two_steps(database: &Database) {
    const JOIN: &str = "INSERT INTO taskwheel_tasks (kind, serial_key) VALUES ('old', 'line')";
    database.create_version_1().await;
    database.run_script(JOIN).await;
    let upgrade = AnyStore::upgrade_sql(database.url(), 1).unwrap();
    // The first paragraph is a heading.
    for step in upgrade.trim().split("\n\n").skip(1) {
        database.run_script(step).await;
        // Until the schema can put it in line, the insert is refused.
        let _ = database.server().run(database.url(), JOIN.to_owned()).await;
    }
    let store = database.store().await;
    let count = |part| format!("SELECT id FROM taskwheel_tasks WHERE blocked {part}");
    assert_eq!(sql(&store, &count("= 0")).await.len(), 1);
    assert!(!sql(&store, &count("> 0")).await.is_empty());
}

async fn an_upgrade_that_waits_for_a_transaction_lets_writers_by_and_may_be_dropped(
    database: &Database,
) {
    database.create_version_1().await;
    let other = unmigrated(database);
    let mut open = Session::begin(&other).await;
    open.sql("SELECT COUNT(*) FROM taskwheel_leases").await;
    let migration = start_migration(database);
    let waiting = match database.server().is_mysql() {
        true => {
            "SELECT id FROM information_schema.processlist
             WHERE db = DATABASE() AND state = 'Waiting for table metadata lock'"
        }
        false => {
            "SELECT pid FROM pg_locks WHERE relation = 'taskwheel_leases'::regclass AND NOT granted"
        }
    };
    until(async || !sql(&other, waiting).await.is_empty()).await;

    // This queues behind the step, and would wait for as long as the step did.
    soon(sql(&other, "UPDATE taskwheel_leases SET host = host")).await;
    assert!(!migration.is_finished());
    migration.abort();
    open.commit().await;
    assert_works(&soon(database.store()).await).await;
}

async fn an_index_on_a_large_table_blocks_no_writer_and_survives_being_cut_off(
    database: &Database,
) {
    const NUDGE: &str = "INSERT INTO taskwheel_nudges (serial_key) SELECT 'line'";
    const INVALID: &str =
        "SELECT 1 FROM pg_index WHERE indrelid = 'taskwheel_nudges'::regclass AND NOT indisvalid";
    database.create_version_1().await;
    let other = unmigrated(database);
    sql(&other, &format!("{NUDGE} FROM generate_series(0, 10000)")).await;
    // The build waits for this older snapshot, and so stands still before its end.
    let mut open = Session::begin_with(&other, "BEGIN ISOLATION LEVEL REPEATABLE READ").await;
    open.sql("SELECT 1").await;
    let migration = start_migration(database);
    until(async || !sql(&other, INVALID).await.is_empty()).await;
    soon(sql(&other, &format!("{INSERT}; {NUDGE}"))).await;

    let cut_off = "SELECT pg_terminate_backend(pid) FROM pg_stat_progress_create_index
        WHERE datname = current_database() AND relid = 'taskwheel_nudges'::regclass";
    assert_eq!(sql(&other, cut_off).await, ["t"]);
    soon(migration).await.unwrap().unwrap_err();
    open.commit().await;
    assert_eq!(sql(&other, INVALID).await.len(), 1);

    let store = soon(database.store()).await;
    assert!(sql(&other, INVALID).await.is_empty());
    let indexes = "SELECT COUNT(*) FROM pg_index WHERE indrelid = 'taskwheel_nudges'::regclass";
    assert_eq!(sql(&other, indexes).await, ["2"]);
    assert_works(&store).await;
}
