//! Every pair of features works, or is refused by name.

mod features;

use std::{
    collections::{HashMap, HashSet},
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use taskwheel::{FailedTask, TaskSummary, prelude::*};
use tokio::sync::mpsc;

use self::features::{Case, Ending, Feature, SHARDS};

store_tests!(every_pair_of_features_works_or_is_refused_by_name);

/// What the handlers have seen.
struct Seen {
    /// The case of each run that got to its end.
    runs: Mutex<Vec<Case>>,
    /// The failed task of each hook.
    hooks: Mutex<Vec<TaskId>>,
    awaiting_signals: mpsc::UnboundedSender<TaskId>,
}

impl Seen {
    async fn run(&self, task: &Task<Case>) -> Result<(), TaskError> {
        let case = *task.payload();
        case.work(task, || self.awaiting_signals.send(task.id()).unwrap())
            .await?;
        self.runs.lock().unwrap().push(case);
        match case.ending {
            Ending::Failure => Err(TaskError::permanent("it broke")),
            _ => Ok(()),
        }
    }
}

async fn every_pair_of_features_works_or_is_refused_by_name(store: impl TaskAdmin + Clone) {
    let target = store.enqueue(NewTask::new("other", ())).await.unwrap().id();
    let (mut accepted, mut tasks) = (Vec::new(), Vec::new());
    for case in Case::all() {
        if case.has(Feature::Child) {
            tasks.push(NewTask::new("parent", (case, target)));
        } else if case.is_refused() {
            let error = store
                .enqueue(case.task(target))
                .await
                .unwrap_err()
                .to_string();
            assert!(
                case.words().iter().all(|word| error.contains(word)),
                "{case:?}: {error}"
            );
        } else {
            tasks.extend([case.task(target), case.task(target)]);
        }
        accepted.extend((!case.is_refused()).then_some(case));
    }
    store.enqueue_all(tasks).await.unwrap();

    let (awaiting_signals, mut awaiting) = mpsc::unbounded_channel();
    let (runs, hooks) = Default::default();
    let seen = Arc::new(Seen {
        runs,
        hooks,
        awaiting_signals,
    });
    let consumer = consumer(&store, &accepted, &seen).await;
    let signal = async {
        while let Some(id) = awaiting.recv().await {
            store.signal(id, "signal", ()).await.unwrap();
        }
    };
    tokio::select! {
        result = consumer.run(pending::<()>()) => panic!("the consumer ended with {result:?}"),
        () = signal => unreachable!(),
        () = drained(&store) => {}
    }

    let (mut by_case, mut hooked) = (HashMap::<Case, Vec<TaskSummary>>::new(), Vec::new());
    for task in every_task(&store).await {
        if let Ok(case) = serde_json::from_str::<Case>(&task.payload_preview) {
            hooked.extend(
                (case.has(Feature::Hook) && task.status == Status::Failed).then_some(task.id),
            );
            by_case.entry(case).or_default().push(task);
        } else if let Ok((case, _)) = serde_json::from_str::<(Case, TaskId)>(&task.payload_preview)
        {
            let error = task.last_error.unwrap_or_default();
            let is_named = case.words().iter().all(|word| error.contains(word));
            let expected = if case.is_refused() {
                Status::Failed
            } else {
                Status::Succeeded
            };
            assert_eq!(
                (task.status, is_named),
                (expected, case.is_refused()),
                "{case:?}: {error}"
            );
        }
    }
    let runs = seen.runs.lock().unwrap();
    for case in accepted {
        check(
            case,
            &by_case[&case],
            runs.iter().filter(|&&it| it == case).count(),
        );
    }
    let mut hooks = seen.hooks.lock().unwrap();
    hooks.sort();
    hooked.sort();
    assert_eq!(*hooks, hooked);
}

/// Checks the tasks of `case`, and the number of their runs that got to the end.
fn check(case: Case, tasks: &[TaskSummary], runs: usize) {
    let copies = case.tasks_of_two();
    let (all, running) = match (case.ending, case.has(Feature::Shards)) {
        (Ending::Expiry, _) => (copies, 0),
        (_, true) => (copies * (1 + SHARDS as usize), copies * SHARDS as usize),
        (_, false) => (copies, copies),
    };
    let running = if case.waits_in_a_batch() { 0 } else { running };
    assert_eq!((tasks.len(), runs), (all, running), "{case:?}: {tasks:#?}");
    for task in tasks {
        let error = task.last_error.as_deref().unwrap_or_default();
        let is_right = match case.ending {
            Ending::Expiry => error.contains("expired"),
            _ if case.waits_in_a_batch() => error.contains("a batch handler cannot"),
            Ending::Failure => error == "it broke" || error.contains("shards, 2 failed"),
            Ending::Success => task.status == Status::Succeeded,
        };
        assert!(is_right, "{case:?}: {task:#?}");
    }
}

/// Gives the kind of each of `cases` its settings and a handler.
async fn consumer<S: TaskAdmin + Clone>(
    store: &S,
    cases: &[Case],
    seen: &Arc<Seen>,
) -> Consumer<S> {
    let parent = handler_fn("parent", async |task: Task<(Case, TaskId)>| {
        let (case, target) = *task.payload();
        let children = task
            .spawn_all("children", [case.task(target), case.task(target)])
            .await?;
        children.join().await.map(drop)
    });
    let log = Arc::clone(seen);
    let hook = handler_fn("hook", move |task: Task<FailedTask>| {
        log.hooks.lock().unwrap().push(task.payload().id);
        async { Ok(()) }
    });
    let other = handler_fn("other", async |_: Task<()>| Ok(()));
    let consumer = Consumer::new(store.clone()).concurrency(200);
    let mut consumer = consumer.handler(parent).handler(hook).handler(other);

    let mut kinds = HashSet::new();
    for case in cases.iter().filter(|case| kinds.insert(case.kind())) {
        let (kind, seen) = (case.kind(), Arc::clone(seen));
        store.set_limits(&kind, case.limits()).await.unwrap();
        if case.has(Feature::Hook) {
            store.set_failure_hook(&kind, "hook").await.unwrap();
        }
        let settings = HandlerSettings::new().retry(RetryPolicy::fixed(Duration::ZERO));
        consumer = if case.has(Feature::Batch) {
            let handler = batch_fn(kind, move |batch: TaskBatch<Case>| {
                let seen = Arc::clone(&seen);
                async move {
                    for task in &batch {
                        if let Err(error) = seen.run(task).await {
                            batch.fail(task, error);
                        }
                    }
                    Ok(())
                }
            });
            consumer.batch_handler(handler.settings(settings))
        } else {
            let handler = handler_fn(kind, move |task: Task<Case>| {
                let seen = Arc::clone(&seen);
                async move { seen.run(&task).await }
            });
            consumer.handler(handler.settings(settings))
        };
    }
    consumer
}

/// Waits until every task has ended, for as long as tasks go on ending.
async fn drained(store: &impl TaskAdmin) {
    let unfinished = TaskFilter::new()
        .status(Status::Pending)
        .status(Status::Processing);
    let first = async || {
        store
            .list_tasks(&ListRequest::new(unfinished.clone()))
            .await
            .unwrap()
            .items
    };
    while let before = first().await
        && !before.is_empty()
    {
        let progress = async {
            while first().await == before {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        let progress = tokio::time::timeout(Duration::from_secs(90), progress).await;
        assert!(progress.is_ok(), "these are stranded: {before:#?}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn every_task(store: &impl TaskAdmin) -> Vec<TaskSummary> {
    let (mut request, mut tasks) = (ListRequest::new(TaskFilter::new()).limit(1000), Vec::new());
    loop {
        let page = store.list_tasks(&request).await.unwrap();
        tasks.extend(page.items);
        request.cursor = page.next;
        if page.next.is_none() {
            return tasks;
        }
    }
}
