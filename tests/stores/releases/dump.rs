//! A database as SQL text: its migrations, then its rows.

use taskwheel::AnyStore;

use crate::support::{Database, Server, Session};

pub(super) const ROWS_HEADING: &str = "-- The rows.";
const WITH_IDENTITY: [&str; 4] = ["tasks", "nudges", "reviews", "arrivals"];

pub(super) async fn dump(database: &Database, store: &AnyStore) -> String {
    let (server, mut session) = (database.server(), Session::connection(store).await);
    let mut dump = AnyStore::migration_sql(database.url()).unwrap() + ROWS_HEADING + "\n";
    // The tasks come last, since their trigger adds nudges, whose ids must be free.
    for table in database.data_tables().into_iter().rev() {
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
        if rows.is_empty() {
            continue;
        }
        let rows = rows.join("),\n    (").replace('|', ", ");
        let has_identity =
            server.is_postgres() && WITH_IDENTITY.iter().any(|name| table.ends_with(name));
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
