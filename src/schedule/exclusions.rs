//! The dates and times on which a schedule does not fire.

use std::{fmt, ops::Range};

use chrono::{DateTime, NaiveDate, Utc};

use crate::{
    Cron, Dialect, Error, Tz,
    cron::{TimeMask, clean},
    moment::{end_of_day, leading_date, start_of_day},
    task::limits::check_text,
    word::shown,
};

const MAX_BYTES: usize = 16 << 10;
const MAX_CRONS: usize = 32;
/// What may stand between the two dates of a range, in clean text.
const RANGE_SIGNS: [&str; 6] = ["..=", "..", "TO", "-", "~", "/"];

/// What [`Schedule::except`](super::Schedule::except) leaves out.
#[derive(Clone)]
pub(super) struct Exclusions {
    zone: Tz,
    /// These are in rising order, and none touches another.
    days: Vec<Range<DateTime<Utc>>>,
    masks: Vec<TimeMask>,
}

impl Exclusions {
    /// Reads `text` for a schedule with this `cron`, whose fields are in `dialect` if it names one.
    pub(super) fn parse(
        text: &str,
        cron: &Cron,
        dialect: Option<Dialect>,
        zone: Tz,
    ) -> Result<Self, Error> {
        check_text("except", text, MAX_BYTES)?;
        let (mut days, mut masks) = (Vec::new(), Vec::new());
        for entry in entries(text) {
            if entry.starts_with('@') || is_cron(&entry) {
                masks.push(mask(&entry, cron, dialect)?);
                continue;
            }
            let times = |(first, last)| start_of_day(first, zone)..end_of_day(last, zone);
            days.extend(dates(&entry)?.into_iter().map(times));
        }
        if masks.len() > MAX_CRONS {
            let reason = format!("it has {} crons, and the limit is {MAX_CRONS}", masks.len());
            return Err(Error::invalid("except", reason));
        }
        days.sort_by_key(|days| days.start);
        days.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        Ok(Self { zone, days, masks })
    }

    /// If `time` is left out, a later time up to which everything is.
    pub(super) fn cover_until(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let next = self.days.partition_point(|days| days.end <= time);
        let days = self.days.get(next).filter(|days| days.contains(&time));
        let until = |mask: &TimeMask| mask.matches_until(time.with_timezone(&self.zone));
        let masked = self.masks.iter().filter_map(until).map(|end| end.to_utc());
        masked.chain(days.map(|days| days.end)).max()
    }
}

impl fmt::Debug for Exclusions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exclusions").finish_non_exhaustive()
    }
}

/// The clean text of each entry, without comments.
pub(super) fn entries(text: &str) -> Vec<String> {
    let lines = Vec::from_iter(text.split(['\n', '\r']).map(clean));
    let entries = lines.iter().flat_map(|line| line.split(';')).map(clean);
    entries.filter(|entry| !entry.is_empty()).collect()
}

fn is_cron(entry: &str) -> bool {
    entry.split(' ').count() >= 5 && leading_date(entry).is_none()
}

/// The schedule's dialect only tells Spring from Quartz, so five fields always work.
fn mask(entry: &str, masked: &Cron, dialect: Option<Dialect>) -> Result<TimeMask, Error> {
    let dialect = dialect.filter(|&it| it != Dialect::Unix && entry.split(' ').count() == 6);
    let cron = Cron::parse_with_default(entry, dialect);
    let cron = cron.map_err(|error| refusal(entry, &format!("is not a cron: {error}")))?;
    let not_times = || refusal(entry, "is an interval, which names no times to leave out");
    TimeMask::new(cron, masked).ok_or_else(not_times)
}

/// The first and the last day of each date or range in a list.
fn dates(mut list: &str) -> Result<Vec<(NaiveDate, NaiveDate)>, Error> {
    let mut ranges = Vec::new();
    // Clean text keeps a comment that a cron might take for a day of week, such as `# 2`.
    while !list.is_empty() && !list.starts_with('#') {
        let malformed = || {
            let forms = "is not a date such as 2030-12-25, a range such as 2030-12-24..2030-12-31, \
                         or a cron such as * * 25 12 *";
            refusal(list, forms)
        };
        let (first, rest) = leading_date(list).ok_or_else(malformed)?;
        let after_sign = |sign: &&str| rest.trim_start().strip_prefix(*sign);
        let (last, rest) = match RANGE_SIGNS.iter().find_map(after_sign) {
            Some(rest) => leading_date(rest.trim_start()).ok_or_else(malformed)?,
            None => (first, rest),
        };
        if last < first {
            return Err(refusal(list, "ends before it starts"));
        }
        ranges.push((first, last));
        list = rest.trim_start_matches([',', ' ']);
    }
    Ok(ranges)
}

fn refusal(entry: &str, reason: &str) -> Error {
    Error::invalid("except", format!("{:?} {reason}", shown(entry)))
}
