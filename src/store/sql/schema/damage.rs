//! Finding what other tools leave out of a schema whose version is right, and how to mend it.

use std::collections::BTreeSet;

use super::migrations::{FROM_INEXACT_COLUMNS, Step, paragraphs_up_to, restore_collations, tables};
use crate::{
    Error,
    store::sql::{
        connection::Connections,
        dialect::DatabaseKind,
        text::{Arg, Row, Sql, sql},
    },
};

pub(super) struct Damage {
    pub(super) description: String,
    pub(super) repairs: Vec<Step>,
}

/// Compares the schema with what the migrations up to `version` create.
pub(super) async fn find(
    connections: &Connections,
    version: usize,
) -> Result<Option<Damage>, Error> {
    let present = match connections.dialect.sql().kind {
        _ if version == 0 => return Ok(None),
        // MySQL's client stops at a step that fails, and its catalogue hides what a role may not use.
        DatabaseKind::MySql => return inexact_tables(connections).await,
        DatabaseKind::Postgres => sql!(
            "SELECT proname::TEXT AS name FROM pg_proc
             WHERE proname LIKE 'taskwheel%' AND pg_function_is_visible(oid)
             UNION ALL SELECT tgname::TEXT FROM pg_trigger
             WHERE tgname LIKE 'taskwheel%' AND pg_table_is_visible(tgrelid)
             UNION ALL SELECT unnest(ARRAY[relname::TEXT, relname || '.' || attname])
             FROM pg_class JOIN pg_attribute ON attrelid = oid LEFT JOIN pg_index ON indexrelid = oid
             WHERE relname LIKE 'taskwheel%' AND pg_table_is_visible(oid) AND attnum > 0
                AND indisvalid IS NOT FALSE"
        ),
        // Version 2 replaces the unique index of heads with a plain one of the same name.
        DatabaseKind::Sqlite => sql!(
            "SELECT name FROM sqlite_schema WHERE sql NOT LIKE 'CREATE UNIQUE INDEX taskwheel_tasks_head%'
             UNION ALL SELECT tables.name || '.' || columns.name
             FROM sqlite_schema tables, pragma_table_info(tables.name) columns
             WHERE tables.type = 'table' AND tables.name LIKE 'taskwheel%'"
        ),
    };
    missing_objects(connections, version, present).await
}

/// `pg_dump --table` leaves out functions, and so its restore fails to create their triggers. And
/// `psql` and `sqlite3` go on after a step that fails, so they record a version that is incomplete.
async fn missing_objects(
    connections: &Connections,
    version: usize,
    present: Sql<'_>,
) -> Result<Option<Damage>, Error> {
    let database = connections.dialect.sql().kind;
    let present = read(connections, present).await?;
    let present = BTreeSet::from_iter(present.iter().map(|row| row.text("name")));
    let (mut missing, mut repairs) = (BTreeSet::new(), Vec::new());
    let first_upgrade = paragraphs_up_to(database, 1).len();
    for (at, step) in paragraphs_up_to(database, version).into_iter().enumerate() {
        let mut absent = step.names_after("CREATE OR REPLACE FUNCTION");
        absent.extend(step.names_after("CREATE TRIGGER"));
        // A table of version 1 that has gone held data, so an empty one must not take its place.
        if at >= first_upgrade {
            absent.extend(step.tables_indexes_and_columns());
        }
        absent.retain(|name| !present.contains(name));
        repairs.extend((!absent.is_empty()).then_some(step));
        missing.extend(absent);
    }
    Ok((!missing.is_empty()).then(|| Damage {
        description: format!(
            "these parts of the schema are missing, as after `pg_dump --table` or an upgrade \
             that went on past an error: {}",
            Vec::from_iter(missing).join(", ")
        ),
        repairs,
    }))
}

async fn inexact_tables(connections: &Connections) -> Result<Option<Damage>, Error> {
    let inexact = sql!(
        "SELECT DISTINCT table_name AS name {FROM_INEXACT_COLUMNS} AND table_name LIKE 'taskwheel%'"
    );
    let inexact = read(connections, inexact).await?;
    let mut tables = tables(DatabaseKind::MySql);
    tables.retain(|table| inexact.iter().any(|row| row.text("name") == *table));
    Ok((!tables.is_empty()).then(|| Damage {
        description: format!(
            "these tables have a collation that takes different kinds or keys for the same: {}",
            tables.join(", ")
        ),
        repairs: vec![restore_collations()],
    }))
}

/// Refuses a role of PostgreSQL that may run tasks, but lacks a right that their loops need. A
/// grant covers only what existed when it was made, so an upgrade may add to what is lacking.
pub(super) async fn check_rights(connections: &Connections) -> Result<(), Error> {
    if connections.dialect.sql().kind != DatabaseKind::Postgres {
        return Ok(());
    }
    let lacking = sql!(
        "SELECT * FROM (
            SELECT proname::TEXT AS name, 'EXECUTE ON ALL FUNCTIONS' AS rights FROM pg_proc
            WHERE proname LIKE 'taskwheel%' AND pg_function_is_visible(oid)
                AND prorettype <> 'trigger'::REGTYPE AND NOT has_function_privilege(oid, 'EXECUTE')
            UNION ALL SELECT name, 'SELECT, INSERT, UPDATE, DELETE ON ALL TABLES' FROM unnest(?) name
            WHERE NOT has_table_privilege(to_regclass(name), 'SELECT')
         ) lacking WHERE has_table_privilege(to_regclass('taskwheel_tasks'), 'UPDATE') ORDER BY rights, name",
        Arg::list(tables(DatabaseKind::Postgres)),
    );
    match read(connections, lacking).await?.first() {
        Some(row) => Err(Error::Schema(format!(
            "this role may not use {}: as its owner, run `GRANT {} IN SCHEMA … TO …`",
            row.text("name"),
            row.text("rights"),
        ))),
        None => Ok(()),
    }
}

async fn read(connections: &Connections, query: Sql<'_>) -> Result<Vec<Row>, Error> {
    let read = || async { connections.reader().await?.fetch(query.clone()).await };
    connections.retry(read).await
}
