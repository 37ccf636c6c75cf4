//! Who may look, and who may change things.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::ConnectInfo,
    http::{
        HeaderValue, StatusCode, Version,
        header::{AUTHORIZATION, HOST, WWW_AUTHENTICATE},
        request::Parts,
        uri::Authority,
    },
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use futures::future::BoxFuture;
use subtle::ConstantTimeEq;

use super::failure::Failure;
use crate::Error;

/// Nothing slows down guessing, so a token must be too long to guess.
const SHORTEST_TOKEN: usize = 16;

/// What an [`Operator`] may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// See everything but what is [masked](crate::Redaction), and change nothing.
    ReadOnly,
    /// Also change things, and reveal what is masked.
    ReadWrite,
}

/// Whoever makes a request. Each change is logged under the name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    pub(super) name: String,
    pub(super) access: Access,
}

impl Operator {
    /// The person or program `name`.
    pub fn new(name: impl Into<String>, access: Access) -> Self {
        Self {
            name: name.into(),
            access,
        }
    }

    /// Their name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What they may do.
    pub fn access(&self) -> Access {
        self.access
    }

    pub(super) fn may_write(&self) -> bool {
        self.access == Access::ReadWrite
    }
}

/// How an [`AdminRouter`](super::AdminRouter) learns who makes a request. There is no default.
#[derive(Clone)]
pub struct Auth(Method);

type Check = dyn Fn(Parts) -> BoxFuture<'static, Result<Operator, Response>> + Send + Sync;

#[derive(Clone)]
enum Method {
    Anyone(Access),
    Loopback(Access),
    Tokens(Vec<(String, Operator)>),
    Custom(Arc<Check>),
}

impl Auth {
    /// Admits whoever has `token`, as the operator `token`.
    ///
    /// A script sends `Authorization: Bearer TOKEN`. A browser asks for a user name, which is
    /// ignored, and a password, which is the token. Off this machine, serve it over TLS.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], unless the token is at least 16 visible ASCII characters.
    pub fn token(token: impl AsRef<str>, access: Access) -> Result<Self, Error> {
        Self::tokens([(token, Operator::new("token", access))])
    }

    /// Like [`token`](Self::token), with a token for each operator.
    ///
    /// ```
    /// use taskwheel::http::{Access, Auth, Operator};
    ///
    /// # let (ada, wallboard) = ("0123456789abcdef", "fedcba9876543210");
    /// let auth = Auth::tokens([
    ///     (ada, Operator::new("ada", Access::ReadWrite)),
    ///     (wallboard, Operator::new("wallboard", Access::ReadOnly)),
    /// ])?;
    /// # Ok::<(), taskwheel::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], if there is no token, or one is too short or is given twice.
    pub fn tokens(
        tokens: impl IntoIterator<Item = (impl AsRef<str>, Operator)>,
    ) -> Result<Self, Error> {
        let mut known: Vec<(String, Operator)> = Vec::new();
        for (token, operator) in tokens {
            let token = token.as_ref().trim();
            let reason = if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                "it may hold only ASCII letters, digits and punctuation".to_owned()
            } else if token.len() < SHORTEST_TOKEN {
                format!("it needs at least {SHORTEST_TOKEN} characters")
            } else if let Some((_, first)) = known.iter().find(|(other, _)| other == token) {
                format!("{:?} and {:?} share one", first.name, operator.name)
            } else {
                known.push((token.to_owned(), operator));
                continue;
            };
            return Err(Error::invalid("token", reason));
        }
        if known.is_empty() {
            return Err(Error::invalid("token", "none is given"));
        }
        Ok(Self(Method::Tokens(known)))
    }

    /// Admits every program and user of this machine, as the operator `loopback`.
    ///
    /// The connection must come from a loopback address, so serve the application with
    /// `into_make_service_with_connect_info::<SocketAddr>()`. The request must be addressed to
    /// `localhost` or a loopback address, which defeats DNS rebinding, and bear no mark of a proxy.
    /// A proxy or a tunnel that leaves no mark is a local program too: behind one, use a token.
    pub fn loopback(access: Access) -> Self {
        Self(Method::Loopback(access))
    }

    /// Admits everyone who can reach it, as the operator `anyone`.
    pub fn anyone(access: Access) -> Self {
        Self(Method::Anyone(access))
    }

    /// Asks `check`, which sees the request's headers and what your middleware has put in its
    /// extensions. A refusal is any response, such as a status or a redirect to your login page.
    ///
    /// ```
    /// use taskwheel::axum::response::Redirect;
    /// use taskwheel::http::{Access, Auth, Operator};
    ///
    /// #[derive(Clone)]
    /// struct Staff { email: String, on_call: bool }
    ///
    /// let auth = Auth::custom(|request| async move {
    ///     match request.extensions.get::<Staff>() {
    ///         Some(staff) if staff.on_call => Ok(Operator::new(&staff.email, Access::ReadWrite)),
    ///         Some(staff) => Ok(Operator::new(&staff.email, Access::ReadOnly)),
    ///         None => Err(Redirect::to("/login")),
    ///     }
    /// });
    /// ```
    pub fn custom<F, R>(check: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Operator, R>> + Send + 'static,
        R: IntoResponse,
    {
        Self(Method::Custom(Arc::new(move |request| {
            let verdict = check(request);
            Box::pin(async { verdict.await.map_err(R::into_response) })
        })))
    }

    pub(super) async fn identify(&self, request: &Parts) -> Result<Operator, Response> {
        match &self.0 {
            Method::Anyone(access) => Ok(Operator::new("anyone", *access)),
            Method::Loopback(access) => check_loopback(request)
                .map(|()| Operator::new("loopback", *access))
                .map_err(Failure::into_response),
            Method::Tokens(known) => holder(known, request).ok_or_else(challenge),
            Method::Custom(check) => check(request.clone()).await,
        }
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Method::Anyone(access) => write!(f, "Auth::anyone({access:?})"),
            Method::Loopback(access) => write!(f, "Auth::loopback({access:?})"),
            Method::Tokens(_) => f.write_str("Auth::tokens(..)"),
            Method::Custom(_) => f.write_str("Auth::custom(..)"),
        }
    }
}

