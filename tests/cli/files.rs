//! `enqueue --file`.

use serde_json::json;
use taskwheel::prelude::*;
use tempfile::NamedTempFile;

use crate::{
    shell::{Run, Shell, sqlite, task},
    support::{Database, sql},
};

sql_tests! { a_mistake_on_the_last_line_of_a_long_file_enqueues_nothing: [sqlite, postgres, mysql] }

const NOT_FINITE: &str = "each line must be one whole JSON object (JSON has no NaN or Infinity";
const SHORT_LINE: &str = "{\"kind\": \"a\"}\n";

const LINES: [&str; 3] = [
    r#"{"kind": "mail", "payload": {"to": "张三", "n": 1.10}, "key": "a", "priority": 5}"#,
    r#"{"kind": "mail", "key": null, "serial_key": "s", "max_attempts": 2, "metadata": {"t": "eu"}}"#,
    r#"{"kind": "sms", "payload": "x", "run_at": "2030-01-31T09:00:00+08:00"}"#,
];

#[tokio::test]
async fn a_file_as_people_save_it_reads_as_a_clean_one() {
    for text in [
        LINES.join("\n") + "\n",
        LINES.join("\n"),
        LINES.join("\r"),
        LINES
            .join("\n")
            .replace(": 5", ": 5.0")
            .replace(": 2,", r#": " 2","#),
        format!("\u{feff}{}\r\n", LINES.join("\r\n")),
        format!("\n \t\n  {} \n\n", LINES.join("\t\r\n\r\n")),
        LINES.map(|line| format!("\u{feff}{line}\n")).concat(),
    ] {
        let (shell, store, _database) = sqlite().await;
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, &text).unwrap();
        let run = shell.ok(&format!("enqueue --file '{}'", file.path().display()));
        assert_eq!((&*run.stdout, &*run.stderr), ("Enqueued 3 tasks.\n", ""));

        let (first, second) = (task(&store, 1).await, task(&store, 2).await);
        assert_eq!(first.payload, r#"{"to": "张三", "n": 1.10}"#);
        assert_eq!((first.key.as_deref(), first.priority), (Some("a"), 5));
        assert_eq!(
            (&*second.payload, second.key, second.max_attempts),
            ("null", None, Some(2))
        );
        assert_eq!(
            (second.serial_key.as_deref(), &*second.metadata["t"]),
            (Some("s"), "eu")
        );
        assert_eq!(
            task(&store, 3).await.run_at.to_rfc3339(),
            "2030-01-31T01:00:00+00:00"
        );
    }
}

#[tokio::test]
async fn a_bad_line_is_named_and_nothing_is_enqueued() {
    let (shell, _, _database) = sqlite().await;
    let heavy = |bytes| json!({"kind": "a", "payload": "x".repeat(bytes)}).to_string();
    for (line, reason) in [
        (
            &br#"{"kind": "a""#[..],
            "each line must be one whole JSON object",
        ),
        (
            br#"{"kind": "a"} {"kind": "b"}"#,
            "each line must be one whole JSON object",
        ),
        (br#"["a"]"#, "each line must be one whole JSON object"),
        (br#"{"kind": "a", "payload": [NaN]}"#, NOT_FINITE),
        (br#"{"kind": "a", "payload": -Infinity}"#, NOT_FINITE),
        (br#"{"payload": 1}"#, "invalid kind: it is missing"),
        (br#"{"kind": "a", "kind": "b"}"#, "duplicate field `kind`"),
        (
            br#"{"kind": "a", "kye": "k"}"#,
            "invalid kye: unknown field",
        ),
        (br#"{"kind": "a", "key": 7}"#, "invalid key"),
        (
            br#"{"kind": "a", "key": "\u0000"}"#,
            "invalid key: it holds a NUL",
        ),
        (br#"{"kind": "a", "priority": 1.5}"#, "invalid priority"),
        (
            br#"{"kind": "a", "run_at": "01/02/2030"}"#,
            "invalid run_at",
        ),
        (br#"{"kind": "a", "priority": "1.000"}"#, "invalid priority"),
        (b"{\"kind\": \"caf\xe9\"}", "it is not UTF-8"),
        (heavy(1 << 20).as_bytes(), "invalid payload"),
        (heavy(2 << 20).as_bytes(), "it is over the limit"),
    ] {
        let text = [LINES[0].as_bytes(), b"", line, LINES[1].as_bytes()].join(&b"\r\n"[..]);
        let run = shell.feed("enqueue --file -", text).exits(1);
        run.remarks(&format!("line 3: {reason}")).lacks("line 1");
    }
    shell
        .run("enqueue --file missing.jsonl")
        .exits(1)
        .remarks("cannot read missing.jsonl");
    assert_eq!(shell.column("tasks list", "id"), json!([]));
}

#[tokio::test]
async fn a_refusal_by_the_database_late_in_the_file_undoes_the_rest() {
    let (shell, store, _database) = sqlite().await;
    let trigger = "CREATE TRIGGER picky BEFORE INSERT ON taskwheel_tasks WHEN NEW.kind = 'last'
                   BEGIN SELECT RAISE(ABORT, 'the disk is full'); END";
    let sqlite = store.downcast::<sqlx::Sqlite>().unwrap();
    sqlx::raw_sql(trigger).execute(sqlite.pool()).await.unwrap();

    for (before, outcome, kept) in [
        (4_500, "nothing was enqueued", "0"),
        // The blank line counts as a line, but not as a task.
        (14_500, "lines 1 to 10001 were enqueued, and none", "10000"),
    ] {
        let text = format!("\n{}{{\"kind\": \"last\"}}", SHORT_LINE.repeat(before));
        let run = shell.feed("enqueue --file -", text).exits(1);
        run.remarks("the disk is full").remarks(outcome);
        assert_eq!(count(&store, "TRUE").await, kept);
    }
}

#[tokio::test]
async fn a_missing_dependency_is_reported_with_its_line() {
    let (shell, _store, _database) = sqlite().await;
    for before in [0, 2, 10_000, 10_002] {
        let bad = r#"{"kind": "a", "after": [999999]}"#;
        let text = format!("{}\n{bad}", SHORT_LINE.repeat(before));
        let line = before + 2;
        let reason = format!("line {line}: invalid after: task 999999 does not exist");
        shell
            .feed("enqueue --file -", text)
            .exits(1)
            .remarks(&reason);
    }
}

async fn a_mistake_on_the_last_line_of_a_long_file_enqueues_nothing(database: &Database) {
    let (shell, store) = (Shell::on(database.url()), database.store().await);
    let lines = SHORT_LINE.repeat(10_001);
    let run = shell.feed("enqueue --file -", format!("{lines}{{"));
    run.exits(1).remarks("line 10002: ");
    assert_eq!(count(&store, "TRUE").await, "0");
    let run = shell.feed("enqueue --file -", lines).exits(0);
    run.prints("Enqueued 10,001 tasks.");
    assert_eq!(count(&store, "TRUE").await, "10001");
}

#[tokio::test]
async fn other_writers_get_their_turn_during_a_long_file_on_sqlite() {
    let (shell, store, _database) = sqlite().await;
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, SHORT_LINE.repeat(40_000)).unwrap();
    let line = format!("enqueue --file '{}'", file.path().display());
    let mut child = shell.command(&line).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        store.enqueue(NewTask::new("other", ())).await.unwrap();
    }
    let run = Run::from(child.wait_with_output().unwrap());
    run.exits(0).prints("Enqueued 40,000 tasks.");
    let amid_the_file = "kind = 'other'
        AND id > (SELECT MIN(id) FROM taskwheel_tasks WHERE kind = 'a')
        AND id < (SELECT MAX(id) FROM taskwheel_tasks WHERE kind = 'a')";
    assert_ne!(count(&store, amid_the_file).await, "0");
}

async fn count(store: &AnyStore, condition: &str) -> String {
    let count = format!("SELECT CAST(COUNT(*) AS CHAR(20)) FROM taskwheel_tasks WHERE {condition}");
    sql(store, &count).await[0].trim().to_owned()
}
