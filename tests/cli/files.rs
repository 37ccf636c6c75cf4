//! `enqueue --file`.

use serde_json::json;

use crate::shell::{sqlite, task};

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
        let file = tempfile::NamedTempFile::new().unwrap();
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

    let text = "{\"kind\": \"a\"}\n".repeat(4500) + r#"{"kind": "last"}"#;
    let run = shell.feed("enqueue --file -", text).exits(1);
    run.remarks("the disk is full")
        .remarks("nothing was enqueued");
    assert_eq!(shell.column("tasks list", "id"), json!([]));
}
