//! What must never be printed.

use std::net::TcpListener;

use serde_json::json;
use taskwheel::prelude::*;

use crate::shell::{Shell, consume, sqlite};

const HARMFUL: [&str; 6] = ["\x1b", "\x07", "\r", "\x7f", "\u{9b}", "\u{202e}"];

#[tokio::test]
async fn users_text_cannot_command_the_terminal() {
    let (shell, store, _database) = sqlite().await;
    let text = format!("a{}[2J\nforged", HARMFUL.concat());
    let task = NewTask::new("mail", &text)
        .key(&text)
        .serial_key(&text)
        .metadata(&text, &text);
    store.enqueue(task).await.unwrap();
    store
        .save(
            Schedule::new("report", "@daily")
                .group(&text)
                .description(&text)
                .payload(&text),
        )
        .await
        .unwrap();
    consume(&store, "mail").await;
    let sqlite = store.downcast::<sqlx::Sqlite>().unwrap();
    for insert in [
        "INSERT INTO taskwheel_tasks (kind, payload) VALUES (?1, ?1)",
        "INSERT INTO taskwheel_schedules (name, cron, timezone) VALUES (?1, ?1, ?1)",
    ] {
        sqlx::query(insert)
            .bind(&text)
            .execute(sqlite.pool())
            .await
            .unwrap();
    }

    let echoes = [
        format!("'{text}'"),
        format!("tasks show '{text}'"),
        format!("enqueue --file '{text}'"),
    ];
    let lines = [
        "tasks list",
        "tasks show 1",
        "tasks show 2",
        "tasks why 1",
        "tasks why 2",
        "tasks wait 1",
        "stats",
        "doctor",
        "kinds list",
        "schedules list",
        "schedules show report",
    ];
    for line in lines.into_iter().chain(echoes.iter().map(String::as_str)) {
        for format in ["", "--json"] {
            let run = shell.run(&format!("{line} {format}"));
            let run = HARMFUL
                .iter()
                .fold(run, |run, harmful| run.lacks(harmful))
                .lacks("\nforged");
            assert!(
                (run.stdout + &run.stderr).contains("[2J"),
                "{line} {format}"
            );
        }
    }
    shell
        .ok("tasks show 1")
        .prints(r"Key a\u{1b}\u{7}\r\u{7f}\u{9b}\u{202e}[2J\nforged");
    let shown = shell.json("tasks show 1");
    assert_eq!([&shown["key"], &shown["payload"]], [&json!(text); 2]);
}

#[tokio::test]
async fn json_is_one_line_with_every_digit() {
    let (shell, _, _database) = sqlite().await;
    shell.ok("enqueue mail '[1.10,\r\n\t123456789012345678901234567890]'");
    let run = shell
        .ok("tasks show 1 --json")
        .prints("[1.10, 123456789012345678901234567890]");
    assert_eq!(run.json()["id"], 1);
}

#[test]
fn no_output_holds_a_password_or_a_token() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));

    for (url, code) in [
        (format!("postgres://ada:hunter2@{address}/db"), 1),
        (
            format!("postgres://{address}/db?password=hunter2&Password=hunter2"),
            2,
        ),
        (format!("postgres://{address}/db?password=hunter2"), 1),
        (format!("mysql://ada:hunter2@{address}/db"), 1),
        (format!("postgres://ada:hunter2/#@{address}/db"), 2),
        (format!("redis://ada:hunter2@{address}"), 2),
    ] {
        let shell = Shell::on(&url);
        for line in ["stats", "migrate", "serve --listen 127.0.0.1:0"] {
            shell.run(line).exits(code).lacks("hunter2");
        }
        for misplaced in [
            "",
            "stats ",
            "tasks show ",
            "stats --json=",
            "stats --databse-url=",
            "stats --database-url",
        ] {
            shell
                .run(&format!("{misplaced}{url}"))
                .exits(2)
                .lacks("hunter2");
        }
        let help = shell
            .command("serve --help")
            .env("TASKWHEEL_TOKEN", "hunter2")
            .output();
        crate::shell::Run::from(help.unwrap())
            .exits(0)
            .prints("DATABASE_URL")
            .lacks("hunter2");
    }
    Shell::default()
        .run("serve --token hunter2")
        .exits(2)
        .remarks("16 characters")
        .lacks("hunter2");
}
