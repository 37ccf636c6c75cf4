//! The operators' table of schedules.

use super::cursors;
use crate::{
    Error, Schedule, ScheduleField,
    store::sql::{
        engine::Engine,
        text::{Arg, MAX_NAMES, Row, Sql, may_be_stored, sql},
    },
};

const COLUMNS: [&str; 18] = [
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
    "starts_at",
    "ends_at",
    "exclusions",
    "jitter",
    "shards",
    "declaration",
];

pub(crate) async fn all(engine: &Engine) -> Result<Vec<Schedule>, Error> {
    let rows = engine.read(select().then(sql!("ORDER BY name"))).await?;
    Ok(rows.iter().map(schedule).collect())
}

pub(crate) async fn named(engine: &Engine, names: &[String]) -> Result<Vec<Schedule>, Error> {
    let names: Vec<_> = names.iter().filter(|name| may_be_stored(name)).collect();
    let mut schedules = Vec::new();
    for names in names.chunks(MAX_NAMES) {
        let named = select().then(sql!("WHERE name IN ?", Arg::list(names.iter().copied())));
        schedules.extend(engine.read(named).await?.iter().map(schedule));
    }
    Ok(schedules)
}

pub(crate) async fn revision(engine: &Engine) -> Result<Option<u64>, Error> {
    let query = Sql::new(
        engine.connections.dialect.sql().schedule_revision,
        Vec::new(),
    );
    let row = engine.read(query).await?.pop();
    Ok(row
        .and_then(|row| row.maybe_int("revision"))
        .map(i64::cast_unsigned))
}

/// The name of something that an edit sets and that an older scheduler would ignore.
pub(crate) fn fenced_feature(
    current: Option<&Schedule>,
    new: Option<&Schedule>,
) -> Option<&'static str> {
    let new = new?;
    let sets = |field| {
        !new.field(field).is_empty() && current.is_none_or(|it| it.field(field) != new.field(field))
    };
    if new.fixed_delay().is_some() && sets(ScheduleField::Cron) {
        return Some("@after");
    }
    let mut later_fields = ScheduleField::ALL[ScheduleField::BASIC.len()..]
        .iter()
        .copied();
    later_fields
        .find(|&field| sets(field))
        .map(ScheduleField::as_str)
}

/// Stores `new` in place of `current`, and answers `false` if that is not what is stored.
pub(crate) async fn swap(
    engine: &Engine,
    name: &str,
    current: Option<&Schedule>,
    new: Option<&Schedule>,
) -> Result<bool, Error> {
    // A missing row cannot be locked. Of two inserts one fails, tries again and finds the other.
    let swap = || async {
        let mut tx = engine.begin().await?;
        let stored = tx
            .fetch(select().then(sql!("WHERE name = ? {Lock}", name)))
            .await?;
        let is_unchanged = stored.first().map(schedule).as_ref() == current;
        if is_unchanged {
            tx.execute(write(name, current.is_some(), new)).await?;
            let now = tx.now().await?;
            cursors::update(&mut tx, name, |cursor| {
                cursor.record_edit(current, new, now)
            })
            .await?;
        }
        engine.commit(tx).await.map(|()| is_unchanged)
    };
    engine.connections.retry_race(swap).await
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
        new.get_starts_at().into(),
        new.get_ends_at().into(),
        new.get_except().into(),
        new.get_jitter().into(),
        new.get_shards().into(),
        new.get_declaration().into(),
    ];
    if exists {
        let update = format!(
            "UPDATE taskwheel_schedules SET {} = ?",
            COLUMNS.join(" = ?, ")
        );
        return Sql::new(update, cells).then(sql!("WHERE name = ?", name));
    }
    let columns = COLUMNS.join(", ");
    sql!("INSERT INTO taskwheel_schedules ({columns})").then(Sql::values(COLUMNS.len(), cells))
}

fn select() -> Sql<'static> {
    let columns = COLUMNS.join(", ");
    sql!("SELECT {columns} FROM taskwheel_schedules")
}

fn schedule(row: &Row) -> Schedule {
    Schedule::new("", row.text("cron"))
        .with_exact_name(row.text("name"))
        .dialect(row.text("dialect"))
        .timezone(row.text("timezone"))
        .enabled(row.flag("enabled"))
        .kind(row.text("kind"))
        .payload_json(row.maybe_json("payload").unwrap_or_default())
        .max_attempts(row.maybe_count("max_attempts"))
        .group(row.text("group_name"))
        .description(row.text("description"))
        .overlap(row.text("overlap"))
        .misfire(row.text("misfire"))
        .with_field(ScheduleField::StartsAt, row.text("starts_at"))
        .with_field(ScheduleField::EndsAt, row.text("ends_at"))
        .except(row.text("exclusions"))
        .with_field(ScheduleField::Jitter, row.text("jitter"))
        .shards(row.maybe_count("shards"))
        .declaration(row.maybe_text("declaration"))
}
