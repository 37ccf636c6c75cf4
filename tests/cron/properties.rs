//! Seeded random expressions, compared with walks that try every minute or every day.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, Timelike};
use fastrand::Rng;
use taskwheel::{
    Cron,
    Dialect::{Quartz, Spring, Unix},
    Tz,
};

use crate::{fires, instant};

const MINUTE: TimeDelta = TimeDelta::minutes(1);

/// A field's text, and the values that it was built to mean.
fn random_field(rng: &mut Rng, min: u32, max: u32) -> (String, Vec<u32>) {
    let (mut items, mut values) = (Vec::new(), Vec::new());
    for _ in 0..rng.u8(1..=3) {
        let low = rng.u32(min..=max);
        let (high, step) = (rng.u32(low..=max), rng.usize(1..=max as usize));
        let (item, range, step) = match rng.u8(..5) {
            0 => (format!("*/{step}"), min..=max, step),
            1 => (format!("{low}-{high}"), low..=high, 1),
            2 => (format!("{low}-{high}/{step}"), low..=high, step),
            _ => (low.to_string(), low..=low, 1),
        };
        items.push(item);
        values.extend(range.step_by(step));
    }
    (items.join(","), values)
}

/// An instant within the day before each of a year's clock changes.
fn eves_of_changes(zone: &str, year: i32) -> Vec<DateTime<Tz>> {
    let new_year = instant(zone, &format!("{year}-01-01T00:00:00Z"));
    (0..366)
        .map(|day| new_year + TimeDelta::days(day))
        .filter(|&day| day.offset().fix() != (day + TimeDelta::days(1)).offset().fix())
        .collect()
}

/// Acts as a cron daemon does: wakes every minute and looks at the wall clock.
fn walk(
    start: DateTime<Tz>,
    end: DateTime<Tz>,
    fixed_time: bool,
    matches: impl Fn(NaiveDateTime) -> bool,
) -> Vec<DateTime<Tz>> {
    let (mut now, mut served, mut fired) = (start, start.naive_local(), Vec::new());
    while now < end {
        now += MINUTE;
        let mut due = !fixed_time && matches(now.naive_local());
        while fixed_time && served < now.naive_local() {
            served += MINUTE;
            due |= matches(served);
        }
        fired.extend(due.then_some(now));
    }
    fired
}

#[test]
fn fires_across_clock_changes_equal_a_walk_by_the_minute() {
    let eves: Vec<_> = [
        ("America/New_York", 2025),
        ("Europe/Dublin", 2031),
        ("Australia/Lord_Howe", 2024), // by half an hour
        ("Antarctica/Troll", 2025),    // by two hours
        ("America/Santiago", 2025),    // at midnight
        ("Pacific/Chatham", 2025),     // at 02:45
        ("Pacific/Apia", 2011),        // a day skipped
        ("Pacific/Kwajalein", 1969),   // 23 hours repeated
    ]
    .into_iter()
    .flat_map(|(zone, year)| eves_of_changes(zone, year))
    .collect();
    assert_eq!(eves.len(), 16);

    for seed in 0..256 {
        let rng = &mut Rng::with_seed(seed);
        let eve = eves[seed as usize % eves.len()];
        let (start, end) = (eve - TimeDelta::days(3), eve + TimeDelta::days(2));
        let (minute, minutes) = random_field(rng, 0, 59);
        let (hour, hours) = random_field(rng, 0, 23);
        let (of_week, weekdays) = if rng.bool() {
            random_field(rng, 0, 7)
        } else {
            ("*".into(), (0..7).collect())
        };
        let cron = Cron::parse(&format!("{minute} {hour} * * {of_week}")).unwrap();

        let fixed_time = !minute.starts_with('*') && !hour.starts_with('*');
        let expected = walk(start, end, fixed_time, |wall| {
            minutes.contains(&wall.minute())
                && hours.contains(&wall.hour())
                && weekdays
                    .iter()
                    .any(|day| day % 7 == wall.weekday().num_days_from_sunday())
        });
        let actual: Vec<_> = fires(&cron, &start)
            .take_while(|fire| *fire <= end)
            .collect();
        assert_eq!(actual, expected, "seed {seed}: {cron} after {start}");

        for _ in 0..100 {
            let after = eve + TimeDelta::seconds(rng.i64(0..2 * 86_400));
            let next = cron.next_after(&after).filter(|fire| *fire <= end);
            let expected = expected.iter().find(|fire| **fire > after);
            assert_eq!(next.as_ref(), expected, "seed {seed}: {cron} after {after}");
        }
    }
}

#[test]
fn times_of_day_equal_a_walk_by_the_second() {
    let start = instant("Asia/Kolkata", "2030-01-01T22:00:00+05:30");
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let [(second, seconds), (minute, minutes)] = [(); 2].map(|()| random_field(rng, 0, 59));
        let cron = Cron::parse(&format!("{second} {minute} 0,22 * * ?")).unwrap();
        let expected: Vec<_> = (1..3 * 3600)
            .filter(|n| {
                n / 3600 != 1 && minutes.contains(&(n / 60 % 60)) && seconds.contains(&(n % 60))
            })
            .map(|n| start + TimeDelta::seconds(n.into()))
            .collect();
        let actual: Vec<_> = fires(&cron, &start)
            .take_while(|fire| (*fire - start).num_hours() < 3)
            .collect();
        assert_eq!(actual, expected, "seed {seed}: {cron}");
    }
}

