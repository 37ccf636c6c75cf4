//! Looking at a store's tasks and steering them.

mod batch_limit;
mod change;
mod child_counts;
pub(crate) mod errors;
mod filter;
mod held;
mod kinds;
mod list;
mod series;
mod statistics;
mod summary;
mod task_admin;
mod waiting;

pub use self::{
    change::{Action, ChangeRequest},
    child_counts::ChildCounts,
    filter::{TaskFilter, TaskRef},
    held::{HeldLine, SetAside},
    kinds::{KindChange, KindState},
    list::{ListRequest, Page},
    series::{Point, Series, SeriesRequest},
    statistics::{KindStatistics, LiveConsumer, Statistics},
    summary::TaskSummary,
    task_admin::TaskAdmin,
    waiting::Waiting,
};
