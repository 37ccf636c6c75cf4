//! The running task, as its handler gets it.

use std::{fmt, ops::Deref};

use super::TaskContext;
use crate::{
    Error,
    store::{AsClaim, Claim, NewStep},
};

/// A running task: its payload, and through `Deref` its [`TaskContext`].
///
/// ```
/// use taskwheel::prelude::*;
///
/// let greet = handler_fn("greet", |task: Task<String>| async move {
///     println!("Hello, {}: this is attempt {}", task.payload(), task.attempt());
///     Ok(())
/// });
/// ```
#[derive(Clone)]
pub struct Task<P> {
    context: TaskContext,
    payload: P,
}

impl<P> Task<P> {
    pub(crate) fn new(context: TaskContext, payload: P) -> Self {
        Self { context, payload }
    }

    /// The decoded payload.
    pub fn payload(&self) -> &P {
        &self.payload
    }

    /// Takes the payload.
    pub fn into_payload(self) -> P {
        self.payload
    }

    /// All but the payload. Clone it to watch for cancellation from another thread.
    pub fn context(&self) -> &TaskContext {
        &self.context
    }
}

impl<P> Deref for Task<P> {
    type Target = TaskContext;

    fn deref(&self) -> &TaskContext {
        &self.context
    }
}

impl<P> AsClaim for Task<P> {
    fn claim(&self) -> Claim {
        self.context.claim()
    }

    fn has_followers(&self) -> Option<bool> {
        self.context.has_followers()
    }

    fn check_completion(&self) -> Result<(), Error> {
        self.context.check_completion()
    }

    fn begin_completion(&self) -> Option<String> {
        self.context.begin_completion()
    }

    fn begin_step(&self, step: NewStep) -> Result<NewStep, Error> {
        self.context.begin_step(step)
    }
}

/// Leaves the payload out, so that logging a task is safe.
impl<P> fmt::Debug for Task<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Task").field(&self.context).finish()
    }
}
