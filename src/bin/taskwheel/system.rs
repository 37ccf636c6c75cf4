//! The commands about the system as a whole: `migrate`, `stats` and `doctor`.

use clap::Args;
use serde::Serialize;
use serde_json::json;
use taskwheel::{
    AnyStore, Finding, Statistics, TaskAdmin,
    frontend::{
        Search, parse_duration,
        text::{cut_mark, duration, relative},
    },
    store::LiveConsumer,
};

use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::{Cell, Output, Text},
};

#[derive(Args)]
pub(crate) struct Migrate {
    /// Print the SQL for your own tool, and do not connect. The URL may be just postgres:, mysql:
    /// or sqlite:
    #[arg(long)]
    print: bool,
    /// Print only the upgrade from this version of the schema, such as 1 for release 0.1
    #[arg(long, value_name = "N", requires = "print")]
    from: Option<u32>,
}

impl Migrate {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        if self.print {
            let sql = AnyStore::upgrade_sql(database.url()?, self.from.unwrap_or(0))?;
            return out.answer(&json!({"sql": sql}), |text| {
                sql.lines().for_each(|line| text.line(line))
            });
        }
        let migrated = database.migrate().await?;
        let sentence = match migrated {
            true => "Migrated: taskwheel's tables are up to date.",
            false => "Nothing to do: taskwheel's tables are up to date.",
        };
        out.say(&json!({"migrated": migrated}), sentence)
    }
}

#[derive(Serialize)]
struct Stats {
    #[serde(flatten)]
    statistics: Statistics,
    consumers: Vec<LiveConsumer>,
}

pub(crate) async fn stats(database: &mut Database, out: Output) -> Outcome {
    let store = database.open().await?;
    let stats = Stats {
        consumers: store.consumers().await?,
        statistics: store.statistics().await?,
    };
    out.answer(&stats, |text| {
        stats.describe_tasks(text);
        text.line("");
        stats.describe_consumers(text);
    })
}

impl Stats {
    fn describe_tasks(&self, text: &mut Text) {
        if self.statistics.kinds.is_empty() {
            return text.line("There is no task.");
        }
        let finished =
            |count| Cell::number(format!("{count}{}", cut_mark(&self.statistics, [count])));
        let rows = self.statistics.kinds.iter().map(|kind| {
            let mark = if kind.parked_is_estimated() { "±" } else { "" };
            let about = |count| Cell::number(format!("{count}{mark}"));
            [
                Cell::new(&kind.kind),
                Cell::number(kind.due),
                about(kind.delayed),
                Cell::number(format!(
                    "{}{}",
                    kind.retrying,
                    if kind.retrying_is_partial { "+" } else { "" }
                )),
                about(kind.parked),
                Cell::number(kind.blocked),
                Cell::number(kind.processing),
                finished(kind.succeeded),
                if kind.failed > 0 {
                    finished(kind.failed).bad()
                } else {
                    finished(0)
                },
                finished(kind.cancelled),
                Cell::maybe(kind.oldest_due_age.as_ref().map(duration)),
            ]
        });
        let titles = [
            "KIND",
            "DUE",
            "DELAYED",
            "RETRYING",
            "PARKED",
            "BLOCKED",
            "PROCESSING",
            "SUCCEEDED",
            "FAILED",
            "CANCELLED",
            "OLDEST DUE",
        ];
        text.table(titles, rows);
    }

    fn describe_consumers(&self, text: &mut Text) {
        if self.consumers.is_empty() {
            return text.line("There is no live consumer.");
        }
        let rows = self.consumers.iter().map(|consumer| {
            let renewed = relative(consumer.renewed_at, self.statistics.now);
            [&consumer.name, &renewed, &consumer.kinds.join(", ")].map(Cell::new)
        });
        text.table(["CONSUMER", "RENEWED", "KINDS"], rows);
    }
}

#[derive(Args)]
pub(crate) struct Doctor {
    /// Report a backlog once a task has been due for this long [default: 5m]
    #[arg(long, value_name = "DURATION")]
    max_due_age: Option<String>,
    /// Report a task that has been running for this long [default: 15m]
    #[arg(long, value_name = "DURATION")]
    max_run_time: Option<String>,
}

impl Doctor {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        // Opening has checked the settings and the schema. A replica can still be diagnosed.
        let store = database.open().await?;
        let usable = store.check().await;
        let mut operations = database.operations(&store)?;
        if let Some(age) = &self.max_due_age {
            operations = operations.max_due_age(parse_duration("max-due-age", age)?);
        }
        if let Some(time) = &self.max_run_time {
            operations = operations.max_run_time(parse_duration("max-run-time", time)?);
        }
        let diagnosis = operations.diagnose().await?;
        if diagnosis.is_healthy() && usable.is_ok() {
            return out.say(&diagnosis, "No trouble found.");
        }
        out.answer(&diagnosis, |text| {
            for findings in diagnosis.findings.chunk_by(|a, b| a.trouble == b.trouble) {
                text.heading(findings[0].trouble);
                for alike in findings.chunk_by(|a, b| a.advice == b.advice) {
                    for finding in alike {
                        text.line(format_args!("  - {}", finding.message));
                        describe_errors(text, finding);
                    }
                    text.line(format_args!("  {}", alike[0].advice));
                }
            }
        })?;
        usable.map_err(Failure::failed)?;
        Err(Failure::Reported)
    }
}

/// Each group is followed by the conditions with which `tasks` lists, retries or deletes it.
fn describe_errors(text: &mut Text, finding: &Finding) {
    for group in &finding.errors {
        let (count, status, error) = (group.count, group.status, &group.error);
        let mark = if group.is_partial { "+" } else { "" };
        text.line(format_args!("      {count}{mark} {status}: {error}"));
        let search = Search::of_group(finding.kind.as_deref(), group);
        let conditions = [
            ("kind", search.kind),
            ("status", search.status),
            ("finished-since", search.finished_since),
            ("error-group", search.error_group),
        ];
        let quoted = |(name, value): (_, Option<String>)| {
            Some(format!(" --{name}='{}'", value?.replace('\'', r"'\''")))
        };
        let conditions = String::from_iter(conditions.into_iter().filter_map(quoted));
        text.line(format_args!("        taskwheel tasks list{conditions}"));
    }
}
