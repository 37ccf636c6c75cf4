//! [`TaskAdmin`] for every SQL store.
//!
//! It has no index of its own, since each would slow every task down. It reads the indexes that
//! consumers need, and bounds its work by the shape of its queries.

mod change;
mod kinds;
mod list;
mod parts;
mod read;
mod series;
mod statistics;

use async_trait::async_trait;

use super::{SqlStore, engine::Engine, session::Session};
use crate::{
    Error, TaskRecord,
    store::{
        ChangeRequest, KindChange, KindState, ListRequest, LiveConsumer, Page, Series,
        SeriesRequest, Statistics, TaskAdmin, TaskRef, TaskSummary,
    },
};

/// Answers with `$read(session, arguments…)`, on a session from [`Engine::surveyor`].
macro_rules! survey {
    ($store:ident, $read:path $(, $argument:expr)*) => {
        $store.engine.retry(|| async {
            let mut session = $store.engine.surveyor().await?;
            let answer = $read(&mut session $(, $argument)*).await?;
            session.commit().await.map(|()| answer)
        }).await
    };
}

impl Engine {
    /// For reading tasks. Where plans are kept, only our transactions' settings keep them good.
    async fn surveyor(&self) -> Result<Session<'_>, Error> {
        let session = self.slow_reader().await?;
        match self.adapter.phrases().keeps_plans {
            true => session.begin().await,
            false => Ok(session),
        }
    }
}

#[async_trait]
impl<P: Send + Sync + 'static> TaskAdmin for SqlStore<P> {
    async fn read_task(&self, task: &TaskRef) -> Result<Option<TaskRecord>, Error> {
        survey!(self, read::task, task)
    }

    async fn list_tasks(&self, request: &ListRequest) -> Result<Page<TaskSummary>, Error> {
        request.validate()?;
        survey!(self, list::page, request)
    }

    async fn change_tasks(&self, request: &ChangeRequest) -> Result<usize, Error> {
        request.validate()?;
        self.engine.change_tasks(request).await
    }

    async fn statistics(&self) -> Result<Statistics, Error> {
        survey!(self, statistics::count)
    }

    async fn series(&self, request: &SeriesRequest) -> Result<Series, Error> {
        request.validate()?;
        survey!(self, series::chart, request)
    }

    async fn consumers(&self) -> Result<Vec<LiveConsumer>, Error> {
        self.engine.retry(|| read::consumers(&self.engine)).await
    }

    async fn kinds(&self) -> Result<Vec<KindState>, Error> {
        self.engine.retry(|| kinds::all(&self.engine)).await
    }

    async fn change_kind(&self, change: &KindChange) -> Result<bool, Error> {
        change.validate()?;
        let engine = &self.engine;
        engine.retry(|| kinds::change(engine, change)).await
    }

    async fn serial_head(&self, serial_key: &str) -> Result<Option<TaskSummary>, Error> {
        survey!(self, read::serial_head, serial_key)
    }

    async fn latest_tasks(&self, schedules: &[String]) -> Result<Vec<TaskSummary>, Error> {
        survey!(self, read::latest, schedules)
    }
}
