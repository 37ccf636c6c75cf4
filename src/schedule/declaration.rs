//! Merging what the code declares with what operators have edited.

use std::collections::BTreeMap;

use super::{
    Schedule,
    ScheduleField::{self, Cron, Dialect},
};
use crate::Error;

fn fields() -> impl Iterator<Item = ScheduleField> {
    ScheduleField::ALL.iter().copied()
}

/// A field of a schedule that an operator has changed from what the code declares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EditedField {
    /// Which field it is.
    pub field: ScheduleField,
    /// The value that applies. It is empty for the default.
    pub value: String,
    /// The value in the code. It is empty for the default.
    pub declared: String,
}

impl Schedule {
    /// The schedule as the code last [declared](crate::ScheduleStore::declare) it, if it did.
    pub fn declared(&self) -> Option<Self> {
        let texts: BTreeMap<String, String> = serde_json::from_str(self.get_declaration()?).ok()?;
        let set = |schedule: Self, field: ScheduleField| {
            schedule.with_field(field, texts.get(field.as_str()).map_or("", String::as_str))
        };
        Some(fields().fold(Self::new(self.name(), ""), set))
    }

    /// The fields in which this schedule differs from `other`.
    pub(crate) fn fields_differing_from(&self, other: &Self) -> Vec<ScheduleField> {
        fields()
            .filter(|field| field.differs(self, other))
            .collect()
    }

    /// Every field, beside its value in `declared`.
    pub(crate) fn fields_beside(&self, declared: &Self) -> Vec<EditedField> {
        let describe = |field: ScheduleField| EditedField {
            field,
            value: self.field(field),
            declared: declared.field(field),
        };
        fields().map(describe).collect()
    }

    /// The row that results when the code declares this schedule over the `stored` one.
    pub(crate) fn declared_over(&self, stored: Option<&Self>) -> Self {
        let texts = fields().map(|field| (field.as_str(), self.field(field)));
        let texts = texts.filter(|(_, text)| !text.is_empty());
        let declaration = serde_json::Value::from_iter(texts).to_string();
        let merged = stored.map_or_else(|| self.clone(), |stored| self.merged_into(stored));
        merged.declaration(Some(declaration))
    }

    fn merged_into(&self, stored: &Self) -> Self {
        // With no earlier declaration, every field that differs counts as an operator's edit.
        let Some(earlier) = stored.declared() else {
            return stored.clone();
        };
        let is_edited = |field: ScheduleField| field.differs(stored, &earlier);
        let followers = fields().filter(|&field| !is_edited(field));
        let merged = followers.fold(stored.clone(), |merged, field| field.copy(self, merged));
        // An operator's cron was written for the stored dialect, and another could change its
        // meaning. An operator's dialect may be unable to read the code's new cron.
        if is_edited(Cron) && Cron.differs(stored, self) {
            Dialect.copy(stored, merged)
        } else if is_edited(Dialect) && merged.parse_cron(None).is_err() {
            Cron.copy(stored, merged)
        } else {
            merged
        }
    }

    /// This schedule with the named fields, or with all if none is named, as the code declared them.
    pub(crate) fn restored(&self, named: &[ScheduleField]) -> Result<Self, Error> {
        let fields = if named.is_empty() {
            ScheduleField::ALL
        } else {
            named
        };
        let declared = self.declared().ok_or_else(|| {
            let name = self.name();
            Error::Conflict(format!("no code has declared the schedule {name:?}"))
        })?;
        let copy = |restored, field: &ScheduleField| field.copy(&declared, restored);
        Ok(fields.iter().fold(self.clone(), copy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The row after the code declares `first`, an operator applies `edit`, and the code declares `second`.
    fn merge(first: &Schedule, edit: fn(Schedule) -> Schedule, second: &Schedule) -> Schedule {
        second.declared_over(Some(&edit(first.declared_over(None))))
    }

    #[test]
    fn a_change_of_case_or_spaces_is_no_edit() {
        let first = Schedule::new("a", "0 9 * * MON").overlap("Queue");
        let second = Schedule::new("a", "@daily").overlap("allow");
        let retype = |row: Schedule| row.cron("0  9 * * mon").overlap("queue");
        assert_eq!(merge(&first, retype, &second), second);
    }

    #[test]
    fn a_payload_is_edited_only_if_its_value_is() {
        let with = |payload: &str| Schedule::new("a", "@daily").payload_json(payload);
        let first = with(r#"{"a":["é",{"b":1}],"n":100000000000000000001}"#);
        for (row, is_edited) in [
            (
                r#"{ "n": 100000000000000000001, "a": ["\u00e9", {"b": 1}] }"#,
                false,
            ),
            (r#"{"a":["é",{"b":1}],"n":100000000000000000002}"#, true),
            (r#"{"a":["é ",{"b":1}],"n":100000000000000000001}"#, true),
            (r#"{"a":["é",{"c":1}],"n":100000000000000000001}"#, true),
            (r#"{"a":["é"],"n":100000000000000000001}"#, true),
            ("{", true),
        ] {
            let stored = first.declared_over(None).payload_json(row);
            let merged = with("2").declared_over(Some(&stored));
            assert_eq!(merged, with(if is_edited { row } else { "2" }), "{row}");
        }
    }

    #[test]
    fn a_merge_never_pairs_a_cron_with_a_dialect_that_it_was_not_written_for() {
        let spring = Schedule::new("a", "0 0 9 ? * 2").dialect("spring");
        let quartz = Schedule::new("a", "0 0 9 ? * 3").dialect("quartz");
        let merged = merge(&spring, |row| row.cron("0 0 8 ? * 2"), &quartz);
        assert_eq!(merged, spring.clone().cron("0 0 8 ? * 2"));

        let unix = Schedule::new("a", "0 9 * * 2");
        let merged = merge(&spring, |row| row.dialect("quartz"), &unix);
        assert_eq!(merged, spring.dialect("quartz"));
    }
}
