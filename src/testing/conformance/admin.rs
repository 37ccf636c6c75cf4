//! The store under test as a [`TaskAdmin`], and the cases that only read.

use std::{ops::Deref, sync::Arc, time::Duration};

use super::{
    check::{Checked, holds, invalid, one, same},
    rig::{HOUR, KIND, Rig, SUCCESS, failure, retry, task},
};
use crate::{
    Error, Fired, ListRequest, NewTask, Overlap, Schedule, Status, TaskAdmin, TaskFilter, TaskId,
    TaskStoreExt, TaskSummary,
    store::{Lease, Outcome, SeriesRequest},
};

#[derive(Clone)]
pub(super) struct AdminRig {
    rig: Rig,
    pub(super) admin: Arc<dyn TaskAdmin>,
}

impl AdminRig {
    pub(super) fn new(store: impl TaskAdmin) -> Self {
        let admin = Arc::new(store);
        let rig = Rig::new(Arc::clone(&admin));
        Self { rig, admin }
    }

    /// Adds a task in each status, in the order of [`Status::ALL`] and with its status as its key.
    pub(super) async fn one_of_each(&self, lease: &Lease) -> Checked<Vec<TaskId>> {
        let mut ids = self.add([task(Status::Pending).delay(HOUR)]).await?;
        for outcome in [
            None,
            Some(SUCCESS),
            Some(failure()),
            Some(Outcome::Cancelled),
        ] {
            let status = outcome.as_ref().map_or(Status::Processing, Outcome::status);
            ids.extend(self.add([task(status)]).await?);
            let held = self.claim_one(lease).await?;
            if let Some(outcome) = outcome {
                self.finish(&held, outcome).await?;
            }
        }
        Ok(ids)
    }

    /// The ids on every page of a list.
    pub(super) async fn listed(&self, mut request: ListRequest) -> Checked<Vec<TaskId>> {
        let mut ids = Vec::new();
        loop {
            let page = self.admin.list_tasks(&request).await?;
            holds(
                page.items.len() <= request.limit,
                &page,
                "a page keeps within its limit",
            )?;
            ids.extend(page.items.iter().map(|task| task.id));
            if page.next.is_none() {
                return Ok(ids);
            }
            request.cursor = page.next;
        }
    }
}

