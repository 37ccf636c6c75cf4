//! What valid expressions mean.

use chrono::{DateTime, FixedOffset, Utc};
use taskwheel::{
    Cron,
    Dialect::{self, Quartz, Spring, Unix},
};

use crate::{instant, listed};

/// The first three days that fire in 2030, which begins on a Tuesday.
fn days(text: &str, dialect: Dialect) -> String {
    let cron = Cron::parse_as(text, dialect).unwrap();
    listed(
        &cron,
        &instant("UTC", "2030-01-01T00:00:00Z"),
        3,
        "%a %b %-d",
    )
}

fn times(text: &str, after: &str) -> String {
    listed(&text.parse().unwrap(), &instant("UTC", after), 3, "%T")
}

#[test]
fn the_field_count_picks_the_dialect() {
    for (text, dialect) in [
        ("0 9 * * 1", Some(Unix)),
        ("0 0 9 * * 1", Some(Spring)),
        ("0 0 9 ? * MON", Some(Spring)),
        ("0 0 9 ? * 1-7", Some(Spring)),
        ("0 0 9 ? * 0", Some(Spring)),
        ("0 0 22-2 * * ?", Some(Quartz)),
        ("0 0 9 L-1W * ?", Some(Quartz)),
        ("0 0 9 31W * *", Some(Spring)),
        ("0 0 9 28W 3 ?", Some(Spring)),
        ("0 9 1 * ?", Some(Unix)),
        ("0 0 9 ? * 2 *", Some(Quartz)),
        ("@daily", None),
        ("@every 90s", None),
    ] {
        assert_eq!(Cron::parse(text).unwrap().dialect(), dialect, "{text}");
    }
}

#[test]
fn each_dialect_numbers_weekdays_its_own_way() {
    assert_eq!(days("0 9 * * 1", Unix), "Mon Jan 7, Mon Jan 14, Mon Jan 21");
    assert_eq!(
        days("0 0 9 ? * 1", Spring),
        "Mon Jan 7, Mon Jan 14, Mon Jan 21"
    );
    assert_eq!(
        days("0 0 9 ? * 1", Quartz),
        "Sun Jan 6, Sun Jan 13, Sun Jan 20"
    );
    assert_eq!(
        days("0 9 * * 0,7", Unix),
        "Sun Jan 6, Sun Jan 13, Sun Jan 20"
    );
    assert_eq!(days("0 9 * * */2", Unix), "Tue Jan 1, Thu Jan 3, Sat Jan 5");
    assert_eq!(
        days("0 0 9 ? * */2", Spring),
        "Wed Jan 2, Fri Jan 4, Sun Jan 6"
    );
    assert_eq!(
        days("0 0 9 ? * SUN-MON", Spring),
        "Sun Jan 6, Mon Jan 7, Sun Jan 13"
    );
    assert_eq!(
        days("0 0 9 ? * SAT-SUN", Spring),
        "Sat Jan 5, Sun Jan 6, Sat Jan 12"
    );
    assert_eq!(
        days("0 0 9 ? * L", Quartz),
        "Sat Jan 5, Sat Jan 12, Sat Jan 19"
    );
}

#[test]
fn unix_takes_either_day_field_and_spring_needs_both() {
    assert_eq!(
        days("0 9 13 * FRI", Unix),
        "Fri Jan 4, Fri Jan 11, Sun Jan 13"
    );
    assert_eq!(
        days("0 9 */2 * FRI", Unix),
        "Fri Jan 11, Fri Jan 25, Fri Feb 1"
    );
    assert_eq!(
        days("0 0 9 13 * FRI", Spring),
        "Fri Sep 13, Fri Dec 13, Fri Jun 13"
    );
}

#[test]
fn last_nearest_and_nth_days_stay_in_their_month() {
    for (fields, expected) in [
        ("L * ?", "Thu Jan 31, Thu Feb 28, Sun Mar 31"),
        ("L-30 * ?", "Tue Jan 1, Fri Mar 1, Wed May 1"),
        ("LW * ?", "Thu Jan 31, Thu Feb 28, Fri Mar 29"),
        ("1W 6,9,10 ?", "Mon Jun 3, Mon Sep 2, Tue Oct 1"),
        ("5W * ?", "Fri Jan 4, Tue Feb 5, Tue Mar 5"),
        ("31W * ?", "Thu Jan 31, Fri Mar 29, Fri May 31"),
        ("? * 6L", "Fri Jan 25, Fri Feb 22, Fri Mar 29"),
        ("? * FRI#5", "Fri Mar 29, Fri May 31, Fri Aug 30"),
    ] {
        assert_eq!(
            days(&format!("0 0 9 {fields}"), Quartz),
            expected,
            "{fields}"
        );
    }
    assert_eq!(
        days("0 0 9 15,L * *", Spring),
        "Tue Jan 15, Thu Jan 31, Fri Feb 15"
    );
}

