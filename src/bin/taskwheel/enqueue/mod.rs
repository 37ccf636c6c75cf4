//! `taskwheel enqueue` and `taskwheel import`.

mod batch;
mod file;
mod import;

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use taskwheel::{TaskStoreExt, frontend::Draft};

use self::file::CheckedFile;
pub(crate) use self::import::Import;
use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::{Output, counted},
};

const FILE_HELP: &str = r#"Each line of a file is a JSON object with a kind, and any of the other fields:
  {"kind": "mail", "payload": {"to": "ada"}, "key": "welcome-ada", "delay": "5m"}
The others are named as the options are, with _ in place of -."#;

#[derive(Args)]
#[command(
    override_usage = "taskwheel enqueue [OPTIONS] <KIND> [PAYLOAD]\n       taskwheel enqueue --file <FILE>"
)]
#[command(after_help = FILE_HELP)]
pub(crate) struct Enqueue {
    #[command(flatten)]
    task: Draft,
    /// Add every task in this JSON Lines file, or none if a line is bad; - reads stdin
    #[arg(long, conflicts_with = "Draft")]
    file: Option<PathBuf>,
}

impl Enqueue {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        if let Some(path) = &self.file {
            return enqueue_file(path, database, out).await;
        }
        let task = self.task.into_task().map_err(Failure::with_quoting_hint)?;
        let enqueued = database.open_or_create().await?.enqueue(task).await?;
        let (id, status) = (enqueued.id(), enqueued.status());
        let sentence = match enqueued.is_duplicate() {
            true => format!("Nothing enqueued: it is a duplicate of task {id} ({status})."),
            false if enqueued.is_replaced() => format!("Replaced the waiting task {id}."),
            false => format!("Enqueued task {id}."),
        };
        out.say(&enqueued, sentence)
    }
}

async fn enqueue_file(path: &Path, database: &mut Database, out: Output) -> Outcome {
    database.url()?;
    // Reading comes first, so that no transaction waits on a slow pipe.
    let file = CheckedFile::read(path, Box::new(Draft::into_task))?;
    let totals = batch::enqueue(&database.open_or_create().await?, file).await?;
    let replaced = match totals.replaced {
        0 => String::new(),
        count => format!(", replaced {count}"),
    };
    let skipped = skipped(totals.duplicates);
    out.say(
        &totals,
        format_args!(
            "Enqueued {}{replaced}{skipped}.",
            counted(totals.enqueued, "task")
        ),
    )
}

/// The end of a sentence about a file's tasks.
fn skipped(duplicates: u64) -> String {
    match duplicates {
        0 => String::new(),
        count => format!(", and skipped {}", counted(count, "duplicate")),
    }
}

/// It draws on stderr if that is a terminal, and leaves nothing behind.
fn progress(length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is a valid literal");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
