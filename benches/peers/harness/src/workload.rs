//! The tasks, and the handler that notes each run.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub const TASKS: usize = 50_000;
pub const BATCH: usize = 1_000;

/// 100 bytes as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payload {
    /// Unique within a run, so it can serve as a key.
    pub number: usize,
    text: String,
}

impl Payload {
    pub(crate) fn new(number: usize) -> Self {
        let digits = number.max(1).ilog10() as usize + 1;
        let text = "x".repeat(100 - r#"{"number":,"text":""}"#.len() - digits);
        Self { number, text }
    }
}

static RUNS: [AtomicU32; TASKS] = [const { AtomicU32::new(0) }; TASKS];
static HANDLED: AtomicUsize = AtomicUsize::new(0);
static STARTS: OnceLock<mpsc::Sender<(usize, Instant)>> = OnceLock::new();

/// The body of every contender's handler.
pub fn handle(payload: &Payload) {
    if let Some(starts) = STARTS.get() {
        // The receiver is gone once the measurement is over.
        let _ = starts.send((payload.number, Instant::now()));
    }
    RUNS[payload.number].fetch_add(1, Relaxed);
    HANDLED.fetch_add(1, Relaxed);
}

/// How many times a handler has run.
pub fn handled() -> usize {
    HANDLED.load(Relaxed)
}

/// Gives each task's number and the time its handler started, from now on.
pub(crate) fn watch_starts() -> mpsc::Receiver<(usize, Instant)> {
    let (sender, receiver) = mpsc::channel();
    STARTS.set(sender).expect("a process takes one measurement");
    receiver
}

/// Checks that no task ran twice, and that as many ran as the store shows `finished`.
pub(crate) fn check_ran_once(finished: usize) -> Result<()> {
    let runs = || RUNS.iter().map(|runs| runs.load(Relaxed));
    let repeated = runs().filter(|&runs| runs > 1).count();
    ensure!(repeated == 0, "{repeated} tasks ran more than once");
    let ran = runs().filter(|&runs| runs == 1).count();
    ensure!(
        ran >= finished,
        "the store shows {finished} tasks finished, but {ran} ran"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_payload_is_100_bytes() {
        for number in [0, 9, 10, 999, 1_000, TASKS - 1] {
            assert_eq!(
                serde_json::to_vec(&Payload::new(number)).unwrap().len(),
                100
            );
        }
    }

    #[test]
    fn a_lost_or_repeated_task_fails_the_check() {
        handle(&Payload::new(0));
        check_ran_once(1).unwrap();
        assert!(
            check_ran_once(2)
                .unwrap_err()
                .to_string()
                .contains("but 1 ran")
        );
        handle(&Payload::new(0));
        assert!(
            check_ran_once(1)
                .unwrap_err()
                .to_string()
                .contains("more than once")
        );
    }
}
