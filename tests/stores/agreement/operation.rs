//! Operations whose answers do not depend on how long they take.

use std::time::Duration;

use fastrand::Rng;
use taskwheel::{
    KindLimits, NewTask, Overlap, Rate, Retention, Schedule, Status, StepKind, TaskFilter, Waiting,
    chrono::DateTime,
    store::{Action, Guard, KindChange, NewStep, NewWait, Outcome, PartitionChange},
};

pub(super) const KINDS: [&str; 3] = ["a", "A", "b"];
pub(super) const SCHEDULES: [&str; 2] = ["s", "S"];
const PARTITIONS: [&str; 3] = ["p", "P", "q"];
pub(super) const WORKERS: usize = 3;
pub(super) const DAY: Duration = Duration::from_secs(86_400);

/// A claim or a task is named by how many were made after it.
#[derive(Debug)]
pub(super) enum Operation {
    Enqueue(Vec<NewTask>),
    Claim {
        worker: usize,
        kinds: Vec<(&'static str, usize)>,
        total: usize,
        bytes: usize,
        suspect: bool,
    },
    Settle(Vec<(usize, Outcome)>),
    Abandon(usize),
    Checkpoint(usize, String),
    Renew(usize),
    Expire(usize),
    Restart(usize),
    Recover {
        max_recoveries: u32,
    },
    Prune(&'static str, Retention),
    Fire {
        schedule: Box<Schedule>,
        guard: Option<Guard>,
        cursor: Option<Move>,
    },
    Change(Action, usize),
    CancelKey(&'static str, String),
    ChangeKind(KindChange),
    Read(usize),
    List(Box<TaskFilter>),
    Count,
    /// Enqueues a task that runs after the first two tasks succeed, and the third ends.
    Depend(Box<NewTask>, [Option<usize>; 3]),
    SaveStep(usize, NewStep),
    Spawn(usize, &'static str, Vec<NewTask>),
    Signal(usize, &'static str),
    /// Reads the latest tasks, with their steps.
    ReadWorkflows,
    /// Claims all that may start, since stores may give partitions their turns in different orders.
    ClaimAll(usize),
    ChangePartition(PartitionChange),
    ListPartitions(&'static str),
    /// Makes the second kind the failure hook of the first.
    SetHook(&'static str, &'static str),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Move {
    Due,
    Outdated,
    Early,
    WithoutTask,
}

fn pick<T, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    random.choice(choices).unwrap()
}

impl Operation {
    /// Draws from fewer tasks and more operations, so that waits and their ends meet.
    pub(super) fn random_in_workflows(random: &mut Rng) -> Self {
        let (recent, name) = (random.usize(..3), pick(random, ["x", "X"]));
        let child = |random: &mut Rng| NewTask::new(pick(random, KINDS), ());
        match random.u8(..100) {
            0..4 => Self::Enqueue(vec![child(random)]),
            4..10 => {
                let targets = [(); 3].map(|()| random.bool().then(|| random.usize(..5)));
                Self::Depend(Box::new(NewTask::new("a", ())), targets)
            }
            10..13 => {
                let kind = pick(random, [StepKind::Step, StepKind::Signal]);
                Self::SaveStep(
                    recent,
                    NewStep::new(kind, name, Some(random.u8(..).to_string())),
                )
            }
            13..23 => Self::Spawn(
                recent,
                name,
                (0..random.u8(..3)).map(|_| child(random)).collect(),
            ),
            23..27 => Self::Signal(random.usize(..8), name),
            27..37 => {
                let timeout = pick(random, [Duration::ZERO, DAY, DAY]);
                let mut waits = vec![NewWait::new(StepKind::Children, name, None)];
                waits.extend(
                    random
                        .bool()
                        .then(|| NewWait::new(StepKind::Signal, name, Some(timeout))),
                );
                Self::Settle(vec![(recent, Outcome::Parked { waits })])
            }
            // A SQL store wakes a task a moment after the change, so several outcomes at once would
            // leave tasks due in another order.
            37..52 => Self::Settle(vec![(random.usize(..5), outcome(random))]),
            52..68 => Self::Claim {
                worker: 0,
                kinds: KINDS.map(|kind| (kind, 20)).to_vec(),
                total: random.usize(1..4),
                bytes: usize::MAX,
                suspect: true,
            },
            68..82 => {
                let actions = [
                    Action::Retry,
                    Action::Retry,
                    Action::Retry,
                    Action::Cancel,
                    Action::Cancel,
                    Action::Delete,
                ];
                Self::Change(pick(random, actions), random.usize(..8))
            }
            82..92 => Self::ReadWorkflows,
            _ => loop {
                match Self::random(random) {
                    Self::Enqueue(_) | Self::Settle(_) | Self::ChangeKind(_) => {}
                    Self::Fire {
                        schedule,
                        guard,
                        cursor,
                    } => {
                        break Self::Fire {
                            schedule: Box::new(schedule.shards(2)),
                            guard,
                            cursor,
                        };
                    }
                    other => break other,
                }
            },
        }
    }

    pub(super) fn random_in_partitions(random: &mut Rng) -> Self {
        let (kind, name) = (pick(random, KINDS), pick(random, PARTITIONS));
        let limit = pick(random, [None, Some(1), Some(1), Some(3)]);
        let change = PartitionChange::new(kind, name);
        match random.u8(..100) {
            0..3 => Self::ChangePartition(change.paused(random.u8(..3) == 0)),
            3..6 => {
                let rate = (random.u8(..3) == 0).then(|| Rate::new(1, DAY));
                let limits = KindLimits::new().concurrency(limit).rate(rate);
                Self::ChangePartition(change.limits(random.bool().then_some(limits)))
            }
            6..10 => Self::ChangeKind(KindChange::new(kind).partition_concurrency(limit)),
            10..16 => Self::ListPartitions(kind),
            16..20 => {
                let way = pick(random, [Waiting::Due, Waiting::Delayed, Waiting::Blocked]);
                Self::List(Box::new(
                    TaskFilter::new().kind(kind).partition(name).waiting(way),
                ))
            }
            _ => match Self::random(random) {
                Self::Enqueue(tasks) => Self::Enqueue(in_any_partitions(tasks, random)),
                Self::Claim { worker, .. } => Self::ClaimAll(worker),
                // Under a kind's limit, and among suspects, the order of turns picks the tasks.
                Self::ChangeKind(_) => Self::Count,
                Self::Recover { .. } => Self::Recover { max_recoveries: 1 },
                other => other,
            },
        }
    }

    /// Mixes workflows, partitions and hooks with every option of a task.
    pub(super) fn random_in_all(random: &mut Rng) -> Self {
        let drawn = match random.u8(..50) {
            0 => return Self::SetHook(pick(random, ["a", "A"]), "b"),
            1..25 => Self::random_in_partitions(random),
            _ => Self::random_in_workflows(random),
        };
        match drawn {
            Self::Claim { worker, .. } => Self::ClaimAll(worker),
            Self::Recover { .. } => Self::Recover { max_recoveries: 1 },
            Self::Settle(mut outcomes) => Self::Settle(outcomes.split_off(outcomes.len() - 1)),
            Self::Depend(_, targets) => {
                let task = in_any_partitions(vec![task(random)], random).remove(0);
                Self::Depend(Box::new(task), targets)
            }
            Self::Spawn(claim, name, children) => {
                let in_line = |child: NewTask| match random.u8(..12) {
                    line @ 0..6 => child.serial_key(format!("line {line}")).expires_in(DAY),
                    _ => child,
                };
                let children = children.into_iter().map(in_line).collect();
                Self::Spawn(claim, name, in_any_partitions(children, random))
            }
            other => other,
        }
    }

    pub(super) fn random(random: &mut Rng) -> Self {
        let worker = random.usize(..WORKERS);
        match random.u8(..127) {
            0..17 => {
                let count = pick(random, [1, 1, 2, 5, 14]);
                Self::Enqueue((0..count).map(|_| task(random)).collect())
            }
            17..45 => {
                let mut kinds = KINDS
                    .map(|kind| (kind, pick(random, [0, 1, 2, 3, 20])))
                    .to_vec();
                random.shuffle(&mut kinds);
                kinds.truncate(random.usize(1..=4));
                let bytes = pick(random, [1, 150, usize::MAX, usize::MAX]);
                // Once a task does not fit, a store may or may not go on to the next kind.
                kinds.truncate(if bytes == 150 { 1 } else { KINDS.len() });
                Self::Claim {
                    worker,
                    kinds,
                    total: pick(random, [1, 4, usize::MAX, usize::MAX]),
                    bytes,
                    suspect: random.bool(),
                }
            }
            45..66 => {
                let mut claims = Vec::from_iter(0..pick(random, [3, 8, 30]));
                random.shuffle(&mut claims);
                claims.truncate(random.usize(1..8));
                Self::Settle(
                    claims
                        .into_iter()
                        .map(|claim| (claim, outcome(random)))
                        .collect(),
                )
            }
            66..68 => Self::Abandon(random.usize(..10)),
            68..71 => Self::Checkpoint(random.usize(..6), "7".repeat(random.usize(1..90))),
            71..74 => Self::Renew(worker),
            74..75 => Self::Expire(worker),
            75..83 => Self::Restart(worker),
            83..90 => Self::Recover {
                max_recoveries: pick(random, [1, 3, 5, 5]),
            },
            90..92 => {
                let mut period = || {
                    pick(
                        random,
                        [None, Some(DAY), Some(Duration::ZERO), Some(Duration::ZERO)],
                    )
                };
                let retention = Retention::default().finished(period()).failed(period());
                let retention = retention.keyed(period()).payloads(period());
                Self::Prune(pick(random, KINDS), retention)
            }
            92..104 => {
                let action = pick(
                    random,
                    [Action::Retry, Action::Retry, Action::Cancel, Action::Delete],
                );
                Self::Change(action, random.usize(..40))
            }
            104..107 => {
                let change = KindChange::new(pick(random, KINDS)).paused(random.u8(..5) == 0);
                Self::ChangeKind(change.concurrency(pick(random, [None, None, Some(2), Some(9)])))
            }
            107..112 => Self::Read(random.usize(..40)),
            112..115 => Self::List(Box::new(filter(random))),
            115..117 => Self::Count,
            117..119 => Self::CancelKey(pick(random, KINDS), format!("k{}", random.u8(..2))),
            _ => {
                let schedule = Schedule::new(pick(random, SCHEDULES), "@daily").kind("b");
                let overlap = pick(
                    random,
                    [
                        Overlap::Skip,
                        Overlap::Allow,
                        Overlap::Queue,
                        Overlap::Replace,
                    ],
                );
                let cursor = pick(
                    random,
                    [
                        Move::Due,
                        Move::Due,
                        Move::Due,
                        Move::Outdated,
                        Move::Early,
                        Move::WithoutTask,
                    ],
                );
                Self::Fire {
                    schedule: Box::new(schedule.overlap(overlap)),
                    guard: [Guard::Wait, Guard::Supersede]
                        .get(usize::from(random.u8(..8)))
                        .copied(),
                    cursor: (random.u8(..3) > 0).then_some(cursor),
                }
            }
        }
    }
}

fn task(random: &mut Rng) -> NewTask {
    let mut task = NewTask::new(pick(random, KINDS), "é".repeat(pick(random, [0, 10, 60])));
    if random.u8(..4) == 0 {
        let key = format!("k{}", random.u8(..2));
        return match random.u8(..8) {
            0..2 => task.unique(key),
            2 => task.debounce(key, DAY * random.u32(..3), DAY * 2),
            3 => task.throttle(key, DAY),
            _ => task.replace(key).priority(random.i16(0..2)),
        };
    }
    let options: [fn(NewTask, &mut Rng) -> NewTask; _] = [
        |task, random| {
            task.key(format!(
                "{}{}",
                pick(random, ["k", "K", "k "]),
                random.u8(..6)
            ))
        },
        |task, random| task.priority(pick(random, [i16::MIN, -1, 1, 2, i16::MAX])),
        |task, random| task.run_at(DateTime::from_timestamp_micros(random.i64(0..4)).unwrap()),
        |task, random| {
            if random.bool() {
                task.delay(DAY * random.u32(1..9))
            } else {
                task
            }
        },
        |task, random| task.max_attempts(random.u32(1..4)),
        |task, random| task.serial_key(format!("line {}", random.u8(..6))),
        |task, _| task.continue_on_failure(),
        |task, _| task.expires_in(DAY),
        |task, random| match random.u8(..4) {
            0 => task.already_succeeded(DateTime::UNIX_EPOCH),
            1 => task.already_failed(DateTime::UNIX_EPOCH, "before"),
            _ => task.attempts_used(random.u32(..3)).last_error("before"),
        },
        |task, random| task.metadata("n", random.u8(..).to_string()),
    ];
    for option in options {
        if random.u8(..4) == 0 {
            task = option(task, random);
        }
    }
    task
}

fn in_any_partitions(tasks: Vec<NewTask>, random: &mut Rng) -> Vec<NewTask> {
    let in_any = |task: NewTask| match PARTITIONS.get(random.usize(..4)) {
        Some(name) => task.partition(*name),
        None => task,
    };
    tasks.into_iter().map(in_any).collect()
}

fn filter(random: &mut Rng) -> TaskFilter {
    use Status::{Cancelled, Failed, Pending, Processing, Succeeded};
    let mut filter = TaskFilter::new();
    filter.kind = random.bool().then(|| pick(random, KINDS).to_owned());
    filter.key = (random.u8(..5) == 0).then(|| format!("k{}", random.u8(..6)));
    filter.schedule = (random.u8(..5) == 0).then(|| pick(random, SCHEDULES).to_owned());
    filter.statuses = vec![Pending, Processing, Succeeded, Failed, Cancelled];
    filter.statuses.retain(|_| random.u8(..3) == 0);
    filter
}

fn outcome(random: &mut Rng) -> Outcome {
    let error = format!("error {}", random.u8(..));
    let delay = pick(
        random,
        [Duration::ZERO, Duration::ZERO, Duration::ZERO, DAY],
    );
    match random.u8(..10) {
        0..3 => Outcome::Succeeded { output: None },
        3 => Outcome::Succeeded {
            output: Some("[1]".to_owned()),
        },
        4 | 5 => Outcome::Retried { error, delay },
        6 => Outcome::Failed { error },
        7 => Outcome::Snoozed { delay },
        8 => Outcome::Released,
        _ => Outcome::Cancelled,
    }
}