pub(super) fn peer(request: &Parts) -> Option<SocketAddr> {
    let connection = request.extensions.get::<ConnectInfo<SocketAddr>>();
    connection.map(|connection| connection.0)
}

fn holder(known: &[(String, Operator)], request: &Parts) -> Option<Operator> {
    let header = request.headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, credentials) = header.split_once(' ')?;
    let given = match scheme.to_ascii_lowercase().as_str() {
        "bearer" => credentials.as_bytes().to_vec(),
        "basic" => {
            let pair = STANDARD.decode(credentials.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1)?.to_vec()
        }
        _ => return None,
    };
    let is_given = |token: &str| bool::from(token.as_bytes().ct_eq(given.trim_ascii()));
    let (_, operator) = known.iter().find(|(token, _)| is_given(token))?;
    Some(operator.clone())
}

fn challenge() -> Response {
    let message = "a valid token is required: send it as \"Authorization: Bearer TOKEN\", or \
                   give it to the browser as the password";
    let basic = HeaderValue::from_static(r#"Basic realm="taskwheel", charset="UTF-8""#);
    let failure = Failure::new(StatusCode::UNAUTHORIZED, message);
    ([(WWW_AUTHENTICATE, basic)], failure).into_response()
}

fn check_loopback(request: &Parts) -> Result<(), Failure> {
    let Some(peer) = peer(request) else {
        let message = "Auth::loopback needs the client's address: serve the application with \
                       into_make_service_with_connect_info::<SocketAddr>()";
        return Err(Failure::new(StatusCode::INTERNAL_SERVER_ERROR, message));
    };
    let is_local = |address: IpAddr| address.to_canonical().is_loopback();
    let names_this_machine = |authority: Authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_local)
    };
    let host = || Authority::try_from(request.headers.get(HOST)?.as_bytes()).ok();
    let authority = request.uri.authority().cloned().or_else(host);
    let proxy_marks = ["forwarded", "via", "x-forwarded-for", "x-real-ip"];
    let is_marked = |&name| request.headers.contains_key::<&str>(name);
    // A plain `proxy_pass` of nginx adds no header, but may speak HTTP/1.0, which no browser does.
    let is_forwarded = proxy_marks.iter().any(is_marked) || request.version < Version::HTTP_11;
    let refusal = if !is_local(peer.ip()) || is_forwarded {
        "this server answers only programs on its own machine"
    } else if !authority.is_some_and(names_this_machine) {
        "this server answers only to localhost or a loopback address"
    } else {
        return Ok(());
    };
    Err(Failure::new(StatusCode::FORBIDDEN, refusal))
}
