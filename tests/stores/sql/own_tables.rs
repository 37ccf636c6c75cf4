//! Schedules in a table of the user's own.

use std::future::pending;

use chrono::{DateTime, Utc};
use futures::future::join_all;
use taskwheel::{Error, ScheduleField as Field, SqlSchedules};
use tokio::task::JoinSet;

use super::*;
use crate::support::sql;

sql_tests! {
    a_mapped_table_fires_and_is_edited_row_by_row,
    what_a_column_cannot_hold_is_refused_by_name,
    the_tables_of_xxl_job_and_ruoyi_are_mapped,
    columns_of_any_type_and_name_are_mapped,
    a_mistake_in_the_mapping_is_named,
}

/// A store on a database whose tables hold any character by default.
async fn store_on(database: &Database) -> AnyStore {
    if database.server().is_mysql() {
        database
            .run_script("ALTER DATABASE CHARACTER SET utf8mb4")
            .await;
    }
    database.store().await
}

async fn task_config(store: &AnyStore) -> SqlSchedules {
    let table = "CREATE TABLE sys_task_config (task_name VARCHAR(16), cron_expression VARCHAR(32),
                                               task_status SMALLINT, remark VARCHAR(8))";
    sql(store, table).await;
    SqlSchedules::new(store.clone(), "sys_task_config")
        .name("task_name")
        .cron("cron_expression")
        .enabled("task_status")
        .description("remark")
}

#[track_caller]
fn assert_refused(result: Result<(), Error>, name: &str, parts: &[&str]) {
    let error = result.unwrap_err();
    assert!(
        matches!(error, Error::Invalid { field, .. } if field == name),
        "{error}"
    );
    assert_says(error, parts);
}

async fn a_mapped_table_fires_and_is_edited_row_by_row(database: &Database) {
    let store = store_on(database).await;
    let table = task_config(&store).await;
    let rows = "INSERT INTO sys_task_config VALUES (' job ', '* * * * * ?', 1, NULL), ('Job', '@daily', 1, 'x'),
                ('odd', '@daily', 7, NULL), ('twin', '@daily', 1, NULL), ('twin', '@daily', 0, NULL)";
    sql(&store, rows).await;
    let scheduler = DynamicScheduler::new(table.clone(), store.clone());
    let handle = scheduler.handle();
    let _running = JoinSet::from_iter([scheduler.run(pending::<()>())]);
    let lease = lease(&store).await;
    until(async || !claim(&store, &lease, 1).await.is_empty()).await;
    let states = handle.refresh().await.unwrap();
    assert_says(
        states[2].error.as_ref().unwrap(),
        &["task_status", "\"7\"", "one of 1, 0"],
    );
    let operations = Operations::new(store.clone()).source(table.clone());
    assert!(!operations.find_schedule("job").await.unwrap().unread);

    table.pause_schedule("job").await.unwrap();
    table.pause_schedule("odd").await.unwrap();
    assert_says(table.pause_schedule("twin").await.unwrap_err(), &["2 rows"]);
    let create =
        |_| table.create_schedule(Schedule::new("new", "@hourly").description("日报 '😀'"));
    assert_eq!(
        join_all((0..4).map(create)).await.iter().flatten().count(),
        1
    );
    assert!(!table.declare(Schedule::new("new", "@daily")).await.unwrap());
    let select = "SELECT * FROM sys_task_config WHERE task_name <> 'twin'";
    let mut stored = sql(&store, select).await;
    stored.sort();
    let expected = [
        " job |* * * * * ?|0|NULL",
        "Job|@daily|1|x",
        "new|@hourly|1|日报 '😀'",
        "odd|@daily|0|NULL",
    ];
    assert_eq!(stored, expected);

    table.delete_schedule("job").await.unwrap();
    assert_eq!(sql(&store, select).await.len(), 3);
    assert_eq!(store.schedules().await.unwrap(), []);
}

