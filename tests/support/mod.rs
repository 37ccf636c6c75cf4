//! A fresh database for each test. A test crate takes it in with
//! `#[macro_use] #[path = "../support/mod.rs"] mod support;`.

#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "each test crate uses a part"
)]

mod database;
mod session;

pub(crate) use self::{
    database::{Database, Server, data_tables, with_login},
    session::{Session, sql},
};

/// Calls `$then!` with the attributes of a set-up's tests, its name, its [`Server`] and the
/// arguments.
macro_rules! on_server {
    (sqlite, $then:ident! $arguments:tt) => {
        $then! { [] sqlite Sqlite $arguments }
    };
    (postgres, $then:ident! $arguments:tt) => {
        $then! {
            [#[ignore = "needs PostgreSQL: run through scripts/with-databases"]]
            postgres Postgres $arguments
        }
    };
    (pgbouncer, $then:ident! $arguments:tt) => {
        $then! {
            [#[ignore = "needs PgBouncer: run through scripts/with-databases"]]
            pgbouncer PgBouncer $arguments
        }
    };
    (mysql, $then:ident! $arguments:tt) => {
        $then! {
            [#[ignore = "needs MySQL: run through scripts/with-databases"]]
            mysql MySql $arguments
        }
    };
    (mariadb, $then:ident! $arguments:tt) => {
        $then! {
            [#[ignore = "needs MariaDB: run through scripts/with-databases"]]
            mariadb MariaDb $arguments
        }
    };
}

/// Makes the tests `name::sqlite`, `name::postgres` and so on from each `async fn name(&Database)`.
/// `name: [postgres, mysql]` makes only those.
macro_rules! sql_tests {
    ($($test:ident $(: [$($server:ident),+])?),+ $(,)?) => {
        $(mod $test { sql_tests! { @on $test $($($server)+)? } })+
    };
    (@on $test:ident) => { sql_tests! { @on $test sqlite postgres pgbouncer mysql mariadb } };
    (@on $test:ident $($server:ident)+) => { $(on_server! { $server, sql_test!($test) })+ };
}

macro_rules! sql_test {
    ([$($attribute:tt)*] $name:ident $server:ident ($test:ident)) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $($attribute)*
        async fn $name() {
            let database = crate::support::Database::fresh(crate::support::Server::$server).await;
            super::$test(&database).await;
        }
    };
}
