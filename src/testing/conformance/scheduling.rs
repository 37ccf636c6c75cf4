//! The guarantees that a real scheduler gives through edits and downtime.

use std::{future::pending, sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{
    check::{BoundedWait, Checked, Stop, holds, same, soon},
    firing::{cursor, fire},
    rig::{HOUR, Rig},
    running_consumer::{Log, RunningConsumer},
};
use crate::{
    BoxError, DynamicScheduler, Error, Misfire, Overlap, Schedule, ScheduleSource, Task,
    handler_fn,
    schedule::Defaults,
    store::{ClaimRequest, Cursor, Fire, LeaseId, SchedulerRecord},
};

fn terms(schedule: &Schedule) -> Checked<String> {
    Ok(schedule.timetable(Defaults::default())?.terms())
}

/// Stores the cursor of a schedule that has had no scheduler `since` then.
async fn store_old_cursor(rig: &Rig, schedule: &Schedule, since: DateTime<Utc>) -> Checked {
    let mut cursor = Cursor::new(schedule.name());
    (cursor.terms, cursor.since) = (terms(schedule)?, since);
    fire(rig, Fire::moving(cursor)).await.map(drop)
}

async fn cursor_reaches(rig: &Rig, name: &str, goal: impl Fn(Cursor) -> bool) -> Checked {
    let soon = BoundedWait::new("a scheduler must be able to move its cursor");
    while !goal(cursor(rig, name).await?) {
        soon.again().await?;
    }
    Ok(())
}

/// The instants of the tasks of the kind `name`, in the order of their fires.
async fn instants(rig: &Rig, name: &str) -> Checked<Vec<DateTime<Utc>>> {
    let request = ClaimRequest::new(&rig.lease().await?, [(name, 1000)]);
    let held = rig.ask(&request).await?.0.into_iter();
    let origins = held.filter_map(|held| held.task.origin);
    Ok(origins.map(|origin| origin.scheduled_for).collect())
}

/// A source whose one schedule is edited once it has been read so many times.
struct Edited {
    old: Schedule,
    new: Schedule,
    old_reads: Mutex<usize>,
}

#[async_trait]
impl ScheduleSource for Edited {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        let mut left = self.old_reads.lock();
        let current = if *left > 0 { &self.old } else { &self.new };
        *left = left.saturating_sub(1);
        Ok(vec![current.clone()])
    }
}

pub(super) async fn an_edit_around_a_fire_causes_no_extra_fire(rig: Rig) -> Checked {
    // Each cron had an instant some hours ago, and has no other for many more.
    let now = rig.now().await?;
    let daily = |time: DateTime<Utc>| time.format("%M %H * * *").to_string();
    let (due, moved) = (now - HOUR * 12, now - HOUR * 6);
    // A scheduler reads once as it starts, and again for the fire.
    for (name, old_reads, is_retimed, fires) in [
        ("cron before", 1, true, 0),
        ("cron during", 2, true, 1),
        ("cron after", 3, true, 1),
        ("description before", 1, false, 1),
        ("description during", 2, false, 1),
    ] {
        let (old, since) = (Schedule::new(name, daily(due)), now - HOUR * 20);
        let old = old.overlap(Overlap::Allow);
        store_old_cursor(&rig, &old, since).await?;
        let new = match is_retimed {
            true => old.clone().cron(daily(moved)),
            false => old.clone().description("edited"),
        };
        let (new_terms, old_reads) = (terms(&new)?, Mutex::new(old_reads));
        let source = Arc::new(Edited {
            old,
            new,
            old_reads,
        });
        let scheduler = DynamicScheduler::new(source, rig.store.clone());
        let scheduler = scheduler.poll_interval(Duration::from_millis(20));
        let handle = scheduler.handle();
        let _running = JoinSet::from_iter([scheduler.run(pending::<()>())]);
        cursor_reaches(&rig, name, |at| at.version > 1 && at.terms == new_terms).await?;
        handle.refresh().await?;

        let rule = format!("{name} a fire: only an instant whose terms were read for it may fire");
        let fired = instants(&rig, name).await?.into_iter().map(daily);
        same(Vec::from_iter(fired), vec![daily(due); fires], &rule)?;
        let stored = cursor(&rig, name).await?;
        let is_right = match is_retimed {
            true => stored.since >= now,
            false => stored.since == since,
        };
        let rule = "new timing counts from the edit, and any other edit moves nothing";
        holds(is_right && stored.terms == new_terms, stored, rule)?;
    }
    Ok(())
}

