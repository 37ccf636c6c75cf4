//! The options after a URL's `?`.
//!
//! sqlx drops an option that it does not know: on MySQL in silence, and on PostgreSQL with its
//! value in the log. So only those that it knows are passed on. Another driver's option is refused
//! if the connection would be less safe, or reach other tables, than the URL's author believes.

use crate::{Error, store::sql::dialect::DatabaseKind};

/// How sqlx spells the options of one database.
struct Spelling {
    known: &'static [&'static str],
    /// The values of `sslmode`, from the least strict.
    tls_modes: &'static [(&'static str, Tls)],
    /// The environment variable that stands in for `sslmode`.
    tls_variable: Option<&'static str>,
    root_certificate: &'static str,
    login: &'static str,
    schema: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tls {
    Optional,
    Required,
    Verified,
}

const POSTGRES: Spelling = Spelling {
    known: &[
        "sslmode",
        "ssl-mode",
        "sslrootcert",
        "ssl-root-cert",
        "ssl-ca",
        "sslcert",
        "ssl-cert",
        "sslkey",
        "ssl-key",
        "host",
        "hostaddr",
        "port",
        "dbname",
        "user",
        "password",
        "options",
        "application_name",
        "statement-cache-capacity",
    ],
    tls_modes: &[
        ("disable", Tls::Optional),
        ("allow", Tls::Optional),
        ("prefer", Tls::Optional),
        ("require", Tls::Required),
        ("verify-ca", Tls::Verified),
        ("verify-full", Tls::Verified),
    ],
    tls_variable: Some("PGSSLMODE"),
    root_certificate: "sslrootcert",
    login: "postgres://USER:PASSWORD@HOST/DATABASE",
    schema: "options=-csearch_path%3DSCHEMA",
};

const MYSQL: Spelling = Spelling {
    known: &[
        "sslmode",
        "ssl-mode",
        "sslca",
        "ssl-ca",
        "sslcert",
        "ssl-cert",
        "sslkey",
        "ssl-key",
        "tls-sni-servername",
        "socket",
        "charset",
        "collation",
        "timezone",
        "time-zone",
        "statement-cache-capacity",
    ],
    tls_modes: &[
        ("disabled", Tls::Optional),
        ("preferred", Tls::Optional),
        ("required", Tls::Required),
        ("verify_ca", Tls::Verified),
        ("verify_identity", Tls::Verified),
    ],
    tls_variable: None,
    root_certificate: "ssl-ca",
    login: "mysql://USER:PASSWORD@HOST/DATABASE",
    schema: "mysql://USER:PASSWORD@HOST/DATABASE",
};

/// Returns `url` with only the options that will take effect, and warns of the others.
pub(crate) fn keep_known_options(url: &str, database: DatabaseKind) -> Result<String, Error> {
    let spelling = match database {
        DatabaseKind::Postgres => &POSTGRES,
        DatabaseKind::MySql => &MYSQL,
        // sqlx itself refuses an unknown option of SQLite's, by name.
        DatabaseKind::Sqlite => return Ok(url.to_owned()),
    };
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let options = Vec::from_iter(form_urlencoded::parse(query.as_bytes()).into_owned());
    let tls = spelling.tls(&options)?;
    check_separators(address, query)?;
    // A `?` in a password moves the rest of it, and the `@` after it, into the options.
    let may_hold_password = query.contains('@') && !address.contains('@');
    let sets_schema = options.iter().any(|(name, value)| {
        name.starts_with("options") && format!("{name}{value}").contains("search_path")
    });
    let mut kept = form_urlencoded::Serializer::new(String::new());
    for (name, value) in &options {
        let shown = match may_hold_password || !is_word(name) || value.is_empty() {
            true => "(not shown, since it may be part of a password)".to_owned(),
            false => format!("`{name}`"),
        };
        if let Some(remedy) = spelling.remedy(name, value, tls, sets_schema) {
            let reason = format!("its option {shown} would have no effect: {remedy}");
            return Err(Error::invalid("url", reason));
        }
        if matches!(name.as_str(), "charset" | "collation") && !value.starts_with("utf8mb4") {
            tracing::warn!(
                "the URL's option {shown} is ignored, since only utf8mb4 holds all text"
            );
        } else if spelling.knows(name) {
            kept.append_pair(name, value);
        } else {
            tracing::warn!("the URL's option {shown} is unknown, and ignored");
        }
    }
    Ok(format!("{address}?{}", kept.finish()))
}

