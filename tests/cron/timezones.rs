//! Time zone names.

use chrono_tz::{TZ_VARIANTS, Tz};
use taskwheel::parse_timezone;

#[test]
fn every_iana_name_is_found_in_any_case_but_for_the_misleading_ones() {
    for zone in TZ_VARIANTS {
        let name = zone.name();
        let inverted =
            (name.starts_with("Etc/GMT+") || name.starts_with("Etc/GMT-")) && name[8..] != *"0";
        let expected = (!inverted && !["EST", "MST"].contains(&name)).then_some(zone);
        assert_eq!(
            parse_timezone(&name.to_lowercase()).ok(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn stray_spaces_and_full_width_signs_make_no_difference() {
    for typed in [
        "\u{3000}America/New_York\u{a0}\r\n",
        "america / new york",
        "America／New_York",
        "\"America/New_York\"",
    ] {
        assert_eq!(
            parse_timezone(typed).map(Tz::name),
            Ok("America/New_York"),
            "{typed:?}"
        );
    }
}

#[test]
fn abbreviations_offsets_and_unknown_names_are_refused_with_advice() {
    for (typed, verdict, advice) in [
        ("CST", "ambiguous", "Asia/Shanghai, America/Chicago"),
        (" est ", "ambiguous", "America/New_York"),
        ("IST", "ambiguous", "Asia/Kolkata"),
        ("UTC+8", "ambiguous", "sign"),
        ("GMT -5", "ambiguous", "sign"),
        ("+08:00", "ambiguous", "sign"),
        ("Etc/GMT+8", "ambiguous", "8 hours behind"),
        ("Asia/Beijing", "unknown", "Asia/Shanghai"),
        ("", "unknown", "IANA"),
        ("JST", "unknown", "IANA"),
        ("New_York", "unknown", "did you mean America/New_York?"),
        (
            "los angeles",
            "unknown",
            "did you mean America/Los_Angeles?",
        ),
        ("Asia/Shangai", "unknown", "did you mean Asia/Shanghai?"),
        ("Asia Tokyo", "unknown", "did you mean Asia/Tokyo?"),
        ("Eruope/Berlni", "unknown", "did you mean Europe/Berlin?"),
        ("US/Easten", "unknown", "did you mean US/Eastern?"),
    ] {
        let message = parse_timezone(typed).unwrap_err().to_string();
        let opening = format!("time zone {:?} is {verdict}", typed.trim());
        assert!(
            message.starts_with(&opening) && message.contains(advice),
            "{message}"
        );
    }
}
