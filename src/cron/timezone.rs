//! Time zone names.

use chrono_tz::Tz;

use super::{
    error::{CronError, Quoted},
    text::{check_length, tidy},
};

/// Abbreviations, and the places that people mean by them. `EST` and `MST` are IANA names too, but
/// without the daylight saving that most who write them expect.
const ABBREVIATIONS: [(&[&str], &str); 9] = [
    (
        &["CST", "CDT"],
        "Asia/Shanghai, America/Chicago or America/Havana",
    ),
    (
        &["EST", "EDT"],
        "America/New_York, America/Panama or Australia/Sydney",
    ),
    (&["MST", "MDT"], "America/Denver or America/Phoenix"),
    (&["PST", "PDT"], "America/Los_Angeles or Asia/Manila"),
    (
        &["AST", "ADT"],
        "America/Halifax, America/Puerto_Rico or Asia/Riyadh",
    ),
    (&["AEST", "AEDT"], "Australia/Sydney or Australia/Brisbane"),
    (&["CEST"], "Europe/Berlin or Europe/Paris"),
    (&["BST"], "Europe/London or Asia/Dhaka"),
    (&["IST"], "Asia/Kolkata, Asia/Jerusalem or Europe/Dublin"),
];

/// Finds a time zone by its IANA name, in any letter case and with any stray spaces.
///
/// # Errors
///
/// If the name is unknown, or is easily taken for another zone: an abbreviation such as `CST` or
/// `EST`, or an offset such as `GMT+8` or `Etc/GMT+8`, which lie 16 hours apart in Java.
///
/// ```
/// use taskwheel::parse_timezone;
///
/// assert_eq!(parse_timezone(" asia/shanghai ")?.name(), "Asia/Shanghai");
/// assert!(parse_timezone("CST").is_err());
/// # Ok::<(), taskwheel::CronError>(())
/// ```
pub fn parse_timezone(text: &str) -> Result<Tz, CronError> {
    find(text).map_err(|error| error.about("timezone"))
}

fn find(text: &str) -> Result<Tz, CronError> {
    check_length("time zone", text)?;
    let typed = tidy(text);
    let refuse = |why: &str| CronError::new(format!("time zone {} is {why}", Quoted(&typed)));
    let parts: Vec<_> = typed.split('/').map(str::trim).collect();
    let name = parts.join("/").replace(' ', "_").to_ascii_uppercase();

    if let Some((_, places)) = ABBREVIATIONS
        .iter()
        .find(|(short, _)| short.contains(&&*name))
    {
        return Err(refuse(&format!(
            "ambiguous: name a place, such as {places}"
        )));
    }
    if is_nonzero_offset(&name) {
        return Err(refuse(
            "ambiguous: systems disagree on the sign of an offset (Etc/GMT+8 is 8 hours behind \
             UTC); name a place, such as Asia/Shanghai or America/Los_Angeles",
        ));
    }
    Tz::from_str_insensitive(&name)
        .map_err(|_| refuse("unknown: allowed are IANA names, such as Asia/Shanghai or UTC"))
}

fn is_nonzero_offset(name: &str) -> bool {
    name.split_once(['+', '-']).is_some_and(|(base, offset)| {
        matches!(base.trim_end_matches('_'), "" | "UTC" | "GMT" | "ETC/GMT")
            && offset.contains(|digit| matches!(digit, '1'..='9'))
    })
}
