//! A database's URL as people write it. No message quotes any part that could be a secret.

mod options;

pub(super) use self::options::keep_known_options;
use crate::Error;

/// The URL without the space around it and with `schemes[0]`, if it has one of `schemes`.
pub(super) fn with_scheme(url: &str, schemes: &[&str]) -> Option<String> {
    let (scheme, rest) = url.trim().split_once(':')?;
    let is_known = schemes
        .iter()
        .any(|known| scheme.eq_ignore_ascii_case(known));
    is_known.then(|| format!("{}:{rest}", schemes[0]))
}

/// Explains why `url` has no scheme that can be used. If no usual mistake shows, it says `rule`.
pub(super) fn wrong_scheme(url: &str, rule: &str) -> Error {
    let (scheme, _) = url.trim().split_once(':').unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    let reason = if scheme.starts_with(['"', '\'', '`', '<', '“', '‘']) {
        "it is in quotes, which some `.env` readers keep: remove them"
    } else if scheme == "jdbc" || scheme == "r2dbc" {
        "it is a JDBC or R2DBC URL: drop that prefix, and write the login before the host, as in \
         `postgres://USER:PASSWORD@HOST/DATABASE`"
    } else if scheme.contains('=') {
        "it starts with a name and `=`: give only a URL, such as \
         `postgres://USER:PASSWORD@HOST/DATABASE`"
    } else if scheme.contains('+') {
        "its scheme names another language's driver: drop the `+` and the name after it"
    } else {
        rule
    };
    Error::invalid("url", reason)
}

/// Explains why no database that is built in takes `url`.
pub(super) fn unknown_scheme(url: &str) -> Error {
    let features: [&[&str]; 3] = [
        &["postgres", "postgresql"],
        &["mysql", "mariadb"],
        &["sqlite"],
    ];
    match features
        .iter()
        .find(|names| with_scheme(url, names).is_some())
    {
        Some(names) => {
            let reason = format!("taskwheel was built without its `{}` feature", names[0]);
            Error::invalid("url", reason)
        }
        None => wrong_scheme(
            url,
            "it must start with `postgres://`, `mysql://` or `sqlite:`",
        ),
    }
}
