//! Migrations, and schemas that cannot be used.

mod damaged;
mod left_behind;
mod upgrading;

use std::future::pending;

use taskwheel::Error;

use super::*;
use crate::support::{sql, with_login};

sql_tests! {
    ten_stores_may_migrate_at_once,
    the_applications_own_migrations_are_left_alone,
    the_text_of_the_migrations_makes_a_schema_and_may_be_run_again,
    a_role_with_no_right_to_change_tables_can_do_all_the_work: [postgres, mysql, mariadb],
    a_missing_schema_is_refused_with_the_remedy,
    a_schema_that_is_too_new_is_refused_with_both_versions: [sqlite, postgres, mysql],
    a_store_lives_in_the_schema_that_its_search_path_names: [postgres],
}

/// A store on the database as it is, with or without tables.
fn unmigrated(database: &Database) -> AnyStore {
    if database.server() == Server::Sqlite {
        std::fs::write(database.url().trim_start_matches("sqlite://"), "").unwrap();
    }
    on_own_pool(database, 2, "SELECT 1")
}

/// Uses every table.
async fn assert_works(store: &AnyStore) {
    let schedule = Schedule::new("job", "@daily").overlap(Overlap::Queue);
    store.save(schedule.clone()).await.unwrap();
    store.fire_now(&schedule).await.unwrap();
    store.enqueue_all([task("a"), task("b")]).await.unwrap();
    let handler = handler_fn("job", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(store.clone()).handler(handler);
    assert_eq!(soon(consumer.run_until_idle()).await.unwrap().succeeded, 3);
    store.delete_schedule("job").await.unwrap();
}

async fn ten_stores_may_migrate_at_once(database: &Database) {
    let connect = |_| {
        let url = database.url().to_owned();
        tokio::spawn(async move { taskwheel::connect(&url).await.unwrap() })
    };
    futures::future::try_join_all((0..10).map(connect))
        .await
        .unwrap();
    let store = database.store().await;
    assert_eq!(
        sql(
            &store,
            "SELECT version FROM taskwheel_migrations ORDER BY 1"
        )
        .await,
        ["1", "2"]
    );
    assert_works(&store).await;
}

async fn the_applications_own_migrations_are_left_alone(database: &Database) {
    let store = unmigrated(database);
    let own =
        "CREATE TABLE _sqlx_migrations (version BIGINT); INSERT INTO _sqlx_migrations VALUES (7)";
    sql(&store, own).await;
    store.migrate().await.unwrap();
    assert_works(&store).await;

    let names = match database.server() {
        Server::Sqlite => "SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'",
        Server::Postgres | Server::PgBouncer => {
            "SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace
            UNION SELECT proname FROM pg_proc WHERE pronamespace = current_schema()::regnamespace"
        }
        _ => "SHOW TABLES",
    };
    let mut names = sql(&store, names).await;
    names.retain(|name| !name.starts_with("taskwheel_"));
    assert_eq!(names, ["_sqlx_migrations"]);
    assert_eq!(
        sql(&store, "SELECT version FROM _sqlx_migrations").await,
        ["7"]
    );
}

async fn the_text_of_the_migrations_makes_a_schema_and_may_be_run_again(database: &Database) {
    let store = unmigrated(database);
    sql(&store, &AnyStore::migration_sql(database.url()).unwrap()).await;
    assert_works(&database.adapt(AnyStore::open(database.url()).await.unwrap())).await;

    // As MySQL leaves it when a migration is cut off between two steps.
    sql(
        &store,
        "DROP TABLE taskwheel_migrations; DROP TABLE taskwheel_cursors",
    )
    .await;
    let store = database.store().await;
    assert_eq!(
        store.enqueue(task("a")).await.unwrap().status(),
        Status::Succeeded
    );
    store
        .fire_now(&Schedule::new("job", "@daily"))
        .await
        .unwrap();
}

async fn a_role_with_no_right_to_change_tables_can_do_all_the_work(database: &Database) {
    let (name, owner) = (database.name(), unmigrated(database));
    let rights = "SELECT, INSERT, UPDATE, DELETE";
    let (create, remove) = if database.server().is_mysql() {
        let create = format!(
            "CREATE USER {name} IDENTIFIED BY 'secret'; GRANT {rights} ON {name}.* TO {name}"
        );
        (create, format!("DROP USER {name}"))
    } else {
        let create = format!(
            "CREATE USER {name} PASSWORD 'secret'; GRANT USAGE ON SCHEMA {name} TO {name};
             ALTER DEFAULT PRIVILEGES IN SCHEMA {name} GRANT {rights} ON TABLES TO {name};
             ALTER DEFAULT PRIVILEGES IN SCHEMA {name} GRANT USAGE ON SEQUENCES TO {name}"
        );
        (create, format!("DROP OWNED BY {name}; DROP USER {name}"))
    };
    sql(&owner, &create).await;
    let url = with_login(database.url(), name, "secret");

    let error = taskwheel::connect(&url).await.unwrap_err();
    assert!(matches!(error, Error::Schema(_)), "{error}");
    assert_says(error, &["denied", "use a role that may"]);
    owner.migrate().await.unwrap();
    let store = taskwheel::connect(&url).await.unwrap();
    assert_works(&store).await;
    let ddl = Session::connection(&store)
        .await
        .try_sql("CREATE TABLE mine (id INT)")
        .await;
    assert_says(ddl.unwrap_err(), &["denied"]);
    store.close().await;
    sql(&owner, &remove).await;
}

/// What each way of starting says about the schema.
async fn refusals(database: &Database, store: &AnyStore) -> Vec<Error> {
    let handler = handler_fn("job", |_: Task<()>| async { Ok(()) });
    let scheduler = DynamicScheduler::new(store.clone(), store.clone());
    vec![
        AnyStore::open(database.url()).await.unwrap_err(),
        soon(
            Consumer::new(store.clone())
                .handler(handler)
                .run(pending::<()>()),
        )
        .await
        .unwrap_err(),
        soon(scheduler.run(pending::<()>())).await.unwrap_err(),
        store.enqueue(task("a")).await.unwrap_err(),
        store
            .declare(Schedule::new("job", "@daily"))
            .await
            .unwrap_err(),
        Session::connection(store)
            .await
            .enqueue(task("a"))
            .await
            .unwrap_err(),
    ]
}

async fn a_missing_schema_is_refused_with_the_remedy(database: &Database) {
    let store = unmigrated(database);
    for error in refusals(database, &store).await {
        assert!(matches!(error, Error::Schema(_)), "{error}");
        assert_says(error, &["missing", "migrate()"]);
    }
    store.migrate().await.unwrap();
    assert_works(&store).await;
}

async fn a_schema_that_is_too_new_is_refused_with_both_versions(database: &Database) {
    let owner = database.store().await;
    sql(
        &owner,
        "INSERT INTO taskwheel_migrations (version) VALUES (99)",
    )
    .await;
    let store = on_own_pool(database, 2, "SELECT 1");
    let mut errors = refusals(database, &store).await;
    errors.push(taskwheel::connect(database.url()).await.unwrap_err());
    for error in errors {
        assert!(matches!(error, Error::Schema(_)), "{error}");
        assert_says(error, &["version 99", "version 2", "upgrade"]);
    }

    sql(
        &owner,
        "UPDATE taskwheel_migrations SET usable_from = 1 WHERE version = 99",
    )
    .await;
    assert_works(&database.store().await).await;
}

async fn a_store_lives_in_the_schema_that_its_search_path_names(database: &Database) {
    let other = Database::fresh(Server::Postgres).await;
    for database in [database, &other] {
        let store = database.store().await;
        assert_works(&store).await;
        let count = format!("SELECT COUNT(*) FROM {}.taskwheel_tasks", database.name());
        assert_eq!(sql(&store, &count).await, ["3"]);
    }
    let nowhere = database.url().replace(database.name(), "no_such_schema");
    assert_says(
        taskwheel::connect(&nowhere).await.unwrap_err(),
        &["search path"],
    );
}
