//! Fixed delays and backfills.

use std::{future::pending, time::Duration};

use chrono::{DateTime, TimeDelta};
use tokio::task::JoinSet;

use super::{
    check::{Checked, Stop, holds, same},
    firing::{cursor, fire},
    rig::{KIND, Rig, SUCCESS, failure, ids},
};
use crate::{
    DynamicScheduler, Overlap, Retention, Schedule, TaskId, TaskStoreExt,
    schedule::Defaults,
    store::{Cursor, Fire, Fired, NewestTask, PruneRequest},
};

fn fixed_delay(rig: &Rig) -> Checked<Schedule> {
    match rig.store.capabilities().fixed_delays {
        true => Ok(Schedule::new("poll", "@after 1s").kind(KIND)),
        false => Err(Stop::Lacks("fixed delays")),
    }
}

async fn run_now(rig: &Rig, schedule: &Schedule) -> Checked<TaskId> {
    let answer = rig.store.fire_now(schedule).await?;
    let id = match answer {
        Fired::Enqueued(id) => Some(id),
        _ => None,
    };
    let rule = "run-now must add a task, unless an earlier fire's task is unfinished";
    holds(id.is_some(), answer, rule)?;
    Ok(id.unwrap_or(TaskId::new(0)))
}

pub(super) async fn a_fixed_delay_knows_its_newest_task_and_pruning_spares_it(rig: Rig) -> Checked {
    let (schedule, lease) = (fixed_delay(&rig)?, rig.lease().await?);
    let mut written = Cursor::new("poll");
    written.terms = schedule.timetable(Defaults::default())?.terms();
    fire(&rig, Fire::moving(written)).await?;
    let rule = "a cursor that needs its newest task must come with it, and with its end";
    same(cursor(&rig, "poll").await?.newest_task, None, rule)?;

    for outcome in [failure(), SUCCESS] {
        let id = run_now(&rig, &schedule).await?;
        let stale = cursor(&rig, "poll").await?;
        same(stale.newest_task, Some(NewestTask::new(id, None)), rule)?;
        let before = rig.now().await?;
        rig.finish(&rig.claim_one(&lease).await?, outcome).await?;
        let newest = cursor(&rig, "poll").await?.newest_task;
        let ended = |task: NewestTask| task.id == id && task.finished_at >= Some(before);
        holds(newest.is_some_and(ended), newest, rule)?;
        let rule = "a fire must conflict if the newest task has changed since its cursor was read";
        same(
            fire(&rig, Fire::moving(stale)).await?,
            Fired::Conflict,
            rule,
        )?;
    }

    let mut paused = cursor(&rig, "poll").await?;
    let newest = paused.newest_task;
    paused.earlier_terms = Some(std::mem::replace(&mut paused.terms, Cursor::OFF.to_owned()));
    fire(&rig, Fire::moving(paused)).await?;
    rig.pass(Duration::ZERO).await?;
    let nothing = Retention::default()
        .finished(Duration::ZERO)
        .failed(Duration::ZERO);
    let pruned = rig
        .store
        .prune(&PruneRequest::new([KIND], nothing, 10))
        .await?;
    let rule =
        "pruning must spare the newest task of a fixed delay, even a paused one, and no other";
    same(
        (pruned, cursor(&rig, "poll").await?.newest_task),
        (1, newest),
        rule,
    )
}

pub(super) async fn a_fixed_delay_fires_once_after_each_run(rig: Rig) -> Checked {
    let (schedule, lease) = (fixed_delay(&rig)?, rig.lease().await?);
    let scheduler = |()| DynamicScheduler::new([schedule.clone()], rig.store.clone());
    let _running = JoinSet::from_iter([(); 2].map(scheduler).map(|it| it.run(pending::<()>())));
    let first = rig.claim_soon(&lease, 1).await?;
    rig.pass(Duration::from_millis(1200)).await?;
    let rule = "a fixed delay must not fire while its task is unfinished";
    same(
        (first.len(), ids(&rig.claim(&lease, 9).await?)),
        (1, vec![]),
        rule,
    )?;

    rig.finish(&first[0], failure()).await?;
    let ended = cursor(&rig, "poll").await?.newest_task;
    let due = ended.and_then(|task| Some(task.finished_at? + TimeDelta::seconds(1)));
    let second = rig.claim_soon(&lease, 1).await?;
    let instants = second
        .iter()
        .map(|held| Some(held.task.origin.as_ref()?.scheduled_for));
    // On a slow machine, the next fire may have come before the end was read.
    let is_right = |instant: Option<_>| instant.is_some() && (due.is_none() || instant == due);
    let rule = "a fixed delay must fire once, that long after its task ended, however it ended";
    holds(
        second.len() == 1 && instants.into_iter().all(is_right),
        (second.clone(), due),
        rule,
    )
}

pub(super) async fn a_backfill_runs_each_instant_once_in_order_beside_the_fires(
    rig: Rig,
) -> Checked {
    if !rig.store.capabilities().backfills {
        return Err(Stop::Lacks("backfills"));
    }
    let (schedule, lease) = (
        Schedule::new("bill", "@daily").kind(KIND),
        rig.lease().await?,
    );
    let day = |day: i64| DateTime::UNIX_EPOCH + TimeDelta::days(10_000 + day);
    let first = rig.store.backfill(&schedule, day(0)..day(2)).await?;
    let second = rig.store.backfill(&schedule, day(1)..day(3)).await?;
    let rule = "a backfill must add a task for each instant that has none from an earlier one";
    same([first.added, second.added], [2, 1], rule)?;
    same(
        cursor(&rig, "bill").await?,
        Cursor::new("bill"),
        "a backfill must leave the cursor alone",
    )?;

    // The first fire must not be skipped for them, and the second must not cancel them.
    run_now(&rig, &schedule).await?;
    let fired = run_now(&rig, &schedule.clone().overlap(Overlap::Replace)).await?;
    let mut held = rig.claim_soon(&lease, 2).await?;
    let rule = "the overlap policy must not see the tasks of a backfill";
    same(held.pop().map(|held| held.task.id), Some(fired), rule)?;
    for at in 0..3 {
        let origins = held.iter().filter_map(|held| held.task.origin.as_ref());
        let instants = Vec::from_iter(origins.map(|origin| origin.scheduled_for));
        let rule =
            "a backfill must run one task at a time, the oldest first, and go on after a failure";
        same(instants, vec![day(at)], rule)?;
        rig.finish(&held[0], failure()).await?;
        held = rig.claim_soon(&lease, usize::from(at < 2)).await?;
    }
    Ok(())
}
