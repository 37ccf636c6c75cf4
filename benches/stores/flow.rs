//! What serial keys and paused kinds cost their users, and everyone else.

use taskwheel::prelude::*;

use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
};

const WAITING: usize = 100_000;

pub(crate) async fn flow(backend: Backend) -> Result {
    // The line's head is of a kind that nobody handles, and the rest of the kind that is drained.
    let blocked = async |database: &Database| {
        database
            .store
            .enqueue(task_of("head", 0).serial_key("line"))
            .await?;
        fill(database, WAITING, |at| task(at).serial_key("line")).await?;
        compare(database, "100,000 behind one serial key", async || {
            usual_drain(database).await
        })
        .await
    };
    backend.with_fresh(blocked).await?;

    let paused = async |database: &Database| {
        database.store.pause_kind("paused").await?;
        fill(database, WAITING, |at| task_of("paused", at)).await?;
        compare(database, "100,000 in a paused kind", async || {
            fill(database, BACKLOG, task).await?;
            drain(consumer(database).handler(noop("paused")), BACKLOG).await
        })
        .await
    };
    backend.with_fresh(paused).await?;

    let serial = async |database: &Database| {
        compare(database, "All under 1,000 serial keys", async || {
            fill(database, BACKLOG, |at| {
                task(at).serial_key(format!("user-{}", at % 1000))
            })
            .await?;
            drain(consumer(database), BACKLOG).await
        })
        .await
    };
    backend.with_fresh(serial).await?;

    let mut shares = async || {
        let usual = backend.with_fresh(usual_drain).await?;
        Ok(usual / backend.with_fresh(drain_without_flow_control).await?)
    };
    report_share(
        "Using none of it, against a schema without it",
        median(&mut shares).await?,
    );
    Ok(())
}

async fn drain_without_flow_control(database: &Database) -> Result<f64> {
    let removal = match database.backend {
        Backend::MySql => {
            "ALTER TABLE taskwheel_tasks DROP KEY taskwheel_tasks_line, DROP KEY taskwheel_tasks_head,
                 DROP COLUMN line_key, DROP COLUMN head_key"
        }
        _ => "DROP INDEX taskwheel_tasks_line; DROP INDEX taskwheel_tasks_head",
    };
    database.execute(removal).await?;
    usual_drain(database).await
}
