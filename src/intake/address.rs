//! Checks of a broker's URL and root certificates.

use url::Url;

use crate::Error;

/// Parses a URL whose scheme is `plain`, or `plain` and an `s` for TLS, and says if it is the
/// second. No error quotes the URL, which holds a password.
pub(super) fn parse(url: &str, plain: &str) -> Result<(Url, bool), Error> {
    let url = Url::parse(url).map_err(|error| {
        invalid(format!(
            "{error}; write it as {plain}://user:password@host:port, with special characters in \
             the password as %XX"
        ))
    })?;
    match url.scheme().strip_prefix(plain) {
        Some("" | "s") if url.host().is_none() => Err(invalid("it has no host")),
        Some("") => Ok((url, false)),
        Some("s") if cfg!(feature = "tls") => Ok((url, true)),
        Some("s") => Err(invalid(format!("{plain}s:// needs the feature `tls`"))),
        _ => Err(invalid(format!(
            "it must start with {plain}:// or {plain}s://"
        ))),
    }
}

pub(super) fn invalid(reason: impl Into<String>) -> Error {
    Error::invalid("url", reason)
}

/// Reads a file of root certificates now, so that a mistake does not show as an outage.
#[cfg(feature = "tls")]
pub(super) fn read_roots(
    path: &std::path::Path,
    is_tls: bool,
) -> Result<rustls::RootCertStore, Error> {
    use rustls::pki_types::{CertificateDer, pem::PemObject};

    let invalid = |reason: String| Error::invalid("root_certificates", reason);
    if !is_tls {
        return Err(invalid("the URL does not ask for TLS".to_owned()));
    }
    let read = || -> Result<_, crate::BoxError> {
        let mut roots = rustls::RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(path)? {
            roots.add(certificate?)?;
        }
        match roots.is_empty() {
            true => Err("it holds no certificate in PEM form".into()),
            false => Ok(roots),
        }
    };
    read().map_err(|error| invalid(format!("cannot use {}: {error}", path.display())))
}