/// Refuses an option after the wrong separator. It would be lost in another's value, or in the
/// database's name, which the server quotes in its errors.
fn check_separators(address: &str, query: &str) -> Result<(), Error> {
    let database = address.splitn(4, '/').nth(3);
    let options = query.split('&');
    let mut parts = options
        .filter(|option| !option.starts_with("password="))
        .chain(database);
    let hides_option = |part: &str| {
        let mut rest = part.split([';', '?', '&']).skip(1);
        rest.any(|rest| {
            rest.split_once('=')
                .is_some_and(|(name, _)| is_word(name.trim()))
        })
    };
    match parts.any(hides_option) {
        true => Err(Error::invalid(
            "url",
            "its options must follow one `?`, with only `&` between them; write special \
             characters in a password as %XX",
        )),
        false => Ok(()),
    }
}

/// Whether `name` looks like an option's name.
fn is_word(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

/// Drops the case and the punctuation by which drivers' spellings differ.
fn plain(word: &str) -> String {
    word.replace(['_', '-', '.', ' '], "").to_ascii_lowercase()
}

impl Spelling {
    fn knows(&self, name: &str) -> bool {
        let family = name.strip_suffix(']').and_then(|name| name.split_once('['));
        let name = family
            .filter(|(name, _)| *name == "options")
            .map_or(name, |(name, _)| name);
        self.known.contains(&name)
    }

    /// How strict the connection will be about TLS.
    fn tls(&self, options: &[(String, String)]) -> Result<Tls, Error> {
        let level = |mode: &str| {
            let mut modes = self.tls_modes.iter();
            modes.find_map(|(name, level)| mode.eq_ignore_ascii_case(name).then_some(*level))
        };
        let inherited = self.tls_variable.and_then(|name| std::env::var(name).ok());
        let mut tls = inherited
            .and_then(|mode| level(&mode))
            .unwrap_or(Tls::Optional);
        for (_, mode) in options
            .iter()
            .filter(|(name, _)| name == "sslmode" || name == "ssl-mode")
        {
            tls = level(mode).ok_or_else(|| {
                let modes = Vec::from_iter(self.tls_modes.iter().map(|(name, _)| *name));
                Error::invalid(
                    "url",
                    format!("its `sslmode` must be one of {}", modes.join(", ")),
                )
            })?;
        }
        Ok(tls)
    }

    /// The spelling that works, if the option asks for TLS, a user or a schema and will not get it.
    fn remedy(&self, name: &str, value: &str, tls: Tls, sets_schema: bool) -> Option<String> {
        let (is_known, name, value) = (self.knows(name), plain(name), plain(value));
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let write = |spelling: &str| Some(format!("write `{spelling}`"));
        let asks_for = |wanted| {
            let (mode, _) = self.tls_modes.iter().rfind(|(_, level)| *level == wanted)?;
            write(&format!("sslmode={mode}")).filter(|_| tls < wanted)
        };
        let is_off = ["false", "0", "no", "off", "none"].contains(&value.as_str())
            || value.starts_with("disable")
            || value.starts_with("prefer");
        match name.as_str() {
            "sslca" | "sslrootcert" if is_known => {
                asks_for(Tls::Verified).map(|remedy| remedy + " beside it")
            }
            _ if is_known => None,
            "sslca" | "sslrootcert" | "sslcapath" | "serversslcert" | "tlsca" => {
                write(&format!("{}=FILE", self.root_certificate))
            }
            "sslcert" | "sslkey" => write(&format!("{name}=FILE")),
            "user" | "username" | "userid" | "uid" | "password" | "passwd" | "pwd" | "service"
            | "role" | "database" | "dbname" | "db" => write(self.login),
            "schema" | "currentschema" | "defaultschema" | "searchpath" => {
                write(self.schema).filter(|_| !sets_schema && value != "public")
            }
            // A key that needs this password fails to load, with an error of its own.
            "sslpassword" => None,
            _ if is_off => None,
            "secure" | "requiresecuretransport" => asks_for(Tls::Required),
            _ if has(&["verify", "checkhostname", "rejectunauthorized"])
                || value.contains(r#""rejectunauthorized":true"#)
                || (has(&["ssl", "tls"]) && (value.starts_with("verify") || value == "strict")) =>
            {
                asks_for(Tls::Verified)
            }
            _ if has(&[
                "ssl",
                "tls",
                "encrypt",
                "certificate",
                "channelbinding",
                "gssenc",
            ]) =>
            {
                asks_for(Tls::Required)
            }
            _ => None,
        }
    }
}
