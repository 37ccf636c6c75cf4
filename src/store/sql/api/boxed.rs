//! The larger operations, as plain functions that box their futures.
//!
//! Rust compiles an `async fn` anew in each crate that awaits it. These keep the store's code in
//! this crate, so that a service does not compile it again at each of its own builds.

use futures::future::BoxFuture;

use crate::{
    Enqueued, Error, PartitionSummary, TaskId,
    store::{
        ChangeRequest, Claim, ClaimRequest, Claimed, Cursors, Fire, Fired, HeldLine, KindChange,
        ListRequest, NewStep, Page, PartitionChange, PruneRequest, RecoverRequest, Recovered,
        Series, SeriesRequest, SettleRequest, Settled, Statistics, TaskFilter, TaskSummary,
        ValidTask,
        sql::{
            admin::{change, held, kinds, list, partitions, series, statistics},
            connection::{Connections, Session},
            engine::Engine,
            schedules, schema,
            tasks::{self, ClaimHints, GroupCommit, Sweeps, steps},
        },
    },
    task::Step,
};

macro_rules! boxed {
    ($($name:ident = $($call:ident)::+($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {$(
        #[inline(never)]
        pub(super) fn $name<'a>($($argument: $type),*) -> BoxFuture<'a, Result<$answer, Error>> {
            Box::pin($($call)::+($($argument),*))
        }
    )*};
}

boxed! {
    migrate = schema::migrate(connections: &'a Connections) -> ();
    enqueue = tasks::enqueue(engine: &'a Engine, tasks: &'a [ValidTask]) -> Vec<Enqueued>;
    enqueue_one = GroupCommit::enqueue(group: &'a GroupCommit, engine: &'a Engine, task: ValidTask) -> Vec<Enqueued>;
    enqueue_in = tasks::enqueue_in(session: &'a mut Session<'_>, tasks: &'a [ValidTask]) -> Vec<Enqueued>;
    cancel_key = tasks::cancel_key(session: &'a mut Session<'_>, kind: &'a str, key: &'a str) -> u64;
    claim = tasks::claim(engine: &'a Engine, hints: &'a ClaimHints, request: &'a ClaimRequest) -> Claimed;
    settle = tasks::settle(engine: &'a Engine, request: &'a SettleRequest) -> Vec<Settled>;
    complete = tasks::complete(session: &'a mut Session<'_>, claim: Claim, output: Option<&'a str>, has_followers: Option<bool>) -> ();
    complete_all = tasks::complete_all(session: &'a mut Session<'_>, tasks: &'a [(Claim, Option<String>)], has_followers: Option<bool>) -> ();
    recover = tasks::recover(engine: &'a Engine, sweeps: &'a Sweeps, request: &'a RecoverRequest) -> Recovered;
    prune = tasks::prune(engine: &'a Engine, request: &'a PruneRequest) -> usize;
    add_step = steps::add(session: &'a mut Session<'_>, claim: Claim, step: &'a NewStep) -> bool;
    save_step = steps::save(engine: &'a Engine, claim: Claim, step: &'a NewStep) -> Option<String>;
    spawn = steps::spawn(session: &'a mut Session<'_>, claim: Claim, name: &'a str, children: &'a [ValidTask]) -> Step;
    signal = steps::signal(session: &'a mut Session<'_>, task: TaskId, signal: &'a NewStep) -> bool;
    cursors = schedules::cursors(engine: &'a Engine, names: &'a [String]) -> Cursors;
    fire = schedules::fire(engine: &'a Engine, fires: &'a [Fire]) -> Vec<Fired>;
    change_tasks = change::change_tasks(engine: &'a Engine, request: &'a ChangeRequest) -> usize;
    change_kind = kinds::change(engine: &'a Engine, change: &'a KindChange) -> bool;
    change_partition = partitions::change(engine: &'a Engine, change: &'a PartitionChange) -> ();
    read_partitions = partitions::read(session: &'a mut Session<'_>, kind: &'a str, only: Option<&'a str>, limit: usize) -> Vec<PartitionSummary>;
    list = list::page(session: &'a mut Session<'_>, request: &'a ListRequest) -> Page<TaskSummary>;
    count = statistics::count(session: &'a mut Session<'_>) -> Statistics;
    chart = series::chart(session: &'a mut Session<'_>, request: &'a SeriesRequest) -> Series;
    held_lines = held::lines(session: &'a mut Session<'_>, filter: &'a TaskFilter, limit: usize) -> Vec<HeldLine>;
}