#[test]
fn only_quartz_stands_in_for_a_sunday_that_ends_the_month() {
    assert_eq!(
        days("0 0 9 31W * ?", Quartz),
        "Thu Jan 31, Fri Mar 29, Fri May 31"
    );
    assert_eq!(
        days("0 0 9 31W * ?", Spring),
        "Thu Jan 31, Fri May 31, Wed Jul 31"
    );
}

#[test]
fn a_form_with_one_reading_fires_as_its_plain_spelling() {
    let after = instant("UTC", "2030-01-01T00:00:00Z");
    let fires = |text: &str| listed(&text.parse().expect(text), &after, 30, "%F %T");
    for (text, plain) in [
        ("0/15 * * * *", "*/15 * * * *"),
        ("5/10 3/8 * 2/6 *", "5-59/10 3,11,19 * 2,8 *"),
        ("0 0 * * 2/2", "0 0 * * 2,4,6"),
        ("0 0 * * SAT-SUN", "0 0 * * 6,0"),
        ("0 0 * * 1-0", "0 0 * * *"),
        ("0 0 * * 7-2", "0 0 * * 0,1,2"),
        ("0 0 * * SUN-SUN", "0 0 * * 0"),
        ("0 0 1 * ?", "0 0 1 * *"),
        ("0 0 ? * MON", "0 0 * * MON"),
        ("0 /5 * * * ?", "0 0/5 * * * ?"),
        ("0 0 0 /10 * ?", "0 0 0 1,11,21,31 * ?"),
        ("0 0 0 1,L * ? *", "0 0 0 1,L * *"),
        ("0 0 0 15W,LW * ? *", "0 0 0 15W,LW * *"),
        ("@every PT1H30M", "@every 90m"),
    ] {
        assert_eq!(fires(text), fires(plain), "{text}");
    }
}

#[test]
fn steps_count_from_the_start_of_their_range() {
    let midnight = "2030-01-01T00:00:00Z";
    assert_eq!(
        times("5/25 * * * * *", midnight),
        "00:00:05, 00:00:30, 00:00:55"
    );
    assert_eq!(
        times("*/90 * * * *", midnight),
        "01:00:00, 02:00:00, 03:00:00"
    );
    assert_eq!(
        times("0 0 22-4/3 * * ?", midnight),
        "01:00:00, 04:00:00, 22:00:00"
    );
}

#[test]
fn the_next_fire_is_strictly_later_and_on_a_whole_second() {
    for after in [
        "2030-06-30T23:59:59Z",
        "2030-06-30T23:59:59.999Z",
        "2030-06-30T23:59:60.5Z",
    ] {
        for text in ["* * * * * *", "@every 1s"] {
            let next = Cron::parse(text)
                .unwrap()
                .next_after(&instant("UTC", after));
            assert_eq!(
                next,
                Some(instant("UTC", "2030-07-01T00:00:00Z")),
                "{text} {after}"
            );
        }
    }
}

#[test]
fn macros_fire_at_the_start_of_their_period() {
    for (text, expected) in [
        ("@hourly", "2030-01-01 13:00:00"),
        ("@daily", "2030-01-02 00:00:00"),
        ("@midnight", "2030-01-02 00:00:00"),
        ("@weekly", "2030-01-06 00:00:00"),
        ("@monthly", "2030-02-01 00:00:00"),
        ("@yearly", "2031-01-01 00:00:00"),
        ("@annually", "2031-01-01 00:00:00"),
    ] {
        let noon = instant("Asia/Kolkata", "2030-01-01T12:00:00+05:30");
        assert_eq!(listed(&text.parse().unwrap(), &noon, 1, "%F %T"), expected);
    }
}

