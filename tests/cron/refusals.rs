//! What is refused, and what the error says.

use taskwheel::{
    Cron,
    Dialect::{self, Quartz, Spring, Unix},
    parse_timezone,
};

#[track_caller]
fn assert_mentions(message: String, parts: &[&str]) {
    for part in parts {
        assert!(
            message.contains(part),
            "{part:?} is missing from: {message}"
        );
    }
}

fn refusal(text: &str) -> String {
    Cron::parse(text).expect_err(text).to_string()
}

#[test]
fn an_error_names_the_field_the_value_and_what_is_allowed() {
    for (text, value, allowed) in [
        ("60 0 0 * * *", r#"second "60""#, "0-59"),
        ("+5 0 * * *", r#"minute "+5""#, "0-59"),
        ("*/0 0 * * *", r#"minute "*/0""#, "from 1 up"),
        ("1,,2 0 * * *", r#"minute "1,,2""#, "comma"),
        ("0 1,2-24 * * *", r#"hour "2-24""#, "0-23"),
        ("0 99999999999 * * *", r#"hour "99999999999""#, "0-23"),
        ("0 0 0 L-31 * ?", r#"day of month "L-31""#, "L-1 to L-30"),
        ("0 0 * MON *", r#"month "MON""#, "JAN-DEC"),
        ("0 0 * * 8", r#"day of week "8""#, "0-7"),
        ("0 0 0 ? * FRI#6", r#"day of week "FRI#6""#, "#1 to #5"),
        ("0 0 0 ? * 0 *", r#"day of week "0""#, "1-7 (1 is Sunday)"),
        ("0 0 0 * * ? 2100", r#"year "2100""#, "1970-2099"),
        ("0 0 0 1 * MON *", r#"day of week "MON""#, "must be ?"),
        ("0 0 * *", "4 fields", "5 (unix)"),
        (" ", "0 fields", "5 (unix)"),
        ("@reboot", r#"macro "@reboot""#, "@hourly"),
    ] {
        assert_mentions(refusal(text), &[value, allowed]);
    }
}

#[test]
fn weekdays_that_spring_and_quartz_read_differently_are_refused_with_both_readings() {
    for (of_week, spring, quartz) in [
        ("2", "TUE", "MON"),
        ("1-3", "MON,TUE,WED", "SUN,MON,TUE"),
        ("6L", "SATL", "FRIL"),
        ("6#3", "SAT#3", "FRI#3"),
        ("*/2", "SUN,MON,WED,FRI", "SUN,TUE,THU,SAT"),
    ] {
        let readings = format!("is {spring} in a spring cron and {quartz} in a quartz cron");
        assert_mentions(
            refusal(&format!("0 0 9 ? * {of_week}")),
            &[&readings, "name the dialect"],
        );
        for fix in [spring, quartz] {
            assert!(Cron::parse(&format!("0 0 9 ? * {fix}")).is_ok(), "{fix}");
        }
    }
}

#[test]
fn a_nearest_weekday_that_can_end_the_month_needs_a_dialect() {
    for days in ["31W *", "28W 2", "1,30W 6"] {
        let text = format!("0 0 0 {days} ?");
        assert_mentions(
            refusal(&text),
            &["ambiguous day of month", "name the dialect"],
        );
    }
}

#[test]
fn text_from_another_scheduler_is_refused_with_its_cause() {
    for (text, cause, advice) in [
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", "CRON_TZ", "as the timezone"),
        ("TZ = UTC\n@daily", "with TZ", "as the timezone"),
        ("0 9 * * * asia/tokyo", "zone Asia/Tokyo", "as the timezone"),
        (
            "0 9 * * * /usr/bin/backup",
            "command",
            r#"only "0 9 * * *""#,
        ),
        ("0 9 * * 1 backup", "command", r#"only "0 9 * * 1""#),
        ("0 9 * * * sh run", "command", r#"only "0 9 * * *""#),
        (
            "0 9 * * * root cd / && ls # why",
            "command",
            r#"only "0 9 * * *""#,
        ),
        ("@daily monitor.sh", "command", r#"only "@daily""#),
        ("0 12 * * ? *", "EventBridge", r#"write "0 0 12 * * ? *""#),
        (
            "cron(0 9 ? * 2-6 *)",
            "EventBridge",
            r#"write "0 0 9 ? * 2-6 *""#,
        ),
        (
            "rate(5 minutes)",
            "EventBridge",
            r#"write "@every 5 minutes""#,
        ),
        ("H * * * *", "Jenkins", "write a number"),
        ("0 h(0-7) * * *", "Jenkins", "write a number"),
        ("H/15 * * * *", "Jenkins", "* before a step"),
        ("0 9~17 * * *", "at random", "- for a range"),
        ("# 0 9 * * *", "comment", "remove the #"),
        ("0 0 9 ? * FRI #3", "comment", "the space before it"),
        (
            "0 0 9 ? * FRI # 3 # third",
            "comment",
            "the space before it",
        ),
        ("0 0 9 * * MOM", "day of week", "MON-SUN"),
        ("0 0 9 * * Mondey", "day of week", "MON-SUN"),
    ] {
        assert_mentions(refusal(text), &[cause, advice]);
    }
    assert!(!refusal("0 9 * * * login --password 123456").contains("123456"));
}

#[test]
fn forms_that_a_dialect_does_not_define_are_refused() {
    for (dialect, text, advice) in [
        (Unix, "0 22-2 * * *", "22-23,0-2"),
        (Unix, "0 0 * * 1/2", "reaches Sunday"),
        (Unix, "0 0 * * FRI-MON", "5-7,0-1"),
        (Unix, "0 0 L * *", "1-31"),
        (Unix, "0 0 ? * *", "1-31"),
        (Unix, "0 0 * * 5#2", "SUN-SAT"),
        (Unix, "0 0 0 * * *", "unix has 5"),
        (Spring, "0 0 0 * * FRI-MON", "5-7,0-1"),
        (Spring, "0 0 0 L-1W * *", "LW and 1W to 31W"),
        (Spring, "* /5 * * * *", "0-59"),
        (Spring, "0 0 0 L, * *", "comma"),
        (Quartz, "0 0 0 ? * MON-FRI/2", "step after a name"),
        (Quartz, "0 0 0 ? * MON-6", "two names or two numbers"),
        (Quartz, "0 0 0 ? * 2,6L", "not in a list"),
        (Quartz, "0 0/60 * * * ?", "1-59"),
        (Quartz, "0 0 0 * * ? 2040-2030", "low to high"),
        (Quartz, "@daily", "no macros"),
    ] {
        assert_mentions(
            Cron::parse_as(text, dialect).expect_err(text).to_string(),
            &[advice],
        );
    }
}

#[test]
fn an_interval_must_be_a_fixed_whole_number_of_seconds() {
    for (interval, advice) in [
        ("", "such as 90s"),
        ("90", "such as 90s"),
        ("0s", "from 1s up"),
        ("-5s", "from 1s up"),
        ("1500ms", "whole seconds"),
        ("PT0.5S", "whole seconds"),
        ("P5M", "as in PT5M"),
        ("1month", "@monthly"),
        ("2y", "@yearly"),
        ("1 30s", "each number needs a unit"),
        ("18446744073709551615s 1000ms", "10 digits"),
    ] {
        assert_mentions(
            refusal(&format!("@every {interval}")),
            &["@every interval", advice],
        );
    }
}

#[test]
fn text_past_the_limit_is_refused_for_its_length() {
    let megabyte = "1,".repeat(500_000);
    for message in [
        refusal(&megabyte),
        parse_timezone(&megabyte).unwrap_err().to_string(),
        megabyte.parse::<Dialect>().unwrap_err().to_string(),
    ] {
        assert!(message.len() < 200, "{message}");
        assert_mentions(message, &["1000000 bytes", "limit is 1024"]);
    }
    assert!(Cron::parse(&format!("{:1024}", "* * * * *")).is_ok());
    assert_mentions(
        refusal(&format!("{:1025}", "* * * * *")),
        &["limit is 1024"],
    );
}

#[test]
fn control_characters_in_a_message_are_escaped() {
    let text = "\u{1b}[2J\u{202e}\0";
    for message in [
        refusal(text),
        refusal(&format!("{text} * * * *")),
        refusal(&format!("@{text}")),
        refusal(&format!("@every {text}")),
        parse_timezone(text).unwrap_err().to_string(),
    ] {
        assert!(
            message.bytes().all(|byte| (b' '..=b'~').contains(&byte)),
            "{message:?}"
        );
        assert_mentions(message, &[r"\u{1b}", r"\u{202e}"]);
    }
}
