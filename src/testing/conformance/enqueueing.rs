//! Inserts, keys, and what is kept of a task.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;

use super::{
    check::{Checked, holds, invalid, race, same},
    rig::{KIND, Rig, SUCCESS, failure, ids, keys, task},
};
use crate::{
    Enqueued, NewTask, Status, TaskStoreExt,
    store::{ClaimRequest, Outcome, Remaining},
    task::limits::{DEFAULT_PAYLOAD_BYTES, KEY_BYTES, MAX_COUNT, NAME_BYTES},
    time::LATEST,
};

pub(super) async fn an_insert_answers_for_each_task_in_order(rig: Rig) -> Checked {
    let old = rig.add([task("old")]).await?[0];
    let keyless = || NewTask::new(KIND, ());
    let batch = [
        task("z"),
        keyless(),
        task("old"),
        task("a"),
        keyless(),
        task("z"),
    ];
    let answers = rig.store.enqueue_all(batch).await?;
    let id = |index: usize| answers[index].id();
    let expected = [
        Enqueued::added(id(0)),
        Enqueued::added(id(1)),
        Enqueued::duplicate(old, Status::Pending),
        Enqueued::added(id(3)),
        Enqueued::added(id(4)),
        Enqueued::duplicate(id(0), Status::Pending),
    ];
    let rule = "a task whose key is taken, even earlier in its own batch, is a duplicate with the \
                first task's id; a task with no key never is";
    same(&answers[..], &expected[..], rule)?;

    let mut added = vec![old, id(0), id(1), id(3), id(4)];
    let large = (0..1500)
        .rev()
        .map(|n| if n % 3 == 0 { keyless() } else { task(n) });
    added.extend(rig.add(large).await?);
    let rule = "ids must rise in the order of the tasks, whatever the order of their keys";
    holds(added.is_sorted_by(|a, b| a < b), &added, rule)?;

    invalid(rig.store.enqueue_all([task("good"), task("")]).await, "key")?;
    let held = rig.claim(&rig.lease().await?, 2000).await?;
    let rule = "exactly the tasks that were answered as added must be there, under those ids";
    same(ids(&held), added, rule)?;

    let repeats = (0..200).map(|n| NewTask::new(KIND, n).key(format!("repeated {}", n % 3)));
    rig.store.enqueue_all(repeats).await?;
    let held = rig.claim(&rig.lease().await?, 200).await?;
    let payloads = Vec::from_iter(held.iter().map(|held| &*held.task.payload));
    let rule = "of the tasks of a batch that share a key, the first is the one to keep";
    same(payloads, ["0", "1", "2"], rule)
}

pub(super) async fn keys_and_kinds_are_compared_byte_for_byte(rig: Rig) -> Checked {
    let long = |last| format!("{}{last}", "k".repeat(KEY_BYTES - 1));
    let (long_a, long_b) = (long('a'), long('b'));
    let distinct = [
        "a", "A", "á", "a\u{301}", "a ", " a", "😀", "😁", "ß", "ss", "1", "01", "%", "_", "\\",
        "'\"; --", "{a,b}", "NULL", "订单", "a\n", &long_a, &long_b,
    ];
    let mut added = Vec::new();
    for key in distinct {
        added.extend(rig.add([task(key)]).await?);
    }
    let again = rig.store.enqueue_all(distinct.map(task)).await?;
    let duplicate = |&id| Enqueued::duplicate(id, Status::Pending);
    let rule = "each key must find its own task: compare bytes, with no collation or padding";
    same(again, Vec::from_iter(added.iter().map(duplicate)), rule)?;
    for refused in [String::new(), long('é'), "a\0".to_owned()] {
        invalid(rig.store.enqueue(task(refused)).await, "key")?;
    }

    let lease = rig.lease().await?;
    let longest = "订".repeat(NAME_BYTES / 3) + "ab";
    let kinds = ["JOB", "jób", "j_b", "j%", "j'o\"b,", &longest];
    let of_kinds = kinds.map(|kind| NewTask::new(kind, ()).key("a"));
    for (kind, id) in kinds.into_iter().zip(rig.add(of_kinds).await?) {
        let (held, _) = rig.ask(&ClaimRequest::new(&lease, [(kind, 100)])).await?;
        same(
            ids(&held),
            [id],
            "a claim must take only its kind, byte for byte",
        )?;
    }
    let held = rig.claim(&lease, 100).await?;
    same(keys(&held), distinct, "keys must come back unchanged")
}

