//! The task that a final failure adds.

use std::{future::pending, panic::resume_unwind, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    admin::AdminRig,
    check::{Checked, lacks, one, same},
    expiry::expired,
    rig::{HOUR, Held, KIND, Rig, SUCCESS, failure, ids, retry, task},
};
use crate::{
    Consumer, FailedTask, FailureCause, HandlerSettings, NewTask, Retention, Schedule, Task,
    TaskError, TaskStoreExt, handler_fn,
    store::{ClaimRequest, Lease, PruneRequest, RecoverRequest},
};

const HOOK: &str = "alert";

impl Rig {
    async fn set_hook(&self) -> Checked {
        let answer = self.store.set_failure_hook(KIND, HOOK).await;
        match self.store.failure_hooks() {
            Some(_) => Ok(answer?),
            None => lacks("failure hooks", answer),
        }
    }

    async fn claim_hooks(&self, lease: &Lease) -> Checked<Vec<Held>> {
        Ok(self.ask(&ClaimRequest::new(lease, [(HOOK, 10)])).await?.0)
    }
}

pub(super) async fn each_way_to_fail_for_good_calls_one_hook(rig: Rig) -> Checked {
    rig.set_hook().await?;
    rig.needs_expiry().await?;
    let (lease, dying) = (rig.lease().await?, rig.lease().await?);
    rig.add([task("crashes")]).await?;
    rig.claim_one(&dying).await?;
    rig.expire(&dying).await?;
    let no_recoveries = RecoverRequest {
        max_recoveries: 0,
        ..RecoverRequest::new(10)
    };
    rig.store.recover(&no_recoveries).await?;

    let schedule = Schedule::new("nightly", "@daily").kind(KIND);
    rig.store.fire_now(&schedule).await?;
    rig.finish(&rig.claim_one(&lease).await?, retry(HOUR))
        .await?;
    rig.store.fire_now(&schedule).await?;

    let keyed = ["error", "panic", "timeout", "success"].map(task);
    let others = [
        NewTask::new(KIND, 7).key("bad_payload"),
        expired(task("expired")),
    ];
    rig.add(keyed.into_iter().chain(others)).await?;
    let work = handler_fn(KIND, |task: Task<()>| async move {
        match task.key() {
            Some("error") => Err(TaskError::permanent("it broke")),
            // Unlike `panic!`, this prints nothing.
            Some("panic") => resume_unwind(Box::new("a bug")),
            Some("timeout") => pending().await,
            _ => Ok(()),
        }
    });
    let settings = HandlerSettings::new().max_attempts(1);
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&heard);
    let hook = handler_fn(HOOK, move |hook: Task<FailedTask>| {
        log.lock().push(hook.into_payload());
        async { Ok(()) }
    });
    let consumer = Consumer::new(rig.store.clone());
    let consumer = consumer.handler(work.settings(settings.timeout(Duration::from_millis(20))));
    consumer.handler(hook).run_until_idle().await?;

    let heard = heard.lock();
    let rule = "each final failure adds one hook, which names the task and the cause";
    same(heard.len(), FailureCause::ALL.len(), rule)?;
    for &cause in FailureCause::ALL {
        let failed = one(
            Vec::from_iter(heard.iter().filter(|it| it.cause == cause)),
            rule,
        )?;
        let key = (cause != FailureCause::Superseded).then_some(cause.as_str());
        let found = (
            &*failed.kind,
            failed.key.as_deref(),
            failed.error.is_empty(),
        );
        same(found, (KIND, key, false), rule)?;
    }
    Ok(())
}

pub(super) async fn a_failed_task_is_kept_until_its_hook_ends(rig: Rig) -> Checked {
    rig.set_hook().await?;
    rig.store.set_failure_hook(HOOK, HOOK).await?;
    let lease = rig.lease().await?;
    rig.add([NewTask::new(KIND, ())]).await?;
    let held = rig.claim_one(&lease).await?;
    rig.finish(&held, failure()).await?;
    rig.settle(&held, failure()).await?;
    let hook = one(
        rig.claim_hooks(&lease).await?,
        "a repeated settle adds no second hook",
    )?;

    let prune = PruneRequest::new([KIND], Retention::default().failed(Duration::ZERO), 10);
    let rule = "a failed task is pruned only once its hook has ended";
    same(rig.store.prune(&prune).await?, 0, rule)?;
    rig.finish(&hook, failure()).await?;
    same(rig.store.prune(&prune).await?, 1, rule)?;
    same(
        ids(&rig.claim_hooks(&lease).await?),
        [],
        "a hook's own failure calls no hook",
    )
}

pub(super) async fn a_hook_is_called_for_each_failure_until_it_is_cleared(
    rig: AdminRig,
) -> Checked {
    rig.set_hook().await?;
    let (admin, lease) = (&rig.admin, rig.lease().await?);
    admin.resume_kind(KIND).await?;
    let hook_kind = admin.kind_state(KIND).await?.failure_hook;
    same(
        hook_kind.as_deref(),
        Some(HOOK),
        "a kind's state names its hook",
    )?;
    let id = rig.add([task("a")]).await?[0];
    admin.cancel_task(id).await?;
    for _ in 0..2 {
        admin.retry_task(id).await?;
        rig.finish(&rig.claim_one(&lease).await?, failure()).await?;
        let rule = "a task calls a hook each time that it fails for good, and not when cancelled";
        let hook = one(rig.claim_hooks(&lease).await?, rule)?;
        same(admin.find_task(id).await?.hook, Some(hook.task.id), rule)?;
        same(
            admin.find_task(hook.task.id).await?.hook_for,
            Some(id),
            rule,
        )?;
        rig.finish(&hook, SUCCESS).await?;
    }
    rig.store.clear_failure_hook(KIND).await?;
    admin.retry_task(id).await?;
    rig.finish(&rig.claim_one(&lease).await?, failure()).await?;
    same(
        ids(&rig.claim_hooks(&lease).await?),
        [],
        "a cleared hook is not called",
    )
}
