//! Forgetting payloads, and keeping their tasks.

use std::time::Duration;

use super::{
    admin::AdminRig,
    check::{Checked, lacks, same},
    rig::{HOUR, KIND, Rig, SUCCESS, failure},
};
use crate::{
    Consumer, NewTask, Retention, Status, Task, handler_fn,
    store::{Outcome, PruneRequest},
};

fn after(period: Duration) -> Retention {
    Retention::default().payloads(period)
}

impl Rig {
    async fn needs_payload_retention(&self) -> Checked {
        if self.store.capabilities().payload_retention {
            return Ok(());
        }
        let consumer = Consumer::new(self.store.clone()).retention(after(HOUR));
        let consumer = consumer.handler(handler_fn(KIND, |_: Task<()>| async { Ok(()) }));
        lacks("payload retention", consumer.run_until_idle().await)
    }
}

pub(super) async fn history_that_comes_after_a_prune_is_emptied_by_the_next(rig: Rig) -> Checked {
    rig.needs_payload_retention().await?;
    let long_ago = rig.needs_imports().await? - HOUR * 2;
    let request = PruneRequest::new([KIND], after(HOUR), 100);
    for _ in 0..2 {
        rig.add([NewTask::new(KIND, "Ada").already_succeeded(long_ago)])
            .await?;
        let rule = "a prune counts each payload that it empties, whenever its task was stored";
        same(rig.store.prune(&request).await?, 1, rule)?;
    }
    Ok(())
}

pub(super) async fn the_payloads_of_old_successes_are_emptied(rig: AdminRig) -> Checked {
    rig.needs_payload_retention().await?;
    let (lease, mut ids) = (rig.lease().await?, Vec::new());
    let job = || NewTask::new(KIND, "Ada");
    for (task, outcome) in [
        (job().key("paid"), SUCCESS),
        (job(), SUCCESS),
        (job(), SUCCESS),
        (job(), failure()),
        (job(), Outcome::Cancelled),
    ] {
        ids.extend(rig.add([task]).await?);
        rig.finish(&rig.claim_one(&lease).await?, outcome).await?;
    }
    ids.extend(rig.add([job()]).await?);
    rig.pass(Duration::ZERO).await?;

    let prune = async |kind, period, limit| {
        let request = PruneRequest::new([kind], after(period), limit);
        rig.store.prune(&request).await
    };
    for (kind, period, limit, expected, rule) in [
        (KIND, HOUR, 100, 0, "the period counts from the success"),
        (KIND, Duration::MAX, 100, 0, "a huge period must not wrap"),
        (
            "other",
            Duration::ZERO,
            100,
            0,
            "only the kinds asked are pruned",
        ),
        (KIND, Duration::ZERO, 1, 1, "a prune must stop at its limit"),
        (KIND, Duration::ZERO, 100, 2, "every old success is emptied"),
        (
            KIND,
            Duration::ZERO,
            100,
            0,
            "an empty payload counts no more",
        ),
    ] {
        same(prune(kind, period, limit).await?, expected, rule)?;
    }
    let mut payloads = Vec::new();
    for id in ids {
        payloads.push(rig.admin.find_task(id).await?.payload);
    }
    let expected = [["null"; 3], ["\"Ada\""; 3]].concat();
    same(
        payloads,
        expected,
        "a task that may run again keeps its payload",
    )?;
    let rule = "a task keeps its key when it loses its payload";
    same(rig.status("paid").await?, Status::Succeeded, rule)
}
