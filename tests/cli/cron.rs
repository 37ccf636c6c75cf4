use serde_json::json;

use crate::shell::Shell;

#[test]
fn it_lists_fires_in_the_zone_with_no_database() {
    let shell = Shell::default();
    let line = "cron '0 30 9 ? * FRIL' --timezone asia/shanghai --after '2030-01-25 09:29' -n 2";
    let fires = ["2030-01-25T09:30:00+08:00", "2030-02-22T09:30:00+08:00"];
    assert_eq!(shell.json(line), json!({"items": fires}));
    shell.ok(line).prints("2030-02-22T09:30:00+08:00 Fri");
    assert_eq!(shell.ok("cron @daily").stdout.lines().count(), 5);
}

#[test]
fn a_fixed_delay_is_shown_in_whole_seconds() {
    let line = "cron '@after 5s' --after 2030-01-01T00:00:00.25Z -n 1";
    let fires = json!({"items": ["2030-01-01T00:00:05Z"]});
    assert_eq!(Shell::default().json(line), fires);
}

#[test]
fn the_dialect_settles_an_ambiguous_weekday() {
    let (shell, line) = (
        Shell::default(),
        "cron '0 0 9 ? * 2' --after 2030-01-01 -n 1",
    );
    shell.run(line).exits(2).remarks("MON");
    shell
        .ok(&format!("{line} --dialect Quartz"))
        .prints("2030-01-07T09:00:00+00:00 Mon");
    shell
        .ok(&format!("{line} --dialect spring"))
        .prints("2030-01-01T09:00:00+00:00 Tue");
}

#[test]
fn mistakes_are_named() {
    let shell = Shell::default();
    for (line, reason) in [
        ("cron '0 24 * * *'", "invalid hour"),
        ("cron @daily --timezone CST", "ambiguous"),
        ("cron @daily --dialect java", "allowed are unix"),
        ("cron @daily --after 01/02/2030", "the year comes first"),
        ("cron @daily -n 0", "1..=10000"),
    ] {
        assert_eq!(shell.run(line).exits(2).remarks(reason).stdout, "");
    }
    assert_eq!(
        shell.ok("cron '0 0 30 2 *'").remarks("never fires").stdout,
        ""
    );
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    let mut child = Shell::default()
        .command("cron @hourly -n 10000")
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let run = crate::shell::Run::from(child.wait_with_output().unwrap());
    assert_eq!(run.exits(0).stderr, "");
}
