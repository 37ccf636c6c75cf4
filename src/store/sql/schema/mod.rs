//! Creating the tables, and refusing those that this release cannot use.

mod migrate;
mod migrations;
mod version;

pub(crate) use self::{
    migrate::migrate,
    migrations::{VERSION, migration_sql},
    version::check,
};
