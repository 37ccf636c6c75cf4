//! What a schedule's text means.

use std::{fmt, iter, str::FromStr, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};

use super::{
    Misfire, Overlap, Schedule,
    calendar::{Calendar, stable_hash},
};
use crate::{
    Cron, Dialect, Error, Tz,
    cron::clean,
    duration::parse_duration,
    parse_timezone,
    task::{NewTask, limits},
    time::{LATEST, between},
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
    calendar: Calendar,
    calendar_mark: String,
    jitter: Duration,
}

impl Timetable {
    /// The [terms](Self::terms) hold this text if there is a start, an end or an exclusion.
    #[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
    pub(crate) const CALENDAR_MARK: &str = super::calendar::CALENDAR_MARK;

    /// The first instant after `time`. A fixed delay answers as though a run had ended then.
    pub(crate) fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let gap = self.cron.fixed_delay().unwrap_or(Duration::from_nanos(1));
        self.first_from(time.checked_add_signed(TimeDelta::from_std(gap).ok()?)?)
    }

    /// The first instant at or after `time`. For a fixed delay, any time can be an instant.
    pub(crate) fn first_from(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.search(time).ok()?
    }

    /// The instants at or after `time`. Of a fixed delay, only the first can be known.
    pub(crate) fn instants_from(self, time: DateTime<Utc>) -> impl Iterator<Item = DateTime<Tz>> {
        let (zone, first) = (self.zone, self.first_from(time));
        let is_known = self.cron.fixed_delay().is_none();
        let next = move |&last: &_| self.next_after(last).filter(|_| is_known);
        iter::successors(first, next).map(move |instant| instant.with_timezone(&zone))
    }

    /// By how much the task of the schedule `name` for `instant` is delayed.
    pub(crate) fn jitter_of(&self, name: &str, instant: DateTime<Utc>) -> Duration {
        if self.jitter.is_zero() {
            return Duration::ZERO;
        }
        // The gap is the cron's own, so that instants which are left out do not lengthen the delay.
        let gap = self.cron_after(instant).map(|next| between(instant, next));
        let most = gap.map_or(self.jitter, |gap| self.jitter.min(gap / 2));
        let hash = stable_hash(&format!("{name} {instant}"));
        Duration::from_micros(hash.checked_rem(most.as_micros() as u64).unwrap_or(0))
    }

    /// The zone, dialect, cron and calendar as one text. It is equal for two timetables that differ
    /// only in case and spaces.
    pub(crate) fn terms(&self) -> String {
        let (timezone, dialect) = (self.zone, self.cron.dialect());
        let defaults = Defaults { timezone, dialect };
        format!("{defaults} {}{}", self.cron, self.calendar_mark)
    }

    fn search(&self, from: DateTime<Utc>) -> Result<Option<DateTime<Utc>>, Error> {
        self.calendar
            .search(from, |from| match self.cron.fixed_delay() {
                Some(_) => Some(from),
                None => self.cron_after(from.checked_sub_signed(TimeDelta::nanoseconds(1))?),
            })
    }

    /// The cron's next time, whatever the calendar says of it.
    fn cron_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next = self.cron.next_after(&time.with_timezone(&self.zone))?;
        Some(next.to_utc()).filter(|next| *next <= LATEST)
    }

    fn check_cron_fires_after(&self, time: DateTime<Utc>) -> Result<(), Error> {
        let never = || Error::invalid("cron", format!("\"{}\" will never fire", self.cron));
        self.cron_after(time).map(drop).ok_or_else(never)
    }

    /// A calendar that has ended is valid, and one that never had an instant is not.
    fn check_calendar_has_an_instant(&self) -> Result<(), Error> {
        let start = self.calendar.starts_at;
        if start == DateTime::<Utc>::MIN_UTC || self.search(start)?.is_some() {
            return Ok(());
        }
        let reason =
            "the schedule has no instant between its start and its end, so it will never fire";
        Err(Error::invalid("starts_at", reason))
    }
}

impl Schedule {
    /// Checks every field, as saving does, and that the cron has a fire still to come. A schedule
    /// that is past its [end](Self::ends_at) is valid.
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
        let timetable = self.timetable(defaults)?;
        timetable.check_cron_fires_after(Utc::now())?;
        timetable.check_calendar_has_an_instant()
    }

    /// The fields that say when the schedule fires, as one text. Unlike [`Timetable::terms`], it
    /// does not depend on a scheduler's defaults.
    pub(crate) fn timing(&self) -> String {
        let state = if self.is_enabled() { "on" } else { "off" };
        let [zone, dialect] = [self.get_timezone(), self.get_dialect()].map(|it| it.unwrap_or("-"));
        let fields = format_args!("{state} {zone} {dialect} {}", self.get_cron());
        clean(&limits::cut(fields, TIMING_BYTES)) + &self.calendar_mark()
    }

    /// The delay, if the cron is `@after`.
    pub(crate) fn fixed_delay(&self) -> Option<Duration> {
        Cron::parse(self.get_cron()).ok()?.fixed_delay()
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
        let cron = self.parse_cron(defaults.dialect)?;
        let zone = zone?.unwrap_or(defaults.timezone);
        let dialect = self.named_dialect()?.or(defaults.dialect);
        let jitter = self.get_jitter().map(|text| parse_duration("jitter", text));
        let timetable = Timetable {
            misfire: policy(self.get_misfire())?,
            calendar: Calendar::of(self, &cron, dialect, zone)?,
            calendar_mark: self.calendar_mark(),
            jitter: jitter.transpose()?.unwrap_or_default(),
            cron,
            zone,
        };
        timetable.check_cron_fires_after(DateTime::UNIX_EPOCH)?;
        if self.get_except().is_some() {
            timetable.search(Utc::now())?;
        }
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
        if let Some(count) = self.get_shards() {
            task = task.shards(count);
        }
        let overlap = match policy(self.get_overlap())? {
            // The runs of a fixed delay never overlap, and run-now must not make them.
            _ if self.fixed_delay().is_some() => Overlap::Skip,
            overlap => overlap,
        };
        if matches!(overlap, Overlap::Queue | Overlap::Replace) {
            task = task.in_line_of_schedule(self.name());
        }
        Ok((task, overlap))
    }

    fn named_dialect(&self) -> Result<Option<Dialect>, Error> {
        Ok(self.get_dialect().map(Dialect::from_str).transpose()?)
    }

    pub(super) fn parse_cron(&self, default: Option<Dialect>) -> Result<Cron, Error> {
        let text = self.get_cron();
        match self.named_dialect()? {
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
