//! The `taskwheel` command. It reads arguments and prints answers: the logic is the library's.

mod cron;
mod database;
mod enqueue;
mod exit;
mod failure;
mod kinds;
mod output;
mod partitions;
mod schedules;
mod serve;
mod system;
mod tasks;

use std::{process::ExitCode, sync::LazyLock};

use clap::{Parser, Subcommand};
use taskwheel::Tz;

use self::{database::Database, failure::Outcome, output::Output};

/// Enqueue, inspect and steer durable tasks and cron schedules
#[derive(Parser)]
#[command(version, long_version = LONG_VERSION.as_str(), max_term_width = 100, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The database: postgres://…, mysql://… or sqlite://FILE
    #[arg(long, value_name = "URL", env = "DATABASE_URL", hide_env_values = true)]
    #[arg(global = true, help_heading = "Global options")]
    database_url: Option<String>,
    /// Take the schedules from a table of your own: its mapping as JSON, or a file that holds that
    #[arg(long, value_name = "MAPPING", env = "TASKWHEEL_SCHEDULE_TABLE")]
    #[arg(global = true, help_heading = "Global options")]
    schedule_table: Option<String>,
    /// Answer in JSON, for scripts
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
}

static LONG_VERSION: LazyLock<String> = LazyLock::new(|| {
    let (release, rules) = (env!("CARGO_PKG_VERSION"), Tz::rules_version());
    format!("{release} (time zone rules {rules})")
});

const AFTER_HELP: &str = "\
Examples:
  taskwheel enqueue greet '\"Ada\"' --key greet-ada --delay 5m
  taskwheel tasks why 42
  taskwheel tasks retry --kind mail --status failed
  taskwheel schedules set report '0 2 * * *' --timezone Asia/Shanghai

The exit status is 0 for success, 1 for a failure and 2 for misuse.";

#[derive(Subcommand)]
enum Command {
    /// Create or update taskwheel's tables
    Migrate(system::Migrate),
    /// Add a task, or all the tasks in a file
    Enqueue(Box<enqueue::Enqueue>),
    /// Bring in another system's tasks, open and finished, from a file
    Import(enqueue::Import),
    /// Find, explain, retry, cancel and delete tasks
    #[command(subcommand)]
    Tasks(Box<tasks::Tasks>),
    /// List, edit, pause and run schedules
    #[command(subcommand)]
    Schedules(schedules::Schedules),
    /// Pause and limit a kind of task, across the cluster
    #[command(subcommand)]
    Kinds(kinds::Kinds),
    /// List, pause and limit the tenants of a kind
    #[command(subcommand)]
    Partitions(partitions::Partitions),
    /// Count the tasks of each kind, and list the live consumers
    Stats,
    /// Look for trouble and say what to do; exit with 1 if there is any
    Doctor(system::Doctor),
    /// Show when a cron expression fires; needs no database
    Cron(cron::Preview),
    /// Serve the dashboard, the JSON API and /metrics
    Serve(serve::Serve),
}

impl Command {
    async fn run(self, database: &mut Database, out: Output) -> Outcome {
        match self {
            Self::Migrate(command) => command.run(database, out).await,
            Self::Enqueue(command) => command.run(database, out).await,
            Self::Import(command) => command.run(database, out).await,
            Self::Tasks(command) => command.run(database, out).await,
            Self::Schedules(command) => command.run(database, out).await,
            Self::Kinds(command) => command.run(database, out).await,
            Self::Partitions(command) => command.run(database, out).await,
            Self::Stats => system::stats(database, out).await,
            Self::Doctor(command) => command.run(database, out).await,
            Self::Cron(command) => command.run(out),
            Self::Serve(command) => command.run(database, out).await,
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::try_parse().unwrap_or_else(|error| exit::refuse(error));
    let mut database = Database::new(arguments.database_url, arguments.schedule_table);
    let out = Output::new(arguments.json);
    let outcome = arguments.command.run(&mut database, out).await;
    database.close().await;
    outcome.map_or_else(exit::report, |()| ExitCode::SUCCESS)
}
