//! `cargo bench [-- WORD…]`, where a word names a store or a scenario, or is `all`.
//!
//! With no words it runs the first three scenarios on every store that is at hand. The servers
//! need `scripts/with-databases cargo bench --all-features`.

mod backend;
mod basics;
mod batches;
#[cfg(all(feature = "rabbitmq", feature = "redis"))]
mod brokers;
mod crowds;
mod expiry;
mod flow;
mod footprint;
mod growth;
mod handlers;
mod hindered;
mod importing;
mod load;
#[cfg(all(feature = "http", feature = "metrics"))]
mod operations;
mod partitions;
mod policies;
mod process;
mod schedules;
mod upgrade;
#[cfg(all(feature = "http", feature = "metrics"))]
mod watched;
mod workflows;

use std::{env, process::Command};

use backend::Backend;
use futures::future::LocalBoxFuture;
use taskwheel::BoxError;

type Result<T = ()> = std::result::Result<T, BoxError>;
type Scenario = fn(Backend) -> LocalBoxFuture<'static, Result>;

macro_rules! scenarios {
    ($($(#[$only:meta])? $module:ident::$name:ident on $backends:ident,)+) => {
        &[$($(#[$only])? (
            stringify!($name),
            Backend::$backends,
            |backend| Box::pin($module::$name(backend)),
        ),)+]
    };
}

const USUAL: usize = 3;
const SCENARIOS: &[(&str, &[Backend], Scenario)] = scenarios! {
    basics::rates on ALL,
    basics::pickup on ALL,
    schedules::cron on MEMORY,
    footprint::idle on ALL,
    footprint::peak on SQL,
    footprint::million on SQL,
    footprint::five_million on MEMORY,
    growth::stored on SQL,
    growth::busy on SQL,
    growth::steady on SQL,
    hindered::priorities on SQL,
    hindered::snapshot on SERVERS,
    crowds::crowds on POSTGRES,
    handlers::quick on SQL,
    handlers::slow on SQL,
    handlers::transactions on SQL,
    batches::batches on SQL,
    schedules::schedules on SQL,
    flow::flow on SQL,
    policies::policies on SQL,
    expiry::expiry on SQL,
    upgrade::upgrade on SQL,
    #[cfg(all(feature = "rabbitmq", feature = "redis"))]
    brokers::intake on SQL,
    importing::import on SQL,
    workflows::workflows on SQL,
    workflows::parked on SQL,
    partitions::partitions on SQL,
    #[cfg(all(feature = "http", feature = "metrics"))]
    watched::watched on SQL,
    #[cfg(all(feature = "http", feature = "metrics"))]
    watched::pages on SQL,
};

/// Hands one figure to the parent process.
fn report(label: impl std::fmt::Display, value: impl std::fmt::Display) {
    println!("{label}\t{value}");
}

#[tokio::main]
async fn main() -> Result {
    let words: Vec<_> = env::args().skip(1).collect();
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["--measure", name, backend] => {
            let scenario = SCENARIOS.iter().find(|scenario| scenario.0 == *name);
            scenario.ok_or("no such scenario")?.2(backend.parse()?).await
        }
        ["--work", arguments @ ..] => process::work(arguments).await,
        // `cargo test --benches` runs this program too, without the flag.
        words if !words.contains(&"--bench") => Ok(()),
        words => run(Vec::from_iter(
            words.iter().copied().filter(|&word| word != "--bench"),
        )),
    }
}

fn run(words: Vec<&str>) -> Result {
    let (stores, names): (Vec<_>, Vec<_>) = words
        .into_iter()
        .partition(|word| word.parse::<Backend>().is_ok());
    let known: Vec<_> = SCENARIOS.iter().map(|scenario| scenario.0).collect();
    if let Some(word) = names
        .iter()
        .find(|&&name| name != "all" && !known.contains(&name))
    {
        return Err(format!("`{word}` is none of {known:?} and {:?}", Backend::ALL).into());
    }
    let mut at_hand = Vec::new();
    for &backend in Backend::ALL {
        let is_named = stores.iter().any(|word| word.parse() == Ok(backend));
        match backend.lack() {
            Some(lack) if is_named => return Err(lack.into()),
            Some(lack) if stores.is_empty() => eprintln!("Skipped: {lack}"),
            _ => at_hand.extend((is_named || stores.is_empty()).then_some(backend)),
        }
    }
    for (at, &(name, backends, _)) in SCENARIOS.iter().enumerate() {
        if names.contains(&name) || names.contains(&"all") || (names.is_empty() && at < USUAL) {
            let chosen = backends.iter().filter(|backend| at_hand.contains(backend));
            print_table(name, chosen.copied().collect())?;
        }
    }
    Ok(())
}

/// Each column is measured in a process of its own, whose memory and CPU time are its own too.
fn print_table(name: &str, backends: Vec<Backend>) -> Result {
    let mut rows: Vec<(String, Vec<String>)> = Vec::new();
    for (column, backend) in backends.iter().enumerate() {
        let child = Command::new(env::current_exe()?)
            .args(["--measure", name, &format!("{backend:?}")])
            .stderr(std::process::Stdio::inherit())
            .output()?;
        if !child.status.success() {
            return Err(format!("`{name}` failed on {backend:?}").into());
        }
        for line in String::from_utf8(child.stdout)?.lines() {
            let (label, value) = line.split_once('\t').ok_or("a figure without a label")?;
            let row = rows
                .iter()
                .position(|row| row.0 == label)
                .unwrap_or_else(|| {
                    rows.push((label.to_owned(), vec![String::new(); backends.len()]));
                    rows.len() - 1
                });
            rows[row].1[column] = value.to_owned();
        }
    }
    let Some(width) = rows.iter().map(|row| row.0.chars().count()).max() else {
        return Ok(());
    };
    let line = |label: &str, cells: &[String]| {
        let cells: String = cells.iter().map(|cell| format!(" {cell:>14} |")).collect();
        println!("| {label:width$} |{cells}");
    };
    println!();
    line(
        name,
        &Vec::from_iter(backends.iter().map(|backend| format!("{backend:?}"))),
    );
    line(
        &"-".repeat(width),
        &vec![format!("{}:", "-".repeat(13)); backends.len()],
    );
    rows.iter().for_each(|(label, cells)| line(label, cells));
    Ok(())
}
