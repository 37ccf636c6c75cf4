//! Running cases.

use std::{fmt, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use tokio::time::timeout;

use super::{
    Report,
    admin::AdminRig,
    check::{Checked, Stop},
    rig::Rig,
};
use crate::{ScheduleStore, TaskAdmin, TaskStore, error::panic_message};

const CASE_LIMIT: Duration = Duration::from_secs(180);

type Case<T> = (&'static str, fn(T) -> BoxFuture<'static, Checked>);
type Start<'a> = Box<dyn Fn() -> BoxFuture<'a, Checked> + Send + 'a>;

macro_rules! list {
    (() $($topic:ident: [$($case:ident)*])*) => {
        &[$($((stringify!($case), |store| Box::pin(super::$topic::$case(store))),)*)*]
    };
}

const TASK_STORE: &[Case<Rig>] = crate::__conformance_cases!(task_store, list!());
const TASK_ADMIN: &[Case<AdminRig>] = crate::__conformance_cases!(task_admin, list!());
const SCHEDULE_STORE: &[Case<Arc<dyn ScheduleStore>>] =
    crate::__conformance_cases!(schedule_store, list!());

/// The cases for one trait, and a way to make the fresh, empty store that each needs.
#[must_use = "a suite does nothing until it is run"]
pub struct Suite<'a> {
    cases: Vec<(&'static str, Start<'a>)>,
}

impl<'a> Suite<'a> {
    /// The cases for a [`TaskStore`].
    pub fn task_store<S, F>(fresh: impl Fn() -> F + Send + Sync + 'a) -> Self
    where
        S: TaskStore,
        F: Future<Output = S> + Send + 'a,
    {
        Self::new(TASK_STORE, move || fresh().map(Rig::new).boxed())
    }

    /// The further cases for a [`TaskAdmin`], pauses and limits among them.
    pub fn task_admin<S, F>(fresh: impl Fn() -> F + Send + Sync + 'a) -> Self
    where
        S: TaskAdmin,
        F: Future<Output = S> + Send + 'a,
    {
        Self::new(TASK_ADMIN, move || fresh().map(AdminRig::new).boxed())
    }

    /// The cases for a [`ScheduleStore`].
    pub fn schedule_store<S, F>(fresh: impl Fn() -> F + Send + Sync + 'a) -> Self
    where
        S: ScheduleStore,
        F: Future<Output = S> + Send + 'a,
    {
        let erase = |store| Arc::new(store) as Arc<dyn ScheduleStore>;
        Self::new(SCHEDULE_STORE, move || fresh().map(erase).boxed())
    }

    fn new<T: 'static>(
        cases: &[Case<T>],
        fresh: impl Fn() -> BoxFuture<'a, T> + Send + Sync + 'a,
    ) -> Self {
        let fresh = Arc::new(fresh);
        let cases = cases.iter().map(|&(name, case)| {
            let fresh = Arc::clone(&fresh);
            let start: Start<'a> = Box::new(move || fresh().then(case).boxed());
            (name, start)
        });
        Self {
            cases: cases.collect(),
        }
    }

    /// The names of its cases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.cases.iter().map(|(name, _)| *name)
    }

    /// Keeps only the case `name`.
    ///
    /// # Panics
    ///
    /// If it has no such case.
    #[track_caller]
    pub fn only(mut self, name: &str) -> Self {
        self.cases.retain(|(case, _)| *case == name);
        assert!(!self.cases.is_empty(), "the suite has no case {name:?}");
        self
    }

    /// Runs the cases one after another. A store's panic fails only the case that met it.
    pub async fn run(self) -> Report {
        let mut results = Vec::new();
        for (name, start) in self.cases {
            let case = AssertUnwindSafe(start()).catch_unwind();
            let result = match timeout(CASE_LIMIT, case).await {
                Ok(Ok(result)) => result,
                Ok(Err(panic)) => Err(Stop::Failed(format!("panic: {}", panic_message(&*panic)))),
                Err(_) => Err(Stop::Failed(format!(
                    "no end after {CASE_LIMIT:?}: a call to the store hangs"
                ))),
            };
            results.push((name, result));
        }
        Report { results }
    }
}

impl fmt::Debug for Suite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
