//! The migrations of each database. Each records its own version, and may be run again.

use crate::store::sql::dialect::DatabaseKind;

/// The version of the schema that this release needs.
pub(super) const VERSION: usize = 1;

/// The migrations, from version 1 on.
pub(super) fn migrations(database: DatabaseKind) -> [&'static str; VERSION] {
    match database {
        DatabaseKind::Postgres => [include_str!("postgres/1.sql")],
        DatabaseKind::MySql => [include_str!("mysql/1.sql")],
        DatabaseKind::Sqlite => [include_str!("sqlite/1.sql")],
    }
}

/// The SQL that takes an empty database to the current version.
pub(crate) fn migration_sql(database: DatabaseKind) -> String {
    migrations(database).join("\n")
}
