//! The progress of running tasks.
//!
//! Each lease has rows of its own, and no write here touches a task's row. Such a write would wait
//! for `complete_in`, or fail it at `REPEATABLE READ`.

use std::collections::HashMap;

use crate::{
    Error, Progress, Status, TaskRecord,
    store::{
        Claim, LeaseId, Token,
        sql::{
            connection::Session,
            engine::Engine,
            text::{Arg, sql},
        },
    },
};

/// Replaces the rows of `lease`, and deletes those of leases that are gone.
pub(crate) async fn save(
    engine: &Engine,
    lease: LeaseId,
    tasks: &[(Claim, Progress)],
) -> Result<(), Error> {
    // They are read first, since MySQL would lock the leases for a `DELETE` that looked at them.
    let gone = sql!(
        "SELECT DISTINCT lease FROM taskwheel_progress WHERE lease NOT IN (SELECT id FROM taskwheel_leases)"
    );
    let gone = engine.read(gone).await?;
    let leases = gone.iter().map(|row| LeaseId::new(row.int("lease")));
    let delete = sql!(
        "DELETE FROM taskwheel_progress WHERE lease IN ?",
        Arg::list(leases.chain([lease]))
    );
    let cells = |&(claim, progress): &(Claim, Progress)| -> [Arg<'static>; 5] {
        let [done, total] = [progress.done, progress.total].map(|count| count.cast_signed().into());
        [
            lease.into(),
            claim.id.into(),
            claim.token.into(),
            done,
            total,
        ]
    };
    let replace = || async {
        let mut tx = engine.begin().await?;
        tx.execute(delete.clone()).await?;
        for tasks in tasks.chunks(tx.dialect.sql().max_updated_rows) {
            let insert =
                sql!("INSERT INTO taskwheel_progress (lease, task_id, token, done, total)");
            let rows = tx.dialect.rows(5, tasks.iter().flat_map(cells).collect());
            tx.execute(insert.then(rows)).await?;
        }
        engine.commit(tx).await
    };
    engine.retry(replace).await
}

/// Fills in the progress of those of `tasks` that are processing.
pub(crate) async fn attach(
    session: &mut Session<'_>,
    tasks: &mut [TaskRecord],
) -> Result<(), Error> {
    let running = tasks
        .iter_mut()
        .filter(|task| task.status == Status::Processing);
    let mut running = HashMap::<_, _>::from_iter(running.map(|task| (task.id, task)));
    if running.is_empty() {
        return Ok(());
    }
    let select = sql!(
        "SELECT task_id AS id, token, done, total FROM taskwheel_progress WHERE task_id IN ?",
        Arg::list(running.keys().copied()),
    );
    for row in session.fetch(select).await? {
        let token = Some(Token::new(row.int("token")));
        if let Some(task) = running
            .get_mut(&row.id())
            .filter(|task| task.token == token)
        {
            let [done, total] = ["done", "total"].map(|name| row.int(name).max(0).cast_unsigned());
            task.progress = Some(Progress::new(done, total));
        }
    }
    Ok(())
}
