//! The operators' table of schedules.

use async_trait::async_trait;
use futures::stream::BoxStream;

use super::{
    SqlStore,
    row::Row,
    session::Session,
    statement::{Arg, MAX_NAMES, Sql, sql},
};
use crate::{BoxError, Error, Schedule, ScheduleSource, ScheduleStore};

const COLUMNS: [&str; 12] = [
    "name",
    "cron",
    "dialect",
    "timezone",
    "enabled",
    "kind",
    "payload",
    "max_attempts",
    "group_name",
    "description",
    "overlap",
    "misfire",
];

#[async_trait]
impl<P: Send + Sync + 'static> ScheduleSource for SqlStore<P> {
    async fn schedules(&self) -> Result<Vec<Schedule>, BoxError> {
        let engine = &self.engine;
        Ok(engine
            .retry(|| async { load(&mut engine.reader().await?, sql!("ORDER BY name")).await })
            .await?)
    }

    async fn schedules_named(&self, names: &[String]) -> Result<Vec<Schedule>, BoxError> {
        let (engine, mut schedules) = (&self.engine, Vec::new());
        // PostgreSQL would refuse the whole statement for a NUL, which no stored name holds.
        let names: Vec<_> = names.iter().filter(|name| !name.contains('\0')).collect();
        for names in names.chunks(MAX_NAMES) {
            let named = sql!("WHERE name IN ?", Arg::list(names.iter().copied()));
            schedules.extend(
                engine
                    .retry(|| async { load(&mut engine.reader().await?, named.clone()).await })
                    .await?,
            );
        }
        Ok(schedules)
    }

    async fn revision(&self) -> Result<Option<u64>, BoxError> {
        let (engine, revision) = (
            &self.engine,
            self.engine.adapter.phrases().schedule_revision,
        );
        let row = engine
            .retry(|| async { engine.reader().await?.fetch_one(sql!(revision)).await })
            .await?;
        Ok(row.maybe_int(0).map(i64::cast_unsigned))
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.engine.schedule_changes.listen(())
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> ScheduleStore for SqlStore<P> {
    async fn swap_schedule(
        &self,
        name: &str,
        current: Option<&Schedule>,
        new: Option<&Schedule>,
    ) -> Result<bool, Error> {
        let engine = &self.engine;
        engine.capabilities.check_payload_of(new)?;
        // A missing row cannot be locked. Of two inserts one fails, tries again and finds the other.
        let swap = || async {
            let mut tx = engine.transaction().await?;
            let stored = load(&mut tx, sql!("WHERE name = ? {lock}", name))
                .await?
                .pop();
            let is_unchanged = stored.as_ref() == current;
            if is_unchanged {
                tx.execute(write(name, current.is_some(), new)).await?;
            }
            tx.commit().await.map(|()| is_unchanged)
        };
        engine
            .retry(swap)
            .await
            .inspect(|_| engine.schedule_changes.ring(()))
    }
}

fn write<'a>(name: &'a str, exists: bool, new: Option<&'a Schedule>) -> Sql<'a> {
    let Some(new) = new else {
        return sql!("DELETE FROM taskwheel_schedules WHERE name = ?", name);
    };
    let cells = vec![
        name.into(),
        new.get_cron().into(),
        new.get_dialect().into(),
        new.get_timezone().into(),
        new.is_enabled().into(),
        new.get_kind().into(),
        new.get_payload_json().into(),
        new.get_max_attempts().into(),
        new.get_group().into(),
        new.get_description().into(),
        new.get_overlap().into(),
        new.get_misfire().into(),
    ];
    if exists {
        let update = format!(
            "UPDATE taskwheel_schedules SET {} = ?",
            COLUMNS.join(" = ?, ")
        );
        return Sql::new(update, cells).then(sql!("WHERE name = ?", name));
    }
    let insert = sql!(format!(
        "INSERT INTO taskwheel_schedules ({})",
        COLUMNS.join(", ")
    ));
    insert.then(super::adapter::values(COLUMNS.len(), cells))
}

async fn load(session: &mut Session<'_>, rest: Sql<'_>) -> Result<Vec<Schedule>, Error> {
    let select = sql!(format!(
        "SELECT {} FROM taskwheel_schedules",
        COLUMNS.join(", ")
    ));
    Ok(session
        .fetch(select.then(rest))
        .await?
        .iter()
        .map(|row| schedule(&**row))
        .collect())
}

fn schedule(row: &(dyn Row + 'static)) -> Schedule {
    Schedule::new("", row.text(1))
        .with_exact_name(row.text(0))
        .dialect(row.text(2))
        .timezone(row.text(3))
        .enabled(row.flag(4))
        .kind(row.text(5))
        .payload_json(row.maybe_json(6).unwrap_or_default())
        .max_attempts(row.maybe_count(7))
        .group(row.text(8))
        .description(row.text(9))
        .overlap(row.text(10))
        .misfire(row.text(11))
}
