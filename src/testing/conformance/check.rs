//! Checks that say, when they fail, which rule the store broke.

use std::{fmt::Debug, panic::Location, time::Duration};

use tokio::{task::JoinSet, time::Instant};

use crate::{BoxError, Error, task::limits::cut};

/// How long a case waits for what must happen soon. Only a failing case waits that long.
const WAIT_LIMIT: Duration = Duration::from_secs(45);

pub(super) type Checked<T = ()> = Result<T, Stop>;

/// Why a case ended early.
#[derive(Debug)]
pub(super) enum Stop {
    Failed(String),
    Lacks(&'static str),
}

#[track_caller]
pub(super) fn broken(rule: impl std::fmt::Display) -> Stop {
    Stop::Failed(format!("{rule}\nchecked at {}", Location::caller()))
}

impl From<Error> for Stop {
    #[track_caller]
    fn from(error: Error) -> Self {
        broken(format_args!("a call failed that must not: {error}"))
    }
}

impl From<BoxError> for Stop {
    #[track_caller]
    fn from(error: BoxError) -> Self {
        Error::store(error).into()
    }
}

#[track_caller]
pub(super) fn holds(condition: bool, found: impl Debug, rule: &str) -> Checked {
    if condition {
        return Ok(());
    }
    Err(broken(format_args!("{rule}\nfound:    {}", shown(found))))
}

#[track_caller]
pub(super) fn same<A: PartialEq<B> + Debug, B: Debug>(
    found: A,
    expected: B,
    rule: &str,
) -> Checked {
    let rule = format!("{rule}\nexpected: {}", shown(&expected));
    holds(found == expected, found, &rule)
}

#[track_caller]
pub(super) fn one<T: Debug>(found: Vec<T>, rule: &str) -> Checked<T> {
    match <[T; 1]>::try_from(found) {
        Ok([only]) => Ok(only),
        Err(found) => Err(broken(format_args!("{rule}\nfound:    {}", shown(found)))),
    }
}

#[track_caller]
pub(super) fn invalid<T: Debug>(result: Result<T, Error>, name: &str) -> Checked {
    let is_named = matches!(&result, Err(Error::Invalid { field, .. }) if *field == name);
    let rule = format!("a bad {name} must be refused with `Error::Invalid`, by that name");
    holds(is_named, result, &rule)
}

#[track_caller]
pub(super) fn stale<T: Debug>(result: Result<T, Error>, rule: &str) -> Checked {
    holds(matches!(result, Err(Error::Stale)), result, rule)
}

/// Ends a case as skipped, once using the `feature` has proved to be an error.
#[track_caller]
pub(super) fn lacks<T: Debug>(feature: &'static str, result: Result<T, Error>) -> Checked {
    let rule = format!("`capabilities` lacks {feature}, so using it must be `Error::Unsupported`");
    holds(matches!(result, Err(Error::Unsupported(_))), result, &rule)?;
    Err(Stop::Lacks(feature))
}

fn shown(value: impl Debug) -> String {
    cut(format_args!("{value:?}"), 1 << 10)
}

/// Paces a loop that waits for something to come true, and ends it if that takes too long.
pub(super) struct BoundedWait {
    rule: &'static str,
    began: Instant,
}

impl BoundedWait {
    pub(super) fn new(rule: &'static str) -> Self {
        Self {
            rule,
            began: Instant::now(),
        }
    }

    pub(super) async fn again(&self) -> Checked {
        let waited = self.began.elapsed();
        if waited > WAIT_LIMIT {
            let rule = self.rule;
            return Err(Stop::Failed(format!(
                "{rule}\nwaited {WAIT_LIMIT:?} for it"
            )));
        }
        // A long wait asks less often, which leaves the store to the work that it waits for.
        tokio::time::sleep((waited / 50).max(Duration::from_millis(5))).await;
        Ok(())
    }
}

pub(super) async fn soon(rule: &'static str, condition: impl Fn() -> bool) -> Checked {
    let soon = BoundedWait::new(rule);
    while !condition() {
        soon.again().await?;
    }
    Ok(())
}

/// Runs `count` racers, each on a task of its own, and answers in the order in which they end.
pub(super) async fn race<T, F>(count: usize, racer: impl FnMut(usize) -> F) -> Checked<Vec<T>>
where
    T: Send + 'static,
    F: Future<Output = Checked<T>> + Send + 'static,
{
    let racers: JoinSet<_> = (0..count).map(racer).collect();
    racers.join_all().await.into_iter().collect()
}
