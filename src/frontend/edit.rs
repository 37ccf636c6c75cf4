//! Changing some fields of a schedule, and checking the result.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::{Error, Operations, Schedule, ScheduleField, ScheduleStore, store::with_fixed_fields};

/// `None` keeps a setting, and `Some(None)` restores its default.
type Setting<T> = Option<Option<T>>;

/// The fields that a creation or an edit names.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleEdit {
    pub name: Option<String>,
    pub version: Option<String>,
    pub cron: Option<String>,
    pub enabled: Option<bool>,
    #[serde(deserialize_with = "present")]
    pub dialect: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub timezone: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub kind: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub payload: Setting<Box<RawValue>>,
    #[serde(deserialize_with = "present")]
    pub max_attempts: Setting<u32>,
    #[serde(deserialize_with = "present")]
    pub group: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub description: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub overlap: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub misfire: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub starts_at: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub ends_at: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub except: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub jitter: Setting<String>,
    #[serde(deserialize_with = "present")]
    pub shards: Setting<u32>,
}

impl ScheduleEdit {
    /// Built afresh, so that a row which could not be mapped can be mended.
    pub fn over(&self, old: &Schedule) -> Schedule {
        fn text<'a>(new: &'a Setting<String>, old: Option<&'a str>) -> &'a str {
            new.as_ref()
                .map_or(old, Option::as_deref)
                .unwrap_or_default()
        }
        let payload = self.payload.as_ref();
        let payload = payload.map_or(old.get_payload_json(), |new| {
            new.as_deref().map(RawValue::get)
        });
        let name = self.name.as_deref().unwrap_or(old.name());
        Schedule::new(name, self.cron.as_deref().unwrap_or(old.get_cron()))
            .enabled(self.enabled.unwrap_or(old.is_enabled()))
            .dialect(text(&self.dialect, old.get_dialect()))
            .timezone(text(&self.timezone, old.get_timezone()))
            .kind(text(&self.kind, old.get_kind()))
            .payload_json(payload.unwrap_or_default())
            .max_attempts(self.max_attempts.unwrap_or(old.get_max_attempts()))
            .group(text(&self.group, old.get_group()))
            .description(text(&self.description, old.get_description()))
            .overlap(text(&self.overlap, old.get_overlap()))
            .misfire(text(&self.misfire, old.get_misfire()))
            .with_field(
                ScheduleField::StartsAt,
                text(&self.starts_at, old.get_starts_at()),
            )
            .with_field(
                ScheduleField::EndsAt,
                text(&self.ends_at, old.get_ends_at()),
            )
            .except(text(&self.except, old.get_except()))
            .with_field(ScheduleField::Jitter, text(&self.jitter, old.get_jitter()))
            .shards(self.shards.unwrap_or(old.get_shards()))
    }
}

/// For a field of a `PATCH`: with `#[serde(default)]`, absent is `None` and `null` is `Some(None)`.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// `schedule`, ready to be saved in `store`, if the store and the schedulers that read it would accept it.
pub async fn check_schedule(
    operations: &Operations,
    store: &dyn ScheduleStore,
    schedule: Schedule,
) -> Result<Schedule, Error> {
    let schedule = with_fixed_fields(store, schedule);
    let (defaults, ..) = operations.check_against_store(&schedule).await?;
    Ok(schedule.with_default_dialect(defaults.dialect))
}
