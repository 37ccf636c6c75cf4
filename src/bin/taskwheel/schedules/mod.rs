//! `taskwheel schedules`.

mod describe;
mod set;

use clap::{Args, Subcommand};
use serde_json::json;
use taskwheel::{
    Operations, ScheduleStore, TaskId,
    frontend::{self, BackfillRequest, Changed, List, RunNow, Versioned},
};

use crate::{
    database::Database,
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
        let store = match &self {
            Self::Set(set) => set.open(database).await?,
            _ => database.open().await?,
        };
        let (schedules, operations) = (database.schedules(&store)?, &database.operations(&store)?);
        match self {
            Self::List { group } => list(operations, group.as_deref(), out).await,
            Self::Show(Named { name }) => show(operations, &name, out).await,
            Self::History {
                schedule,
                limit,
                cursor,
            } => {
                let page = operations
                    .schedule_history(&schedule.name, cursor, limit)
                    .await?;
                out.answer(&page, |text| describe::runs(text, &page.items))?;
                out.more(page.next);
                Ok(())
            }
            Self::Set(set) => set.run(&*schedules, operations, out).await,
            Self::Pause(Named { name }) => {
                schedules.pause_schedule(&name).await?;
                report("Paused", operations, &name, out).await
            }
            Self::Resume(Named { name }) => {
                schedules.resume_schedule(&name).await?;
                report("Resumed", operations, &name, out).await
            }
            Self::Run(Named { name }) => run_now(operations, &name, out).await,
            Self::Backfill {
                schedule,
                from,
                to,
                dry_run,
            } => {
                let request = BackfillRequest { from, to, dry_run };
                let backfill = request.send(operations, &schedule.name).await?;
                out.say(&backfill, describe::backfill(&backfill, dry_run))
            }
            Self::Restore { schedule, fields } => {
                let fields: Vec<_> = fields
                    .iter()
                    .map(|name| name.parse())
                    .collect::<Result<_, _>>()?;
                schedules.restore_schedule(&schedule.name, &fields).await?;
                report("Restored", operations, &schedule.name, out).await
            }
            Self::Reset(Named { name }) => {
                let count = operations.reset_schedule(&name).await?;
                let (name, tasks) = (name.trim(), counted(count, "pending task"));
                out.say(
                    &Changed { count },
                    format_args!("Reset the schedule {name:?}, and cancelled {tasks}."),
                )
            }
            Self::Delete(Named { name }) => {
                let schedule = schedules.schedule(&name).await?;
                let name = schedule.name();
                schedules.delete_schedule(name).await?;
                out.say(
                    &json!({"deleted": name}),
                    format_args!("Deleted the schedule {name:?}."),
                )
            }
        }
    }
}

async fn list(operations: &Operations, group: Option<&str>, out: Output) -> Outcome {
    let reports = operations.list_schedules(group).await?;
    let list = List {
        items: reports.into_iter().map(Versioned::from).collect(),
    };
    let now = frontend::now(operations.store()).await?;
    out.answer(&list, |text| describe::list(text, &list.items, now))
}

async fn show(operations: &Operations, name: &str, out: Output) -> Outcome {
    let found = Versioned::from(operations.find_schedule(name).await?);
    let runs = operations.schedule_history(name, None, RECENT_RUNS).await?;
    let now = frontend::now(operations.store()).await?;
    out.answer(&found, |text| {
        describe::schedule(text, &found.report, now);
        text.heading("Latest runs");
        describe::runs(text, &runs.items);
    })
}

/// Says what was `done` to a schedule, and when it now fires.
async fn report(done: &str, operations: &Operations, name: &str, out: Output) -> Outcome {
    let found = Versioned::from(operations.find_schedule(name).await?);
    let (name, now) = (
        found.report.schedule.name(),
        frontend::now(operations.store()).await?,
    );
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

async fn run_now(operations: &Operations, name: &str, out: Output) -> Outcome {
    // An invalid field here is the stored schedule's, and no misuse.
    let run = RunNow::from(operations.fire_now(name).await.map_err(Failure::failed)?);
    match run.task {
        Some(id) => out.say(&run, format_args!("Enqueued task {id}.")),
        None => out.say(
            &run,
            "Skipped: an earlier run is unfinished, and the overlap policy is skip.",
        ),
    }
}
