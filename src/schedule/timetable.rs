//! What a schedule's text means.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};

use super::{Misfire, Overlap, Schedule};
use crate::{
    Cron, Dialect, Error, Tz,
    cron::clean,
    parse_timezone,
    task::{NewTask, limits},
    time::LATEST,
};

const DESCRIPTION_BYTES: usize = 4 << 10;
/// The timing of any valid schedule fits in this many bytes.
const TIMING_BYTES: usize = 2 << 10;

/// What applies where a schedule names no zone or dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Defaults {
    pub(crate) timezone: Tz,
    pub(crate) dialect: Option<Dialect>,
}

impl Defaults {
    /// Reads the first two words of what [`Display`](fmt::Display) or [`Timetable::terms`] wrote.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Some(Self {
            timezone: words.next()?.parse().ok()?,
            dialect: words.next()?.parse().ok(),
        })
    }
}

impl fmt::Display for Defaults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dialect = self.dialect.map_or("-", Dialect::as_str);
        write!(f, "{} {dialect}", self.timezone)
    }
}

/// The instants of a valid schedule.
#[derive(Clone, Debug)]
pub(crate) struct Timetable {
    pub(crate) cron: Cron,
    pub(crate) zone: Tz,
    pub(crate) misfire: Misfire,
}

impl Timetable {
    pub(crate) fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next = self.cron.next_after(&time.with_timezone(&self.zone))?;
        Some(next.to_utc()).filter(|next| *next <= LATEST)
    }

    /// The zone, dialect and cron as one text. It is equal for two timetables that differ only in
    /// case and spaces.
    pub(crate) fn terms(&self) -> String {
        let (timezone, dialect) = (self.zone, self.cron.dialect());
        format!("{} {}", Defaults { timezone, dialect }, self.cron)
    }

    fn check_fires_after(&self, time: DateTime<Utc>) -> Result<(), Error> {
        let never = || Error::invalid("cron", format!("\"{}\" will never fire", self.cron));
        self.next_after(time).map(drop).ok_or_else(never)
    }
}

impl Schedule {
    /// Checks every field, as saving does, and that a fire is still to come.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], with the first field that is wrong.
    pub fn validate(&self) -> Result<(), Error> {
        self.validate_in(self.default_dialect())
    }

    /// Checks this schedule as an edit of `current`. A cron that the edit leaves alone may rely on
    /// a scheduler's default dialect, so it need only be valid in one of the dialects.
    pub(crate) fn validate_edit_of(&self, current: Option<&Self>) -> Result<(), Error> {
        let keeps_cron = current.is_some_and(|current| {
            current.get_cron() == self.get_cron() && current.get_dialect() == self.get_dialect()
        });
        let is_valid_in = |&dialect| self.validate_in(Some(dialect)).is_ok();
        match self.validate() {
            Err(_) if keeps_cron && Dialect::ALL.iter().any(is_valid_in) => Ok(()),
            result => result,
        }
    }

    pub(crate) fn validate_in(&self, dialect: Option<Dialect>) -> Result<(), Error> {
        let defaults = Defaults {
            dialect,
            ..Defaults::default()
        };
        self.timetable(defaults)?.check_fires_after(Utc::now())
    }

    /// The fields that say when the schedule fires, as one text. Unlike [`Timetable::terms`], it
    /// does not depend on a scheduler's defaults.
    pub(crate) fn timing(&self) -> String {
        let state = if self.is_enabled() { "on" } else { "off" };
        let [zone, dialect] = [self.get_timezone(), self.get_dialect()].map(|it| it.unwrap_or("-"));
        let fields = format_args!("{state} {zone} {dialect} {}", self.get_cron());
        clean(&limits::cut(fields, TIMING_BYTES))
    }

    pub(crate) fn timetable(&self, defaults: Defaults) -> Result<Timetable, Error> {
        self.task()?.0.validate(limits::PAYLOAD_BYTES)?;
        let text = [
            ("group", self.get_group(), limits::NAME_BYTES),
            ("description", self.get_description(), DESCRIPTION_BYTES),
        ];
        for (field, text, limit) in text {
            limits::check_text(field, text.unwrap_or_default(), limit)?;
        }
        let zone = self.get_timezone().map(parse_timezone).transpose();
        let timetable = Timetable {
            cron: self.parse_cron(defaults.dialect)?,
            zone: zone?.unwrap_or(defaults.timezone),
            misfire: policy(self.get_misfire())?,
        };
        timetable.check_fires_after(DateTime::UNIX_EPOCH)?;
        Ok(timetable)
    }

    /// The task that a fire enqueues, and what it does about earlier ones.
    pub(crate) fn task(&self) -> Result<(NewTask, Overlap), Error> {
        self.check_defect()?;
        limits::check_name("name", self.name())?;
        let kind = self.get_kind().unwrap_or(self.name());
        let mut task = NewTask::from_json(kind, self.get_payload_json().unwrap_or("null"));
        if let Some(attempts) = self.get_max_attempts() {
            task = task.max_attempts(attempts);
        }
        let overlap = policy(self.get_overlap())?;
        if matches!(overlap, Overlap::Queue | Overlap::Replace) {
            task = task.in_line_of_schedule(self.name());
        }
        Ok((task, overlap))
    }

    pub(super) fn parse_cron(&self, default: Option<Dialect>) -> Result<Cron, Error> {
        let text = self.get_cron();
        let named = self.get_dialect().map(Dialect::from_str).transpose();
        match named? {
            Some(dialect) => Ok(Cron::parse_as(text, dialect)?),
            None => Ok(Cron::parse_with_default(text, default)?),
        }
    }
}

fn policy<P: FromStr<Err = Error> + Default>(text: Option<&str>) -> Result<P, Error> {
    text.map_or_else(|| Ok(P::default()), str::parse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_its_field_once() {
        let daily = || Schedule::new("report", "@daily");
        for (schedule, opening) in [
            (daily().cron("0 25 * * *"), r#"invalid cron: hour "25" in"#),
            (daily().cron("0 9"), r#"invalid cron: "0 9": it has 2"#),
            (
                daily().dialect("java"),
                r#"invalid dialect: "java": allowed"#,
            ),
            (
                daily().timezone("CST"),
                r#"invalid timezone: "CST" is ambiguous"#,
            ),
        ] {
            let message = schedule.validate().unwrap_err().to_string();
            assert!(message.starts_with(opening), "{message}");
        }
    }

    #[test]
    fn a_new_payload_mends_only_a_bad_payload() {
        let not_json = std::collections::BTreeMap::from([((1, 2), 3)]);
        let schedule = Schedule::new("report", "@daily").payload(not_json);
        assert!(schedule.validate().is_err());
        schedule.payload(7).validate().unwrap();

        let unmapped = Schedule::invalid("report", "no status").cron("@daily");
        assert!(unmapped.payload(7).validate().is_err());
    }
}
