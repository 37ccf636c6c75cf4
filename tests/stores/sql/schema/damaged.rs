//! Schemas that have the right version, but that another tool has left incomplete.

use taskwheel::Error;

use super::*;

sql_tests! {
    the_printed_sql_survives_a_tool_that_strips_comments: [sqlite, postgres, mysql, mariadb],
    tables_that_compare_inexactly_are_refused_until_migrated: [mysql, mariadb],
    missing_functions_are_refused_until_migrated: [postgres, pgbouncer],
    a_step_that_a_tool_passed_over_is_refused_until_migrated: [sqlite, postgres],
    a_worker_that_lacks_a_right_is_refused_with_the_grant: [postgres],
}

fn without_comments(sql: &str) -> String {
    let lines = sql.lines().map(|line| line.split("--").next().unwrap());
    let text = Vec::from_iter(lines).join("\n");
    let after_comment = |piece: &'_ str| piece.split("*/").last().unwrap().to_owned();
    text.split("/*").map(after_comment).collect()
}

async fn assert_compares_exactly(store: &AnyStore) {
    let others = ["JOB", "jöb"].map(|kind| NewTask::new(kind, ()).key("a"));
    store.enqueue_all(others).await.unwrap();
    assert_works(store).await;
    for key in ["A", "a "] {
        assert!(!store.enqueue(task(key)).await.unwrap().is_duplicate());
    }
}

async fn assert_refused(database: &Database, parts: &[&str]) {
    for error in refusals(database, &on_own_pool(database, 2, "SELECT 1")).await {
        assert!(matches!(error, Error::Schema(_)), "{error}");
        assert_says(error, parts);
    }
}

async fn the_printed_sql_survives_a_tool_that_strips_comments(database: &Database) {
    let printed = AnyStore::migration_sql(database.url()).unwrap();
    database.run_script(&without_comments(&printed)).await;
    assert_compares_exactly(&AnyStore::open(database.url()).await.unwrap()).await;
}

async fn tables_that_compare_inexactly_are_refused_until_migrated(database: &Database) {
    let kept = NewTask::new("kept", "账单 🎁").serial_key("line");
    let kept = database.store().await.enqueue(kept).await.unwrap().id();
    // The second collation tells cases apart, but not trailing spaces.
    let convert =
        "ALTER TABLE taskwheel_kinds CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;
        ALTER TABLE taskwheel_tasks CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
    database.run_script(convert).await;
    let parts = ["collation", "taskwheel_tasks, taskwheel_kinds", "migrate"];
    assert_refused(database, &parts).await;

    let store = database.store().await;
    assert_eq!(store.find_task(kept).await.unwrap().payload, r#""账单 🎁""#);
    assert_compares_exactly(&store).await;
}

async fn missing_functions_are_refused_until_migrated(database: &Database) {
    let owner = database.store().await;
    let functions = "SELECT oid::regprocedure FROM pg_proc
        WHERE pronamespace = current_schema()::regnamespace ORDER BY proname";
    let triggers =
        "SELECT tgname FROM pg_trigger WHERE tgrelid = 'taskwheel_tasks'::regclass ORDER BY 1";
    let before = (sql(&owner, functions).await, sql(&owner, triggers).await);
    sql(
        &owner,
        &format!("DROP FUNCTION {} CASCADE", before.0.join(", ")),
    )
    .await;
    assert_refused(database, &["missing", "taskwheel_heads", "migrate"]).await;

    assert_works(&database.store().await).await;
    let after = (sql(&owner, functions).await, sql(&owner, triggers).await);
    assert_eq!(after, before);
}

async fn a_step_that_a_tool_passed_over_is_refused_until_migrated(database: &Database) {
    let skipped = [
        "ADD COLUMN schema_version",
        "EXISTS schema_version",
        "EXISTS taskwheel_set_aside",
        "declared_limits",
        "EXISTS taskwheel_nudges_kind",
        "INDEX taskwheel_tasks_head",
        "taskwheel_join_line",
    ];
    let upgrade = AnyStore::upgrade_sql(database.url(), 1).unwrap();
    let steps = upgrade.split("\n\n");
    let applied = steps.filter(|step| !skipped.iter().any(|part| step.contains(part)));
    database.create_version_1().await;
    let applied = Vec::from_iter(applied).join("\n");
    database.run_script(&applied).await;

    let mut missing = vec![
        "taskwheel_leases.schema_version",
        "taskwheel_set_aside",
        "taskwheel_kinds.declared_limits",
        "taskwheel_nudges_kind",
        "taskwheel_join_line",
    ];
    missing.extend((database.server() == Server::Sqlite).then_some("taskwheel_tasks_head"));
    assert_refused(database, &missing).await;
    assert_works(&database.store().await).await;
}

async fn a_worker_that_lacks_a_right_is_refused_with_the_grant(database: &Database) {
    let (name, owner) = (database.name(), unmigrated(database));
    let grant = |what: &str| format!("GRANT {what} IN SCHEMA {name} TO {name}");
    let tables = grant("SELECT, INSERT, UPDATE, DELETE ON ALL TABLES");
    database.create_version_1().await;
    let role =
        format!("CREATE USER {name} PASSWORD 'secret'; GRANT USAGE ON SCHEMA {name} TO {name}");
    let sequences = grant("USAGE ON ALL SEQUENCES");
    sql(&owner, &format!("{role}; {tables}; {sequences}")).await;
    owner.migrate().await.unwrap();
    let revoke = format!("REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA {name} FROM PUBLIC");
    sql(&owner, &revoke).await;

    let url = with_login(database.url(), name, "secret");
    for grant in [grant("EXECUTE ON ALL FUNCTIONS"), tables] {
        let (rights, _) = grant.split_once(" IN SCHEMA").unwrap();
        assert_says(AnyStore::open(&url).await.unwrap_err(), &[rights]);
        assert_says(taskwheel::connect(&url).await.unwrap_err(), &[rights]);
        sql(&owner, &grant).await;
    }
    let store = AnyStore::open(&url).await.unwrap();
    assert_works(&store).await;
    store.close().await;
    sql(&owner, &format!("DROP OWNED BY {name}; DROP USER {name}")).await;
}
