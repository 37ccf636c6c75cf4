//! Cursors, fires and their guards.

use std::{future::pending, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use tokio::task::JoinSet;

use super::{
    check::{BoundedWait, Checked, holds, one, race, same},
    rig::{HOUR, KIND, Rig, SUCCESS, ids, retry, task},
};
use crate::{
    DynamicScheduler, Origin, Overlap, Schedule, Status, TaskStoreExt,
    store::{Cursor, Fire, Fired, Guard, Outcome, Settled},
};

fn schedule(name: &str) -> Schedule {
    Schedule::new(name, "@every 1s").kind(KIND)
}

pub(super) async fn cursor(rig: &Rig, name: &str) -> Checked<Cursor> {
    let mut found = rig.store.cursors(&[name.to_owned()]).await?.cursors;
    Ok(found.pop().unwrap_or_else(|| Cursor::new(name)))
}

/// The fire of `instant` that follows on `cursor`.
fn fire_at(rig: &Rig, mut cursor: Cursor, instant: DateTime<Utc>, guard: Guard) -> Checked<Fire> {
    let mut fire = Fire::of(&schedule(&cursor.name), &rig.store.capabilities())?.at(instant);
    cursor.fired_through = Some(instant);
    (fire.cursor, fire.guard) = (Some(cursor), guard);
    Ok(fire)
}

pub(super) async fn fire(rig: &Rig, fire: Fire) -> Checked<Fired> {
    one(
        rig.store.fire(vec![fire]).await?,
        "`fire` must answer once for each fire",
    )
}

async fn fire_next(rig: &Rig, name: &str, guard: Guard) -> Checked<Fired> {
    let next = fire_at(rig, cursor(rig, name).await?, rig.now().await?, guard)?;
    fire(rig, next).await
}

#[track_caller]
fn enqueued(answer: Fired, rule: &str) -> Checked {
    holds(matches!(answer, Fired::Enqueued(_)), answer, rule)
}

pub(super) async fn a_cursor_moves_only_by_compare_and_set(rig: Rig) -> Checked {
    let names = ["report", "Report", "报告", "absent"].map(str::to_owned);
    same(
        rig.store.cursors(&names).await?.cursors,
        [],
        "a fresh store has no cursor",
    )?;
    let instant = DateTime::from_timestamp_nanos(981_173_106_123_456_000);
    let mut written = Vec::from_iter(names[..3].iter().map(Cursor::new));
    for cursor in &mut written {
        (cursor.terms, cursor.since) = (format!("the terms of '{}'", cursor.name), instant);
    }
    let answers = rig
        .store
        .fire(written.iter().cloned().map(Fire::moving).collect())
        .await?;
    let rule = "version 0 stands for no cursor, and names are compared byte for byte";
    same(answers, [Fired::Moved; 3], rule)?;
    for expected in &mut written {
        expected.version = 1;
        let rule = "a cursor is stored as given, with the next version";
        same(&cursor(&rig, &expected.name).await?, &*expected, rule)?;
    }
    let found = rig.store.cursors(&names[1..]).await?.cursors;
    same(
        found.len(),
        2,
        "`cursors` must answer only for the names asked",
    )?;

    let early = rig.now().await? + HOUR;
    let fires = vec![
        fire_at(&rig, Cursor::new("report"), instant, Guard::Allow)?,
        fire_at(&rig, written[2].clone(), instant, Guard::Allow)?,
        fire_at(&rig, written[1].clone(), early, Guard::Allow)?,
    ];
    let answers = rig.store.fire(fires).await?;
    let rule = "a fire with another version is a `Conflict`, one ahead of the store's clock is \
                `Early`, and neither may add a task or stop the others of its call";
    let added = one(rig.claim(&rig.lease().await?, 10).await?, rule)?.task;
    same(
        answers,
        [Fired::Conflict, Fired::Enqueued(added.id), Fired::Early],
        rule,
    )?;
    same(
        added.origin,
        Some(Origin::new("报告", instant)),
        "a fired task keeps its origin",
    )?;
    (written[2].version, written[2].fired_through) = (2, Some(instant));
    for expected in written {
        let rule = "a cursor must move with its task, and only then";
        same(cursor(&rig, &expected.name).await?, expected, rule)?;
    }
    Ok(())
}

pub(super) async fn racing_fires_add_one_task(rig: Rig) -> Checked {
    let lease = rig.lease().await?;
    // The first round races to create the cursor. The last ones are run-now, which has none.
    for (name, by_cursor) in [
        ("a", true),
        ("a", true),
        ("a", true),
        ("a", false),
        ("b", false),
    ] {
        let mut next = fire_at(
            &rig,
            cursor(&rig, name).await?,
            rig.now().await?,
            Guard::Allow,
        )?;
        if !by_cursor {
            (next.cursor, next.guard) = (None, Guard::Skip);
        }
        let answers = race(8, |_| {
            let (rig, next) = (rig.clone(), next.clone());
            async move { fire(&rig, next).await }
        });
        let mut answers = answers.await?;
        answers.retain(|&answer| {
            answer
                != if by_cursor {
                    Fired::Conflict
                } else {
                    Fired::Skipped
                }
        });
        let rule = "fires of one name must exclude each other, with or without a stored cursor";
        let added = one(rig.claim(&lease, 10).await?, rule)?;
        same(answers, [Fired::Enqueued(added.task.id)], rule)?;
        rig.finish(&added, SUCCESS).await?;
    }
    Ok(())
}

pub(super) async fn guards_see_the_unfinished_tasks_of_their_schedule(rig: Rig) -> Checked {
    let next = |guard| fire_next(&rig, "a", guard);
    let dying = rig.lease().await?;
    rig.add([task("unscheduled").delay(HOUR * 2)]).await?;
    enqueued(
        next(Guard::Skip).await?,
        "a guard sees only its own schedule's tasks",
    )?;

    let rule = "`Guard::Skip` adds nothing while a task is running or has yet to start";
    same(next(Guard::Skip).await?, Fired::Skipped, rule)?;
    rig.claim_one(&dying).await?;
    same(next(Guard::Skip).await?, Fired::Skipped, rule)?;
    rig.crash(&dying).await?;
    same(
        rig.store.fire_now(&schedule("a")).await?,
        Fired::Skipped,
        rule,
    )?;
    let before = cursor(&rig, "a").await?;
    let rule = "a skip is counted and moves the cursor; run-now leaves the version alone";
    same((before.skips, before.version), (3, 3), rule)?;

    let lease = rig.lease().await?;
    let failing = rig.claim_one(&lease).await?;
    let rule = "`Guard::Wait` and `Guard::Supersede` change nothing while a task is running";
    for guard in [Guard::Wait, Guard::Supersede] {
        same(next(guard).await?, Fired::Waiting, rule)?;
    }
    same(cursor(&rig, "a").await?, before, rule)?;
    rig.finish(&failing, retry(Duration::ZERO)).await?;

    let rule = "`Guard::Skip` fails a task that only waits to retry, and adds the new one";
    let answer = next(Guard::Skip).await?;
    let new = one(rig.claim(&lease, 10).await?, rule)?;
    same(answer, Fired::Enqueued(new.task.id), rule)?;
    let repeated = rig.settle(&failing, Outcome::Released).await?;
    let is_failed = matches!(
        repeated,
        Settled::AlreadySettled(Status::Failed) | Settled::Stale
    );
    holds(is_failed, repeated, rule)?;

    rig.finish(&new, retry(Duration::ZERO)).await?;
    let rule = "`Guard::Wait` adds its task beside one that only waits to retry";
    enqueued(next(Guard::Wait).await?, rule)?;
    let both = rig.claim(&lease, 10).await?;
    same(both.len(), 2, rule)?;
    for held in &both {
        rig.finish(held, retry(Duration::ZERO)).await?;
    }

    let rule = "`Guard::Supersede` fails the tasks that only wait to retry, and adds the new one";
    let answer = next(Guard::Supersede).await?;
    let new = one(rig.claim(&lease, 10).await?, rule)?;
    same(answer, Fired::Enqueued(new.task.id), rule)?;

    rig.finish(&new, SUCCESS).await?;
    enqueued(
        next(Guard::Wait).await?,
        "a finished task holds no fire back",
    )?;
    enqueued(
        next(Guard::Allow).await?,
        "`Guard::Allow` always adds its task",
    )?;
    let other = fire_next(&rig, "A", Guard::Skip).await?;
    enqueued(
        other,
        "a guard sees only its own schedule's tasks, by the exact name",
    )?;
    same(
        ids(&rig.claim(&lease, 10).await?).len(),
        3,
        "each of those fires adds one task",
    )?;
    same(
        cursor(&rig, "a").await?.skips,
        3,
        "the count of skips outlives later fires",
    )
}

pub(super) async fn several_schedulers_fire_each_instant_once(rig: Rig) -> Checked {
    let mut schedulers = JoinSet::new();
    for _ in 0..3 {
        let source = [schedule("tick").overlap(Overlap::Allow)];
        schedulers.spawn(DynamicScheduler::new(source, rig.store.clone()).run(pending::<()>()));
    }
    let (lease, mut instants) = (rig.lease().await?, Vec::new());
    let soon = BoundedWait::new("a schedule of every second must go on firing");
    while instants.len() < 3 {
        soon.again().await?;
        for held in rig.claim(&lease, 10).await? {
            let instant = held.task.origin.map(|origin| origin.scheduled_for);
            let rule = "a fired task must know its instant, which the store's clock has reached";
            holds(
                instant.is_some() && instant <= Some(rig.now().await?),
                instant,
                rule,
            )?;
            instants.extend(instant);
        }
    }
    instants.sort();
    let is_steady = instants.is_sorted_by(|a, b| *b - *a == TimeDelta::seconds(1));
    holds(is_steady, instants, "each instant must fire exactly once")
}