async fn what_a_column_cannot_hold_is_refused_by_name(database: &Database) {
    let (migrated, server) = (database.store().await, database.server());
    let mut stores = vec![migrated.clone()];
    if server.is_mysql() {
        stores.push(on_own_pool(database, 2, "SET sql_mode = ''"));
    }
    let report = || Schedule::new("report", "@daily");
    for store in stores {
        let table = task_config(&store)
            .await
            .max_attempts("tries")
            .group("team");
        let charset = if server.is_mysql() {
            "CHARACTER SET latin1"
        } else {
            ""
        };
        sql(&store, "ALTER TABLE sys_task_config ADD tries SMALLINT").await;
        sql(
            &store,
            &format!("ALTER TABLE sys_task_config ADD team VARCHAR(9) {charset}"),
        )
        .await;
        let mut refused = vec![(report().timezone("Asia/Shanghai"), "timezone", "no place")];
        if server != Server::Sqlite {
            // Cut to 32 characters, this cron would be another valid one.
            refused.push((
                report().cron("1,2,3,4,5,6,7,8,9,10,11 * * * 1,2"),
                "cron",
                "holds 32",
            ));
            refused.push((report().description("nine long"), "description", "remark"));
            refused.push((report().max_attempts(70_000), "max_attempts", ""));
            assert_refused(
                table.save(Schedule::new("n".repeat(17), "@daily")).await,
                "name",
                &["holds 16"],
            );
        }
        if server.is_mysql() {
            refused.push((report().group("财务"), "group", "team"));
        }
        for stored in [vec![], vec![report()]] {
            for schedule in &stored {
                table.save(schedule.clone()).await.unwrap();
            }
            for (schedule, field, part) in refused.clone() {
                assert_refused(table.save(schedule).await, field, &[part]);
            }
            assert_eq!(table.schedules().await.unwrap(), stored);
        }
        sql(&store, "DROP TABLE sys_task_config").await;
    }
}

