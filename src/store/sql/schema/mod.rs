//! Creating and upgrading the tables, and refusing those that this release cannot use.

mod damage;
mod large_index;
mod lock;
mod migrate;
mod migrations;
mod version;

pub(crate) use self::{
    migrate::{migrate, settled_version},
    migrations::{VERSION, migration_sql, upgrade_sql},
    version::{USABLE_FROM, check, read_version},
};
