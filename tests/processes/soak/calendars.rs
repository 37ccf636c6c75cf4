//! The schedules that the soak adds once it is upgraded: a sharded calendar, and a fixed delay.

use std::{ops::Range, time::Duration};

use chrono::{DateTime, Utc};
use taskwheel::prelude::*;

use crate::rig::{
    AFTER_SHARDS, Audit, Cluster, Job, entry_schedule, entry_second, eventually, shard_entry,
};

/// Every entry of these schedules is at least this, and every other entry is less.
pub(super) const FIRST_ENTRY: i64 = BACKFILL.start * 1000;
/// The period to backfill, as Unix time.
const BACKFILL: Range<i64> = 1_600_000_000..1_600_000_008;
const NAMES: [&str; 2] = ["calendar", "delay"];

fn schedule(number: i64, cron: &str) -> Schedule {
    let job = Job::Shard {
        schedule: number,
        fails: false,
    };
    job.schedule(NAMES[number as usize], cron).misfire("all")
}

fn time(second: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(second, 0).unwrap()
}

pub(super) async fn start(cluster: &Cluster) {
    let (store, period) = (&cluster.store, time(BACKFILL.start)..time(BACKFILL.end));
    let calendar = schedule(0, "*/2 * * * * *")
        .starts_at(period.start)
        .except("*/4 * * * * *")
        .jitter(Duration::from_secs(1))
        .shards(2);
    store.save(calendar.clone()).await.unwrap();
    store.save(schedule(1, "@after 2s")).await.unwrap();
    store.backfill(&calendar, period).await.unwrap();
}

/// What the schedule with this number wrote, in order.
async fn entries(cluster: &Cluster, number: i64) -> Vec<i64> {
    let mut ledger = cluster.ledger().await;
    ledger.retain(|&entry| entry >= FIRST_ENTRY && entry_schedule(entry) == number);
    ledger
}

/// Checks that both still fire, that the calendar fired at its instants and no others, and that
/// neither fired twice. Answers with the number of their fires.
pub(super) async fn stop_and_check(cluster: &Cluster) -> usize {
    let now = Utc::now().timestamp();
    for (name, number) in NAMES.into_iter().zip(0..) {
        let has_fired = async || {
            let last = entries(cluster, number).await.pop();
            last.map(entry_second) > Some(now)
        };
        eventually(&format!("a fire of {name}"), has_fired).await;
        let pause = async || cluster.store.pause_schedule(name).await.is_ok();
        eventually(&format!("the pause of {name}"), pause).await;
        let unfinished = format!("schedule_name = '{name}' AND finished_at IS NULL");
        let has_ended = async || cluster.count(&unfinished).await == 0;
        eventually(&format!("the tasks of {name}"), has_ended).await;
    }

    let (calendar, delay) = (entries(cluster, 0).await, entries(cluster, 1).await);
    let fired = || calendar.iter().copied().map(entry_second);
    let first = fired().find(|&second| second >= BACKFILL.end).unwrap();
    let seconds = BACKFILL.chain(first..=now).filter(|second| second % 4 == 2);
    let entries_of = |second| [0, 1, AFTER_SHARDS].map(|shard| shard_entry(0, time(second), shard));
    let expected = seconds.flat_map(entries_of);
    assert_eq!(Audit::of(&calendar, expected), Audit::default());
    assert_eq!(fired().find(|second| second % 4 != 2), None);
    let too_close = delay.array_windows().find(|[a, b]| b - a < 2000);
    assert_eq!(too_close, None);
    calendar.len() / 3 + delay.len()
}
