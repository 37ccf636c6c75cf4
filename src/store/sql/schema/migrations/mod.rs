//! The migrations of each database. Each records its own version as its last step.

use std::sync::LazyLock;

use crate::{Error, store::sql::dialect::DatabaseKind};

/// The version of the schema that this release needs.
pub(crate) const VERSION: usize = 2;

/// Ends within a `WHERE` that picks the columns of MySQL that compare inexactly.
pub(super) const FROM_INEXACT_COLUMNS: &str = "FROM information_schema.columns \
    WHERE table_schema = DATABASE() AND data_type = 'varchar' \
    AND collation_name NOT IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin')";

/// The migrations, from version 1 on.
fn migrations(database: DatabaseKind) -> [&'static str; VERSION] {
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
    script(database, &migrations(database))
}

/// The SQL that takes a database from the version `from` to the current one.
pub(crate) fn upgrade_sql(database: DatabaseKind, from: u32) -> Result<String, Error> {
    let migrations = migrations(database);
    let lacking = migrations.get(from as usize..).ok_or_else(|| {
        let reason = format!("this release knows the schema only up to version {VERSION}");
        Error::invalid("from", reason)
    })?;
    Ok(script(database, lacking))
}

fn script(database: DatabaseKind, migrations: &[&'static str]) -> String {
    let mut parts = migrations.to_vec();
    if database == DatabaseKind::MySql && !parts.is_empty() {
        parts.push(restore_collations().sql);
    }
    parts.join("\n")
}

/// One part of a migration. It is safe to repeat, or else it can tell whether it is done.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) sql: &'static str,
    /// Whether it is the one that creates the first tables.
    pub(super) is_first: bool,
}

impl Step {
    fn new(sql: &'static str) -> Self {
        Self {
            sql,
            is_first: false,
        }
    }

    /// A query that finds a row if the step is done.
    pub(super) fn done_if(self) -> Option<&'static str> {
        let mut lines = self.sql.lines();
        lines.find_map(|line| line.strip_prefix("-- Done if: "))
    }

    /// Its text without the lines that are comments.
    pub(super) fn statements(self) -> String {
        let lines = self.sql.lines();
        Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("--"))).join("\n")
    }

    /// The names that follow `words`, such as `CREATE TRIGGER`.
    pub(super) fn names_after(self, words: &str) -> Vec<String> {
        let name = |rest: &str| {
            let is_in_name = |c: &char| c.is_alphanumeric() || *c == '_';
            String::from_iter(rest.trim_start().chars().take_while(is_in_name))
        };
        let statements = self.statements().replace("IF NOT EXISTS", "");
        statements.split(words).skip(1).map(name).collect()
    }

    /// The names of those that it adds. A column is named as `table.column`.
    pub(super) fn tables_indexes_and_columns(self) -> Vec<String> {
        let created = ["CREATE TABLE", "CREATE INDEX", "CREATE UNIQUE INDEX"];
        let mut names = created.map(|words| self.names_after(words)).concat();
        if let [table] = &self.names_after("ALTER TABLE")[..] {
            let columns = self.names_after("ADD COLUMN").into_iter();
            names.extend(columns.map(|column| format!("{table}.{column}")));
        }
        names
    }
}

/// The steps that a schema of `version` lacks. The first migration is one step, since it has no
/// rows to work through and no writers to keep waiting.
pub(super) fn steps_after(database: DatabaseKind, version: usize) -> Vec<Step> {
    let [sql, later @ ..] = migrations(database);
    let first = (version == 0).then_some(Step {
        sql,
        is_first: true,
    });
    let later = later.into_iter().skip(version.saturating_sub(1));
    first
        .into_iter()
        .chain(later.flat_map(paragraphs))
        .collect()
}

/// The paragraphs of all the migrations up to `version`.
pub(super) fn paragraphs_up_to(database: DatabaseKind, version: usize) -> Vec<Step> {
    let migrations = migrations(database).into_iter().take(version);
    migrations.flat_map(paragraphs).collect()
}

fn paragraphs(migration: &'static str) -> impl Iterator<Item = Step> {
    let steps = migration.split("\n\n").map(Step::new);
    steps.filter(|step| !step.statements().trim().is_empty())
}

pub(super) fn tables(database: DatabaseKind) -> Vec<String> {
    let steps = paragraphs_up_to(database, VERSION).into_iter();
    let tables = steps.flat_map(|step| step.names_after("CREATE TABLE"));
    tables.collect()
}

/// Converts each table of MySQL that lacks its exact collation. MySQL and MariaDB have different
/// names for it, so `CREATE TABLE` can give it only in comments, which some tools strip.
pub(super) fn restore_collations() -> Step {
    static SQL: LazyLock<String> = LazyLock::new(|| {
        let convert = |table| {
            format!(
                "SET @taskwheel_sql = IF(
    EXISTS (SELECT 1 {FROM_INEXACT_COLUMNS} AND table_name = '{table}'),
    CONCAT('ALTER TABLE {table} CONVERT TO CHARACTER SET utf8mb4 COLLATE ', @taskwheel_collation), 'DO 0');
PREPARE taskwheel_statement FROM @taskwheel_sql;
EXECUTE taskwheel_statement;
"
            )
        };
        format!(
            "-- The rest does nothing, unless the comments that name the tables' collation were stripped.
SET @taskwheel_collation = IF(VERSION() LIKE '%MariaDB%', 'utf8mb4_nopad_bin', 'utf8mb4_0900_bin');
{}DEALLOCATE PREPARE taskwheel_statement;
",
            String::from_iter(tables(DatabaseKind::MySql).into_iter().map(convert))
        )
    });
    Step::new(&SQL)
}
