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
