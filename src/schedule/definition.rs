//! A schedule as its author wrote it.

use std::{
    fmt::{self, Display},
    time::Duration,
};

use chrono::{DateTime, SecondsFormat, TimeZone};
use serde::Serialize;

use crate::{
    Dialect, Error,
    task::{json, limits::PAYLOAD_BYTES, stored_json::as_stored},
};

/// A named cron, and the task that each of its fires enqueues.
///
/// Building never fails. A schedule keeps its settings as text, so that a row with a mistake can
/// be listed, reported and mended; blank text means the default. [`validate`](Self::validate)
/// names the mistake.
///
/// ```
/// use taskwheel::prelude::*;
///
/// let report = Schedule::new("report", "0 0 2 * * ?")
///     .timezone("Asia/Shanghai")
///     .overlap(Overlap::Queue);
/// assert!(report.validate().is_ok());
///
/// let error = report.timezone("CST").validate().unwrap_err();
/// assert!(error.to_string().contains("ambiguous"));
/// ```
#[derive(Clone, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Schedule {
    name: String,
    cron: String,
    dialect: Option<String>,
    timezone: Option<String>,
    enabled: bool,
    kind: Option<String>,
    #[serde(serialize_with = "as_stored")]
    payload: Option<String>,
    max_attempts: Option<u32>,
    group: Option<String>,
    description: Option<String>,
    overlap: Option<String>,
    misfire: Option<String>,
    starts_at: Option<String>,
    ends_at: Option<String>,
    except: Option<String>,
    jitter: Option<String>,
    shards: Option<u32>,
    /// A field and what is wrong with it, where the text itself could not be kept.
    #[serde(skip)]
    defect: Option<(&'static str, String)>,
    #[serde(skip)]
    annotations: Annotations,
}

/// What travels with a schedule without being one of its settings. Comparisons ignore it.
#[derive(Clone, Default)]
struct Annotations {
    declaration: Option<String>,
    default_dialect: Option<Dialect>,
}

impl PartialEq for Annotations {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Annotations {}

impl Schedule {
    /// An enabled schedule that enqueues the kind `name`, with a `null` payload.
    pub fn new(name: impl AsRef<str>, cron: impl Display) -> Self {
        Self {
            name: name.as_ref().trim().to_owned(),
            cron: cron.to_string().trim().to_owned(),
            dialect: None,
            timezone: None,
            enabled: true,
            kind: None,
            payload: None,
            max_attempts: None,
            group: None,
            description: None,
            overlap: None,
            misfire: None,
            starts_at: None,
            ends_at: None,
            except: None,
            jitter: None,
            shards: None,
            defect: None,
            annotations: Annotations::default(),
        }
    }

    /// Stands for a row that a source cannot map. It never fires, and is reported with `reason`.
    pub fn invalid(name: impl AsRef<str>, reason: impl Display) -> Self {
        Self {
            defect: Some(("schedule", reason.to_string())),
            ..Self::new(name, "")
        }
    }

    /// Replaces the cron.
    pub fn cron(mut self, cron: impl Display) -> Self {
        self.cron = setting(cron).unwrap_or_default();
        self
    }

    /// Reads the cron in this [`Dialect`], given as a value or by name.
    pub fn dialect(mut self, dialect: impl Display) -> Self {
        self.dialect = setting(dialect);
        self
    }

    /// Reads the cron by the clocks of this IANA zone, such as `Europe/Berlin`.
    pub fn timezone(mut self, timezone: impl Display) -> Self {
        self.timezone = setting(timezone);
        self
    }

    /// Pauses or resumes it.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self.defect.take_if(|(field, _)| *field == "enabled");
        self
    }

    /// Enqueues this kind in place of the schedule's name.
    pub fn kind(mut self, kind: impl Display) -> Self {
        self.kind = setting(kind);
        self
    }

    /// Gives each task this payload.
    pub fn payload(self, payload: impl Serialize) -> Self {
        match json::encode("payload", &payload, PAYLOAD_BYTES) {
            Ok(text) => self.payload_json(text),
            Err(Error::Invalid { field, reason, .. }) => self.with_defect(field, reason),
            Err(error) => self.with_defect("payload", error.to_string()),
        }
    }

    /// Gives each task this JSON text as its payload.
    pub fn payload_json(mut self, payload: impl Display) -> Self {
        self.payload = setting(payload);
        self.defect.take_if(|(field, _)| *field == "payload");
        self
    }

    /// Overrides the handler's number of attempts; `None` restores it.
    pub fn max_attempts(mut self, attempts: impl Into<Option<u32>>) -> Self {
        self.max_attempts = attempts.into();
        self
    }

    /// Files it under a heading in listings.
    pub fn group(mut self, group: impl Display) -> Self {
        self.group = setting(group);
        self
    }

    /// Says what it is for, in at most 4 KiB.
    pub fn description(mut self, description: impl Display) -> Self {
        self.description = setting(description);
        self
    }

    /// Sets the [`Overlap`](crate::Overlap) policy, given as a value or by name.
    pub fn overlap(mut self, policy: impl Display) -> Self {
        self.overlap = setting(policy);
        self
    }

    /// Sets the [`Misfire`](crate::Misfire) policy, given as a value or by name.
    pub fn misfire(mut self, policy: impl Display) -> Self {
        self.misfire = setting(policy);
        self
    }

    /// Fires no instant before `time`. An instant at `time` fires.
    ///
    /// A start in the past makes up nothing: that is a [backfill](crate::TaskStoreExt::backfill).
    pub fn starts_at<Z: TimeZone>(self, time: DateTime<Z>) -> Self {
        self.starts_at_text(time_text(&time))
    }