pub(super) async fn a_key_stays_taken_in_every_status(rig: Rig) -> Checked {
    let lease = rig.lease().await?;
    let rule = "a duplicate must answer with the first task's id and present status";
    for outcome in [SUCCESS, failure(), Outcome::Cancelled] {
        let end = outcome.status();
        let id = rig.add([task(end)]).await?[0];
        let again = || rig.store.enqueue(NewTask::new(KIND, 2).key(end.as_str()));
        same(
            again().await?,
            Enqueued::duplicate(id, Status::Pending),
            rule,
        )?;
        let held = rig.claim_one(&lease).await?;
        same(
            &*held.task.payload,
            "null",
            "a duplicate must change nothing",
        )?;
        same(
            again().await?,
            Enqueued::duplicate(id, Status::Processing),
            rule,
        )?;
        rig.finish(&held, outcome).await?;
        same(again().await?, Enqueued::duplicate(id, end), rule)?;
    }
    let held = rig.claim(&lease, 10).await?;
    holds(
        held.is_empty(),
        held,
        "a duplicate must not revive a finished task",
    )
}

pub(super) async fn racing_inserts_of_one_key_add_one_task(rig: Rig) -> Checked {
    const KEYS: usize = 24;
    let answers = race(32, |racer| {
        let store = rig.store.clone();
        async move {
            // Half go singly, and half in batches that overlap in both directions.
            let mut answers = Vec::new();
            for n in (0..4).filter(|_| racer % 2 == 0) {
                answers.push((n, store.enqueue(task(n)).await?));
            }
            let mut batch: Vec<_> = (racer..racer + 12).map(|n| n % KEYS).collect();
            if racer % 4 == 1 {
                batch.reverse();
            }
            let batch_answers = store.enqueue_all(batch.iter().map(task)).await?;
            answers.extend(batch.into_iter().zip(batch_answers));
            Ok(answers)
        }
    });
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for (key, answer) in answers.await?.concat() {
        by_key.entry(key).or_default().push(answer);
    }
    for answers in by_key.values() {
        let added = answers.iter().filter(|answer| !answer.is_duplicate());
        same(
            added.count(),
            1,
            "of racing inserts of one key, exactly one is new",
        )?;
        let ids = BTreeSet::from_iter(answers.iter().map(Enqueued::id));
        holds(
            ids.len() == 1,
            ids,
            "all inserts of one key must get one id",
        )?;
    }
    let held = rig.claim(&rig.lease().await?, 1000).await?;
    same(held.len(), KEYS, "there must be one task for each key")
}

pub(super) async fn a_task_comes_back_as_it_was_enqueued(rig: Rig) -> Checked {
    let limit = rig.store.capabilities().max_payload_bytes;
    let of_bytes = |bytes: usize| format!("\"{}\"", "x".repeat(bytes - 2));
    let payloads = [
        r#""a\u0000b""#,
        r#""'; DROP TABLE tasks; -- \" \\ $1 ?""#,
        r#"{"z": 1,  "a": [1.10, 1e400, -0], "z": 2}"#,
        "18446744073709551615",
        "\"中文 😀\"",
        "null",
        &of_bytes(limit.min(DEFAULT_PAYLOAD_BYTES)),
    ];
    let lease = rig.lease().await?;
    rig.add(payloads.map(|json| NewTask::from_json(KIND, json)))
        .await?;
    let held = rig.claim(&lease, 100).await?;
    let found = Vec::from_iter(held.iter().map(|held| &*held.task.payload));
    same(
        found,
        payloads,
        "a payload is text, to be kept byte for byte",
    )?;
    let too_long = NewTask::from_json(KIND, &of_bytes(limit + 1));
    invalid(rig.store.enqueue(too_long).await, "payload")?;

    let past = DateTime::from_timestamp_nanos(981_173_106_123_456_000);
    for (run_at, max_attempts) in [(past, 1), (DateTime::UNIX_EPOCH, MAX_COUNT)] {
        rig.add([task(run_at).run_at(run_at).max_attempts(max_attempts)])
            .await?;
        let task = rig.claim_one(&lease).await?.task;
        same(
            task.run_at,
            run_at,
            "`run_at` must be kept to the microsecond",
        )?;
        same(
            task.max_attempts,
            Some(max_attempts),
            "`max_attempts` must be kept",
        )?;
        let history = (task.attempts, task.recoveries, task.checkpoint, task.origin);
        same(history, (0, 0, None, None), "a new task has no history")?;
    }

    rig.add([task("last").run_at(LATEST)]).await?;
    let (_, claimed) = rig.ask(&ClaimRequest::new(&lease, [(KIND, 1)])).await?;
    let rule = "a time in the year 9999 must be kept, and not wrap into the past";
    same(claimed.batches[0].remaining, Remaining::Later(LATEST), rule)
}
