//! Real consumers and schedulers over a faulty connection, while their processes crash, freeze and
//! restart and an operator edits schedules. A checker then reads the history.
//!
//! `TASKWHEEL_SEEDS` chooses the seeds: one (`17`) or a range (`0..100000`). A single seed also
//! prints its history.
#![cfg(feature = "memory")]

mod check_calendars;
mod check_partitions;
mod check_schedules;
mod check_tasks;
mod check_workflows;
mod connection;
mod history;
mod node;
mod operator;
mod partitions;
#[path = "../loops/rig/wire.rs"]
mod wire;
mod work;
mod workflows;
mod world;

use std::{collections::BTreeMap, ops::Range};

use taskwheel::{Fired, Origin, Status};

use self::{
    history::{End, History},
    workflows::Event,
    world::simulate,
};

/// Fails a check with a message.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)+));
        }
    }};
}
use ensure;

fn check(history: &History) -> Result<(), String> {
    ensure!(history.complaints.is_empty(), "{:?}", history.complaints);
    check_tasks::check(history)?;
    check_partitions::check(history)?;
    check_workflows::check(history)?;
    check_schedules::check(history)?;
    check_calendars::check(history)
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("TASKWHEEL_SEEDS") else {
        return 0..300;
    };
    let number = |text: &str| {
        let parsed = text.trim().parse::<u64>();
        parsed.expect("TASKWHEEL_SEEDS is a number, or a range such as 0..1000")
    };
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "TASKWHEEL_SEEDS is an empty range");
    seeds
}

#[test]
fn every_guarantee_holds_under_faults() {
    let (seeds, mut failures) = (seeds(), Vec::new());
    let mut totals = BTreeMap::<_, usize>::new();
    for seed in seeds.clone() {
        let history = simulate(seed);
        if seeds.end - seeds.start == 1 {
            println!("{history}");
        }
        if let Err(fault) = check(&history) {
            eprintln!("seed {seed}: {fault}");
            failures.push(seed);
        }
        for (what, count) in history.tally() {
            *totals.entry(what).or_default() += count;
        }
    }
    println!("seeds {seeds:?}: {totals:#?}");
    assert!(
        failures.is_empty(),
        "replay with TASKWHEEL_SEEDS: {failures:?}"
    );
}

#[test]
fn a_seed_replays_exactly() {
    let mut last = String::new();
    for seed in 0..10 {
        let history = simulate(seed).to_string();
        let elsewhere = std::thread::spawn(move || simulate(seed).to_string());
        assert_eq!(history, elsewhere.join().unwrap());
        assert_ne!(history, last);
        last = history;
    }
}

#[test]
fn the_seeds_reach_every_fault_and_every_outcome() {
    let mut missing = Vec::from_iter(History::default().tally().into_keys());
    for seed in 0..300 {
        let tally = simulate(seed).tally();
        missing.retain(|what| tally[what] == 0);
        if missing.is_empty() {
            return;
        }
    }
    panic!("never seen: {missing:?}");
}

fn first_origin<'h>(history: &'h mut History, schedule: &str) -> Option<&'h mut Origin> {
    let mut origins = history
        .tasks
        .iter_mut()
        .filter_map(|task| task.origin.as_mut());
    origins.find(|origin| origin.schedule == schedule)
}

