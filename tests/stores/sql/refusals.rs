//! A row that the database refuses, or that was damaged, stops no other.

use taskwheel::store::{PruneRequest, RecoverRequest, Remaining};

use super::*;
use crate::support::sql;

sql_tests! {
    a_task_whose_success_is_refused_fails_with_the_reason,
    a_trigger_may_refuse_with_an_error_code_of_its_choice: [postgres, mysql, mariadb],
    a_value_that_is_too_long_for_an_index_stops_no_other_task: [postgres],
    a_task_whose_claim_is_refused_fails_and_the_others_run,
    a_task_whose_recovery_is_refused_fails_and_the_others_return,
    a_task_that_cannot_be_written_is_set_aside_until_it_can,
    a_task_that_cannot_be_claimed_or_failed_is_passed_over,
    a_task_that_cannot_be_pruned_is_passed_over,
    a_task_whose_turn_is_refused_fails_and_other_lines_move,
    a_sequence_that_is_behind_is_named_at_once_with_the_remedy: [postgres],
    a_users_unique_index_is_not_taken_for_contention,
    a_fire_that_is_refused_stops_no_other_and_is_named,
    a_history_that_does_not_parse_is_shown_and_kept: [sqlite, postgres, mysql],
}

const TASKS: usize = 20;

/// Enqueues tasks with the keys `0` to `19`, and answers with the id of `7`.
async fn enqueue(store: &AnyStore) -> TaskId {
    store.enqueue_all((0..TASKS).map(task)).await.unwrap()[7].id()
}

/// Makes the database refuse each `event` on a task that meets `condition`.
pub(super) async fn refuse(database: &Database, event: &str, condition: &str) {
    let trigger = format!("CREATE TRIGGER audit BEFORE {event} ON taskwheel_tasks FOR EACH ROW");
    let script = match database.server() {
        Server::Sqlite => format!("{trigger} WHEN {condition} BEGIN SELECT RAISE(ABORT, 'under audit'); END"),
        Server::Postgres | Server::PgBouncer => format!(
            "CREATE FUNCTION audit() RETURNS TRIGGER LANGUAGE plpgsql AS $$ BEGIN RAISE 'under audit'; END $$;
             {trigger} WHEN ({condition}) EXECUTE FUNCTION audit()"
        ),
        Server::MySql | Server::MariaDb => format!(
            "{trigger} IF {condition} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'under audit'; END IF"
        ),
    };
    database.run_script(&script).await;
}

/// Lets the writes through, and moves the last try of each task that was set aside into the past.
async fn allow(database: &Database) {
    let (table, long_ago) = match database.server() {
        Server::Sqlite => ("", "0"),
        Server::Postgres | Server::PgBouncer => ("ON taskwheel_tasks", "'2000-01-01'"),
        Server::MySql | Server::MariaDb => ("", "'2000-01-01'"),
    };
    let script = format!(
        "DROP TRIGGER audit {table}; UPDATE taskwheel_set_aside SET tried_at = {long_ago} WHERE task_id > 0"
    );
    database.run_script(&script).await;
}

/// Runs a consumer until it is idle, and answers with how many tasks succeeded.
async fn drain(store: &AnyStore) -> u64 {
    let handler = handler_fn("job", |_: Task<()>| async { Ok(()) });
    let consumer = Consumer::new(store.clone()).handler(handler);
    soon(consumer.run_until_idle()).await.unwrap().succeeded
}

async fn assert_failed(store: &AnyStore, id: TaskId, reason: &[&str]) {
    let task = store.find_task(id).await.unwrap();
    assert_eq!(task.status, Status::Failed);
    assert_says(task.last_error.unwrap(), reason);
}

async fn set_aside(store: &AnyStore) -> Vec<TaskId> {
    let tasks = store.tasks_set_aside(10).await.unwrap();
    let operations = Operations::new(store.clone());
    let mut findings = operations.diagnose().await.unwrap().findings;
    findings.retain(|finding| finding.trouble == taskwheel::Trouble::SetAside);
    assert_eq!(findings.len(), tasks.len());
    for aside in &tasks {
        assert_says(
            operations.explain(aside.task).await.unwrap(),
            &["set aside", &aside.reason],
        );
    }
    tasks.iter().map(|aside| aside.task).collect()
}

async fn a_task_whose_success_is_refused_fails_with_the_reason(database: &Database) {
    let store = database.store().await;
    let mut name = "no_sevens";
    if database.server() == Server::Sqlite {
        name = "under audit";
        refuse(
            database,
            "UPDATE",
            "NEW.task_key = '7' AND NEW.status = 'succeeded'",
        )
        .await;
    } else {
        let check = "CHECK (task_key <> '7' OR status <> 'succeeded')";
        database
            .run_script(&format!(
                "ALTER TABLE taskwheel_tasks ADD CONSTRAINT {name} {check}"
            ))
            .await;
    }
    let id = enqueue(&store).await;
    assert_eq!(drain(&store).await, TASKS as u64 - 1);
    assert_failed(&store, id, &["refused", "succeeded", name]).await;
}

