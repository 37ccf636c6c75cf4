//! What every step, wait and spawn of a run goes through.

use std::{collections::HashMap, future::pending};

use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::{
    Error, StepKind, TaskContext, TaskError,
    on_drop::OnDrop,
    store::{AsClaim, NewStep, NewWait, WORKFLOWS, WorkflowStore},
    task::{
        Step, json,
        limits::{MAX_STEPS, WORKFLOW_BYTES, check_name},
    },
};

tokio::task_local! {
    /// It is set while the closure of a step is polled.
    pub(super) static IN_STEP: ();
}

/// A mistake that another attempt would only repeat is permanent.
pub(super) fn to_task_error(error: Error) -> TaskError {
    match error {
        Error::Invalid { .. } | Error::Unsupported(_) | Error::Setup(_) => {
            TaskError::permanent(error)
        }
        error => error.into(),
    }
}

/// A value that does not fit is retried, as a payload is, since newer code may take the task.
pub(super) fn decode<T: DeserializeOwned>(name: &str, value: &str) -> Result<T, TaskError> {
    json::decode(value)
        .map_err(|error| format!("cannot decode the value of {name:?}: {error}").into())
}

impl TaskContext {
    pub(super) fn workflows(&self) -> Result<&dyn WorkflowStore, Error> {
        let store = self.store().ok_or_else(|| {
            let cause = "a `TestTask` is in no store, and cannot wait or spawn: run the handler in \
                         a `Timelapse`";
            Error::Setup(cause.to_owned())
        })?;
        store.workflows().ok_or(Error::Unsupported(WORKFLOWS))
    }

    /// Keeps the task from being parked until the answer is dropped.
    pub(super) fn in_flight(&self) -> impl Drop + Send {
        self.replay().change(|state| state.in_flight += 1);
        OnDrop(|| self.replay().change(|state| state.in_flight -= 1))
    }

    /// Takes `name` for this run, and answers with the step that the task had under it.
    pub(super) async fn recall(&self, kind: StepKind, name: &str) -> Result<Option<&Step>, Error> {
        self.take_name(kind, name)?;
        let read = async || {
            if self.store().is_none() && kind == StepKind::Step {
                return Ok(HashMap::new());
            }
            let store = self.workflows()?;
            store.prepare_workflows().await?;
            let steps = store.read_steps(self.id(), None).await?;
            let values = steps.iter().filter_map(|step| step.value.as_ref());
            self.replay().state.lock().bytes += values.map(String::len).sum::<usize>();
            let by_name = steps.into_iter().map(|it| ((it.kind, it.name.clone()), it));
            Ok::<_, Error>(by_name.collect())
        };
        let stored = self
            .replay()
            .stored
            .get_or_try_init(|| Box::pin(read()))
            .await?;
        let step = stored.get(&(kind, name.to_owned()));
        if step.is_none() && self.replay().state.lock().bytes > WORKFLOW_BYTES {
            let reason = format!("the task's values are over the limit of {WORKFLOW_BYTES} bytes");
            return Err(Error::invalid(kind.as_str(), reason));
        }
        Ok(step)
    }

    fn take_name(&self, kind: StepKind, name: &str) -> Result<(), Error> {
        let field = kind.as_str();
        self.check_not_in_batch(field)?;
        check_name(field, name)?;
        let names = &mut self.replay().state.lock().names;
        let reason = if kind != StepKind::Step && IN_STEP.try_with(|()| ()).is_ok() {
            format!("{name:?} is inside a step, which cannot wait or spawn")
        } else if names.len() >= MAX_STEPS {
            format!("the task has {MAX_STEPS} steps and waits, which is the limit")
        } else if names.insert(name.to_owned(), Instant::now()).is_some() {
            format!("the name {name:?} is used twice in one run: in a loop, add the index to it")
        } else {
            return Ok(());
        };
        Err(Error::invalid(field, reason))
    }

    /// Saves `step` unless it is filled, and answers with the value that it has.
    pub(super) async fn fill(&self, step: NewStep) -> Result<Option<String>, Error> {
        let value = match self.store() {
            Some(_) => self.workflows()?.save_step(self.claim(), &step).await?,
            None => step.value,
        };
        self.note_filled(value.as_deref());
        Ok(value)
    }

    pub(super) fn note_filled(&self, value: Option<&str>) {
        let mut state = self.replay().state.lock();
        state.bytes += value.map_or(0, str::len);
        state.has_progressed = true;
    }

    /// Never completes. The consumer parks the task once no step is in flight.
    pub(super) async fn wait_for<T>(&self, wait: NewWait) -> T {
        let name = wait.name.clone();
        self.replay()
            .change(|state| drop(state.waits.insert(name.clone(), wait)));
        let _waiting = OnDrop(|| {
            self.replay()
                .change(|state| drop(state.waits.remove(&name)))
        });
        pending().await
    }

    /// Passes on the result of a step. After an error, the run fails where it would have parked.
    pub(super) fn note_result<T>(&self, result: Result<T, TaskError>) -> Result<T, TaskError> {
        result.inspect_err(|error| {
            self.replay()
                .state
                .lock()
                .failure
                .get_or_insert_with(|| error.without_source());
        })
    }
}
