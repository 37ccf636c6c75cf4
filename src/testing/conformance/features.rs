//! What a running task knows and saves: checkpoints, metadata and outputs.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    check::{Checked, holds, lacks, one, same, stale},
    rig::{HOUR, KIND, Rig, SUCCESS, keys, retry, task},
};
use crate::{
    Consumer, Metadata, Status, Task, TaskStoreExt, handler_fn,
    store::{Claim, ClaimRequest, Token},
    task::limits::{CHECKPOINT_BYTES, METADATA_BYTES, OUTPUT_BYTES},
};

pub(super) async fn a_checkpoint_is_fenced_and_reaches_the_next_claim(rig: Rig) -> Checked {
    let (store, dying, lease) = (&rig.store, rig.lease().await?, rig.lease().await?);
    rig.add([task("a")]).await?;
    let first = rig.claim_one(&dying).await?;
    if !store.capabilities().checkpoints {
        return lacks("checkpoints", store.checkpoint(first.claim, "1").await);
    }
    let refused = async |claim| {
        let answer = store.checkpoint(claim, "0").await;
        let rule = "a checkpoint is `Error::Stale` unless its task is processing under its token";
        stale(answer, rule)
    };
    let rule = "the last checkpoint must reach the next claim, byte for byte";
    let progress = r#"{"page":  2, "at": "\u0000 '页'"}"#;
    // Twice the same, which a database may count as no row changed.
    for progress in ["1", progress, progress] {
        store.checkpoint(first.claim, progress).await?;
    }
    refused(Claim::new(first.claim.id, Token::random())).await?;
    rig.crash(&dying).await?;
    let second = rig.claim_one(&lease).await?;
    same(second.task.checkpoint.as_deref(), Some(progress), rule)?;

    let largest = format!("\"{}\"", "x".repeat(CHECKPOINT_BYTES - 2));
    store.checkpoint(second.claim, &largest).await?;
    refused(first.claim).await?;
    rig.finish(&second, retry(Duration::ZERO)).await?;
    refused(second.claim).await?;

    rig.add([task("b")]).await?;
    let mut request = ClaimRequest::new(&lease, [(KIND, 10)]);
    request.bytes = CHECKPOINT_BYTES;
    let third = rig.ask(&request).await?.0;
    same(
        keys(&third),
        ["a"],
        "a checkpoint weighs against a claim's `bytes`",
    )?;
    same(third[0].task.checkpoint.as_ref(), Some(&largest), rule)?;
    rig.finish(&third[0], SUCCESS).await
}

pub(super) async fn a_changed_checkpoint_starts_the_count_of_crashes_again(rig: Rig) -> Checked {
    if !rig.store.capabilities().checkpoints {
        return a_checkpoint_is_fenced_and_reaches_the_next_claim(rig).await;
    }
    rig.add([task("a")]).await?;
    let mut counts = Vec::new();
    for page in [1, 2, 3, 4, 5, 6, 7, 7, 7, 8, 8] {
        let dying = rig.lease().await?;
        let held = rig.claim_one(&dying).await?;
        counts.push(held.task.recoveries);
        rig.store.checkpoint(held.claim, &page.to_string()).await?;
        rig.crash(&dying).await?;
    }
    let rule = "a checkpoint that differs from the last sets `recoveries` to 0, and no other does";
    same(counts, [0, 1, 1, 1, 1, 1, 1, 1, 2, 3, 1], rule)
}

pub(super) async fn metadata_reaches_the_claim(rig: Rig) -> Checked {
    if !rig.store.capabilities().metadata {
        return lacks(
            "metadata",
            rig.store.enqueue(task("a").metadata("tenant", "7")).await,
        );
    }
    let lease = rig.lease().await?;
    // As JSON, each of these characters takes six bytes.
    let largest = "\u{1}".repeat(METADATA_BYTES - 1);
    let samples = [
        &[][..],
        &[("tenant", "7"), ("Tenant", ""), ("", "'\"\\ \0 租户 😀")],
        &[("a", &*largest)],
    ];
    for (n, entries) in samples.into_iter().enumerate() {
        let entries = entries
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let metadata = Metadata::from_iter(entries);
        let new = metadata
            .iter()
            .fold(task(n), |task, (name, value)| task.metadata(name, value));
        rig.add([new]).await?;
        for outcome in [retry(Duration::ZERO), SUCCESS] {
            let held = rig.claim_one(&lease).await?;
            same(
                &held.task.metadata,
                &metadata,
                "metadata must reach every claim unchanged",
            )?;
            rig.finish(&held, outcome).await?;
        }
    }
    Ok(())
}

pub(super) async fn a_handler_may_set_an_output(rig: Rig) -> Checked {
    rig.add([task("a")]).await?;
    let answers = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&answers);
    let handler = handler_fn(KIND, move |task: Task<()>| {
        log.lock()
            .push(task.set_output(format!("\0{}", "x".repeat(OUTPUT_BYTES - 8))));
        async { Ok(()) }
    });
    Consumer::new(rig.store.clone())
        .handler(handler)
        .run_until_idle()
        .await?;
    let answer = one(
        std::mem::take(&mut *answers.lock()),
        "the task must run once",
    )?;
    if !rig.store.capabilities().outputs {
        return lacks("outputs", answer);
    }
    answer?;
    let rule = "a success with an output of the largest size must be stored";
    same(rig.status("a").await?, Status::Succeeded, rule)
}

pub(super) async fn a_handler_knows_when_its_task_was_enqueued(rig: Rig) -> Checked {
    let before = rig.now().await?;
    rig.add([task("a").run_at(before - HOUR)]).await?;
    let enqueue = before..=rig.now().await?;
    let times = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&times);
    let handler = handler_fn(KIND, move |task: Task<()>| {
        log.lock().push(task.enqueued_at());
        async { Ok(()) }
    });
    let consumer = Consumer::new(rig.store.clone()).handler(handler);
    consumer.run_until_idle().await?;
    let time = one(std::mem::take(&mut *times.lock()), "the task must run once")?;
    holds(
        enqueue.contains(&time),
        time,
        "a claimed task's `created_at` is the time of its enqueue",
    )
}