/// The columns are those of XXL-Job 2.3 and of RuoYi, with each database's own numbering of rows.
async fn the_tables_of_xxl_job_and_ruoyi_are_mapped(database: &Database) {
    let store = store_on(database).await;
    let (id, tiny, time) = match database.server() {
        Server::Sqlite => ("INTEGER", "TINYINT", "DATETIME"),
        Server::Postgres | Server::PgBouncer => ("BIGSERIAL", "SMALLINT", "TIMESTAMP"),
        _ => ("BIGINT NOT NULL AUTO_INCREMENT", "TINYINT", "DATETIME"),
    };
    let tables = format!(
        "CREATE TABLE xxl_job_info (id {id} PRIMARY KEY, job_group INT NOT NULL, job_desc VARCHAR(255) NOT NULL,
            add_time {time}, update_time {time}, author VARCHAR(64), alarm_email VARCHAR(255),
            schedule_type VARCHAR(50) NOT NULL DEFAULT 'NONE', schedule_conf VARCHAR(128),
            misfire_strategy VARCHAR(50) NOT NULL DEFAULT 'DO_NOTHING', executor_route_strategy VARCHAR(50),
            executor_handler VARCHAR(255), executor_param VARCHAR(512), executor_block_strategy VARCHAR(50),
            executor_timeout INT NOT NULL DEFAULT 0, executor_fail_retry_count INT NOT NULL DEFAULT 0,
            glue_type VARCHAR(50) NOT NULL, glue_source TEXT, glue_remark VARCHAR(128), glue_updatetime {time},
            child_jobid VARCHAR(255), trigger_status {tiny} NOT NULL DEFAULT 0,
            trigger_last_time BIGINT NOT NULL DEFAULT 0, trigger_next_time BIGINT NOT NULL DEFAULT 0);
         INSERT INTO xxl_job_info (job_group, job_desc, schedule_type, schedule_conf, executor_handler, executor_param,
            executor_block_strategy, executor_fail_retry_count, glue_type, trigger_status) VALUES
            (1, '对账', 'CRON', '0 0 9 ? * 2', 'reconcile', 'a=\"1\"', 'SERIAL_EXECUTION', 2, 'BEAN', 1),
            (2, '对账', 'CRON', '0 0 0 * * ? *', 'other', '', 'COVER_EARLY', 0, 'BEAN', 1),
            (1, 'manual', 'NONE', NULL, 'manual', '', 'SERIAL_EXECUTION', 0, 'BEAN', 0);
         CREATE TABLE sys_job (job_id {id} PRIMARY KEY, job_name VARCHAR(64) DEFAULT '', job_group VARCHAR(64) DEFAULT 'DEFAULT',
            invoke_target VARCHAR(500) NOT NULL, cron_expression VARCHAR(255) DEFAULT '', misfire_policy VARCHAR(20) DEFAULT '3',
            concurrent CHAR(1) DEFAULT '1', status CHAR(1) DEFAULT '0', create_by VARCHAR(64) DEFAULT '', create_time {time},
            update_by VARCHAR(64) DEFAULT '', update_time {time}, remark VARCHAR(500) DEFAULT '');
         INSERT INTO sys_job (job_name, invoke_target, cron_expression) VALUES ('清理', 'logs.purge', '0/10 * * * * ?')"
    );
    sql(&store, &tables).await;
    // The mappings under test are the ones that the manual prints.
    let manual = include_str!("../../../docs/schedules.md");
    let mappings = manual
        .split("```json")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let mapped = |json| SqlSchedules::from_json(store.clone(), json).unwrap();
    let [xxl, ruoyi] = &Vec::from_iter(mappings.map(mapped))[..] else {
        panic!("the manual has two mappings");
    };

    let reconcile = Schedule::new("对账", "0 0 9 ? * 2")
        .dialect("quartz")
        .kind("reconcile")
        .payload("a=\"1\"");
    let reconcile = reconcile.max_attempts(3).overlap("queue").misfire("skip");
    assert_eq!(
        xxl.schedules().await.unwrap(),
        std::slice::from_ref(&reconcile)
    );
    assert_refused(
        xxl.save(reconcile.clone().overlap("allow")).await,
        "overlap",
        &["one of"],
    );
    assert_refused(
        xxl.save(reconcile.clone().payload([1])).await,
        "payload",
        &["JSON string"],
    );
    assert_refused(
        xxl.save(reconcile.clone().dialect("spring")).await,
        "dialect",
        &[],
    );
    xxl.save(reconcile.enabled(false).max_attempts(1).overlap(""))
        .await
        .unwrap();
    xxl.create_schedule(Schedule::new("new", "0 0 9 ? * 3"))
        .await
        .unwrap();
    let select = "SELECT job_group, schedule_type, misfire_strategy, executor_block_strategy,
                  executor_fail_retry_count, trigger_status FROM xxl_job_info WHERE job_desc <> 'manual' ORDER BY id";
    let expected = [
        "1|CRON|DO_NOTHING|DISCARD_LATER|0|0",
        "2|CRON|DO_NOTHING|COVER_EARLY|0|1",
        "1|CRON|FIRE_ONCE_NOW|DISCARD_LATER|0|1",
    ];
    assert_eq!(sql(&store, select).await, expected);

    let purge = Schedule::new("清理", "0/10 * * * * ?")
        .dialect("quartz")
        .kind("logs.purge")
        .group("DEFAULT");
    assert_eq!(
        ruoyi.schedules().await.unwrap(),
        [purge.overlap("skip").misfire("skip")]
    );
    ruoyi.pause_schedule("清理").await.unwrap();
    ruoyi
        .save(
            Schedule::new("new", "0 0 0 * * ?")
                .overlap("allow")
                .misfire("all"),
        )
        .await
        .unwrap();
    let select = "SELECT job_group, invoke_target, misfire_policy, concurrent, status FROM sys_job ORDER BY job_id";
    assert_eq!(
        sql(&store, select).await,
        ["DEFAULT|logs.purge|3|1|1", "DEFAULT||1|0|0"]
    );
}