    /// Fires no instant after `time`. An instant at `time` fires.
    pub fn ends_at<Z: TimeZone>(self, time: DateTime<Z>) -> Self {
        self.ends_at_text(time_text(&time))
    }

    /// Leaves out these dates, ranges of dates and crons, by the clocks of the schedule's zone.
    /// Write one on each line, or part them with `;`. A second call replaces the first.
    ///
    /// ```
    /// use taskwheel::prelude::*;
    ///
    /// let settle = Schedule::new("settle", "0 18 * * *")
    ///     .timezone("Europe/Berlin")
    ///     .except("2030-05-01; 2030-12-24..2030-12-31; * * * * SAT,SUN");
    /// assert!(settle.validate().is_ok());
    /// ```
    pub fn except(mut self, exclusions: impl Display) -> Self {
        self.except = setting(exclusions);
        self
    }

    /// Delays each task by less than `most`, and by less than half the time to the next instant.
    ///
    /// The delay follows from the schedule's name and the instant, so schedules with one cron
    /// spread out. [`scheduled_for`](crate::TaskContext::scheduled_for) is still the instant.
    pub fn jitter(self, most: Duration) -> Self {
        self.jitter_text(humantime::format_duration(most))
    }

    /// Splits each run into this many shards, from 1 to 1,000; `None` runs it whole.
    pub fn shards(mut self, count: impl Into<Option<u32>>) -> Self {
        self.shards = count.into();
        self
    }

    pub(super) fn starts_at_text(mut self, time: impl Display) -> Self {
        self.starts_at = setting(time);
        self
    }

    pub(super) fn ends_at_text(mut self, time: impl Display) -> Self {
        self.ends_at = setting(time);
        self
    }

    pub(super) fn jitter_text(mut self, most: impl Display) -> Self {
        self.jitter = setting(most);
        self
    }

    /// Its name, which is global to a task store.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it fires.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// The cron, as written.
    pub fn get_cron(&self) -> &str {
        &self.cron
    }

    /// The dialect, if it names one.
    pub fn get_dialect(&self) -> Option<&str> {
        self.dialect.as_deref()
    }

    /// The time zone, if it names one.
    pub fn get_timezone(&self) -> Option<&str> {
        self.timezone.as_deref()
    }

    /// The kind, if it names one; else its tasks' kind is its name.
    pub fn get_kind(&self) -> Option<&str> {
        self.kind.as_deref()
    }

    /// The payload's JSON text, if it has one.
    pub fn get_payload_json(&self) -> Option<&str> {
        self.payload.as_deref()
    }

    /// The number of attempts, if it overrides the handler's.
    pub fn get_max_attempts(&self) -> Option<u32> {
        self.max_attempts
    }

    /// The group, if it has one.
    pub fn get_group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The description, if it has one.
    pub fn get_description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The overlap policy, if it names one.
    pub fn get_overlap(&self) -> Option<&str> {
        self.overlap.as_deref()
    }

    /// The misfire policy, if it names one.
    pub fn get_misfire(&self) -> Option<&str> {
        self.misfire.as_deref()
    }

    /// The start, as written, if it has one.
    pub fn get_starts_at(&self) -> Option<&str> {
        self.starts_at.as_deref()
    }

    /// The end, as written, if it has one.
    pub fn get_ends_at(&self) -> Option<&str> {
        self.ends_at.as_deref()
    }

    /// The exclusions, as written, if it has any.
    pub fn get_except(&self) -> Option<&str> {
        self.except.as_deref()
    }

    /// The jitter, as written, if it has any.
    pub fn get_jitter(&self) -> Option<&str> {
        self.jitter.as_deref()
    }

    /// The number of shards, if it names one.
    pub fn get_shards(&self) -> Option<u32> {
        self.shards
    }

    /// What the code last declared, as text for a [`ScheduleStore`](crate::ScheduleStore) to keep
    /// with the row. Comparisons of schedules ignore it. [`declared`](Self::declared) reads it.
    pub fn get_declaration(&self) -> Option<&str> {
        self.annotations.declaration.as_deref()
    }

    /// Gives back the [text](Self::get_declaration) that a store kept with the row.
    pub fn declaration(mut self, text: Option<String>) -> Self {
        self.annotations.declaration = text;
        self
    }

    /// Has [`validate`](Self::validate) read the cron as a scheduler with this default would.
    pub(crate) fn with_default_dialect(mut self, dialect: Option<Dialect>) -> Self {
        self.annotations.default_dialect = dialect;
        self
    }

    pub(super) fn default_dialect(&self) -> Option<Dialect> {
        self.annotations.default_dialect
    }

    /// Keeps the name of a stored row untrimmed. A stray space in it is then reported as a mistake.
    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
    pub(crate) fn with_exact_name(mut self, name: String) -> Self {
        self.name = name;
        self
    }

    pub(crate) fn with_defect(mut self, field: &'static str, reason: String) -> Self {
        self.defect.get_or_insert((field, reason));
        self
    }

    pub(crate) fn check_defect(&self) -> Result<(), Error> {
        match &self.defect {
            Some((field, reason)) => Err(Error::invalid(field, reason)),
            None => Ok(()),
        }
    }
}

fn setting(value: impl Display) -> Option<String> {
    Some(value.to_string().trim().to_owned()).filter(|text| !text.is_empty())
}

fn time_text<Z: TimeZone>(time: &DateTime<Z>) -> String {
    time.to_utc().to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule")
            .field("name", &self.name)
            .field("cron", &self.cron)
            .field("timezone", &self.timezone)
            .field("enabled", &self.enabled)
            .finish_non_exhaustive()
    }
}
