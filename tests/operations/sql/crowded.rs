//! A table too large to read whole, where lists take shortcuts and counts are cut or sampled.

use taskwheel::{Waiting, chrono::SubsecRound, store::SeriesRequest};

use super::*;

sql_tests! { the_answers_agree_with_the_tasks: [sqlite, postgres, mysql, mariadb] }

sql_tests! { a_crowd_of_parked_tasks_is_estimated_and_is_not_delayed: [sqlite, postgres] }

const COUNT: usize = 24_000;

/// What the test knows of a task.
struct Known {
    id: TaskId,
    kind: String,
    status: Status,
    is_fired: bool,
    created_at: DateTime<Utc>,
}

impl Known {
    fn passes(&self, filter: &TaskFilter) -> bool {
        let finished_at = self.status.is_finished().then_some(self.created_at);
        filter.kind.as_ref().is_none_or(|kind| *kind == self.kind)
            && (filter.statuses.is_empty() || filter.statuses.contains(&self.status))
            && (filter.schedule.is_none() || self.is_fired)
            && filter.since.is_none_or(|time| time <= self.created_at)
            && filter.until.is_none_or(|time| self.created_at < time)
            && filter.serial_key.is_none()
            && filter.finished_since <= finished_at
            && filter
                .finished_until
                .is_none_or(|time| finished_at.is_some_and(|at| at < time))
            && (self.status != Status::Pending
                || filter.waiting.iter().all(|&way| way == Waiting::Due))
    }
}

/// A task a second up to a minute ago, of which the last tenth still wait.
async fn fill(store: &AnyStore) -> Vec<Known> {
    let start = ago(COUNT as u32 * SECOND + MINUTE).trunc_subsecs(0);
    let describe = |at: usize| Known {
        id: TaskId::new(0),
        kind: match at {
            _ if at % 5000 == 7 => "rare".to_owned(),
            _ if at.is_multiple_of(10) => format!("minor-{}", at / 10 % 9),
            _ => "common".to_owned(),
        },
        status: match at {
            _ if at >= COUNT / 10 * 9 => Status::Pending,
            _ if at.is_multiple_of(997) => Status::Failed,
            _ => Status::Succeeded,
        },
        is_fired: at.is_multiple_of(300),
        created_at: start + at as u32 * SECOND,
    };
    let mut known = Vec::from_iter((0..COUNT).map(describe));
    // The priority and the limit on attempts carry what only plain SQL can set.
    let tasks = known.iter().map(|known| {
        let task = task(&known.kind).run_at(known.created_at);
        let task = task.max_attempts(1 + u32::from(known.is_fired));
        task.priority(match known.status {
            Status::Succeeded => 1,
            Status::Failed => 2,
            _ => 0,
        })
    });
    let enqueued = store.enqueue_all(Vec::from_iter(tasks)).await.unwrap();
    for (known, enqueued) in known.iter_mut().zip(enqueued) {
        known.id = enqueued.id();
    }
    let age = "UPDATE taskwheel_tasks SET created_at = run_at,
        status = CASE priority WHEN 1 THEN 'succeeded' WHEN 2 THEN 'failed' ELSE 'pending' END,
        finished_at = CASE WHEN priority > 0 THEN run_at END,
        schedule_name = CASE WHEN max_attempts = 2 THEN 'report' END";
    sql(store, age).await;
    known
}

async fn the_answers_agree_with_the_tasks(database: &Database) {
    let store = database.store().await.timeout(MINUTE);
    let known = fill(&store).await;
    assert_lists(&store, &known).await;
    assert_statistics(&store, &known).await;
    assert_series(&store, &known).await;
    assert_errors(&store, &known).await;
}

async fn a_crowd_of_parked_tasks_is_estimated_and_is_not_delayed(database: &Database) {
    let store = database.store().await.timeout(MINUTE);
    let soon = (0..320).map(|_| task("order").delay(60 * MINUTE));
    store.enqueue_all(soon).await.unwrap();
    let park = "INSERT INTO taskwheel_tasks (kind, payload, priority, run_at, parked_at)
        SELECT a.kind, a.payload, -1, a.run_at, a.created_at FROM taskwheel_tasks a, taskwheel_tasks b";
    sql(&store, park).await;
    let counts = store.statistics().await.unwrap().kinds.remove(0);
    assert!(counts.parked_is_estimated());
    assert_eq!((counts.parked, counts.delayed), (320 * 320, 320));
}

async fn assert_errors(store: &AnyStore, known: &[Known]) {
    let blame = "UPDATE taskwheel_tasks SET last_error = CASE kind WHEN 'rare' THEN 'needle' ELSE 'hay' END";
    sql(store, blame).await;
    let (mut request, mut pages) = (
        ListRequest::new(TaskFilter::new().error("needle")),
        Vec::new(),
    );
    while pages.is_empty() || request.cursor.is_some() {
        let page = store.list_tasks(&request).await.unwrap();
        pages.push(Vec::from_iter(page.items.iter().map(|task| task.id)));
        request.cursor = page.next;
    }
    let rare = known.iter().rev().filter(|task| task.kind == "rare");
    assert_eq!(pages.concat(), Vec::from_iter(rare.map(|task| task.id)));
    assert_eq!(pages.len(), COUNT.div_ceil(10_000));

    enqueue(store, task("rare").delay(60 * MINUTE)).await;
    let postpone =
        "UPDATE taskwheel_tasks SET status = 'pending', finished_at = NULL, attempts = 1,
        run_at = (SELECT far FROM (SELECT MAX(run_at) AS far FROM taskwheel_tasks) latest)";
    sql(store, postpone).await;
    let statistics = store.statistics().await.unwrap();
    let counts = |kind| {
        statistics
            .kind(kind)
            .map(|it| (it.retrying, it.retrying_is_partial))
    };
    assert_eq!(counts("rare"), Some((6, false)));
    assert_eq!(counts("common"), Some((20_000 / 11, true)));

    // These come last in their kind, far past those that are looked through for retries.
    let park =
        "UPDATE taskwheel_tasks SET parked_at = created_at, priority = -1 WHERE priority = 0";
    sql(store, park).await;
    let common = known.iter().filter(|task| task.kind == "common");
    let parked = common.clone().filter(|task| task.status == Status::Pending);
    let (all, parked) = (common.count() as u64, parked.count() as u64);
    let statistics = store.statistics().await.unwrap();
    let counts = statistics.kind("common").unwrap();
    assert_eq!(
        (counts.parked, counts.retrying, counts.delayed),
        (parked, all - parked, 0)
    );
}

