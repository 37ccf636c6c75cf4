//! Collects the statements that sqlx logs, under a heading for each operation.

use std::{
    fmt::{Debug, Write},
    mem,
    sync::Once,
};

use parking_lot::Mutex;
use taskwheel::AnyStore;
use tracing::{Event, Level, Subscriber, field::Field, field::Visit};
use tracing_subscriber::{Layer, filter::Targets, layer::Context, prelude::*};

use crate::support::Database;

static LOGGED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// How often a connection is checked depends on the machine's speed, so these are left out.
const CONNECTION_CHECKS: [&str; 2] = [
    "SELECT set_config('transaction_read_only', 'off', TRUE)",
    "START TRANSACTION READ WRITE; ROLLBACK",
];

const LINE_WIDTH: usize = 110;
const CLAUSE_STARTS: [&str; 9] = [
    "FROM ",
    "WHERE ",
    "SET ",
    "VALUES ",
    "GROUP BY ",
    "ORDER BY ",
    "UNION ALL ",
    "ON CONFLICT ",
    "ON DUPLICATE ",
];

pub(crate) struct Recorder {
    text: String,
    /// The migrations have files of their own, so they are not repeated here.
    migration_sql: String,
}

impl Recorder {
    pub(crate) fn start(database: &Database) -> Self {
        static SUBSCRIBE: Once = Once::new();
        SUBSCRIBE.call_once(|| {
            let queries = Targets::new().with_target("sqlx::query", Level::TRACE);
            let collector = Collector.with_filter(queries);
            tracing_subscriber::registry().with(collector).init();
        });
        Self {
            text: String::new(),
            migration_sql: AnyStore::migration_sql(database.url()).unwrap(),
        }
    }

    /// Runs `operation`, which must succeed, and records what it sent.
    pub(crate) async fn record<T, E: Debug>(
        &mut self,
        heading: &str,
        operation: impl Future<Output = Result<T, E>>,
    ) -> T {
        LOGGED.lock().clear();
        let answer = Box::pin(operation).await.expect(heading);
        let mut sent = mem::take(&mut *LOGGED.lock());
        sent.retain(|statement| !CONNECTION_CHECKS.contains(&statement.trim()));
        assert!(!sent.is_empty(), "`{heading}` sent no statement");
        let sent = Vec::from_iter(sent.iter().map(|statement| self.display(statement)));

        writeln!(self.text, "\n-- {heading}").unwrap();
        for repeats in sent.chunk_by(|a, b| a == b) {
            match repeats.len() {
                1 => writeln!(self.text, "{}", repeats[0]).unwrap(),
                times => writeln!(self.text, "{} -- {times} times", repeats[0]).unwrap(),
            }
        }
        answer
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn display(&self, statement: &str) -> String {
        let statement = statement.trim();
        if (statement.starts_with("--") || statement.starts_with("CREATE"))
            && self.migration_sql.contains(statement)
        {
            return "/* A part of what `taskwheel migrate --print` shows. */".to_owned();
        }
        if let Some(channel) = statement.strip_prefix("LISTEN ") {
            // The channel is named after the table's oid, which differs in each database.
            let name = channel.trim_end_matches(|c: char| c.is_ascii_digit() || c == '"');
            return format!("LISTEN {name}…\";");
        }
        let lines = statement.lines().map(str::trim);
        let words = lines.filter(|line| !line.starts_with("--"));
        let words = Vec::from_iter(words.flat_map(str::split_whitespace));
        let text = without_number_lists(&words.join(" "));
        Vec::from_iter(text.trim_end_matches(';').split("; ").map(wrap)).join(
            "
",
        )
    }
}

/// Breaks a long statement before its clauses.
fn wrap(statement: &str) -> String {
    let mut marked = statement.to_owned();
    for start in CLAUSE_STARTS {
        marked = marked.replace(
            &format!(" {start}"),
            &format!(
                "
{start}"
            ),
        );
    }
    let mut lines: Vec<String> = Vec::new();
    for clause in marked.lines() {
        match lines.last_mut() {
            Some(line) if line.len() + clause.len() < LINE_WIDTH => *line += &format!(" {clause}"),
            _ => lines.push(clause.to_owned()),
        }
    }
    lines.join(
        "
    ",
    ) + ";"
}

/// MySQL is sent lists of ids as text, and they may be long or random.
fn without_number_lists(text: &str) -> String {
    let is_in_list = |c: char| c.is_ascii_digit() || matches!(c, ',' | '-');
    let mut pieces = text.split("IN (");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        match piece.trim_start_matches(is_in_list) {
            rest if rest.starts_with(')') => format!("{text}IN (…{rest}"),
            _ => format!("{text}IN ({piece}"),
        }
    })
}

struct Collector;

impl<S: Subscriber> Layer<S> for Collector {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut statement = Statement(String::new());
        event.record(&mut statement);
        LOGGED.lock().push(statement.0);
    }
}

struct Statement(String);

impl Visit for Statement {
    /// The summary comes first. sqlx leaves the statement empty if the summary is all of it.
    fn record_str(&mut self, field: &Field, value: &str) {
        if matches!(field.name(), "summary" | "db.statement") && !value.is_empty() {
            value.clone_into(&mut self.0);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
