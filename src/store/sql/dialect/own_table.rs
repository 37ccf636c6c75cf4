//! Each database's text for a table that a user names, whose columns may be of any type.

use super::DatabaseKind::{self, MySql, Postgres, Sqlite};
use crate::store::sql::text::{Sql, sql};

impl DatabaseKind {
    /// `name` as an identifier. SQLite would take an unknown one in double quotes for a string.
    pub(crate) fn quoted(self, name: &str) -> String {
        match self {
            Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
            MySql | Sqlite => format!("`{}`", name.replace('`', "``")),
        }
    }

    /// The identifier of `table`, in `schema` if one is named.
    pub(crate) fn quoted_table(self, schema: Option<&str>, table: &str) -> String {
        let parts = schema.into_iter().chain([table]);
        Vec::from_iter(parts.map(|part| self.quoted(part))).join(".")
    }

    /// Selects the `name` and the `type` of each column of a table, its `max_chars` if the database
    /// enforces a length, and whether it is `nullable` and `has_default`.
    pub(crate) fn describe_table<'a>(self, schema: Option<&'a str>, table: &'a str) -> Sql<'a> {
        match self {
            Postgres => sql!(
                "SELECT attname::text AS name, format_type(atttypid, -1) AS type,
                     CASE WHEN atttypid IN ('varchar'::regtype, 'bpchar'::regtype) AND atttypmod > 4
                         THEN atttypmod - 4 END::bigint AS max_chars,
                     NOT attnotnull AS nullable, atthasdef OR attidentity <> '' AS has_default
                 FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped",
                self.quoted_table(schema, table),
            ),
            MySql => sql!(
                "SELECT column_name AS name, data_type AS type,
                     CAST(character_maximum_length AS SIGNED) AS max_chars, is_nullable = 'YES' AS nullable,
                     column_default IS NOT NULL OR extra <> '' AS has_default
                 FROM information_schema.columns WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ?",
                schema,
                table,
            ),
            Sqlite => sql!(
                "SELECT name, lower(type) AS type, NULL AS max_chars, NOT `notnull` AS nullable,
                     dflt_value IS NOT NULL OR (pk = 1 AND lower(type) = 'integer') AS has_default
                 FROM pragma_table_info(?, ?)",
                table,
                schema,
            ),
        }
    }

    /// The text of the quoted `column`, which has this type, in a form that compares byte for byte.
    pub(crate) fn text_of(self, column: &str, sql_type: &str) -> String {
        match (self, sql_type) {
            (Postgres, _) => format!("CAST({column} AS TEXT) COLLATE \"C\""),
            (Sqlite, _) => format!("CAST({column} AS TEXT) COLLATE BINARY"),
            (MySql, "bit") => format!("CAST({column} + 0 AS BINARY)"),
            (MySql, _) => format!("CAST(CAST({column} AS CHAR) AS BINARY)"),
        }
    }

    /// `text` as a value for a column of this type.
    pub(crate) fn value_of(self, text: String, sql_type: &str) -> Sql<'static> {
        match (self, sql_type) {
            (Postgres, _) => sql!("CAST(? AS {sql_type})", text),
            (Sqlite, _) => sql!("?", text),
            (MySql, "bit") => sql!("CAST(? AS UNSIGNED)", text),
            // For a bare parameter, the error of a character that does not fit names no column.
            (MySql, _) => sql!("CONCAT(?, '')", text),
        }
    }

    /// Whether the text of such a column is in the session's zone, and does not say so.
    pub(crate) fn hides_zone(self, sql_type: &str) -> bool {
        self == MySql && sql_type == "timestamp"
    }
}