fn assert_dates_equal_a_walk(cron: &Cron, rng: &mut Rng, matches: impl Fn(NaiveDate) -> bool) {
    let start = instant("UTC", "2090-01-01T00:00:00Z") + TimeDelta::days(rng.i64(0..4000));
    let end = start + TimeDelta::days(1500);
    let days = start.date_naive().iter_days().take(1500);
    let expected: Vec<_> = days.filter(|&date| matches(date)).collect();
    let actual = fires(cron, &start)
        .take_while(|fire| *fire < end)
        .map(|fire| fire.date_naive());
    assert_eq!(actual.collect::<Vec<_>>(), expected, "{cron} after {start}");
}

#[test]
fn plain_dates_equal_a_walk_by_the_day() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (of_month, dates) = random_field(rng, 1, 31);
        let (month, months) = random_field(rng, 1, 12);
        let (of_week, weekdays) = random_field(rng, 0, 7);
        let cron = Cron::parse(&format!("0 9 {of_month} {month} {of_week}")).unwrap();
        let needed = if of_month.starts_with('*') || of_week.starts_with('*') {
            2
        } else {
            1
        };
        assert_dates_equal_a_walk(&cron, rng, |date| {
            let on_weekday = weekdays
                .iter()
                .any(|day| day % 7 == date.weekday().num_days_from_sunday());
            months.contains(&date.month())
                && u8::from(dates.contains(&date.day())) + u8::from(on_weekday) >= needed
        });
    }
}

#[test]
fn last_nearest_and_nth_days_equal_a_walk_by_the_day() {
    let rng = &mut Rng::with_seed(0);
    let mut check = |fields: String, pick: &dyn Fn(Vec<NaiveDate>) -> Option<NaiveDate>| {
        let cron = Cron::parse_as(&format!("0 0 9 {fields}"), Quartz).unwrap();
        assert_dates_equal_a_walk(&cron, rng, |date| {
            pick((1..=31).filter_map(|day| date.with_day(day)).collect()) == Some(date)
        });
    };
    let is_workday = |date: &NaiveDate| date.weekday().number_from_monday() <= 5;

    check("LW * ?".into(), &|month| {
        month.into_iter().rfind(is_workday)
    });
    for n in 1..=30 {
        check(format!("L-{n} * ?"), &|month| month.into_iter().nth_back(n));
        check(format!("L-{n}W * ?"), &|month| {
            let target = month.iter().nth_back(n)?.day();
            let workdays = month.into_iter().filter(is_workday);
            workdays.min_by_key(|date| date.day().abs_diff(target))
        });
    }
    for n in 1..=31 {
        check(format!("{n}W * ?"), &|month| {
            month.get(n as usize - 1)?;
            month
                .into_iter()
                .filter(is_workday)
                .min_by_key(|date| date.day().abs_diff(n))
        });
    }
    for day in 1..=7 {
        let is_day = |date: &NaiveDate| date.weekday().number_from_sunday() == day;
        check(format!("? * {day}L"), &|month| {
            month.into_iter().rfind(is_day)
        });
        for n in 1..=5 {
            check(format!("? * {day}#{n}"), &|month| {
                month.into_iter().filter(is_day).nth(n - 1)
            });
        }
    }
}

#[test]
fn mangled_text_is_refused_in_one_safe_line_or_fires_later() {
    let originals = [
        "*/5 1-3 1,15 JAN-MAR 0",
        "0 0/5 9 L-3 * ?",
        "0 0 22-2 ? * 6#3 2030/2",
        "0 0 9 15W * FRIL",
        "@every 1h30m",
    ];
    let alphabet: Vec<_> = "0123456789*?/-,#LW@.+~、\" \n\0\u{1b}？，é周"
        .chars()
        .collect();
    let after = instant("Europe/Berlin", "2025-10-26T00:30:00Z");
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..5_000 {
        let rng = &mut Rng::with_seed(seed);
        let mut text: Vec<_> = rng.choice(originals).unwrap().chars().collect();
        for _ in 0..rng.u8(1..=3) {
            let at = rng.usize(..text.len());
            text.splice(
                at..at + rng.usize(..2),
                rng.choice(&alphabet).copied().filter(|_| rng.bool()),
            );
        }
        let text = String::from_iter(text);
        let parsed = match rng
            .choice([None, Some(Unix), Some(Spring), Some(Quartz)])
            .unwrap()
        {
            Some(dialect) => Cron::parse_as(&text, dialect),
            None => Cron::parse(&text),
        };
        match parsed {
            Ok(cron) => {
                accepted += 1;
                assert!(
                    cron.next_after(&after).is_none_or(|next| next > after),
                    "{text:?}"
                );
                let again = Cron::parse_as(&cron.to_string(), cron.dialect().unwrap_or(Unix));
                assert_eq!(again, Ok(cron), "{text:?}");
            }
            Err(error) => {
                refused += 1;
                assert!(!error.to_string().contains(char::is_control), "{text:?}");
            }
        }
    }
    assert!(
        accepted > 500 && refused > 500,
        "{accepted} accepted, {refused} refused"
    );
}
