//! The median and spread of an entry's rounds.

use std::fmt;

use harness::Metric;

use crate::lineup::Entry;

pub struct Summary {
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
    pub cut_short: bool,
}

impl Summary {
    pub fn of(entry: &Entry, metric: Metric) -> Option<Self> {
        let mut values = Vec::from_iter(entry.values(metric));
        values.sort_by(f64::total_cmp);
        Some(Self {
            lowest: *values.first()?,
            highest: *values.last()?,
            median: values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]),
            cut_short: entry
                .figures
                .iter()
                .any(|it| it.metric == metric && it.cut_short),
        })
    }

    /// Half the range, as a percentage of the median.
    pub fn spread(&self) -> f64 {
        (self.highest - self.lowest) / 2.0 / self.median * 100.0
    }
}

/// The median to three digits, and a dagger if a round was cut short.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded: f64 = format!("{:.2e}", self.median)
            .parse()
            .map_err(|_| fmt::Error)?;
        let mut text = rounded.to_string();
        let whole_digits = text.find('.').unwrap_or(text.len());
        for comma in (1..whole_digits.saturating_sub(2)).rev().step_by(3) {
            text.insert(comma, ',');
        }
        write!(f, "{text}{}", if self.cut_short { "†" } else { "" })
    }
}