pub(super) async fn a_month_of_downtime_is_made_up_within_bounds(rig: Rig) -> Checked {
    const MONTH: i64 = 30 * 86_400;
    let began = rig.now().await?;
    let policies = [
        (Misfire::Skip, 0),
        (Misfire::Once, 1),
        (Misfire::All, MONTH),
    ];
    for (misfire, made_up) in policies {
        let name = misfire.to_string();
        let schedule = Schedule::new(&name, "* * * * * *").overlap(Overlap::Allow);
        let schedule = schedule.misfire(misfire);
        store_old_cursor(&rig, &schedule, began - TimeDelta::seconds(MONTH)).await?;
        let scheduler = DynamicScheduler::new([schedule], rig.store.clone());
        let _running = JoinSet::from_iter([scheduler.run(pending::<()>())]);
        // An instant is missed once it is a minute late. `All` then waits for each task to end.
        let earliest = began - TimeDelta::seconds(60 + made_up);
        let fires = if misfire == Misfire::All { 1 } else { 10 };
        cursor_reaches(&rig, &name, |at| at.version > fires).await?;

        let fired = instants(&rig, &name).await?;
        let rule = format!("`{misfire}` must make up no more than {made_up}, and none twice");
        let is_bounded = fired.first() >= Some(&earliest);
        holds(
            is_bounded && fired.is_sorted_by(|a, b| a < b),
            &fired,
            &rule,
        )?;
        let is_oldest = fired.first() <= Some(&(began - TimeDelta::seconds(MONTH - 1)));
        let rule = "`all` must start with the oldest missed instant";
        holds(is_oldest || misfire != Misfire::All, fired, rule)?;
    }
    Ok(())
}

pub(super) async fn a_scheduler_record_comes_back_as_it_was_saved(rig: Rig) -> Checked {
    let Some(registry) = rig.store.scheduler_registry() else {
        return Err(Stop::Lacks("a registry of schedulers"));
    };
    let now = rig.now().await?;
    let record =
        |id, profile: String| SchedulerRecord::new(LeaseId::new(id), now - HOUR, now, profile);
    let (first, second) = (
        record(1, "报告 '😀'".repeat(10_000)),
        record(i64::MAX, "b".into()),
    );
    for record in [&record(1, "old".into()), &first, &second] {
        registry.save_scheduler(record).await?;
    }
    let mut found = registry.schedulers().await?;
    found.sort_by_key(|record| record.id);
    let rule = "the latest record of each id must be listed whole, even if it has expired";
    same(found, [first.clone(), second.clone()], rule)?;
    registry.forget_schedulers(&[]).await?;
    registry.forget_schedulers(&[first.id]).await?;
    let rule = "only the records that are named may be forgotten";
    same(registry.schedulers().await?, [second], rule)
}

pub(super) async fn daylight_saving_skips_no_day_and_repeats_no_daily_fire(rig: Rig) -> Checked {
    // Berlin skipped 02:00 to 03:00 on 30 March 2025, and repeated it on 26 October.
    for (cron, since, expected) in [
        (
            "30 2 * * *",
            "2025-03-29T00:00:00Z",
            ["29 01:30", "30 01:00", "31 00:30"],
        ),
        (
            "30 2 * * *",
            "2025-10-25T00:00:00Z",
            ["25 00:30", "26 00:30", "27 01:30"],
        ),
        (
            "*/15 * * * *",
            "2025-10-26T00:40:00Z",
            ["26 00:45", "26 01:00", "26 01:15"],
        ),
    ] {
        let schedule = Schedule::new(since, cron).timezone("Europe/Berlin");
        let schedule = schedule.misfire(Misfire::All);
        store_old_cursor(&rig, &schedule, since.parse().map_err(Error::store)?).await?;
        let fired = Log::new();
        let log = fired.clone();
        let handler = handler_fn(since, move |task: Task<()>| {
            log.add(
                task.scheduled_for()
                    .unwrap_or_default()
                    .format("%d %H:%M")
                    .to_string(),
            );
            async { Ok(()) }
        });
        let _consumer = RunningConsumer::start(&rig, |consumer| consumer.handler(handler));
        let scheduler = DynamicScheduler::new([schedule], rig.store.clone());
        let scheduler = scheduler.poll_interval(Duration::from_millis(20));
        let _running = JoinSet::from_iter([scheduler.run(pending::<()>())]);
        soon("missed instants must be made up", || {
            fired.read().len() >= 3
        })
        .await?;
        let rule = "a cursor and a task's origin must keep their instants in UTC";
        same(&fired.read()[..3], expected, rule)?;
    }
    Ok(())
}
