//! Builds the contenders, starts the servers, runs the rounds and writes the report.

mod chart;
mod database;
mod lineup;
mod proxy;
mod summary;
mod table;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};
use harness::{Figure, Measure, Run, Setting, Store};
use lineup::Entry;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// Measures taskwheel beside other task queues. Each filter takes a list, and is "all" if left out.
#[derive(Parser)]
struct Options {
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    store: Vec<Store>,
    /// The milliseconds of a round trip to the server: 0, 2 or 20
    #[arg(long, value_delimiter = ',')]
    round_trip: Vec<u64>,
    /// Names such as graphile_worker or apalis
    #[arg(long, value_delimiter = ',')]
    contender: Vec<String>,
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    setting: Vec<Setting>,
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    measure: Vec<Measure>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The longest time box, for a bulk enqueue or a drain. The others scale with it
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u64).range(1..=300))]
    seconds: u64,
    /// Put the table in docs/performance.md, and the chart beside it
    #[arg(long, conflicts_with_all = ["store", "round_trip", "contender", "setting", "measure"])]
    publish: bool,
    /// Set when this program runs itself again inside scripts/with-databases.
    #[arg(long, hide = true)]
    prepared: bool,
}

impl Options {
    fn entries(&self) -> Result<Vec<Entry>> {
        let contenders: Vec<_> = self
            .contender
            .iter()
            .map(|name| name.trim().to_lowercase())
            .collect();
        let known: BTreeSet<_> = lineup::entries().map(|entry| entry.contender).collect();
        for name in &contenders {
            ensure!(
                known.contains(name.as_str()),
                "there is no contender `{name}`, only {known:?}"
            );
        }
        let entries: Vec<_> = lineup::entries()
            .filter(|entry| {
                passes(&self.store, &entry.place.store)
                    && passes(&self.round_trip, &entry.place.round_trip_ms)
                    && passes(&self.setting, &entry.setting)
            })
            .filter(|entry| passes(&contenders, &entry.contender.to_owned()))
            .collect();
        ensure!(!entries.is_empty(), "no contender passes these filters");
        Ok(entries)
    }

    fn measures(&self) -> Vec<Measure> {
        let mut measures = Measure::value_variants().to_vec();
        measures.retain(|measure| passes(&self.measure, measure));
        if measures.contains(&Measure::Drain) {
            measures.retain(|&measure| measure != Measure::Bulk); // A drain begins with one.
        }
        measures
    }
}

fn passes<T: PartialEq>(filter: &[T], value: &T) -> bool {
    filter.is_empty() || filter.contains(value)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "run the benchmark with --release");
    let options = Options::parse();
    let mut entries = options.entries()?;
    let runner = std::env::current_exe()?;
    let target = runner
        .ancestors()
        .nth(2)
        .context("the runner is outside a target folder")?;
    if !options.prepared {
        build(&entries, target)?;
        run_again_beside_servers(&entries, &runner)?;
    }

    sqlx::any::install_default_drivers();
    let longest = Duration::from_secs(options.seconds);
    let mut failures = Vec::new();
    // Rounds are outermost, so that a slow minute falls on every contender alike.
    for round in 1..=options.rounds {
        for measure in options.measures() {
            for entry in entries.iter_mut().filter(|entry| entry.takes(measure)) {
                let label = format!("round {round}, {measure:?}, {}, {entry}", entry.place);
                eprintln!("{label}");
                match take(&runner, entry, measure, longest).await {
                    Ok(figures) => entry.figures.extend(figures),
                    Err(error) => failures.push(format!("{label}: {error:#}")),
                }
            }
        }
    }

    let table = table::markdown(&entries, options.rounds, &failures);
    println!("{table}");
    let (chart, path) = (chart::svg(&entries), target.join("peers.svg"));
    std::fs::write(&path, &chart)?;
    eprintln!("The chart is {}", path.display());
    ensure!(failures.is_empty(), "{} runs failed", failures.len());
    if options.publish {
        publish(&table, &chart)?;
    }
    Ok(())
}

/// Replaces what stands between the page's two marks.
fn publish(table: &str, chart: &str) -> Result<()> {
    const MARK: &str = "<!-- peers -->\n";
    let docs = Path::new(HERE).join("../../docs");
    let path = docs.join("performance.md");
    let page = std::fs::read_to_string(&path)?;
    let [before, _, after] = page.split(MARK).collect::<Vec<_>>()[..] else {
        bail!("{} needs two lines of {MARK}", path.display());
    };
    std::fs::write(&path, format!("{before}{MARK}\n{table}\n{MARK}{after}"))?;
    Ok(std::fs::write(docs.join("peers.svg"), chart)?)
}

fn build(entries: &[Entry], target: &Path) -> Result<()> {
    let programs: BTreeSet<_> = entries.iter().map(Entry::program).collect();
    for program in programs {
        let status = Command::new(env!("CARGO"))
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| !describes_this_package(name)))
            .args(["build", "--release", "--bin", program.name, "--target-dir"])
            .arg(target)
            .current_dir(Path::new(HERE).join(program.workspace))
            .status()?;
        ensure!(status.success(), "`{}` did not build", program.name);
    }
    Ok(())
}

/// `cargo run` sets these. Some build scripts watch them, and would rebuild the peers on every run.
fn describes_this_package(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy();
    name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
}

/// Replaces this process, unless no entry needs a server.
fn run_again_beside_servers(entries: &[Entry], runner: &Path) -> Result<()> {
    let mut servers: Vec<_> = entries
        .iter()
        .filter_map(|entry| database::server(entry.place.store))
        .collect();
    servers.dedup();
    if servers.is_empty() {
        return Ok(());
    }
    let error = Command::new(Path::new(HERE).join("../../scripts/with-databases"))
        .args(["--only", &servers.join(",")])
        .arg(runner)
        .arg("--prepared")
        .args(std::env::args_os().skip(1))
        .exec();
    bail!("could not start scripts/with-databases: {error}")
}

/// Takes one measurement, in a fresh database.
async fn take(
    runner: &Path,
    entry: &Entry,
    measure: Measure,
    longest: Duration,
) -> Result<Vec<Figure>> {
    let program = runner.with_file_name(entry.program().name);
    let (store, round_trip) = (
        entry.place.store,
        Duration::from_millis(entry.place.round_trip_ms),
    );
    database::with_fresh(store, round_trip, async |url| {
        let run = Run {
            store,
            round_trip,
            url,
            setting: entry.setting,
            measure,
            time_box: entry.time_box(measure, longest),
        };
        ask(&program, run).await
    })
    .await
}

/// Runs a contender in a process of its own, so that its peak memory is its own too.
async fn ask(program: &Path, run: Run) -> Result<Vec<Figure>> {
    // Not an argument, where other users could read the URL's password.
    let mut request = tempfile::tempfile()?;
    request.write_all(&serde_json::to_vec(&run)?)?;
    request.rewind()?;
    let child = tokio::process::Command::new(program)
        .stdin(request)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let time_limit = run.time_box * 2 + Duration::from_secs(30);
    let output = tokio::time::timeout(time_limit, child.wait_with_output())
        .await
        .context("it hung")??;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
