//! All that differs between the databases: text and error codes, and no I/O.

#[cfg(feature = "mysql")]
pub(crate) mod mysql;
#[cfg(feature = "mysql")]
mod mysql_settings;
mod own_table;
pub(crate) mod portable;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
mod traits;
mod version;

pub(crate) use self::traits::{
    ADDED_COLUMNS, AddedIds, DatabaseKind, Fault, Insertion, Settings, SqlDialect, missing_schema,
};

#[cfg(all(test, feature = "sqlite", feature = "postgres", feature = "mysql"))]
mod tests {
    use super::{SqlDialect, mysql::MySql, postgres::Postgres, sqlite::Sqlite};

    #[test]
    fn a_server_that_is_too_old_is_refused_with_the_version_to_get() {
        for (dialect, refused, remedy, accepted) in [
            (
                &Sqlite as &dyn SqlDialect,
                "3.9.2",
                "3.43 or later",
                "3.43.0",
            ),
            (&Postgres, "UTF8 9.6.24", "12 or later", "UTF8 18beta1"),
            (&Postgres, "LATIN1 15.1", "'UTF8'", "UTF8 12.0 (Debian)"),
            (&MySql, "5.7.44-log", "8.0.17 or later", "8.0.17"),
            (
                &MySql,
                "10.5.9-MariaDB",
                "10.6 or later",
                "10.11.2-MariaDB-1",
            ),
        ] {
            let error = dialect.check_server(refused).unwrap_err().to_string();
            assert!(error.contains(remedy), "{error}");
            dialect.check_server(accepted).unwrap();
        }
    }
}