#[test]
fn intervals_are_aligned_to_the_epoch_in_every_zone_and_dialect() {
    assert_eq!(
        times("@every 90s", "2030-01-01T00:00:01Z"),
        "00:01:30, 00:03:00, 00:04:30"
    );
    assert_eq!(
        times("@every 1h 30m", "1969-12-31T22:29:59Z"),
        "22:30:00, 00:00:00, 01:30:00"
    );
    let cron = Cron::parse_as("@every 1day", Quartz).unwrap();
    assert_eq!(
        listed(
            &cron,
            &instant("Asia/Shanghai", "2030-01-01T00:00:00Z"),
            1,
            "%T"
        ),
        "08:00:00"
    );
}

#[test]
fn an_expression_that_never_fires_is_valid_and_has_no_next() {
    for text in [
        "0 0 0 30 2 ?",
        "0 0 31 4,6 *",
        "0 0 0 1 * MON#2",
        "* * * * * ? 2029",
        "0 0 0 29 2 ? 2031",
    ] {
        let next = Cron::parse(text)
            .unwrap()
            .next_after(&instant("UTC", "2030-01-01T00:00:00Z"));
        assert_eq!(next, None, "{text}");
    }
}

#[test]
fn the_rarest_date_is_found_forty_years_on() {
    let cron = Cron::parse("0 0 0 29 2 MON").unwrap();
    assert_eq!(
        listed(&cron, &instant("UTC", "2070-01-01T00:00:00Z"), 2, "%Y"),
        "2072, 2112"
    );
}

#[test]
fn the_ends_of_time_give_a_later_instant_or_none() {
    for text in [
        "* * * * * *",
        "0 0 * * *",
        "0 0 0 L * ? 2030",
        "@every 1s",
        "@every 52w",
    ] {
        let cron = Cron::parse(text).unwrap();
        for offset in [-86_399, 0, 86_399] {
            let zone = FixedOffset::east_opt(offset).unwrap();
            let first = DateTime::<Utc>::MIN_UTC.with_timezone(&zone);
            assert!(cron.next_after(&first).unwrap() > first, "{text} {offset}");
            let last = DateTime::<Utc>::MAX_UTC.with_timezone(&zone);
            assert_eq!(cron.next_after(&last), None, "{text} {offset}");
        }
    }
}

#[test]
fn text_as_people_type_it_equals_the_clean_text() {
    for (typed, clean) in [
        ("  0\t0  9 ? * mon,Fri\r\n", "0 0 9 ? * MON,FRI"),
        ("0\u{a0}0\u{3000}9，17 ＊ ＊ ？", "0 0 9,17 * * ?"),
        ("\u{feff}０／５ * * lw * ?\u{200b}", "0/5 * * LW * ?"),
        ("＠Daily\n", "@daily"),
        ("@EVERY  5M", "@every 5m"),
        ("@every ５ｍ", "@every 5m"),
        ("0、30 9～17 * * mon\u{2013}fri", "0,30 9-17 * * MON-FRI"),
        ("\"0 9 * * *\"", "0 9 * * *"),
        ("“@daily”", "@daily"),
        ("'0 9 * * 1' # Ada's report", "0 9 * * 1"),
        ("`0 9 * * 1 # 9 am`", "0 9 * * 1"),
        ("# monthly\r\n0 0 9 ? * FRI#3\t#third", "0 0 9 ? * FRI#3"),
        ("0 0 1 * ?", "0 0 1 * *"),
    ] {
        let cron = Cron::parse(typed).unwrap();
        assert_eq!(cron.to_string(), clean);
        assert_eq!(cron, Cron::parse(clean).unwrap());
    }
    assert_eq!(
        days("0 9 * march monday-tuesday", Unix),
        days("0 9 * 3 1-2", Unix)
    );
}

#[test]
fn a_dialect_is_written_and_read_as_its_name() {
    for (dialect, name) in [(Unix, "unix"), (Spring, "spring"), (Quartz, "quartz")] {
        assert_eq!(serde_json::to_value(dialect).unwrap(), name);
        let typed = format!("\u{a0}{}\n", name.to_uppercase());
        assert_eq!(
            serde_json::from_value::<Dialect>(typed.into()).unwrap(),
            dialect
        );
    }
    assert_eq!(
        "java".parse::<Dialect>().unwrap_err().to_string(),
        r#"invalid cron dialect "java": allowed are unix, spring and quartz"#
    );
}
