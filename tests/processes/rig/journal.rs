//! The records of all the workers of a test.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use chrono::{DateTime, Utc};
use taskwheel::TaskId;

use super::protocol::{Event, Record};

#[derive(Clone, Default)]
pub(crate) struct Journal(Arc<Mutex<Vec<Record>>>);

/// One run of a handler, by the host's clock, which all the processes share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) task: TaskId,
    pub(crate) worker: u32,
    pub(crate) start: DateTime<Utc>,
    /// `None` while it goes on. A kill ends it.
    pub(crate) end: Option<DateTime<Utc>>,
}

impl Run {
    pub(crate) fn covers(&self, time: DateTime<Utc>) -> bool {
        self.start <= time && self.end.is_none_or(|end| time < end)
    }
}

impl Journal {
    pub(super) fn push(&self, record: Record) {
        self.0.lock().unwrap().push(record);
    }

    pub(crate) fn select(&self, wanted: impl Fn(&Record) -> bool) -> Vec<Record> {
        let records = self.0.lock().unwrap();
        records.iter().filter(|one| wanted(one)).cloned().collect()
    }

    /// The warnings and errors that were logged or returned.
    pub(crate) fn complaints(&self) -> Vec<Record> {
        self.select(|record| matches!(record.event, Event::Logged(_) | Event::Refused(_)))
    }

    /// The runs, in the order of their starts.
    pub(crate) fn runs(&self) -> Vec<Run> {
        let (mut runs, mut open) = (Vec::new(), HashMap::new());
        for &Record {
            worker,
            at,
            ref event,
        } in self.0.lock().unwrap().iter()
        {
            match *event {
                Event::Started(task) => {
                    open.insert((worker, task), runs.len());
                    runs.push(Run {
                        task,
                        worker,
                        start: at,
                        end: None,
                    });
                }
                Event::Ended(task) => {
                    if let Some(index) = open.remove(&(worker, task)) {
                        runs[index].end = Some(at);
                    }
                }
                Event::Killed => {
                    for (_, index) in open.extract_if(|key, _| key.0 == worker) {
                        runs[index].end = Some(at);
                    }
                }
                _ => {}
            }
        }
        runs.sort_by_key(|run| run.start);
        runs
    }

    /// The runs that go on.
    pub(crate) fn running(&self) -> Vec<Run> {
        let mut runs = self.runs();
        runs.retain(|run| run.end.is_none());
        runs
    }

    /// Waits until exactly `count` runs go on.
    pub(crate) async fn when_running(&self, count: usize) -> Vec<Run> {
        let running = async || Some(self.running()).filter(|runs| runs.len() == count);
        super::found(&format!("{count} running handlers"), running).await
    }

    pub(super) fn print_end(&self) {
        let records = self.select(|record| !matches!(record.event, Event::Beat(_)));
        for Record { worker, at, event } in &records[records.len().saturating_sub(40)..] {
            eprintln!("{} {worker} {event:?}", at.time());
        }
    }
}
