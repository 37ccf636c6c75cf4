//! Looking at a store's tasks and steering them.

mod change;
mod kinds;
mod list;
mod series;
mod statistics;
mod task_admin;

pub use self::{
    change::{Action, ChangeRequest},
    kinds::{KindChange, KindState},
    list::{ListRequest, Page, TaskFilter, TaskRef, TaskSummary},
    series::{Point, Series, SeriesRequest},
    statistics::{KindStatistics, LiveConsumer, Statistics},
    task_admin::TaskAdmin,
};
