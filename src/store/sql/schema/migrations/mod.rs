//! The migrations of each database. Each records its own version as its last step.

use crate::store::sql::dialect::DatabaseKind;

/// The version of the schema that this release needs.
pub(crate) const VERSION: usize = 2;

/// The migrations, from version 1 on.
pub(super) fn migrations(database: DatabaseKind) -> [&'static str; VERSION] {
    match database {
        DatabaseKind::Postgres => [
            include_str!("postgres/1.sql"),
            include_str!("postgres/2.sql"),
        ],
        DatabaseKind::MySql => [include_str!("mysql/1.sql"), include_str!("mysql/2.sql")],
        DatabaseKind::Sqlite => [include_str!("sqlite/1.sql"), include_str!("sqlite/2.sql")],
    }
}

/// The SQL that takes an empty database to the current version.
pub(crate) fn migration_sql(database: DatabaseKind) -> String {
    migrations(database).join("\n")
}

/// One part of a migration. It is safe to repeat, or else it can tell whether it is done.
pub(super) struct Step {
    pub(super) sql: &'static str,
    /// A query that finds a row if the step is done.
    pub(super) done_if: Option<&'static str>,
}

/// The steps of a migration, which are its paragraphs.
pub(super) fn steps(migration: &'static str) -> impl Iterator<Item = Step> {
    let has_statement = |sql: &&str| sql.lines().any(|line| !line.starts_with("--"));
    migration
        .split("\n\n")
        .filter(has_statement)
        .map(|sql| Step {
            sql,
            done_if: sql
                .lines()
                .find_map(|line| line.strip_prefix("-- Done if: ")),
        })
}
