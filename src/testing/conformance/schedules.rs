//! Keeping and editing schedules.

use std::sync::Arc;

use super::check::{Checked, Stop, holds, invalid, race, same};
use crate::{
    Dialect, Error, Misfire, Overlap, Schedule, ScheduleField, ScheduleStore,
    task::limits::{MAX_COUNT, NAME_BYTES},
};

type Store = Arc<dyn ScheduleStore>;

fn plain(name: &str) -> Schedule {
    Schedule::new(name, "0 2 * * *")
}

/// One edit of each field.
const EDITS: [fn(Schedule) -> Schedule; 11] = [
    |schedule| schedule.cron("0 0 9 ? * MON"),
    |schedule| schedule.dialect(Dialect::Quartz),
    |schedule| schedule.timezone("America/Argentina/ComodRivadavia"),
    |schedule| schedule.enabled(false),
    |schedule| schedule.kind("报告 'kind'"),
    |schedule| schedule.payload_json(r#"{"z": 18446744073709551615,  "a": "\u0000 😀"}"#),
    |schedule| schedule.max_attempts(MAX_COUNT),
    |schedule| schedule.group("财务"),
    |schedule| schedule.description("'; DROP TABLE schedules; --\n\\ 😀".repeat(100)),
    |schedule| schedule.overlap(Overlap::Allow),
    |schedule| schedule.misfire(Misfire::All),
];

pub(super) async fn a_schedule_comes_back_as_it_was_saved(store: Store) -> Checked {
    same(
        store.schedules().await?,
        [],
        "a fresh store has no schedule",
    )?;
    let mut full = plain("full");
    for (field, edit) in EDITS.into_iter().enumerate() {
        full = edit(full);
        store.save(full.clone()).await?;
        let rule = format!("every field must come back as it was saved, and edit {field} did not");
        same(&store.schedule("full").await?, &full, &rule)?;
    }

    let longest = "n".repeat(NAME_BYTES);
    let mut saved =
        Vec::from(["report", "Report", "réport", "r_port", "😀", "😁", &longest].map(plain));
    for schedule in &saved {
        let is_added = store.declare(schedule.clone()).await?;
        holds(is_added, schedule, "names must be compared byte for byte")?;
    }
    let named = store
        .schedules_named(&["Report".into(), "absent".into()])
        .await?;
    same(
        named,
        [plain("Report")],
        "`schedules_named` must answer with exactly those named",
    )?;
    same(
        store.schedules_named(&[]).await?,
        [],
        "no name finds no schedule",
    )?;

    invalid(store.save(plain("bad").cron("61 * * * *")).await, "cron")?;
    invalid(
        store.declare(plain("bad").timezone("Mars")).await,
        "timezone",
    )?;
    saved.push(full);
    let mut listed = store.schedules().await?;
    for schedules in [&mut listed, &mut saved] {
        schedules.sort_by(|a, b| a.name().cmp(b.name()));
    }
    same(
        listed,
        saved,
        "`schedules` must list all that were saved, disabled ones included",
    )?;

    store.save(plain("full")).await?;
    same(
        store.schedule("full").await?,
        plain("full"),
        "a save must clear what it leaves out",
    )
}

pub(super) async fn a_calendar_is_kept_or_refused_by_name(store: Store) -> Checked {
    for (field, text) in [
        (ScheduleField::StartsAt, "2001-02-03T04:05:06.789Z"),
        (ScheduleField::EndsAt, "2001-02-03"),
        (
            ScheduleField::Except,
            "2030-05-01 # 劳动节\n* * * * SAT,SUN",
        ),
        (ScheduleField::Jitter, "1m 30s"),
        (ScheduleField::Shards, "1000"),
    ] {
        let schedule = plain(field.as_str()).with_field(field, text);
        let declared = store.declare(schedule.clone()).await;
        if !store.kept_fields().contains(&field) {
            invalid(declared, field.as_str())?;
            continue;
        }
        declared?;
        let rule = "each field that a store says it keeps must come back as it was saved";
        same(store.schedule(field.as_str()).await?, schedule, rule)?;
    }
    Ok(())
}

pub(super) async fn a_swap_needs_the_current_schedule(store: Store) -> Checked {
    let (old, new) = (plain("a"), plain("a").group("new"));
    let rule = "a swap must take place if, and only if, `current` equals what is stored";
    same(
        store.swap_schedule("a", Some(&old), Some(&new)).await?,
        false,
        rule,
    )?;
    same(
        store.swap_schedule("a", None, Some(&old)).await?,
        true,
        rule,
    )?;
    same(
        store.swap_schedule("a", Some(&old), Some(&old)).await?,
        true,
        rule,
    )?;
    same(
        store.swap_schedule("a", None, Some(&new)).await?,
        false,
        rule,
    )?;
    for other in EDITS.map(|edit| edit(old.clone())) {
        same(
            store.swap_schedule("a", Some(&other), Some(&new)).await?,
            false,
            rule,
        )?;
        same(
            store.swap_schedule("a", Some(&other), None).await?,
            false,
            rule,
        )?;
    }
    same(
        &store.schedule("a").await?,
        &old,
        "a refused swap must change nothing",
    )?;
    same(
        store.swap_schedule("a", Some(&old), None).await?,
        true,
        rule,
    )?;

    let mut current = None;
    for round in 0..4 {
        let winners = race(8, |racer| {
            let (store, current) = (Arc::clone(&store), current.clone());
            let new = plain("a").description(format!("{round} {racer}"));
            async move {
                let won = store
                    .swap_schedule("a", current.as_ref(), Some(&new))
                    .await?;
                Ok(won.then_some(new))
            }
        });
        let winners = Vec::from_iter(winners.await?.into_iter().flatten());
        current = Some(store.schedule("a").await?);
        let rule = "of racing swaps from one `current`, exactly one must take place";
        same(winners, current.as_slice(), rule)?;
    }
    Ok(())
}

pub(super) async fn every_edit_is_seen_and_outlives_a_redeploy(store: Store) -> Checked {
    let mut revision = store.revision().await?;
    let mut expect = async |expected: Option<Schedule>| {
        same(
            store.schedules().await?,
            expected.as_slice(),
            "an edit must show at once",
        )?;
        let before = std::mem::replace(&mut revision, store.revision().await?);
        let rule = "a `revision` must change with every edit, or schedulers never see the edit";
        holds(revision.is_none() || revision != before, revision, rule)
    };
    let (declared, edited) = (plain("a"), plain("a").cron("0 4 * * *"));
    store.declare(declared.clone()).await?;
    expect(Some(declared.clone())).await?;
    store.replace_schedule(&declared, edited.clone()).await?;
    let is_added = store.declare(declared.clone()).await?;
    same(
        is_added,
        false,
        "`declare` must leave an operator's edit alone",
    )?;
    let late = store
        .replace_schedule(&declared, plain("a").group("late"))
        .await;
    let rule = "an edit of an outdated copy must be `Error::Conflict`";
    holds(matches!(late, Err(Error::Conflict(_))), late, rule)?;
    expect(Some(edited.clone())).await?;

    store.pause_schedule("a").await?;
    expect(Some(edited.clone().enabled(false))).await?;
    store.resume_schedule("a").await?;
    expect(Some(edited)).await?;
    store.delete_schedule("a").await?;
    expect(None).await?;
    let gone = store.pause_schedule("a").await;
    let rule = "an edit of a schedule that is gone must be `Error::NotFound`";
    holds(matches!(gone, Err(Error::NotFound(_))), gone, rule)
}

pub(super) async fn a_declaration_is_merged_by_field(store: Store) -> Checked {
    // The cron is valid in the dialect that an edit names.
    let base = plain("a").cron("0 0 2 * * ?");
    let changed = EDITS.iter().fold(base.clone(), |all, edit| edit(all));
    store.declare(base.clone()).await?;
    if store.schedule("a").await?.get_declaration().is_none() {
        return Err(Stop::Lacks("declarations"));
    }
    for declared in [&changed, &base] {
        store.declare(declared.clone()).await?;
        let rule = "a field that no operator has changed must follow the code";
        same(&store.schedule("a").await?, declared, rule)?;
    }

    let edit = |schedule: Schedule| schedule.timezone("Asia/Tokyo").group("ops");
    store.save(edit(base.clone())).await?;
    store.declare(changed.clone()).await?;
    let stored = store.schedule("a").await?;
    let rule = "an operator's fields must stand while the others follow the code";
    same(&stored, &edit(changed.clone()), rule)?;
    let rule = "a row must keep its declaration";
    same(stored.declared(), Some(changed.clone()), rule)?;

    let rule = "a field that is handed back must follow the code again";
    store
        .restore_schedule("a", &[ScheduleField::Timezone])
        .await?;
    store.declare(base.clone()).await?;
    same(store.schedule("a").await?, base.clone().group("ops"), rule)?;
    store.restore_schedule("a", &[]).await?;
    same(store.schedule("a").await?, base, rule)?;

    store.create_schedule(plain("b")).await?;
    let taken = store.create_schedule(plain("b").group("twin")).await;
    let rule = "a name that is taken must be `Error::Conflict`";
    holds(matches!(taken, Err(Error::Conflict(_))), taken, rule)?;
    store.declare(plain("b").cron("@daily")).await?;
    store
        .declare(plain("b").cron("@hourly").group("code"))
        .await?;
    let rule = "a row that differed from its first declaration must count as edited there";
    same(store.schedule("b").await?, plain("b").group("code"), rule)
}

pub(super) async fn an_edit_need_not_name_the_dialect_of_a_cron_that_it_keeps(
    store: Store,
) -> Checked {
    let ambiguous = plain("a").cron("0 0 9 ? * 2");
    store.swap_schedule("a", None, Some(&ambiguous)).await?;
    let described = ambiguous.clone().description("Tuesdays");
    store
        .replace_schedule(&ambiguous, described.clone())
        .await?;
    store.save(described.clone().group("weekly")).await?;
    invalid(store.save(described.cron("0 0 9 ? * 3")).await, "cron")
}
