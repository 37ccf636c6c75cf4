//! Runs the command, and asserts on what it did.

use std::{
    io::{Seek, Write},
    process::{Command, Stdio},
};

use serde_json::Value;
use taskwheel::prelude::*;

use crate::support::{Database, Server};

/// The command, with a `DATABASE_URL` or without one.
#[derive(Default)]
pub(crate) struct Shell(Option<String>);

/// A migrated SQLite file, which lasts as long as the third value.
pub(crate) async fn sqlite() -> (Shell, AnyStore, Database) {
    let database = Database::fresh(Server::Sqlite).await;
    (Shell::on(database.url()), database.store().await, database)
}

pub(crate) async fn task(store: &AnyStore, id: i64) -> taskwheel::TaskRecord {
    store.find_task(TaskId::new(id)).await.unwrap()
}

/// Runs each due task of `kind` once. The payload `"ok"` succeeds with the output `{"sent": 1}`,
/// and any other fails with its own text.
pub(crate) async fn consume(store: &AnyStore, kind: &str) {
    let handler = handler_fn(kind, |task: Task<String>| async move {
        match task.payload().as_str() {
            "ok" => Ok(task.set_output(serde_json::json!({"sent": 1}))?),
            error => Err(TaskError::permanent(error.to_owned())),
        }
    });
    Consumer::new(store.clone())
        .handler(handler)
        .run_until_idle()
        .await
        .unwrap();
}

impl Shell {
    pub(crate) fn on(url: &str) -> Self {
        Self(Some(url.to_owned()))
    }

    /// Spaces part the arguments of `line`, except between single quotes.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_taskwheel"));
        for (index, part) in line.split('\'').enumerate() {
            match index % 2 {
                0 => command.args(part.split_whitespace()),
                _ => command.arg(part),
            };
        }
        for variable in [
            "DATABASE_URL",
            "TASKWHEEL_SCHEDULE_TABLE",
            "TASKWHEEL_TOKEN",
            "RUST_LOG",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(variable);
        }
        command.envs(self.0.iter().map(|url| ("DATABASE_URL", url)));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }

    pub(crate) fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Run {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.command(line).stdin(file).output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        self.ok(&format!("{line} --json")).json()
    }

    /// The values of `field` in a list's items.
    #[track_caller]
    pub(crate) fn column(&self, line: &str, field: &str) -> Value {
        let list = self.json(line);
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item[field].clone())
            .collect()
    }
}

#[derive(Debug)]
pub(crate) struct Run {
    code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// On stdout, where any run of spaces counts as one.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        let words: Vec<_> = self
            .stdout
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect();
        assert!(
            words.join(" ").contains(text),
            "no {text:?} in:\n{}",
            self.stdout
        );
        self
    }

    /// On stderr.
    #[track_caller]
    pub(crate) fn remarks(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// On either.
    #[track_caller]
    pub(crate) fn lacks(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in {self:#?}"
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap()
    }
}
