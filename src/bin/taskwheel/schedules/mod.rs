//! `taskwheel schedules`.

mod describe;
mod set;

use clap::{Args, Subcommand};
use serde_json::json;
use taskwheel::{
    AnyStore, ScheduleStore, TaskId,
    frontend::{self, BackfillRequest, Changed, List, RunNow, Versioned},
};

use crate::{
    database::{Database, operations},
    failure::{Failure, Outcome},
    output::{Output, counted},
};

/// How many runs `show` lists.
const RECENT_RUNS: usize = 5;

#[derive(Subcommand)]
pub(crate) enum Schedules {
    /// List schedules, with the next fire, the last result and any mistake
    List {
        /// Only this group
        #[arg(long)]
        group: Option<String>,
    },
    /// Show a schedule and its latest runs
    Show(Named),
    /// List a schedule's runs, newest first
    History {
        #[command(flatten)]
        schedule: Named,
        /// The most runs to show, up to 1000
        #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Go on past this task, where an earlier page ended
        #[arg(long, value_name = "ID")]
        cursor: Option<TaskId>,
    },
    /// Create a schedule, or edit one
    Set(Box<set::Set>),
    /// Stop its future fires; tasks that are already enqueued still run
    Pause(Named),
    /// Let it fire again from now on, with no catch-up
    Resume(Named),
    /// Enqueue its task now, even if it is paused
    Run(Named),
    /// Enqueue a task for each of its past instants in a period; they run one at a time
    Backfill {
        #[command(flatten)]
        schedule: Named,
        /// The start of the period, which is in the schedule's zone unless it names one
        #[arg(long, value_name = "TIME")]
        from: String,
        /// The end of the period; an instant at this time is left out
        #[arg(long, value_name = "TIME")]
        to: String,
        /// Only say which instants that would be
        #[arg(long)]
        dry_run: bool,
    },
    /// Hand fields that an operator has changed back to the code that declares them
    Restore {
        #[command(flatten)]
        schedule: Named,
        /// Such as cron or timezone [default: all]
        #[arg(value_name = "FIELD")]
        fields: Vec<String>,
    },
    /// Make it count from now: skip its missed instants, and cancel its pending tasks
    Reset(Named),
    /// Delete it; its tasks stay
    Delete(Named),
}

#[derive(Args)]
pub(crate) struct Named {
    /// The schedule's name
    name: String,
}

impl Schedules {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        match self {
            Self::List { group } => list(&database.open().await?, group.as_deref(), out).await,
            Self::Show(Named { name }) => show(&database.open().await?, &name, out).await,
            Self::History {
                schedule,
                limit,
                cursor,
            } => {
                let operations = operations(&database.open().await?);
                let page = operations
                    .schedule_history(&schedule.name, cursor, limit)
                    .await?;
                out.answer(&page, |text| describe::runs(text, &page.items))?;
                out.more(page.next);
                Ok(())
            }
            Self::Set(set) => set.run(database, out).await,
            Self::Pause(Named { name }) => {
                let store = database.open().await?;
                store.pause_schedule(&name).await?;
                report("Paused", &store, &name, out).await
            }
            Self::Resume(Named { name }) => {
                let store = database.open().await?;
                store.resume_schedule(&name).await?;
                report("Resumed", &store, &name, out).await
            }
            Self::Run(Named { name }) => run_now(&database.open().await?, &name, out).await,
            Self::Backfill {
                schedule,
                from,
                to,
                dry_run,
            } => {
                let operations = operations(&database.open().await?);
                let request = BackfillRequest { from, to, dry_run };
                let backfill = request.send(&operations, &schedule.name).await?;
                out.say(&backfill, describe::backfill(&backfill, dry_run))
            }
            Self::Restore { schedule, fields } => {
                let store = database.open().await?;
                let fields = Vec::from_iter(fields.iter().map(String::as_str));
                store.restore_schedule(&schedule.name, &fields).await?;
                report("Restored", &store, &schedule.name, out).await
            }
            Self::Reset(Named { name }) => {
                let operations = operations(&database.open().await?);
                let count = operations.reset_schedule(&name).await?;
                let (name, tasks) = (name.trim(), counted(count, "pending task"));
                out.say(
                    &Changed { count },
                    format_args!("Reset the schedule {name:?}, and cancelled {tasks}."),
                )
            }
            Self::Delete(Named { name }) => {
                let store = database.open().await?;
                let schedule = store.schedule(&name).await?;
                let name = schedule.name();
                store.delete_schedule(name).await?;
                out.say(
                    &json!({"deleted": name}),
                    format_args!("Deleted the schedule {name:?}."),
                )
            }
        }
    }
}

async fn list(store: &AnyStore, group: Option<&str>, out: Output) -> Outcome {
    let reports = operations(store).list_schedules(group).await?;
    let list = List {
        items: reports.into_iter().map(Versioned::from).collect(),
    };
    let now = frontend::now(store).await?;
    out.answer(&list, |text| describe::list(text, &list.items, now))
}

async fn show(store: &AnyStore, name: &str, out: Output) -> Outcome {
    let operations = operations(store);
    let found = Versioned::from(operations.find_schedule(name).await?);
    let runs = operations.schedule_history(name, None, RECENT_RUNS).await?;
    let now = frontend::now(store).await?;
    out.answer(&found, |text| {
        describe::schedule(text, &found.report, now);
        text.heading("Latest runs");
        describe::runs(text, &runs.items);
    })
}

/// Says what was `done` to a schedule, and when it now fires.
async fn report(done: &str, store: &AnyStore, name: &str, out: Output) -> Outcome {
    let found = Versioned::from(operations(store).find_schedule(name).await?);
    let (name, now) = (found.report.schedule.name(), frontend::now(store).await?);
    let forecast = describe::forecast(&found.report, now);
    out.answer(&found, |text| {
        text.line(format_args!("{done} the schedule {name:?}. {forecast}."));
        found
            .report
            .findings
            .iter()
            .for_each(|finding| text.line(finding));
    })
}

async fn run_now(store: &AnyStore, name: &str, out: Output) -> Outcome {
    // An invalid field here is the stored schedule's, and no misuse.
    let run = RunNow::from(
        operations(store)
            .fire_now(name)
            .await
            .map_err(Failure::failed)?,
    );
    match run.task {
        Some(id) => out.say(&run, format_args!("Enqueued task {id}.")),
        None => out.say(
            &run,
            "Skipped: an earlier run is unfinished, and the overlap policy is skip.",
        ),
    }
}