async fn assert_lists(store: &AnyStore, known: &[Known]) {
    let (any, time) = (TaskFilter::new, |at: usize| known[at].created_at);
    let filters = [
        any().kind("rare"),
        any().kind("unknown"),
        any().kind("minor-3").status(Status::Pending),
        any().status(Status::Pending),
        any().status(Status::Succeeded),
        any().status(Status::Failed),
        any().status(Status::Failed).status(Status::Pending),
        any().schedule("report"),
        any().schedule("report").status(Status::Pending),
        any().since(time(9000)).until(time(9050)),
        any().kind("common").until(time(30)),
        any().status(Status::Failed).since(time(3000)),
        any().finished_since(time(9000)).finished_until(time(9050)),
        any().status(Status::Failed).finished_since(time(3000)),
        any().kind("minor-3").waiting(Waiting::Due),
        any().serial_key("ada").waiting(Waiting::Blocked),
        any().status(Status::Failed).waiting(Waiting::Retrying),
    ];
    for (filter, oldest_first) in filters.iter().flat_map(|it| [(it, false), (it, true)]) {
        let passing = known.iter().filter(|task| task.passes(filter));
        let mut expected = Vec::from_iter(passing.map(|task| task.id));
        if !oldest_first {
            expected.reverse();
        }
        let mut request = ListRequest::new(filter.clone()).limit(20);
        request.oldest_first = oldest_first;
        for skipped in [0, 20, 40] {
            let page = store.list_tasks(&request).await.unwrap();
            let ids = Vec::from_iter(page.items.iter().map(|task| task.id));
            let rest = &expected[skipped..];
            assert_eq!(ids, rest[..rest.len().min(20)], "{request:?}");
            assert_eq!(page.next.is_some(), rest.len() > 20, "{request:?}");
            let Some(next) = page.next else { break };
            request = request.cursor(next);
        }
    }
}

async fn assert_statistics(store: &AnyStore, known: &[Known]) {
    let statistics = store.statistics().await.unwrap();
    assert_eq!(statistics.kinds.len(), 11);
    assert_eq!(statistics.count_limit, Some(1000));
    for counts in &statistics.kinds {
        let count = |status| {
            let filter = TaskFilter::new().kind(&counts.kind).status(status);
            known.iter().filter(|task| task.passes(&filter)).count() as u64
        };
        let expected = [
            count(Status::Pending),
            count(Status::Succeeded).min(1000),
            count(Status::Failed),
        ];
        let found = [counts.due, counts.succeeded, counts.failed];
        assert_eq!(found, expected, "{}", counts.kind);
    }
    #[cfg(feature = "http")]
    {
        let page = overview(store).await;
        let total: u64 = statistics.kinds.iter().map(|kind| kind.succeeded).sum();
        let total = format!(">{},{:03}+<", total / 1000, total % 1000);
        for count in [">2,160<", ">1,000+<", &total] {
            assert_has(&page, count);
        }
    }
}

#[cfg(feature = "http")]
async fn overview(store: &AnyStore) -> String {
    use taskwheel::{
        axum::{body, http::Request},
        http::{Access, AdminRouter, Auth},
    };
    use tower::ServiceExt;

    let admin = AdminRouter::new(
        Operations::new(store.clone()),
        Auth::anyone(Access::ReadOnly),
    );
    let request = Request::get("/overview").body(body::Body::empty()).unwrap();
    let page = admin.build().oneshot(request).await.unwrap().into_body();
    String::from_utf8(body::to_bytes(page, usize::MAX).await.unwrap().into()).unwrap()
}

async fn assert_series(store: &AnyStore, known: &[Known]) {
    const HOUR: Duration = Duration::from_secs(3600);
    // Two hours have few enough tasks to count, and eight do not.
    for (hours, sampled, tolerance) in [(2, false, 0), (8, true, 50)] {
        let request = SeriesRequest::new(HOUR, hours);
        let series = store.series(&request).await.unwrap();
        assert_eq!(series.sampled, sampled);
        for point in &series.points {
            let count = |filter: TaskFilter| {
                let filter = filter.until(point.at + HOUR);
                known.iter().filter(|task| task.passes(&filter)).count() as u64
            };
            let succeeded = count(TaskFilter::new().status(Status::Succeeded).since(point.at));
            let error = point.succeeded.abs_diff(succeeded);
            assert!(error <= tolerance, "{point:?} in place of {succeeded}");
            let waiting = count(TaskFilter::new().status(Status::Pending));
            assert_eq!(point.backlog, waiting, "{point:?}");
        }
    }
}