impl Deref for AdminRig {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

pub(super) async fn a_task_is_found_whole_and_listed_in_brief(rig: AdminRig) -> Checked {
    let (lease, payload) = (rig.lease().await?, "错".repeat(100_000));
    let new = NewTask::new(KIND, &payload)
        .key("Ada")
        .priority(3)
        .max_attempts(7);
    let id = one(rig.add([new]).await?, "one task has one id")?;
    rig.finish(&rig.claim_one(&lease).await?, retry(Duration::ZERO))
        .await?;
    rig.finish(&rig.claim_one(&lease).await?, SUCCESS).await?;

    let found = rig.admin.find_task(id).await?;
    let rule = "a task is found as it was enqueued and settled";
    same(&found.payload, &format!("\"{payload}\""), rule)?;
    same(
        (
            found.priority,
            found.max_attempts,
            found.status,
            found.attempts,
        ),
        (3, Some(7), Status::Succeeded, 2),
        rule,
    )?;
    let history = found
        .history()
        .into_iter()
        .map(|run| (run.number, run.consumer, run.error));
    let expected = [
        (1, lease.consumer.clone(), Some("it broke".to_owned())),
        (2, lease.consumer, None),
    ];
    same(
        Vec::from_iter(history),
        expected,
        "a task's history has each run",
    )?;
    same(
        &rig.admin.find_task_by_key(KIND, "Ada").await?,
        &found,
        rule,
    )?;

    let page = rig
        .admin
        .list_tasks(&ListRequest::new(TaskFilter::new()))
        .await?;
    same(
        page.items,
        [TaskSummary::from(&found)],
        "a list shows each task's summary",
    )?;
    for (kind, key) in [(KIND, "ada"), (KIND, "Ada "), ("JOB", "Ada"), (KIND, "A%")] {
        let found = rig.admin.find_task_by_key(kind, key).await;
        holds(
            matches!(found, Err(Error::NotFound(_))),
            found,
            "kinds and keys are compared exactly",
        )?;
    }
    invalid(rig.admin.find_task_by_key(KIND, "\0").await, "key")
}

pub(super) async fn a_list_is_filtered_and_paged(rig: AdminRig) -> Checked {
    rig.one_of_each(&rig.lease().await?).await?;
    rig.pass(Duration::from_millis(2)).await?;
    let middle = rig.now().await?;
    let schedule = Schedule::new("it's nightly", "@daily")
        .kind("other")
        .overlap(Overlap::Allow);
    let mut fired = Fired::Moved;
    for n in 0..3 {
        fired = rig.store.fire_now(&schedule).await?;
        rig.add([
            task(n).priority(n),
            NewTask::new("other", ()).key(n.to_string()),
        ])
        .await?;
    }
    let mut all = Vec::new();
    for id in rig
        .listed(ListRequest::new(TaskFilter::new()).oldest_first())
        .await?
    {
        all.push(rig.admin.find_task(id).await?);
    }
    holds(
        all.len() == 14 && all.is_sorted_by_key(|task| task.id),
        &all,
        "with no filter, every task is listed",
    )?;

    let any = TaskFilter::new;
    let by_status = Status::ALL.iter().map(|&status| any().status(status));
    let filters = [
        any().kind(KIND),
        any().kind("JOB"),
        any().key("1"),
        any().kind(KIND).key("1"),
        any().kind(KIND).key("1").status(Status::Failed),
        any().kind("other").status(Status::Pending),
        any().status(Status::Failed).status(Status::Pending),
        any().schedule(schedule.name()),
        any().schedule(schedule.name()).status(Status::Failed),
        any().since(middle),
        any().until(middle).kind(KIND),
        any().since(all[2].created_at).until(all[7].created_at),
        any().ids([all[9].id, all[0].id, all[3].id, all[3].id, TaskId::new(-1)]),
        any().ids([]),
    ];
    for filter in by_status.chain(filters) {
        let rule = format!("a list has each task once, in order, that passes {filter:?}");
        let mut expected = Vec::from_iter(
            all.iter()
                .filter(|task| filter.matches(task))
                .map(|task| task.id),
        );
        let request = ListRequest::new(filter).limit(2);
        same(
            &rig.listed(request.clone().oldest_first()).await?,
            &expected,
            &rule,
        )?;
        expected.reverse();
        same(rig.listed(request).await?, expected, &rule)?;
    }

    let names = [schedule.name().to_owned(), "unknown".to_owned()];
    let rule = "`latest_tasks` has the newest task of each schedule";
    same(
        Fired::Enqueued(one(rig.admin.latest_tasks(&names).await?, rule)?.id),
        fired,
        rule,
    )?;
    for limit in [0, ListRequest::MAX_LIMIT + 1] {
        invalid(
            rig.admin
                .list_tasks(&ListRequest::new(any()).limit(limit))
                .await,
            "limit",
        )?;
    }
    Ok(())
}

pub(super) async fn statistics_count_each_task_once(rig: AdminRig) -> Checked {
    same(
        rig.admin.statistics().await?.kinds,
        [],
        "an empty store has no kinds",
    )?;
    let (lease, dying) = (rig.lease().await?, rig.lease().await?);
    let ran_twice = rig.add([task("rerun")]).await?[0];
    rig.claim_one(&dying).await?;
    rig.crash(&dying).await?;
    rig.finish(&rig.claim_one(&lease).await?, SUCCESS).await?;
    let last = rig.one_of_each(&lease).await?[4];
    let blocked = u64::from(rig.store.capabilities().serial_keys);
    if blocked > 0 {
        rig.add(["head", "next"].map(|key| task(key).serial_key("line")))
            .await?;
        rig.claim_soon(&lease, 1).await?;
    }
    let long_ago = rig.now().await? - HOUR;
    rig.add([
        task("old").run_at(long_ago).priority(-1),
        task("new"),
        NewTask::new("Other", ()).delay(HOUR),
    ])
    .await?;

    let statistics = rig.admin.statistics().await?;
    let counts = statistics.kinds.iter().map(|it| {
        (
            &*it.kind,
            [
                it.due,
                it.delayed,
                it.blocked,
                it.processing,
                it.succeeded,
                it.failed,
                it.cancelled,
            ],
        )
    });
    let expected = [
        ("Other", [0, 1, 0, 0, 0, 0, 0]),
        (KIND, [2, 1, blocked, 1 + blocked, 2, 1, 1]),
    ];
    same(
        Vec::from_iter(counts),
        expected,
        "each task is in one count of its kind",
    )?;

    let (other, job) = (&statistics.kinds[0], &statistics.kinds[1]);
    let age = (statistics.now - long_ago).to_std().ok();
    same(
        [other.oldest_due_age, job.oldest_due_age],
        [None, age],
        "the oldest due task may have any priority",
    )?;
    same(
        [other.ran_twice, job.ran_twice],
        [None, Some(ran_twice)],
        "a task that finished after a recovery is named",
    )?;
    let finished_at = rig.admin.find_task(last).await?.finished_at;
    same(
        job.last_finished_at,
        finished_at,
        "the statistics tell when a task last finished",
    )
}

pub(super) async fn a_series_is_worked_out_from_the_tasks(rig: AdminRig) -> Checked {
    const SECOND: Duration = Duration::from_secs(1);
    let lease = rig.lease().await?;
    let mut ids = rig.one_of_each(&lease).await?;
    ids.extend(
        rig.add([task("slow"), task("waiting"), NewTask::new("other", ())])
            .await?,
    );
    rig.pass(SECOND).await?;
    rig.finish(&rig.claim_one(&lease).await?, SUCCESS).await?;

    let seconds = SeriesRequest::new(SECOND, 300);
    for request in [
        seconds.clone().kind(KIND),
        seconds,
        SeriesRequest::new(SECOND, 1),
        SeriesRequest::default(),
    ] {
        let series = rig.admin.series(&request).await?;
        let mut expected = request.empty(series.now)?;
        for &id in &ids {
            let task = rig.admin.find_task(id).await?;
            if request.kind.as_ref().is_none_or(|kind| *kind == task.kind) {
                expected.count(&task);
            }
        }
        let rule = "a series counts each task as `Series::count` does";
        same(series.points.len(), request.points, rule)?;
        for (found, expected) in series.points.iter().zip(&expected.points) {
            same(found, expected, rule)?;
        }
    }
    invalid(
        rig.admin
            .series(&SeriesRequest::new(Duration::ZERO, 1))
            .await,
        "step",
    )
}

pub(super) async fn only_live_consumers_are_listed(rig: AdminRig) -> Checked {
    let (lease, dying) = (Lease::new(["a, \"b\"", "错"], HOUR), rig.lease().await?);
    rig.store.open_lease(&lease).await?;
    rig.expire(&dying).await?;
    let before = rig.now().await?;
    rig.store.renew(&lease).await?;

    let rule = "a consumer is listed, as its lease describes it, until that expires";
    let live = one(rig.admin.consumers().await?, rule)?;
    holds(
        (before..=rig.now().await?).contains(&live.renewed_at),
        &live,
        "a renewal is shown",
    )?;
    same(
        (live.lease, live.name, live.host, live.kinds),
        (lease.id, lease.consumer, lease.host, lease.kinds),
        rule,
    )
}
