//! Counts and durations at the ends of their columns, and batches too large for one statement.

use taskwheel::{
    chrono::Utc,
    store::{RecoverRequest, Renewal, Token, rules},
};

use super::*;
use crate::support::sql;

sql_tests! {
    the_highest_attempts_are_counted_and_back_off: [sqlite, postgres, mysql, mariadb],
    the_longest_lease_does_not_wrap_into_the_past: [sqlite, postgres, mysql, mariadb],
    a_name_that_no_table_can_hold_is_not_found: [sqlite, postgres, mysql, mariadb],
    a_large_mixed_batch_is_stored_as_the_rules_say: [sqlite, postgres, mysql, mariadb],
    a_stale_and_a_live_claim_of_one_task_get_their_own_answers: [sqlite, postgres, mysql, mariadb],
    due_tasks_are_found_in_order_behind_thousands_of_priorities: [sqlite, postgres, mysql, mariadb],
}

async fn the_highest_attempts_are_counted_and_back_off(database: &Database) {
    const MOST: u32 = i32::MAX as u32;
    let store = database.store().await;
    let script = [
        (9_999, false, Status::Pending, 10_000),
        (MOST - 1, false, Status::Failed, MOST),
        (MOST, true, Status::Succeeded, MOST),
    ];
    for (used, succeeds, status, attempts) in script {
        let task = NewTask::new("job", succeeds).max_attempts(MOST);
        let id = store.enqueue(task).await.unwrap().id();
        let age = format!("UPDATE taskwheel_tasks SET attempts = {used} WHERE id = {id}");
        sql(&store, &age).await;
        let handler = handler_fn("job", |task: Task<bool>| async move {
            task.payload().then_some(()).ok_or("it broke".into())
        });
        let consumer = Consumer::new(store.clone()).handler(handler);
        soon(consumer.run_until_idle()).await.unwrap();

        let task = store.find_task(id).await.unwrap();
        assert_eq!((task.status, task.attempts), (status, attempts));
        let backoff = Utc::now() + HOUR / 2..Utc::now() + HOUR;
        assert_eq!(backoff.contains(&task.run_at), status == Status::Pending);
    }
}

async fn the_longest_lease_does_not_wrap_into_the_past(database: &Database) {
    let store = database.store().await;
    store.enqueue(task("a")).await.unwrap();
    let lease = Lease::new(["job"], Duration::MAX);
    store.open_lease(&lease).await.unwrap();
    let renewal = store.renew(&lease).await.unwrap();
    assert_eq!(renewal, Renewal::held(vec![]));
    assert_eq!(claim(&store, &lease, 1).await.len(), 1);
    let recovered = store.recover(&RecoverRequest::new(1)).await.unwrap();
    assert_eq!(recovered.requeued, 0);
}

async fn a_large_mixed_batch_is_stored_as_the_rules_say(database: &Database) {
    const TASKS: usize = 1300;
    let store = database.store().await;
    let tasks = (0..TASKS).map(|n| match n % 5 {
        0 => task(n).serial_key(n.to_string()),
        _ => task(n),
    });
    store.enqueue_all(tasks).await.unwrap();
    let (lease, mut claims) = (lease(&store).await, Vec::new());
    until(async || {
        claims.extend(claim(&store, &lease, TASKS).await);
        claims.len() == TASKS
    })
    .await;
    // Each task gets a token of its own, which a float could not tell from its neighbour's.
    let own_tokens = format!("UPDATE taskwheel_tasks SET token = {} - id", i64::MAX);
    sql(&store, &own_tokens).await;

    let mut script = Vec::new();
    for (n, id) in ids(&claims).into_iter().enumerate() {
        let is_stale = n % 97 == 0;
        let token = Token::new(i64::MAX - id.get() - i64::from(is_stale));
        let before = store.find_task(id).await.unwrap();
        script.push((Claim::new(id, token), odd_outcome(n), before));
    }
    let outcomes = script.iter().map(|it| (it.0, it.1.clone()));
    let answers = store.settle(&SettleRequest::new(outcomes)).await.unwrap();

    let first_failure = store.find_task(claims[2].id).await.unwrap();
    let now = first_failure.finished_at.unwrap();
    for ((claim, outcome, mut expected), answer) in script.into_iter().zip(answers) {
        let stored = store.find_task(claim.id).await.unwrap();
        // Plain successes may be written ahead of the rest.
        let written = match outcome {
            Outcome::Succeeded { output: None } => stored.finished_at.unwrap_or(now),
            _ => now,
        };
        assert!((expected.started_at.unwrap()..=now).contains(&written));
        let ruled = rules::settle(&mut expected, claim.token, &outcome, written);
        assert_eq!((answer, stored), (ruled, expected));
    }
}

async fn a_stale_and_a_live_claim_of_one_task_get_their_own_answers(database: &Database) {
    let store = database.store().await;
    store.enqueue(task("a")).await.unwrap();
    let live = claim(&store, &lease(&store).await, 1).await[0];
    let claims = [Claim::new(live.id, Token::random()), live];
    let answers = settle(&store, &claims, Outcome::Succeeded { output: None }).await;
    assert_eq!(
        answers,
        [Settled::Stale, Settled::Applied(Status::Succeeded)]
    );
}

async fn due_tasks_are_found_in_order_behind_thousands_of_priorities(database: &Database) {
    let store = database.store().await;
    let future = (1..=8200).map(|rank| NewTask::new("job", ()).priority(rank).delay(HOUR));
    store.enqueue_all(future).await.unwrap();
    let due = [8100, 50, 50, -1].map(|rank| NewTask::new("job", ()).priority(rank));
    let mut due = store.enqueue_all(due).await.unwrap();
    let last = vec![NewTask::new("job", ()).priority(-2); 100];
    due.extend(store.enqueue_all(last).await.unwrap());

    let (lease, mut claims) = (lease(&store).await, Vec::new());
    for count in [2, 80, 80] {
        claims.extend(claim(&store, &lease, count).await);
    }
    assert_eq!(ids(&claims), Vec::from_iter(due.iter().map(Enqueued::id)));
}

/// Every kind of outcome in turn. Together their texts fill several of MySQL's statements.
fn odd_outcome(n: usize) -> Outcome {
    let error = format!("{n} ? $1 '\"\\ {{Now}} \0 NULL {} ", "错🎉".repeat(n * 2));
    let delay = Duration::from_micros(3_600_000_001 * n as u64);
    match n % 8 {
        0 => SUCCESS,
        1 => Outcome::Succeeded {
            output: Some(format!("\"{n}{}\"", "🎉".repeat(16_000))),
        },
        2 => Outcome::Failed { error },
        3 => Outcome::Retried { error, delay },
        4 => Outcome::Snoozed { delay },
        5 => Outcome::Snoozed {
            delay: Duration::MAX,
        },
        6 => Outcome::Released,
        _ => Outcome::Cancelled,
    }
}

async fn a_name_that_no_table_can_hold_is_not_found(database: &Database) {
    let store = database.store().await;
    // The first is over MariaDB's default packet.
    for name in ["x".repeat(17 << 20), "a\0b".to_owned()] {
        assert_eq!(store.serial_head(&name).await.unwrap(), None);
        let error = store.schedule(&name).await.unwrap_err();
        assert!(matches!(error, taskwheel::Error::NotFound(_)), "{error}");
        assert_eq!(store.latest_tasks(&[name]).await.unwrap(), []);
    }
}
