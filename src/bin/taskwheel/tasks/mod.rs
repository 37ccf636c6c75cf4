//! `taskwheel tasks`.

mod change;
mod describe;
mod select;
mod signal;
mod workflow;

use clap::Subcommand;
use taskwheel::{
    Operations, Status, TaskAdmin, TaskId,
    frontend::parse_duration,
    frontend::{self, Found, Search, SearchContext, Shown, text::indented},
    store::Action,
};

use self::{
    change::Selection,
    select::{Conditions, One},
    signal::SendSignal,
};
use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::Output,
};

#[derive(Subcommand)]
pub(crate) enum Tasks {
    /// List tasks, newest first
    List {
        /// The most tasks to show, up to 1000 [default: 50]
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<usize>,
        /// Go on past this task, where an earlier page ended
        #[arg(long, value_name = "ID")]
        cursor: Option<TaskId>,
        #[command(flatten)]
        conditions: Conditions,
    },
    /// Show a task, with its payload, output, steps and attempts
    Show(One),
    /// Say why a task is not running
    Why(One),
    /// Wait for a task to end and print its output; exit with 1 unless it succeeds
    Wait {
        #[command(flatten)]
        task: One,
        /// Give up after this long, and leave the task alone
        #[arg(long, value_name = "DURATION", default_value = "1m")]
        timeout: String,
    },
    /// Send a signal to a workflow, which need not be waiting for it yet
    Signal(SendSignal),
    /// Make failed or cancelled tasks due now, with fresh attempts
    Retry(Selection),
    /// End pending tasks, and tell running handlers to stop. By id or with --status failed, also
    /// end the failed tasks that hold their lines
    Cancel(Selection),
    /// Make a pending task due at another time
    Reschedule {
        #[command(flatten)]
        task: One,
        /// The time, such as 2030-01-31T09:00:00Z or '2030-01-31 09:00 Asia/Shanghai'
        #[arg(long, value_name = "TIME")]
        run_at: String,
    },
    /// Delete tasks that are not processing, which frees their keys
    Delete {
        /// Do not ask before deleting in bulk
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        selection: Selection,
    },
}

impl Tasks {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        match self {
            Self::List {
                limit,
                cursor,
                conditions,
            } => {
                list(
                    Search {
                        limit,
                        cursor,
                        ..conditions.into()
                    },
                    database,
                    out,
                )
                .await
            }
            Self::Show(task) => {
                let store = database.open().await?;
                let (task, now) = (task.find(&store).await?, frontend::now(&store).await?);
                let shown = Shown::of(task, &Operations::new(store)).await?;
                out.answer(&shown, |text| describe::task(text, &shown, now))
            }
            Self::Why(task) => why(task, database, out).await,
            Self::Wait { task, timeout } => wait(task, &timeout, database, out).await,
            Self::Signal(signal) => signal.run(database, out).await,
            Self::Retry(tasks) => tasks.change(Action::Retry, false, database, out).await,
            Self::Cancel(tasks) => tasks.change(Action::Cancel, false, database, out).await,
            Self::Reschedule { task, run_at } => reschedule(task, &run_at, database, out).await,
            Self::Delete { yes, selection } => {
                selection.change(Action::Delete, !yes, database, out).await
            }
        }
    }
}

async fn list(search: Search, database: &mut Database, out: Output) -> Outcome {
    // A mistake in the search is named before the database is opened.
    let context = SearchContext::default();
    search.list_request(&context).map(drop)?;
    let store = database.open().await?;
    let (found, now) = (
        Found::by(&search, &context, &store).await?,
        frontend::now(&store).await?,
    );
    out.answer(&found, |text| describe::list(text, &found, now))?;
    out.more(found.page.next);
    Ok(())
}

async fn why(task: One, database: &mut Database, out: Output) -> Outcome {
    let store = database.open().await?;
    let explanation = Operations::new(store.clone())
        .explain(task.find(&store).await?.id)
        .await?;
    out.answer(&explanation, |text| {
        let heading = format_args!("Task {}: {}", explanation.task, explanation.status);
        text.section(heading, Some(explanation.to_string()));
    })
}

async fn reschedule(task: One, run_at: &str, database: &mut Database, out: Output) -> Outcome {
    let time = frontend::parse_time("run_at", run_at, None)?;
    let store = database.open().await?;
    let id = task.find(&store).await?.id;
    store.reschedule_task(id, time).await?;
    let changed = frontend::Changed { count: 1 };
    let time = time.format("%F %T UTC");
    out.say(&changed, format_args!("Task {id} is due at {time}."))
}

async fn wait(task: One, timeout: &str, database: &mut Database, out: Output) -> Outcome {
    let timeout = parse_duration("timeout", timeout)?;
    let store = database.open().await?;
    let task = Operations::new(store.clone())
        .wait(task.find(&store).await?.id, timeout)
        .await?;
    out.answer(&task, |text| {
        if let Some(output) = &task.output {
            indented(output).lines().for_each(|line| text.line(line));
        }
    })?;
    match task.status {
        Status::Succeeded => Ok(()),
        // Such a task has no output, so decoding gives the error that says how it ended.
        _ => task.decode_output::<()>().map_err(Failure::from),
    }
}
