//! How long a migration of large tables keeps their writers waiting.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use taskwheel::AnyStore;
use tokio::time::sleep;

use crate::{
    Result,
    backend::{Backend, Database},
    report,
};

/// Doubling one row this often makes just over a million.
const DOUBLINGS: u32 = 20;
const WRITERS: i64 = 4;

/// Today's store cannot open version 1, so the load is plain SQL with the shape of 0.1.0's.
pub(crate) async fn upgrade(backend: Backend) -> Result {
    let measure = async |database: &Database| {
        fill_version_1(database).await?;
        let usual = longest_enqueue(database, async {
            sleep(Duration::from_secs(3)).await;
            Ok(())
        });
        report_millis("Longest enqueue before the migration", usual.await?);
        let migration = async {
            let began = Instant::now();
            taskwheel::connect(&database.url).await?.close().await;
            report_millis("Migration of a million tasks", began.elapsed());
            Ok(())
        };
        let during = longest_enqueue(database, migration).await?;
        report_millis("Longest enqueue during the migration", during);
        Ok(())
    };
    backend.with_unmigrated(measure).await
}

/// A million tasks, and as many nudges, since version 2 has an index on those.
async fn fill_version_1(database: &Database) -> Result {
    let all = AnyStore::migration_sql(&database.url)?;
    let later = AnyStore::upgrade_sql(&database.url, 1)?;
    let first = all.strip_suffix(&later).ok_or("no version 1")?;
    database.execute(first).await?;
    database.execute(enqueue_sql(0)).await?;
    for _ in 0..DOUBLINGS {
        let double = "INSERT INTO taskwheel_tasks (kind, payload) SELECT kind, payload FROM taskwheel_tasks;
            INSERT INTO taskwheel_nudges (serial_key) SELECT CONCAT('line-', id) FROM taskwheel_nudges";
        database.execute(double).await?;
    }
    Ok(())
}

fn enqueue_sql(line: i64) -> String {
    format!(
        "INSERT INTO taskwheel_tasks (kind, payload, serial_key, blocked) VALUES ('noop', '\"{}\"', 'line-{line}', 1);
         INSERT INTO taskwheel_nudges (serial_key) VALUES ('line-{line}')",
        "x".repeat(98)
    )
}

/// Runs `work` while writers enqueue tasks and update old ones.
async fn longest_enqueue(
    database: &Database,
    work: impl Future<Output = Result>,
) -> Result<Duration> {
    let (longest, is_over) = (Cell::new(Duration::ZERO), Cell::new(false));
    let write = async |writer| -> Result {
        while !is_over.get() {
            let began = Instant::now();
            database.execute(enqueue_sql(writer)).await?;
            longest.set(longest.get().max(began.elapsed()));
            let id = fastrand::u32(..1 << DOUBLINGS);
            let update = format!("UPDATE taskwheel_tasks SET attempts = 1 WHERE id = {id}");
            database.execute(update).await?;
            sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    };
    let work = async {
        let outcome = work.await;
        is_over.set(true);
        outcome
    };
    tokio::try_join!(work, try_join_all((0..WRITERS).map(write)))?;
    Ok(longest.get())
}

fn report_millis(label: &str, time: Duration) {
    report(format_args!("{label}, ms"), time.as_millis());
}
