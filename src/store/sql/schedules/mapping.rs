//! How the cells of a user's table stand for a schedule. No I/O.

use std::collections::BTreeMap;

use crate::{Error, Misfire, Overlap, Schedule, ScheduleField, cron::clean, word::shown};

/// What [`SqlSchedules`](crate::SqlSchedules) has been told.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mapping {
    pub(crate) table: String,
    pub(crate) name: String,
    pub(crate) columns: BTreeMap<ScheduleField, (String, Form)>,
    /// For a field with words of its own: each stored value, and the text that it stands for.
    pub(crate) values: BTreeMap<ScheduleField, Vec<(String, String)>>,
    pub(crate) fixed: BTreeMap<ScheduleField, String>,
    /// The value that each of these columns has in every schedule's row.
    pub(crate) filters: BTreeMap<String, String>,
    /// The value that each of these columns has in a new row.
    pub(crate) on_insert: BTreeMap<String, String>,
}

/// How a column holds its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// It holds the field's own text.
    Same,
    /// It holds the content of a payload that is a JSON string.
    PlainText,
    /// It holds one less than the number of attempts.
    Retries,
}

/// `value` with a boolean as the number that some databases keep for it.
pub(super) fn as_number(value: &str) -> &str {
    match value.trim() {
        word if word.eq_ignore_ascii_case("true") => "1",
        word if word.eq_ignore_ascii_case("false") => "0",
        other => other,
    }
}

impl Mapping {
    /// The fixed value of each field that has no column.
    pub(crate) fn fixed_fields(&self) -> Vec<(ScheduleField, String)> {
        let mut fixed = Vec::from_iter(self.fixed.clone());
        fixed.retain(|(field, _)| !self.columns.contains_key(field));
        fixed
    }

    /// Refuses values for a field with no column. Ignoring them would fire the rows that are off.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.values.keys().find(|it| !self.columns.contains_key(it)) {
            Some(field) => Err(Error::Setup(format!(
                "the mapping of the schedule table {:?} has values for `{field}`, but does not \
                 name its column",
                self.table
            ))),
            None => Ok(()),
        }
    }

    /// Whether a filter or `on_insert` gives `column` a value in a new row.
    pub(super) fn has_value_for(&self, column: &str) -> bool {
        self.filters.contains_key(column) || self.on_insert.contains_key(column)
    }

    /// The schedule of a row. A cell that makes no sense makes it invalid, and spoils no other field.
    pub(super) fn schedule(&self, name: &str, cell: impl Fn(ScheduleField) -> String) -> Schedule {
        let mut schedule = Schedule::new(name, "");
        for (field, text) in self.fixed_fields() {
            schedule = schedule.with_field(field, text);
        }
        for (&field, (column, form)) in &self.columns {
            let cell = cell(field);
            schedule = match self.read(field, *form, &cell) {
                Ok(text) => schedule.with_field(field, text),
                Err(expected) => {
                    let reason =
                        format!("{column} holds {:?}, which is not {expected}", shown(&cell));
                    // An edit of another field must not switch on a row whose status is unknown.
                    if field == ScheduleField::Enabled {
                        schedule = schedule.enabled(false);
                    }
                    schedule.with_defect(field.as_str(), reason)
                }
            };
        }
        schedule
    }

    /// The field's text, or else what the cell should have held.
    fn read(&self, field: ScheduleField, form: Form, cell: &str) -> Result<String, String> {
        let is_blank = cell.trim().is_empty();
        if let Some(values) = self.values.get(&field) {
            let is_it = |(stored, _): &&(String, _)| {
                as_number(stored).eq_ignore_ascii_case(as_number(cell))
            };
            return match values.iter().find(is_it) {
                Some((_, meant)) => Ok(meant.clone()),
                None if is_blank && field != ScheduleField::Enabled => Ok(String::new()),
                None => Err(one_of(values.iter().map(|(stored, _)| stored))),
            };
        }
        match form {
            Form::PlainText => Ok(serde_json::Value::from(cell).to_string()),
            Form::Retries if !is_blank => match cell.trim().parse::<u32>() {
                Ok(retries) => Ok(retries.saturating_add(1).to_string()),
                Err(_) => Err("a number of retries".to_owned()),
            },
            Form::Same | Form::Retries => Ok(cell.to_owned()),
        }
    }

    /// The cell for a `field` that has a column. It is empty where the column is to hold nothing.
    pub(super) fn cell(&self, field: ScheduleField, schedule: &Schedule) -> Result<String, Error> {
        let (text, (column, form)) = (schedule.field(field), &self.columns[&field]);
        let refuse = |allowed: &str| {
            Error::invalid(
                field.as_str(),
                format!("the column {column} can only hold {allowed}"),
            )
        };
        if let Some(values) = self.values.get(&field) {
            let wanted = match (field, text.as_str()) {
                (ScheduleField::Overlap, "") => Overlap::default().as_str(),
                (ScheduleField::Misfire, "") => Misfire::default().as_str(),
                (_, text) => text,
            };
            return match values
                .iter()
                .find(|(_, meant)| clean(meant) == clean(wanted))
            {
                Some((stored, _)) => Ok(stored.clone()),
                None if text.is_empty() => Ok(text),
                None => Err(refuse(&one_of(values.iter().map(|(_, meant)| meant)))),
            };
        }
        match (form, schedule.get_max_attempts()) {
            (Form::PlainText, _) if !text.is_empty() => {
                serde_json::from_str(&text).map_err(|_| refuse("a JSON string, in double quotes"))
            }
            (Form::Retries, Some(attempts)) => Ok(attempts.saturating_sub(1).to_string()),
            _ => Ok(text),
        }
    }
}

fn one_of<'a>(values: impl Iterator<Item = &'a String>) -> String {
    format!(
        "one of {}",
        Vec::from_iter(values.map(String::as_str)).join(", ")
    )
}
