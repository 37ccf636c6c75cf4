//! A cron read as the stretches of wall time that it matches.

use chrono::{DateTime, Offset, SubsecRound, TimeDelta, Timelike};

use super::{Cron, Dialect, Recurrence, Tz, bits::Bits, pattern::Pattern};

/// The times that a cron leaves out of another cron's fires.
#[derive(Clone)]
pub(crate) struct TimeMask(Box<Pattern>);

impl TimeMask {
    /// The mask that `cron` lays over the fires of `masked`. An interval makes none.
    ///
    /// A cron with no field for seconds matches whole minutes. So does one that matches every second
    /// on which `masked` can fire, which lets a search pass over whole hours and days.
    pub(crate) fn new(cron: Cron, masked: &Cron) -> Option<Self> {
        let Recurrence::Calendar(mut pattern) = cron.recurrence else {
            return None;
        };
        let fired_seconds = match &masked.recurrence {
            Recurrence::Calendar(masked) => masked.seconds,
            Recurrence::Every(interval) => {
                let step = (interval.length().as_secs() % 60) as u32;
                (0..60).map(|count| count * step % 60).collect()
            }
            Recurrence::After(_) => all(60),
        };
        let has_seconds = matches!(cron.dialect, Some(Dialect::Spring | Dialect::Quartz));
        if !has_seconds || pattern.seconds.contains_all(fired_seconds) {
            pattern.seconds = all(60);
        }
        Some(Self(pattern))
    }

    /// If the mask matches `time`, a later time up to which it goes on matching.
    pub(crate) fn matches_until(&self, time: DateTime<Tz>) -> Option<DateTime<Tz>> {
        let (pattern, time) = (&self.0, time.trunc_subsecs(0));
        if !pattern.matches(time.naive_local()) {
            return None;
        }
        let fields = [
            (pattern.seconds, 60),
            (pattern.minutes, 60),
            (pattern.hours, 24),
        ];
        let is_full = |&&(field, count): &&(Bits, u32)| field == all(count);
        let full_fields = fields.iter().take_while(is_full).count();
        let second = TimeDelta::seconds(1);
        // A unit in which the clocks change has another length, so a smaller one is taken.
        let last_second_of = |unit: &u32| {
            let left = unit - 1 - time.num_seconds_from_midnight() % unit;
            let last = time + TimeDelta::seconds(left.into());
            (last.offset().fix() == time.offset().fix()).then_some(last)
        };
        let units = &[60, 3600, 86_400][..full_fields];
        Some(units.iter().rev().find_map(last_second_of).unwrap_or(time) + second)
    }
}

fn all(count: u32) -> Bits {
    (0..count).collect()
}
