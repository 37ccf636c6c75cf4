//! `import`.

use serde_json::json;
use taskwheel::prelude::*;

use crate::shell::{sqlite, task};

const IN_SHANGHAI: &str = "import - --timezone Asia/Shanghai";

/// The file that the manual shows.
fn sample() -> String {
    let manual = include_str!("../../docs/moving-in.md").lines();
    let lines = manual.filter(|line| line.starts_with(r#"{"kind""#));
    Vec::from_iter(lines).join("\n")
}

#[tokio::test]
async fn a_file_as_people_export_it_is_imported_once() {
    let exported = sample()
        .replace("\"succeeded\"", "\" SUCCESS\", \"last_error\": \"\"")
        .replace(
            "\"failed\"",
            "\"Failed\", \"run_at\": \"2024-01-31T00:59:00Z\"",
        )
        .replace("2024-01-31 09:00:00", "2024/1/31 9:00")
        .replace(
            "\"attempts\": 2",
            "\"attempts\": \"2\", \"status\": \"PENDING\", \"finished_at\": \"\"",
        )
        .replace('\n', "\r\n");
    for text in [sample(), exported] {
        let (shell, store, _database) = sqlite().await;
        let run = shell.feed(IN_SHANGHAI, &text).exits(0);
        assert_eq!((&*run.stdout, &*run.stderr), ("Imported 3 tasks.\n", ""));
        let again = shell.feed(&format!("{IN_SHANGHAI} --json"), &text).exits(0);
        assert_eq!(again.json(), json!({"added": 0, "duplicates": 3}));

        let then = "2024-01-31T01:00:00Z".parse().ok();
        for (id, expected) in [
            (1, (Status::Succeeded, then, 1, None)),
            (2, (Status::Failed, then, 0, Some("no such account"))),
            (3, (Status::Pending, None, 2, Some("timed out"))),
        ] {
            let it = task(&store, id).await;
            let found = (
                it.status,
                it.finished_at,
                it.attempts,
                it.last_error.as_deref(),
            );
            assert_eq!(found, expected);
        }
        let due = task(&store, 3).await.run_at;
        assert_eq!(due.to_rfc3339(), "2030-01-31T01:00:00+00:00");
    }
}

#[tokio::test]
async fn a_line_that_could_double_a_task_or_lose_a_retry_is_named_and_nothing_is_imported() {
    let (shell, store, _database) = sqlite().await;
    for (fields, reason) in [
        (r#""key": null"#, "invalid key: an import needs one"),
        (
            r#""key": "b", "status": "PROCESSING""#,
            "may have taken effect",
        ),
        (r#""key": "b", "status": """#, "is none of pending"),
        (
            r#""key": "b", "status": "failed""#,
            "a task that failed needs it",
        ),
        (
            r#""key": "b", "finished_at": "1h ago""#,
            "this task would run",
        ),
        (
            r#""key": "b", "status": "success", "finished_at": "in 8h""#,
            "check its time zone",
        ),
        (
            r#""key": "b", "status": "success", "finished_at": "2024-01-31 09:00""#,
            "zone",
        ),
        (
            r#""key": "b", "status": "FAILED", "finished_at": "2h ago", "run_at": "1h ago""#,
            "to keep the retry, write pending",
        ),
        (
            r#""key": "b", "status": "failed", "finished_at": "2h ago", "delay": "5m""#,
            "to keep the retry, write pending",
        ),
        (r#""key": "b", "attempts": -1"#, "invalid attempts"),
    ] {
        let text = format!("{{\"kind\": \"a\", \"key\": \"a\"}}\n{{\"kind\": \"a\", {fields}}}");
        let run = shell.feed("import -", text).exits(1);
        run.remarks("stdin, line 2").remarks(reason);
    }
    assert!(store.statistics().await.unwrap().kinds.is_empty());
}
