//! Masking each kind of answer, and keeping the mask out of what an edit saves.

use std::collections::BTreeMap;

use serde_json::{Value, value::RawValue};

use crate::{
    Diagnosis, Error, Explanation, Finding, Health, Page, Redaction, Schedule, ScheduleReport,
    ScheduleRun, TaskRecord, TaskSummary,
    frontend::Shown,
    redaction::replace,
    task::{json, limits::PAYLOAD_BYTES},
};

/// An answer that may hold a secret. Every route passes it through [`App::masked`](super::App).
pub(super) trait Mask {
    fn mask(&mut self, rule: &Redaction);
}

/// A message.
impl Mask for String {
    fn mask(&mut self, rule: &Redaction) {
        *self = rule.text(self);
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, rule: &Redaction) {
        self.iter_mut().for_each(|item| item.mask(rule));
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, rule: &Redaction) {
        self.iter_mut().for_each(|item| item.mask(rule));
    }
}

impl<T: Mask> Mask for Page<T> {
    fn mask(&mut self, rule: &Redaction) {
        self.items.mask(rule);
    }
}

impl Mask for TaskRecord {
    fn mask(&mut self, rule: &Redaction) {
        let optional = self.checkpoint.iter_mut().chain(&mut self.output);
        for json in optional.chain([&mut self.payload]) {
            *json = rule.json(json);
        }
        for (name, value) in &mut self.metadata {
            *value = rule.value(name, value);
        }
        self.last_error.mask(rule);
        for failure in &mut self.failures {
            failure.error.mask(rule);
        }
    }
}

impl Mask for Shown {
    fn mask(&mut self, rule: &Redaction) {
        self.task.mask(rule);
        for step in self.workflow.iter_mut().flat_map(|it| &mut it.steps) {
            if let Some(value) = &mut step.value {
                *value = mask_named(rule, &step.name, value);
            }
        }
    }
}

/// Masks `json` as the field `name` of a payload would be.
fn mask_named(rule: &Redaction, name: &str, json: &str) -> String {
    let opening = format!("{{{}:", Value::from(name));
    let masked = rule.json(&format!("{opening}{json}}}"));
    let inner = masked
        .strip_prefix(&opening)
        .and_then(|it| it.strip_suffix('}'));
    inner.map_or_else(|| Value::from(Redaction::MASK).to_string(), str::to_owned)
}

impl Mask for TaskSummary {
    fn mask(&mut self, rule: &Redaction) {
        self.payload_preview = rule.json(&self.payload_preview);
        self.last_error.mask(rule);
    }
}

impl Mask for Explanation {
    fn mask(&mut self, rule: &Redaction) {
        for reason in &mut self.reasons {
            reason.message.mask(rule);
        }
    }
}

impl Mask for Diagnosis {
    fn mask(&mut self, rule: &Redaction) {
        self.findings.mask(rule);
    }
}

impl Mask for Finding {
    fn mask(&mut self, rule: &Redaction) {
        self.message.mask(rule);
    }
}

impl Mask for Health {
    fn mask(&mut self, rule: &Redaction) {
        for problem in self.problems.iter_mut().chain(&mut self.warnings) {
            problem.message.mask(rule);
        }
    }
}

impl Mask for Schedule {
    fn mask(&mut self, rule: &Redaction) {
        if let Some(payload) = self.get_payload_json() {
            *self = self.clone().payload_json(rule.json(payload));
        }
    }
}

impl Mask for ScheduleReport {
    fn mask(&mut self, rule: &Redaction) {
        self.schedule.mask(rule);
        self.declared.mask(rule);
        self.last_run.mask(rule);
        self.findings.mask(rule);
    }
}

impl Mask for ScheduleRun {
    fn mask(&mut self, rule: &Redaction) {
        self.error.mask(rule);
    }
}

/// `edited`, with the `stored` value wherever its payload still shows what `rule` masked.
pub(super) fn unmask(
    edited: Schedule,
    stored: Option<&Schedule>,
    rule: &Redaction,
) -> Result<Schedule, Error> {
    let typed = edited.get_payload_json().unwrap_or_default();
    if !typed.contains(Redaction::MASK) {
        return Ok(edited);
    }
    // This bounds the depth of `restore`.
    let typed = json::check("payload", typed, PAYLOAD_BYTES)?;
    let stored = stored
        .and_then(Schedule::get_payload_json)
        .unwrap_or("null");
    let payload = restore(&typed, &rule.json(stored), stored).ok_or_else(|| {
        let reason = format!(
            "it holds {} in a string or a list that was changed, or where nothing was masked: \
             put the real value there",
            Redaction::MASK
        );
        Error::invalid("payload", reason)
    })?;
    Ok(edited.payload_json(payload))
}

/// Follows the names in objects. A list must be as it was `shown`, since a secret could otherwise
/// end up in another item than its own.
fn restore(typed: &str, shown: &str, stored: &str) -> Option<String> {
    if !typed.contains(Redaction::MASK) {
        return Some(typed.to_owned());
    }
    let object = |json| serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok();
    let [Some(fields), Some(shown), Some(stored)] = [typed, shown, stored].map(object) else {
        let value = |json| serde_json::from_str::<Value>(json).ok();
        return (value(typed)? == value(shown)?).then(|| stored.to_owned());
    };
    let mut restored = Vec::new();
    for (name, value) in fields {
        let value = value.get();
        if name.contains(Redaction::MASK) {
            return None;
        } else if value.contains(Redaction::MASK) {
            let real = restore(value, shown.get(&name)?.get(), stored.get(&name)?.get())?;
            // `value` is a slice of `typed`.
            let start = value.as_ptr().addr() - typed.as_ptr().addr();
            restored.push((start..start + value.len(), real));
        }
    }
    restored.sort_by_key(|(span, _)| span.start);
    Some(replace(typed, restored))
}
