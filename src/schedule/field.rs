//! The fields of a schedule, by name and as text.

use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};

use super::{Schedule, calendar::is_same_bound};
use crate::{
    Error,
    cron::clean,
    task::json,
    word::{parse_word, shown},
};

macro_rules! fields {
    ($($variant:ident = $name:literal),+) => {
        /// A field of a [`Schedule`], other than its name.
        ///
        /// ```
        /// use taskwheel::{ScheduleField, prelude::*};
        ///
        /// let report = Schedule::new("report", "@daily").with_field(ScheduleField::EndsAt, "2030-06-30");
        /// assert_eq!(report.field("ends_at".parse()?), "2030-06-30");
        /// # Ok::<(), taskwheel::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum ScheduleField {
            $(#[doc = concat!("`", $name, "`")] $variant),+
        }

        impl ScheduleField {
            /// Every field.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The field's name, as in JSON and in errors.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }
    };
}

fields!(
    Cron = "cron",
    Dialect = "dialect",
    Timezone = "timezone",
    Enabled = "enabled",
    Kind = "kind",
    Payload = "payload",
    MaxAttempts = "max_attempts",
    Group = "group",
    Description = "description",
    Overlap = "overlap",
    Misfire = "misfire",
    StartsAt = "starts_at",
    EndsAt = "ends_at",
    Except = "except",
    Jitter = "jitter",
    Shards = "shards"
);

impl ScheduleField {
    /// The fields that a store keeps unless it says otherwise: all but those of calendars and shards.
    pub(crate) const BASIC: &[Self] = Self::ALL.split_at(Self::StartsAt as usize).0;

    /// Whether the field means something else in `a` than in `b`.
    pub(crate) fn differs(self, a: &Schedule, b: &Schedule) -> bool {
        let (a, b) = (a.field(self), b.field(self));
        a != b
            && match self {
                Self::Payload => !json::is_same(&a, &b),
                Self::StartsAt | Self::EndsAt if is_same_bound(&a, &b) => false,
                Self::Kind | Self::Group | Self::Description => true,
                // Its comments count too, so that an edit of one is kept.
                Self::Except => !a.lines().map(str::trim).eq(b.lines().map(str::trim)),
                _ => clean(&a) != clean(&b),
            }
    }

    /// `to`, with the value that this field has in `from`.
    pub(crate) fn copy(self, from: &Schedule, to: Schedule) -> Schedule {
        to.with_field(self, from.field(self))
    }
}

impl fmt::Display for ScheduleField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for ScheduleField {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl FromStr for ScheduleField {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        parse_word("field", &name.replace('-', "_"), Self::ALL, Self::as_str)
    }
}

impl Schedule {
    /// The text of one field. It is empty for the default, except that `enabled` is always `true`
    /// or `false`.
    pub fn field(&self, field: ScheduleField) -> String {
        let count = |count: Option<u32>| count.map(|it| it.to_string()).unwrap_or_default();
        let text = match field {
            ScheduleField::Enabled => return self.is_enabled().to_string(),
            ScheduleField::MaxAttempts => return count(self.get_max_attempts()),
            ScheduleField::Shards => return count(self.get_shards()),
            ScheduleField::Cron => Some(self.get_cron()),
            ScheduleField::Dialect => self.get_dialect(),
            ScheduleField::Timezone => self.get_timezone(),
            ScheduleField::Kind => self.get_kind(),
            ScheduleField::Payload => self.get_payload_json(),
            ScheduleField::Group => self.get_group(),
            ScheduleField::Description => self.get_description(),
            ScheduleField::Overlap => self.get_overlap(),
            ScheduleField::Misfire => self.get_misfire(),
            ScheduleField::StartsAt => self.get_starts_at(),
            ScheduleField::EndsAt => self.get_ends_at(),
            ScheduleField::Except => self.get_except(),
            ScheduleField::Jitter => self.get_jitter(),
        };
        text.unwrap_or_default().to_owned()
    }

    /// Sets one field from text, as a row or a form has it. Blank text restores the default, and
    /// [`validate`](Self::validate) names a mistake.
    pub fn with_field(self, field: ScheduleField, text: impl fmt::Display) -> Self {
        const COUNT: &str = "a whole number above 0";
        match field {
            ScheduleField::Enabled => self.with_parsed(field, text, "true or false", |it, on| {
                it.enabled(on.unwrap_or(true))
            }),
            ScheduleField::MaxAttempts => self.with_parsed(field, text, COUNT, Self::max_attempts),
            ScheduleField::Shards => self.with_parsed(field, text, COUNT, Self::shards),
            ScheduleField::Cron => self.cron(text),
            ScheduleField::Dialect => self.dialect(text),
            ScheduleField::Timezone => self.timezone(text),
            ScheduleField::Kind => self.kind(text),
            ScheduleField::Payload => self.payload_json(text),
            ScheduleField::Group => self.group(text),
            ScheduleField::Description => self.description(text),
            ScheduleField::Overlap => self.overlap(text),
            ScheduleField::Misfire => self.misfire(text),
            ScheduleField::StartsAt => self.starts_at_text(text),
            ScheduleField::EndsAt => self.ends_at_text(text),
            ScheduleField::Except => self.except(text),
            ScheduleField::Jitter => self.jitter_text(text),
        }
    }

    fn with_parsed<T: FromStr>(
        self,
        field: ScheduleField,
        text: impl fmt::Display,
        expected: &str,
        set: fn(Self, Option<T>) -> Self,
    ) -> Self {
        let text = text.to_string().trim().to_ascii_lowercase();
        match (!text.is_empty()).then(|| text.parse()).transpose() {
            Ok(value) => set(self, value),
            Err(_) => {
                let reason = format!("{:?} is not {expected}", shown(&text));
                self.with_defect(field.as_str(), reason)
            }
        }
    }
}