async fn columns_of_any_type_and_name_are_mapped(database: &Database) {
    let store = store_on(database).await;
    let (schema, create) = match database.server() {
        Server::Sqlite => (
            "main",
            r#""a ""`;b" ("Order" INTEGER, cron TEXT, "on" BOOLEAN, gone BOOLEAN, args TEXT, ends TEXT)"#,
        ),
        server if server.is_mysql() => (
            database.name(),
            r#"`a "``;b` (`Order` INT, cron CHAR(20), `on` BIT(1), gone BIT(1), args JSON, ends DATETIME)"#,
        ),
        server => (
            if server == Server::Postgres {
                database.name()
            } else {
                "public"
            },
            r#""a ""`;b" ("Order" INT, cron CHAR(20), "on" BOOLEAN, gone BOOLEAN, args JSONB, ends TIMESTAMPTZ)"#,
        ),
    };
    sql(&store, &format!("CREATE TABLE {create}")).await;
    let table = SqlSchedules::new(store.clone(), format!("{schema}.a \"`;b"));
    let table = table
        .name("order")
        .enabled("on")
        .payload("args")
        .ends_at("ends")
        .filter("gone", false);
    let end = match database.server().is_mysql() {
        true => "2200-01-01 09:00",
        false => "2200-01-01T09:00:00Z",
    };
    let schedule = Schedule::new("7", "@daily").payload_json(r#"{"b":1,"a":[2]}"#);
    table
        .save(schedule.clone().with_field(Field::EndsAt, end))
        .await
        .unwrap();
    table.pause_schedule("7").await.unwrap();
    let stored = table.schedule("7").await.unwrap();
    let payload: serde_json::Value =
        serde_json::from_str(stored.get_payload_json().unwrap()).unwrap();
    assert_eq!(
        (stored.is_enabled(), payload),
        (false, serde_json::json!({"a": [2], "b": 1}))
    );
    let from: DateTime<Utc> = "2199-12-30T12:00:00Z".parse().unwrap();
    assert_eq!(
        Operations::new(store.clone())
            .fires_after(&stored, from)
            .unwrap()
            .count(),
        2
    );

    assert_refused(
        table.save(Schedule::new("007", "@daily")).await,
        "name",
        &["007"],
    );
    if database.server() != Server::Sqlite {
        // The column would turn the whole day into its first second.
        let whole_day = schedule.with_field(Field::EndsAt, "2200-01-01");
        assert_refused(table.save(whole_day).await, "ends_at", &["ends"]);
    }
    assert_eq!(table.filter("gone", true).schedules().await.unwrap(), []);
}

async fn a_mistake_in_the_mapping_is_named(database: &Database) {
    let store = store_on(database).await;
    let table = task_config(&store).await;
    for (mapping, part) in [
        (
            SqlSchedules::new(store.clone(), "absent"),
            r#"table "absent" does not exist"#,
        ),
        (SqlSchedules::new(store.clone(), "what?"), "it holds '?'"),
        (
            table.clone().timezone("zone"),
            r#"no column "zone": it has"#,
        ),
        (table.clone().filter("1 = 1 OR task_name", 1), "no column"),
        (
            SqlSchedules::new(store.clone(), "sys_task_config")
                .name("task_name")
                .cron("cron_expression")
                .on_off(1, 0),
            "has values for `enabled`, but does not name its column",
        ),
    ] {
        assert_says(mapping.schedules().await.unwrap_err(), &[part]);
    }
    for (json, part) in [("{}", "table"), (r#"{"table": "t", "corn": "c"}"#, "corn")] {
        assert_says(
            SqlSchedules::from_json(store.clone(), json).unwrap_err(),
            &[part],
        );
    }

    table.schedules().await.unwrap();
    sql(&store, "DROP TABLE sys_task_config").await;
    assert_says(
        table.schedules().await.unwrap_err(),
        &["sys_task_config", "does not exist"],
    );
    let stricter =
        "CREATE TABLE sys_task_config (task_name TEXT, cron_expression TEXT, task_status INT,
                                                  remark TEXT, owner INT NOT NULL)";
    sql(&store, stricter).await;
    let new = Schedule::new("new", "@daily");
    assert_refused(
        table.save(new.clone()).await,
        "schedule",
        &["owner", "on_insert"],
    );
    table.on_insert("owner", 7).save(new).await.unwrap();
}