async fn a_trigger_may_refuse_with_an_error_code_of_its_choice(database: &Database) {
    let store = database.store().await;
    let trigger = "CREATE TRIGGER audit BEFORE UPDATE ON taskwheel_tasks FOR EACH ROW";
    let condition = "NEW.task_key = '7' AND NEW.status = 'succeeded'";
    let script = match database.server().is_mysql() {
        true => format!(
            "{trigger} IF {condition} THEN
             SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 30001, MESSAGE_TEXT = 'under audit'; END IF"
        ),
        false => format!(
            "CREATE FUNCTION audit() RETURNS TRIGGER LANGUAGE plpgsql AS
             $$ BEGIN RAISE insufficient_privilege USING MESSAGE = 'under audit'; END $$;
             {trigger} WHEN ({condition}) EXECUTE FUNCTION audit()"
        ),
    };
    database.run_script(&script).await;
    let id = enqueue(&store).await;
    assert_eq!(drain(&store).await, TASKS as u64 - 1);
    assert_failed(&store, id, &["refused", "under audit"]).await;
}

async fn a_value_that_is_too_long_for_an_index_stops_no_other_task(database: &Database) {
    let store = database.store().await;
    let index = "CREATE INDEX audit ON taskwheel_tasks (repeat(task_key, 1000000))
                 WHERE task_key = '7' AND status = 'succeeded'";
    database.run_script(index).await;
    let id = enqueue(&store).await;
    assert_eq!(drain(&store).await, TASKS as u64 - 1);
    assert_failed(&store, id, &["refused", "index row"]).await;
}

async fn a_task_whose_claim_is_refused_fails_and_the_others_run(database: &Database) {
    let store = database.store().await;
    refuse(
        database,
        "UPDATE",
        "NEW.task_key IN ('0', '1', '7') AND NEW.status = 'processing'",
    )
    .await;
    let id = enqueue(&store).await;
    assert_eq!(drain(&store).await, TASKS as u64 - 3);
    assert_failed(&store, id, &["refused to start", "under audit"]).await;
}

async fn a_task_whose_recovery_is_refused_fails_and_the_others_return(database: &Database) {
    let store = database.store().await;
    refuse(
        database,
        "UPDATE",
        "NEW.task_key = '7' AND NEW.status = 'pending'",
    )
    .await;
    let (id, lease) = (enqueue(&store).await, lease(&store).await);
    claim(&store, &lease, TASKS).await;
    expire(&store, &lease).await;
    let recovered = store.recover(&RecoverRequest::new(100)).await.unwrap();
    assert_eq!((recovered.requeued, recovered.ended), (TASKS - 1, 1));
    assert_failed(&store, id, &["refused to recover", "under audit"]).await;
}

async fn a_task_that_cannot_be_written_is_set_aside_until_it_can(database: &Database) {
    let store = database.store().await;
    refuse(
        database,
        "UPDATE",
        "OLD.task_key = '7' AND OLD.status = 'processing'",
    )
    .await;
    let id = enqueue(&store).await;
    assert_eq!(drain(&store).await, TASKS as u64 - 1);
    assert_eq!(set_aside(&store).await, [id]);

    // Its handler has run, so it must not be recovered, though its consumer is gone.
    allow(database).await;
    assert_eq!(drain(&store).await, 0);
    assert_failed(&store, id, &["succeeded", "under audit"]).await;
    assert_eq!(set_aside(&store).await, []);
}

async fn a_task_that_cannot_be_claimed_or_failed_is_passed_over(database: &Database) {
    let store = database.store().await;
    refuse(database, "UPDATE", "OLD.task_key = '7'").await;
    let id = enqueue(&store).await;
    assert_eq!(drain(&store).await, TASKS as u64 - 1);
    assert_eq!(set_aside(&store).await, [id]);
    let request = ClaimRequest::new(&lease(&store).await, [("job", 1)]);
    let remaining = store.claim(&request).await.unwrap().batches[0].remaining;
    assert_eq!(remaining, Remaining::Nothing);

    store.delete_task(id).await.unwrap();
    assert_eq!(set_aside(&store).await, []);
}

async fn a_task_that_cannot_be_pruned_is_passed_over(database: &Database) {
    let store = database.store().await;
    let id = enqueue(&store).await;
    drain(&store).await;
    let orders = format!(
        "CREATE TABLE orders (task_id BIGINT PRIMARY KEY, FOREIGN KEY (task_id) REFERENCES taskwheel_tasks (id));
         INSERT INTO orders VALUES ({id})"
    );
    database.run_script(&orders).await;
    let request = PruneRequest::new(["job"], Retention::default().keyed(Duration::ZERO), 100);
    assert_eq!(store.prune(&request).await.unwrap(), TASKS - 1);
    assert_eq!(store.prune(&request).await.unwrap(), 0);
    assert_eq!(set_aside(&store).await, [id]);
}

