//! `taskwheel import`.

use std::{iter, path::PathBuf};

use clap::Args;
use taskwheel::{
    TaskStoreExt, Tz,
    frontend::{Draft, check_import},
    parse_timezone, shutdown_signal,
};

use super::{file::CheckedFile, progress, skipped};
use crate::{
    database::Database,
    failure::{Failure, Outcome},
    output::{Output, counted},
};

const FILE_HELP: &str = r#"Each line is as for `enqueue --file`, with a key, and may say what has happened to its task:
  {"kind": "pay", "key": "a", "status": "succeeded", "finished_at": "2024-01-31T09:00:00Z"}
  {"kind": "pay", "key": "b", "attempts": 2, "last_error": "timed out", "run_at": "in 5m"}
The status is pending, succeeded or failed. A key that is taken is skipped, so it is safe to repeat."#;

#[derive(Args)]
#[command(after_help = FILE_HELP)]
pub(crate) struct Import {
    /// A JSON Lines file, of which nothing is imported if a line is bad; - reads stdin
    file: PathBuf,
    /// The zone of the times that name none, such as Asia/Shanghai
    #[arg(long, value_name = "ZONE", value_parser = parse_timezone)]
    timezone: Option<Tz>,
}

impl Import {
    pub(crate) async fn run(self, database: &mut Database, out: Output) -> Outcome {
        database.url()?;
        let convert = move |draft: Draft| {
            let task = draft.into_task_in(self.timezone)?;
            check_import(&task).map(|()| task)
        };
        let mut file = CheckedFile::read(&self.file, Box::new(convert))?;
        let store = database.open_or_create().await?;

        let template = "Importing {wide_bar} {human_pos}/{human_len}, {eta} left";
        let bar = progress(Some(file.tasks_left()), template);
        let import = store
            .import(iter::from_fn(|| file.next_task().transpose()))
            .progress(|so_far| bar.set_position(so_far.added + so_far.duplicates));
        let stopped = |reason: &dyn std::fmt::Display| {
            Failure::failed(format_args!(
                "{reason}; some of the tasks may be imported, and it is safe to run this again"
            ))
        };
        let totals = tokio::select! {
            biased;
            () = shutdown_signal() => return Err(stopped(&"interrupted")),
            totals = import => totals.map_err(|error| stopped(&error))?,
        };
        bar.finish_and_clear();
        let (added, skipped) = (counted(totals.added, "task"), skipped(totals.duplicates));
        out.say(&totals, format_args!("Imported {added}{skipped}."))
    }
}
