//! The public types, and the traits that they implement by calling the layers above.

mod any;
mod boxed;
mod connect;
mod schedule_store;
mod sql_schedules;
mod sql_schedules_json;
mod statement;
mod store;
mod task_admin;
mod task_store;
mod transaction;
mod url;
mod workflows;

pub use self::{
    any::{AnyPool, AnyStore, connect},
    sql_schedules::SqlSchedules,
    statement::Statement,
    store::*,
};
