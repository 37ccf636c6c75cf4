//! Tasks that come from another system, open or finished.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use futures::stream;

use super::{
    admin::AdminRig,
    check::{Checked, holds, invalid, lacks, one, same},
    rig::{HOUR, KIND, NONE, Rig, SUCCESS, keys, task},
};
use crate::{
    Error, ListRequest, NewTask, Status, TaskFilter, TaskStoreExt, store::SeriesRequest,
    task::limits::ERROR_BYTES,
};

impl Rig {
    /// Answers with the store's time.
    pub(super) async fn needs_imports(&self) -> Checked<DateTime<Utc>> {
        if !self.store.capabilities().imports {
            let attempted = task("a").attempts_used(1);
            lacks("imports", self.store.enqueue(attempted).await)?;
        }
        self.now().await
    }
}

pub(super) async fn imported_history_takes_its_keys_and_never_runs(rig: Rig) -> Checked {
    let then = rig.needs_imports().await? - TimeDelta::days(400);
    let old = [
        task("paid").already_succeeded(then),
        task("open"),
        task("refused").already_failed(then, "no such account"),
        task("paid"),
    ];
    let answers = rig.store.enqueue_all(old).await?;
    same(
        Vec::from_iter(answers.iter().map(|it| (it.status(), it.is_duplicate()))),
        [
            (Status::Succeeded, false),
            (Status::Pending, false),
            (Status::Failed, false),
            (Status::Succeeded, true),
        ],
        "the answer for a task has the status with which it is stored",
    )?;
    rig.add([task("alone").already_succeeded(then)]).await?;
    let rule = "a task that has already finished keeps its key, and is never claimed";
    same(rig.status("alone").await?, Status::Succeeded, rule)?;
    same(rig.status("refused").await?, Status::Failed, rule)?;
    let claimed = rig.claim(&rig.lease().await?, 10).await?;
    same(keys(&claimed), ["open"], rule)
}

pub(super) async fn an_imported_task_keeps_its_time_and_its_attempts(rig: Rig) -> Checked {
    let now = rig.needs_imports().await?;
    let overdue = now - HOUR;
    let open = [
        task("later").attempts_used(1).run_at(now + HOUR),
        task("overdue").attempts_used(3).run_at(overdue),
    ];
    rig.store.import(stream::iter(open)).await?;
    let rule = "an open task is imported with its due time and its attempts";
    let held = one(rig.claim(&rig.lease().await?, 10).await?, rule)?;
    same((held.task.attempts, held.task.run_at), (3, overdue), rule)?;
    let endless = task("endless").attempts_used(u32::MAX);
    invalid(rig.store.enqueue(endless).await, "attempts_used")
}

pub(super) async fn an_import_stops_at_a_bad_task_and_is_safe_to_repeat(rig: Rig) -> Checked {
    let (now, store) = (rig.needs_imports().await?, &rig.store);
    let keyless = store.import([task("a"), NewTask::new(KIND, ())]).await;
    let is_placed = matches!(keyless, Err(Error::Invalid { index: Some(1), .. }));
    holds(is_placed, &keyless, "the error has the index of the task")?;
    invalid(keyless, "key")?;
    let in_local_time = task("a").already_failed(now + HOUR, "no");
    invalid(store.import([in_local_time]).await, "already_failed")?;

    // These fill a batch by their bytes, so that it is committed before the error.
    let payload = "x".repeat(store.capabilities().max_payload_bytes.min(1 << 19) - 2);
    let count = (9 << 20) / payload.len() as u64;
    let paid = |n| NewTask::new(KIND, &payload).key(format!("{n}"));
    let all = || (0..count).map(|n| paid(n).already_succeeded(now));
    let (cut_off, mut stored) = (all().map(Ok).chain([Err("the source broke")]), 0);
    let import = store.import(cut_off);
    let broken = import.progress(|so_far| stored = so_far.added).await;
    let rule = "an import reports each batch, and stops at an error of its source";
    holds(matches!(broken, Err(Error::Store(_))), broken, rule)?;
    holds((1..count).contains(&stored), stored, rule)?;

    let again = store.import(all()).await?;
    let rule = "an import that is repeated adds just what is missing";
    same(
        (again.added, again.duplicates),
        (count - stored, stored),
        rule,
    )?;
    same(keys(&rig.claim(&rig.lease().await?, 10).await?), NONE, rule)
}

pub(super) async fn history_is_listed_and_counted_by_its_own_times(rig: AdminRig) -> Checked {
    let now = rig.needs_imports().await?;
    let (older, newer) = (now - TimeDelta::days(30), now - TimeDelta::days(2));
    let live = rig.add([task("live").delay(HOUR)]).await?[0];
    let failed = task("failed").attempts_used(5);
    let failed = failed.already_failed(newer, "\0".repeat(ERROR_BYTES));
    let history = [failed, task("paid").already_succeeded(older)];
    let history = rig.add(history).await?;

    let rule = "history was enqueued, due and finished at its own time";
    for (id, time, attempts) in [(history[0], newer, 5), (history[1], older, 1)] {
        let it = rig.admin.find_task(id).await?;
        same(it.history(), [], "it has no run to show")?;
        let times = (it.created_at, it.run_at, it.finished_at);
        same(
            (times, it.attempts),
            ((time, time, Some(time)), attempts),
            rule,
        )?;
    }
    let any = TaskFilter::new;
    let mut searches = vec![
        (any().until(newer), history[1]),
        (any().since(newer).until(now - HOUR), history[0]),
        (any().since(now - HOUR), live),
    ];
    if rig.store.capabilities().search {
        searches.push((any().finished_until(newer), history[1]));
        searches.push((any().finished_since(newer), history[0]));
    }
    for (filter, id) in searches {
        same(rig.listed(ListRequest::new(filter)).await?, [id], rule)?;
    }

    let recent = async || {
        let request = SeriesRequest::new(Duration::from_secs(3600), 24);
        let points = rig.admin.series(&request).await?.points;
        let sum = points
            .iter()
            .map(|it| it.succeeded + it.failed + it.backlog);
        Checked::Ok(sum.sum::<u64>())
    };
    same(recent().await?, 0, "history counts in no recent figure")?;
    let counts = one(rig.admin.statistics().await?.kinds, "there is one kind")?;
    let last = (counts.last_succeeded_at, counts.last_failed_at);
    same(last, (Some(older), Some(newer)), rule)?;

    let just_now = task("just now").already_failed(DateTime::<Utc>::MAX_UTC, "no");
    rig.add([just_now]).await?;
    let rule = "an enqueue takes a time of finish that has yet to come as the present";
    same(recent().await?, 1, rule)
}

pub(super) async fn imported_failures_hold_no_line_and_can_be_retried(rig: AdminRig) -> Checked {
    let (then, lease) = (rig.needs_imports().await? - HOUR, rig.lease().await?);
    let has_lines = rig.store.capabilities().serial_keys;
    let in_line = |key| match has_lines {
        true => task(key).serial_key("line"),
        false => task(key),
    };
    let old = [in_line("a").already_failed(then, "no"), in_line("b")];
    let failed = rig.add(old).await?[0];
    let rule = "an imported failure holds up no other task, and runs only when it is retried";
    let error = rig.admin.find_task(failed).await?.last_error;
    same(error.as_deref(), Some("no"), "it keeps its error")?;
    let next = rig.claim_soon(&lease, 1).await?;
    same(keys(&next), ["b"], rule)?;
    rig.finish(&next[0], SUCCESS).await?;
    rig.admin.retry_task(failed).await?;
    same(keys(&rig.claim_soon(&lease, 1).await?), ["a"], rule)
}
