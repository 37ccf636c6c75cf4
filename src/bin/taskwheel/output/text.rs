//! Answers for people. Text enters only through [`Cell`] and [`Text`], which make it harmless.

use std::fmt::Display;

use chrono::{DateTime, Utc};
use console::{Style, Term, measure_text_width, truncate_str};
use taskwheel::{Status, frontend::text};

use super::harmless;

const GAP: usize = 2;
/// However narrow the terminal, the last column keeps this much.
const NARROWEST: usize = 24;

/// A value in a table, or beside a label.
#[derive(Default)]
pub(crate) struct Cell {
    text: String,
    style: Style,
    is_number: bool,
}

impl Cell {
    pub(crate) fn new(value: impl Display) -> Self {
        Self {
            text: harmless(&value.to_string()),
            ..Self::default()
        }
    }

    pub(crate) fn maybe(value: Option<impl Display>) -> Self {
        value.map(Self::new).unwrap_or_default()
    }

    /// Its column is aligned to the right.
    pub(crate) fn number(value: impl Display) -> Self {
        Self {
            is_number: true,
            ..Self::new(value)
        }
    }

    pub(crate) fn status(status: Status) -> Self {
        let cell = Self::new(status);
        match status {
            Status::Processing => cell.styled(Style::new().cyan()),
            Status::Succeeded => cell.good(),
            Status::Failed => cell.bad(),
            _ => cell,
        }
    }

    /// `2030-01-31 09:00:00 UTC (in 5m)`.
    pub(crate) fn time(time: impl Into<Option<DateTime<Utc>>>, now: DateTime<Utc>) -> Self {
        let time = time.into();
        Self::maybe(
            time.map(|at| format!("{} ({})", at.format("%F %T UTC"), text::relative(at, now))),
        )
    }

    pub(crate) fn good(self) -> Self {
        self.styled(Style::new().green())
    }

    pub(crate) fn wary(self) -> Self {
        self.styled(Style::new().yellow())
    }

    pub(crate) fn bad(self) -> Self {
        self.styled(Style::new().red())
    }

    /// Cuts it to at most so many columns.
    pub(crate) fn within(mut self, width: usize) -> Self {
        self.text = truncate_str(&self.text, width, "…").into_owned();
        self
    }

    fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    fn width(&self) -> usize {
        measure_text_width(&self.text)
    }
}

#[derive(Default)]
pub(crate) struct Text(String);

impl Text {
    pub(crate) fn line(&mut self, line: impl Display) {
        self.0 += &harmless(&line.to_string());
        self.0.push('\n');
    }

    /// Starts a section, after a blank line unless it is the first.
    pub(crate) fn heading(&mut self, heading: impl Display) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!(
            "{gap}{}\n",
            console::style(harmless(&heading.to_string())).bold()
        );
    }

    /// Nothing, without a body. Its lines are indented, so that none can pass for a heading.
    pub(crate) fn section(&mut self, heading: impl Display, body: Option<impl AsRef<str>>) {
        let Some(body) = body else { return };
        self.heading(heading);
        for line in body.as_ref().lines() {
            self.line(format_args!("  {}", line.replace('\t', "    ")));
        }
    }

    /// A line for each label that has a value.
    pub(crate) fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, Cell)>) {
        let facts = facts
            .into_iter()
            .filter(|(_, value)| !value.text.is_empty());
        let label = |label| Cell::new(format_args!("  {label}")).styled(Style::new().dim());
        self.align(
            facts.map(|(name, value)| [label(name), value]).collect(),
            None,
        );
    }

    /// In a terminal, the last column is cut to fit.
    pub(crate) fn table<const N: usize>(
        &mut self,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) {
        let titles = titles.map(|title| Cell::new(title).styled(Style::new().dim()));
        let room = Term::stdout()
            .size_checked()
            .map(|(_, columns)| columns.into());
        self.align([titles].into_iter().chain(rows).collect(), room);
    }

    pub(super) fn into_string(self) -> String {
        self.0
    }

    fn align<const N: usize>(&mut self, rows: Vec<[Cell; N]>, room: Option<usize>) {
        let (mut widths, mut numeric) = ([1; N], [false; N]);
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = widths[column].max(cell.width());
            numeric[column] |= cell.is_number;
        }
        if let (Some(room), Some((last, others))) = (room, widths.split_last_mut()) {
            let used: usize = others.iter().map(|width| width + GAP).sum();
            *last = room.saturating_sub(used).max(NARROWEST).min(*last);
        }
        for row in rows {
            let mut line = String::new();
            for ((cell, width), is_number) in row.into_iter().zip(widths).zip(numeric) {
                // A dash keeps the columns countable.
                let cell = if cell.text.is_empty() {
                    Cell::new("-")
                } else {
                    cell.within(width)
                };
                let slack = width.saturating_sub(cell.width());
                let before = if is_number { slack } else { 0 };
                line += &" ".repeat(before);
                line += &cell.style.apply_to(&cell.text).to_string();
                line += &" ".repeat(slack - before + GAP);
            }
            self.0 += line.trim_end();
            self.0.push('\n');
        }
    }
}

/// `1 task`, or `1,200 tasks`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        text::number(&count),
        if count == 1 { "" } else { "s" }
    )
}