#[test]
fn the_checker_notices_each_broken_guarantee() {
    type Corruption = fn(&mut History) -> Option<()>;
    let corruptions: [(&str, Corruption); 18] = [
        ("never ended", |history| {
            history.tasks.first_mut()?.status = Status::Pending;
            Some(())
        }),
        ("is stranded", |history| {
            let mut tasks = history.tasks.iter_mut();
            let parent = tasks.find(|task| task.workflow().has_children)?;
            (parent.status, parent.parked_at) = (Status::Pending, Some(parent.created_at));
            Some(())
        }),
        ("saw two values", |history| {
            let mut events = history.events.iter();
            let &(at, task, _) = events.find(|it| matches!(it.2, Event::Saw("first", _)))?;
            history.events.push((at, task, Event::Saw("first", None)));
            Some(())
        }),
        ("joined before", |history| {
            let mut events = history.events.iter_mut();
            events.find(|it| matches!(it.2, Event::Joined { .. }))?.0 = 0;
            Some(())
        }),
        ("before its target", |history| {
            let mut dependents = history
                .tasks
                .iter()
                .filter(|task| task.started_at.is_some());
            let id = dependents
                .find(|task| task.workflow().dependencies.is_some())?
                .id;
            history.claims.iter_mut().find(|claim| claim.1 == id)?.0 = 0;
            Some(())
        }),
        ("two owners", |history| {
            let run = history.runs.iter().find(|run| run.until > run.started)?;
            history.runs.push(run.clone());
            history.runs.sort_by_key(|run| run.started);
            Some(())
        }),
        ("after it had finished", |history| {
            let mut run = history
                .runs
                .iter()
                .find(|run| run.end == End::Succeeded)?
                .clone();
            (run.started, run.until) = (1 << 30, 1 << 30);
            history.runs.push(run);
            Some(())
        }),
        ("attempts", |history| {
            let mut tasks = history.tasks.iter_mut();
            tasks
                .find(|task| {
                    task.status == Status::Succeeded
                        && task.started_at.is_some()
                        && task.kind == work::PLAIN
                })?
                .attempts += 1;
            Some(())
        }),
        ("out of turn", |history| {
            let serial = Some("one for all".to_owned());
            history
                .tasks
                .iter_mut()
                .for_each(|task| task.serial_key.clone_from(&serial));
            Some(())
        }),
        ("at once", |history| {
            history
                .tasks
                .iter_mut()
                .filter(|task| task.hook.is_none())
                .for_each(|task| task.kind = work::LIMITED.to_owned());
            Some(())
        }),
        ("faster than its rate", |history| {
            let claim = *history
                .claims
                .iter()
                .find(|(_, id)| history.task(*id).kind == work::PACED)?;
            history.claims.push(claim);
            history.claims.sort();
            Some(())
        }),
        ("in the partition", |history| {
            let tasks = history
                .tasks
                .iter_mut()
                .filter(|task| task.kind == work::TENANTS);
            tasks.for_each(|task| task.partition = None);
            Some(())
        }),
        ("its partition's rate", |history| {
            let mut claims = history.claims.iter();
            let claim =
                *claims.find(|(_, id)| partitions::is_in(history.task(*id), partitions::SLOW))?;
            history.claims.push(claim);
            history.claims.sort();
            Some(())
        }),
        ("was paused", |history| {
            history.pauses.push((partitions::LARGE, 0..u64::MAX));
            Some(())
        }),
        ("calendar's instants", |history| {
            first_origin(history, "calendar")?.scheduled_for = history::time_at(10_000);
            Some(())
        }),
        ("fixed delay", |history| {
            first_origin(history, "delay")?.scheduled_for = history::time_at(1);
            Some(())
        }),
        ("twice", |history| {
            let moves = &mut history.schedules[0].moves;
            let fire = moves
                .iter()
                .position(|step| matches!(step.answer, Fired::Enqueued(_)))?;
            moves.insert(fire, moves[fire].clone());
            Some(())
        }),
        ("missed", |history| {
            let moves = &mut history.schedules[0].moves;
            let fires = |steps: &[history::Move]| steps.iter().all(|step| step.version.is_some());
            moves.remove(moves.windows(3).position(fires)? + 1);
            Some(())
        }),
    ];
    let histories = Vec::from_iter((0..5).map(simulate));
    for (fault, corrupt) in corruptions {
        let mut verdicts = histories.iter().cloned().filter_map(|mut history| {
            corrupt(&mut history)?;
            check(&history).err()
        });
        assert!(
            verdicts.any(|verdict| verdict.contains(fault)),
            "{fault:?} went unnoticed"
        );
    }
}
