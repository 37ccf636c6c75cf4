//! A database as SQL text: its migrations, then its rows.

use taskwheel::AnyStore;

use crate::support::{Database, Server, Session};

pub(super) const ROWS_HEADING: &str = "-- The rows.";
const TABLES: [&str; 6] = ["tasks", "nudges", "leases", "kinds", "schedules", "cursors"];

pub(super) async fn dump(database: &Database, store: &AnyStore) -> String {
    let (server, mut session) = (database.server(), Session::connection(store).await);
    let mut dump = AnyStore::migration_sql(database.url()).unwrap() + ROWS_HEADING + "\n";
    for table in TABLES.map(|table| format!("taskwheel_{table}")) {
        let columns = session.sql(&stored_columns(server, &table)).await;
        let quote = if server.is_postgres() {
            "quote_nullable"
        } else {
            "quote"
        };
        let literals = Vec::from_iter(columns.iter().map(|column| format!("{quote}({column})")));
        let rows = session
            .sql(&format!(
                "SELECT {} FROM {table} ORDER BY 1",
                literals.join(", ")
            ))
            .await;
        assert!(!rows.is_empty(), "the sample must have a row in {table}");
        let rows = rows.join("),\n    (").replace('|', ", ");
        let has_identity =
            server.is_postgres() && ["taskwheel_tasks", "taskwheel_nudges"].contains(&&*table);
        let overriding = if has_identity {
            " OVERRIDING SYSTEM VALUE"
        } else {
            ""
        };
        dump += &format!(
            "INSERT INTO {table} ({}){overriding} VALUES\n    ({rows});\n",
            columns.join(", ")
        );
        if has_identity {
            dump += &format!("SELECT setval('{table}_id_seq', MAX(id)) FROM {table};\n");
        }
    }
    dump
}

/// A query for the names of the columns that are not computed from others.
fn stored_columns(server: Server, table: &str) -> String {
    let schema = match server {
        Server::Sqlite => return format!("SELECT name FROM pragma_table_info('{table}')"),
        Server::Postgres | Server::PgBouncer => "current_schema()",
        Server::MySql | Server::MariaDb => "DATABASE()",
    };
    format!(
        "SELECT column_name FROM information_schema.columns
         WHERE table_schema = {schema} AND table_name = '{table}' AND COALESCE(generation_expression, '') = ''
         ORDER BY ordinal_position"
    )
}
