//! A worker process, seen from its test.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    thread::{self, JoinHandle},
};

use chrono::Utc;
use serde::Serialize;
use taskwheel::TaskId;

use super::{
    Journal, eventually, found,
    protocol::{Ending, Event, Record, Setup},
};

/// Set in a process that is to be a worker.
pub(crate) const ROLE: &str = "TASKWHEEL_TEST_WORKER";

/// It is killed when it is dropped.
pub(crate) struct Worker {
    child: Child,
    journal: Journal,
    reader: Option<JoinHandle<()>>,
}

impl Worker {
    /// Starts this binary again, as a worker that waits for [`begin`](Self::begin).
    pub(crate) fn spawn(journal: &Journal, variables: &[(&str, String)]) -> Self {
        Self::of(&env::current_exe().unwrap(), journal, variables)
    }

    /// Starts the last release's build of this binary in the same way.
    pub(crate) fn of_last_release(journal: &Journal) -> Self {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("last-release/worker");
        assert!(program.exists(), "run `scripts/last-release build` first");
        Self::of(&program, journal, &[])
    }

    fn of(program: &Path, journal: &Journal, variables: &[(&str, String)]) -> Self {
        let mut child = Command::new(program)
            .args(["--exact", crate::WORKER_ENTRY, "--nocapture"])
            .env(ROLE, "1")
            .envs(variables.iter().cloned())
            // Where a core dump would go.
            .current_dir(env::temp_dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, records) = (child.stdout.take().unwrap(), journal.clone());
        let reader = thread::spawn(move || {
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            for line in lines.filter(|line| line.starts_with('{')) {
                records.push(serde_json::from_str(&line).unwrap());
            }
        });
        Self {
            child,
            journal: journal.clone(),
            reader: Some(reader),
        }
    }

    pub(crate) fn begin(&self, setup: &Setup) {
        self.send(setup);
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn end(&self, task: TaskId, ending: Ending) {
        self.send((task, ending));
    }

    /// Its records so far.
    pub(crate) fn records(&self) -> Vec<Record> {
        self.journal.select(|record| record.worker == self.id())
    }

    /// Waits for the first record of `event`.
    pub(crate) async fn recorded(&self, event: Event) -> Record {
        let is_it = |record: &Record| record.worker == self.id() && record.event == event;
        let first = async || self.journal.select(is_it).into_iter().next();
        found(&format!("{event:?} in {}", self.id()), first).await
    }

    /// Waits for a warning or an error with this text.
    pub(crate) async fn logged(&self, text: &str) {
        let has_it =
            |record: &Record| matches!(&record.event, Event::Logged(line) if line.contains(text));
        eventually(text, async || self.records().iter().any(has_it)).await;
    }

    /// Whether it was last healthy, and its reasons.
    pub(crate) fn health(&self) -> Option<(bool, String)> {
        self.records()
            .into_iter()
            .rev()
            .find_map(|record| match record.event {
                Event::Health { good, text } => Some((good, text)),
                _ => None,
            })
    }

    /// Waits until its health is good or bad, and answers with the reasons.
    pub(crate) async fn health_is(&self, wanted: bool) -> String {
        let reasons = async || self.health().filter(|(good, _)| *good == wanted);
        found(&format!("health {wanted} in {}", self.id()), reasons)
            .await
            .1
    }

    pub(crate) fn signal(&self, name: &str) {
        signal(&self.child, name);
    }

    /// Sends SIGSTOP, and waits until it has reached every thread.
    pub(super) async fn freeze(&self) {
        self.signal("STOP");
        let is_frozen = async || {
            let threads = fs::read_dir(format!("/proc/{}/task", self.id())).unwrap();
            threads
                .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok())
                .all(|status| status.contains("State:\tT"))
        };
        eventually("the worker to freeze", is_frozen).await;
    }

    /// Sends SIGKILL, and waits for the last of its records.
    pub(crate) fn kill(&mut self) {
        let Some(reader) = self.reader.take() else {
            return;
        };
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        let (worker, at, event) = (self.id(), Utc::now(), Event::Killed);
        reader.join().unwrap();
        self.journal.push(Record { worker, at, event });
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Sends SIGTERM, and waits for a clean exit.
    pub(crate) async fn stop(&mut self) {
        self.signal("TERM");
        assert_eq!(exited(&mut self.child).await.code(), Some(0));
        self.kill();
    }

    fn send(&self, message: impl Serialize) {
        let line = serde_json::to_string(&message).unwrap() + "\n";
        let mut input = self.child.stdin.as_ref().unwrap();
        input.write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    let status = Command::new("sh").args(["-c", &kill]).status();
    assert!(status.unwrap().success(), "{kill} failed");
}

pub(crate) async fn exited(child: &mut Child) -> ExitStatus {
    found("an exit", async || child.try_wait().unwrap()).await
}
