//! Skipped and repeated wall times.

use crate::{instant, listed};

fn in_zone(zone: &str, text: &str, after: &str, count: usize) -> String {
    listed(
        &text.parse().unwrap(),
        &instant(zone, after),
        count,
        "%d %R%:z",
    )
}

fn in_new_york(text: &str, after: &str, count: usize) -> String {
    in_zone("America/New_York", text, after, count)
}

#[test]
fn a_skipped_fixed_time_fires_once_at_the_end_of_the_gap() {
    for after in ["2025-03-08T12:00:00-05:00", "2025-03-09T01:59:59-05:00"] {
        assert_eq!(
            in_new_york("30 2 * * *", after, 2),
            "09 03:00-04:00, 10 02:30-04:00"
        );
        assert_eq!(
            in_new_york("0,30 2,3 * * *", after, 2),
            "09 03:00-04:00, 09 03:30-04:00"
        );
    }
    assert_eq!(
        in_new_york("30 2 9 3 *", "2024-06-01T00:00:00Z", 1),
        "09 03:00-04:00"
    );
}

#[test]
fn a_wildcard_does_not_fire_for_skipped_times() {
    assert_eq!(
        in_new_york("*/30 2 * * *", "2025-03-09T00:00:00-05:00", 1),
        "10 02:00-04:00"
    );
}

#[test]
fn a_repeated_fixed_time_fires_on_the_first_pass_only() {
    assert_eq!(
        in_new_york("30 1 * * *", "2025-11-02T00:00:00-04:00", 2),
        "02 01:30-04:00, 03 01:30-05:00"
    );
    assert_eq!(
        in_new_york("30 1 * * *", "2025-11-02T01:10:00-05:00", 1),
        "03 01:30-05:00"
    );
}

#[test]
fn every_15_minutes_stays_15_real_minutes_through_a_repeated_hour() {
    assert_eq!(
        in_new_york("*/15 * * * *", "2025-11-02T01:30:00-04:00", 6),
        "02 01:45-04:00, 02 01:00-05:00, 02 01:15-05:00, 02 01:30-05:00, 02 01:45-05:00, 02 02:00-05:00"
    );
}

#[test]
fn a_wildcard_in_its_last_hour_ever_still_fires_on_the_second_pass() {
    assert_eq!(
        in_new_york("0 */30 1 2 11 ? 2025", "2025-11-02T01:40:00-04:00", 3),
        "02 01:00-05:00, 02 01:30-05:00"
    );
}

#[test]
fn a_whole_skipped_day_is_a_gap_like_any_other() {
    assert_eq!(
        in_zone("Pacific/Apia", "0 12 * * *", "2011-12-29T13:00:00-10:00", 2),
        "31 00:00+14:00, 31 12:00+14:00"
    );
}

#[test]
fn an_hour_that_steps_from_zero_is_a_wildcard() {
    for after in ["2025-11-02T00:45:00-04:00", "2025-03-09T00:45:00-05:00"] {
        for (text, wildcard) in [
            ("0 30 0/1 * * ?", "0 30 */1 * * ?"),
            ("0 30 00/2 * * *", "0 30 */2 * * *"),
            ("0 30 /1 * * ?", "0 30 * * * ?"),
            ("30 0/1 * * *", "30 * * * *"),
        ] {
            let expected = in_new_york(wildcard, after, 3);
            assert_eq!(in_new_york(text, after, 3), expected, "{text}");
        }
    }
}

#[test]
fn daylight_saving_goes_on_after_2099() {
    assert_eq!(
        in_new_york("0 12 1 7 *", "2099-01-01T00:00:00Z", 2),
        "01 12:00-04:00, 01 12:00-04:00"
    );
}

#[test]
fn a_wildcard_for_times_that_are_always_skipped_never_fires() {
    assert_eq!(
        in_new_york("0 * 2 ? 3 SUN#2", "2025-01-01T00:00:00Z", 1),
        ""
    );
}
