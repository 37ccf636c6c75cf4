//! Time zone names.

use std::str::FromStr;

use strsim::osa_distance;

use super::{
    error::{CronError, Quoted},
    text::check_length,
    tz::Tz,
};
use crate::word::tidy;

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
/// If the name is unknown, in which case the error suggests a similar one. Also if it is easily
/// taken for another zone: an abbreviation such as `CST` or `EST`, or an offset such as `GMT+8` or
/// `Etc/GMT+8`, which lie 16 hours apart in Java.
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

/// The same as [`parse_timezone`].
impl FromStr for Tz {
    type Err = CronError;

    fn from_str(text: &str) -> Result<Self, CronError> {
        parse_timezone(text)
    }
}

/// Every name that [`parse_timezone`] takes, in alphabetical order.
pub fn timezone_names() -> impl Iterator<Item = &'static str> {
    Tz::names().filter(|name| ambiguity(&name.to_ascii_uppercase()).is_none())
}

fn find(text: &str) -> Result<Tz, CronError> {
    check_length("time zone", text)?;
    let typed = tidy(text);
    let refuse = |why: String| CronError::new(format!("time zone {} is {why}", Quoted(&typed)));
    let parts: Vec<_> = typed.split('/').map(str::trim).collect();
    let name = parts.join("/").replace(' ', "_").to_ascii_uppercase();

    if let Some(advice) = ambiguity(&name) {
        return Err(refuse(format!("ambiguous: {advice}")));
    }
    Tz::named(&name).ok_or_else(|| {
        refuse(match most_similar(&name) {
            Some(similar) => format!("unknown: did you mean {similar}?"),
            None => "unknown: allowed are IANA names, such as Asia/Shanghai or UTC".to_owned(),
        })
    })
}

/// What to write in place of an upper-case name that is easily taken for another zone.
fn ambiguity(name: &str) -> Option<String> {
    if let Some((_, places)) = ABBREVIATIONS
        .iter()
        .find(|(short, _)| short.contains(&name))
    {
        return Some(format!("name a place, such as {places}"));
    }
    is_nonzero_offset(name).then(|| {
        "systems disagree on the sign of an offset (Etc/GMT+8 is 8 hours behind UTC); name a \
         place, such as Asia/Shanghai or America/Los_Angeles"
            .to_owned()
    })
}

/// The zone whose name, or whose city alone, is within a slip or two of an upper-case name.
fn most_similar(name: &str) -> Option<&'static str> {
    /// No zone's name is nearly this long, so longer text is not compared.
    const MAX_BYTES: usize = 64;
    fn city(name: &str) -> &str {
        name.rsplit('/').next().unwrap_or(name)
    }
    if name.len() > MAX_BYTES {
        return None;
    }
    // A short name is near many others by chance.
    let allowed_slips = (city(name).len() / 4).min(2);
    let slips = timezone_names().map(|known| {
        let upper = known.to_ascii_uppercase();
        let in_name = osa_distance(name, &upper);
        let in_city = osa_distance(city(name), city(&upper));
        (in_name.min(in_city), in_name, known)
    });
    let (fewest, _, known) = slips.min()?;
    (fewest <= allowed_slips).then_some(known)
}

fn is_nonzero_offset(name: &str) -> bool {
    name.split_once(['+', '-']).is_some_and(|(base, offset)| {
        matches!(base.trim_end_matches('_'), "" | "UTC" | "GMT" | "ETC/GMT")
            && offset.contains(|digit| matches!(digit, '1'..='9'))
    })
}
