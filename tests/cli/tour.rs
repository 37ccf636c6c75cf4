//! One pass through the command, the API and the dashboard, on each database.

use serde_json::{Value, json};

use crate::{
    serve::Served,
    shell::{Shell, consume},
    support::Database,
};

sql_tests! {
    an_operators_day,
    an_operators_day_on_the_last_releases_tables: [sqlite, postgres, mysql],
}

async fn an_operators_day_on_the_last_releases_tables(database: &Database) {
    database.create_version_1().await;
    an_operators_day(database).await;
}

async fn an_operators_day(database: &Database) {
    let shell = Shell::on(database.url());
    shell.run("stats").exits(1);
    assert_eq!(shell.json("migrate"), json!({"migrated": true}));
    assert_eq!(shell.json("migrate"), json!({"migrated": false}));

    let bulk =
        (0..2500).map(|n| json!({"kind": "bulk", "key": format!("键{}", n % 2400)}).to_string());
    let run = shell.feed(
        "enqueue --file - --json",
        bulk.collect::<Vec<_>>().join("\n"),
    );
    assert_eq!(
        run.exits(0).json(),
        json!({"enqueued": 2400, "duplicates": 100})
    );
    let failing = shell.json(r#"enqueue mail '"拒收"' --key a --serial-key user-7"#)["id"].clone();
    shell.ok(
        r#"schedules set report '0 2 * * *' --timezone Asia/Shanghai --kind mail --payload '"ok"'"#,
    );
    let fired = shell.json("schedules run report")["task"].clone();
    shell
        .ok("kinds limit mail --concurrency 4")
        .prints("4 at once");
    consume(&database.store().await, "mail").await;

    shell
        .ok("stats")
        .prints("bulk 2400 0 0 0 0 0 0 0")
        .prints("mail 0 0 0 0 0 0 1 1 0");
    shell
        .run("doctor")
        .exits(1)
        .prints(r#"no live consumer handles "bulk""#);
    shell.ok("tasks why --kind mail --key a").prints("拒收");
    shell
        .ok(&format!("tasks wait {fired}"))
        .prints(r#""sent": 1"#);
    shell.ok("schedules list").prints("succeeded");

    let served = Served::start(&shell, "");
    for (path, line) in [
        ("tasks?kind=mail", "tasks list --kind mail"),
        (
            &format!("tasks/{failing}"),
            &format!("tasks show {failing}"),
        ),
        ("schedules/report/history", "schedules history report"),
        ("diagnosis", "doctor"),
    ] {
        let answer: Value =
            serde_json::from_str(&served.send("GET", &format!("api/{path}"), &served.token).1)
                .unwrap();
        assert_eq!(answer, shell.run(&format!("{line} --json")).json());
    }
    for (page, text) in [
        ("overview", "Throughput"),
        ("tasks?status=failed&since=2001-01-01T00:00", "拒收"),
        (&format!("tasks/{failing}"), "user-7"),
        ("kinds", "bulk"),
        ("schedules", "Asia/Shanghai"),
    ] {
        let (status, html) = served.send("GET", page, &served.token);
        assert!(status == 200 && html.contains(text), "{page}: {html}");
    }

    assert_eq!(
        shell.json("tasks retry --status failed"),
        json!({"count": 1})
    );
    assert_eq!(shell.json("tasks cancel --kind mail"), json!({"count": 1}));
    let run = shell.feed("tasks delete --kind bulk", "y\n").exits(0);
    run.remarks("Delete 2,400 tasks?")
        .prints("Deleted 2,400 tasks.");
    shell.ok("schedules delete report");
    shell.ok("doctor");
}