async fn a_task_whose_turn_is_refused_fails_and_other_lines_move(database: &Database) {
    let store = database.store().await;
    refuse(database, "UPDATE", "NEW.task_key = '7' AND NEW.blocked = 0").await;
    let lined = (0..TASKS).map(|n| task(n).serial_key(n.to_string()));
    let id = store.enqueue_all(lined).await.unwrap()[7].id();
    assert_eq!(drain(&store).await, TASKS as u64 - 1);
    assert_failed(&store, id, &["refused to start", "under audit"]).await;
}

async fn a_sequence_that_is_behind_is_named_at_once_with_the_remedy(database: &Database) {
    let store = database.store().await;
    enqueue(&store).await;
    sql(&store, "SELECT setval('taskwheel_tasks_id_seq', 1)").await;
    let error = store.enqueue(task("new")).await.unwrap_err().to_string();
    assert_says(&error, &["sequence of taskwheel_tasks is behind"]);

    sql(&store, &error[error.find("SELECT").unwrap()..]).await;
    store.enqueue(task("new")).await.unwrap();
}

async fn a_users_unique_index_is_not_taken_for_contention(database: &Database) {
    let store = database.store().await;
    sql(
        &store,
        "CREATE UNIQUE INDEX one_each ON taskwheel_tasks (max_attempts)",
    )
    .await;
    let task = NewTask::new("job", ()).max_attempts(3);
    store.enqueue(task.clone()).await.unwrap();
    let error = store.enqueue(task).await.unwrap_err();
    assert!(matches!(error, taskwheel::Error::Store(_)), "{error}");
    assert_says(
        error,
        &[if database.server() == Server::Sqlite {
            "max_attempts"
        } else {
            "one_each"
        }],
    );
}

async fn a_fire_that_is_refused_stops_no_other_and_is_named(database: &Database) {
    let store = database.store().await;
    refuse(database, "INSERT", "NEW.schedule_name = '7'").await;
    let secondly = |name: usize| Schedule::new(name.to_string(), "* * * * * *").kind("job");
    let source = Vec::from_iter((0..TASKS).map(secondly));
    let error = store.fire_now(&source[7]).await.unwrap_err();
    assert_says(error, &["under audit"]);

    let operations = Operations::new(store.clone()).source(source.clone());
    let have_fired = async |count| {
        let reports = async || operations.list_schedules(None).await.unwrap().into_iter();
        while reports().await.filter(|it| it.last_run.is_some()).count() < count {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let findings = reports().await.flat_map(|report| report.findings);
        Vec::from_iter(findings.filter(|it| it.trouble == taskwheel::Trouble::NotFiring))
    };
    let watch = async {
        let mut findings = Vec::new();
        while findings.is_empty() {
            findings = have_fired(TASKS - 1).await;
        }
        assert_eq!(findings.len(), 1, "{findings:?}");
        assert_says(&findings[0], &["refuses the fire of \"7\"", "under audit"]);
        allow(database).await;
        assert_eq!(have_fired(TASKS).await, []);
    };
    soon(DynamicScheduler::new(source, store.clone()).run(watch))
        .await
        .unwrap();
}

async fn a_history_that_does_not_parse_is_shown_and_kept(database: &Database) {
    let (store, error) = (database.store().await, "it broke".to_owned());
    let lease = lease(&store).await;
    for (failures, metadata, entry) in [
        ("[{cut off", "[1]", ("taskwheel:unreadable", "[1]")),
        (
            r#"[{"note": "by hand"}]"#,
            r#"{"tenant": 7}"#,
            ("tenant", "7"),
        ),
    ] {
        let id = store.enqueue(task(failures)).await.unwrap().id();
        let damage = format!(
            "UPDATE taskwheel_tasks SET failures = '{failures}', metadata = '{metadata}' WHERE id = {id}"
        );
        sql(&store, &damage).await;
        let failure = Outcome::Failed {
            error: error.clone(),
        };
        settle(&store, &claim(&store, &lease, 1).await, failure).await;

        let task = store.find_task(id).await.unwrap();
        let [old, new] = &task.failures[..] else {
            panic!("{:?}", task.failures);
        };
        assert_says(
            old.error.as_ref().unwrap(),
            &[failures.trim_matches(['[', ']'])],
        );
        assert_eq!(new.error.as_ref(), Some(&error));
        assert_eq!(task.metadata[entry.0], entry.1);
    }
}
