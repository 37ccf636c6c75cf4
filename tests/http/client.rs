//! Requests to a router, with no socket between.

use serde_json::Value;
use taskwheel::{
    axum::{
        Router,
        body::{Body, to_bytes},
        http::{HeaderMap, Request},
    },
    http::{Access, AdminRouter, Auth},
    prelude::*,
};
use tower::ServiceExt;

pub(crate) fn admin(store: &MemoryStore, auth: Auth) -> AdminRouter {
    AdminRouter::new(Operations::new(store.clone()), auth).schedule_store(store.clone())
}

/// An empty store, and a client that may do anything to it.
pub(crate) fn open() -> (MemoryStore, Client) {
    let store = MemoryStore::new();
    let router = admin(&store, Auth::anyone(Access::ReadWrite)).build();
    (store, Client::new(router))
}

pub(crate) async fn enqueue(store: &MemoryStore, task: NewTask) -> TaskId {
    store.enqueue(task).await.unwrap().id()
}

pub(crate) fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[derive(Clone)]
pub(crate) struct Client {
    router: Router,
    headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

/// A form, as a page showed it.
pub(crate) struct Form {
    address: String,
    hidden: String,
}

fn from_root(link: &str) -> String {
    format!("/{}", link.trim_start_matches(['.', '/']))
}

/// The value of the first attribute `name` in `html`.
fn attribute(html: &str, name: &str) -> String {
    let (_, rest) = html.split_once(&format!("{name}=\"")).expect(html);
    let value = &rest[..rest.find('"').unwrap()];
    let entities = [
        ("&#34;", "\""),
        ("&#60;", "<"),
        ("&#62;", ">"),
        ("&#38;", "&"),
        ("&amp;", "&"),
    ];
    entities
        .iter()
        .fold(value.to_owned(), |value, (entity, text)| {
            value.replace(entity, text)
        })
}

impl Client {
    pub(crate) fn new(router: Router) -> Self {
        Self {
            router,
            headers: Vec::new(),
        }
    }

    pub(crate) fn with(&self, name: &'static str, value: impl Into<String>) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.into()));
        client
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "").await
    }

    pub(crate) async fn post(&self, path: &str) -> Reply {
        self.send("POST", path, "").await
    }

    /// Submits `form` with its hidden fields, and with `typed` in the others.
    pub(crate) async fn submit(&self, form: &Form, typed: &str) -> Reply {
        self.send("POST", &form.address, format!("{}{typed}", form.hidden))
            .await
    }

    /// The page that `reply` redirects to.
    pub(crate) async fn follow(&self, reply: Reply) -> Reply {
        let reply = reply.is(303);
        self.get(&from_root(reply.headers["location"].to_str().unwrap()))
            .await
    }

    pub(crate) async fn send(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        let mut request = Request::builder().method(method).uri(path);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = request.body(Body::from(body.to_string())).unwrap();
        let (head, body) = self
            .router
            .clone()
            .oneshot(request)
            .await
            .unwrap()
            .into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            text: String::from_utf8(body.to_vec()).unwrap(),
        }
    }
}

impl Reply {
    /// The first form that holds `text`.
    #[track_caller]
    pub(crate) fn form(&self, text: &str) -> Form {
        let forms = self.text.split("<form").skip(1);
        let mut forms = forms.map(|rest| rest.split("</form>").next().unwrap());
        let html = forms.find(|html| html.contains(text)).expect(&self.text);
        let field = |input| {
            format!(
                "{}={}&",
                attribute(input, "name"),
                encoded(&attribute(input, "value"))
            )
        };
        Form {
            address: from_root(&attribute(html, "action")),
            hidden: html.split(r#"type="hidden""#).skip(1).map(field).collect(),
        }
    }

    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn json(self, status: u16) -> Value {
        assert_eq!(
            self.headers["content-type"], "application/json",
            "{}",
            self.text
        );
        serde_json::from_str(&self.is(status).text).unwrap()
    }

    /// The values of `field` in a list's items.
    #[track_caller]
    pub(crate) fn column(self, field: &str) -> Value {
        let list = self.json(200);
        let items = list["items"].as_array().unwrap();
        items.iter().map(|item| item[field].clone()).collect()
    }

    /// Asserts an error that names `field`.
    #[track_caller]
    pub(crate) fn blames(self, status: u16, field: &str) {
        let error = self.json(status);
        assert_eq!(error["field"], field, "{error}");
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no {text:?} in {}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn lacks(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "{text:?} in {}", self.text);
        self
    }
}
