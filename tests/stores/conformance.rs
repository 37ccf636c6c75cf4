//! The conformance suites, on every built-in store.

use taskwheel::{
    MemoryStore,
    testing::conformance::{schedule_store_tests, task_admin_tests, task_store_tests},
};

mod memory {
    use super::*;

    task_store_tests! { mod tasks { MemoryStore::new() } }
    task_admin_tests! { mod admin { MemoryStore::new() } }
    schedule_store_tests! { mod schedules { MemoryStore::new() } }
}

macro_rules! suites {
    ($attributes:tt $name:ident $server:ident ()) => {
        mod $name {
            use super::*;

            suite! { task_store_tests tasks $attributes $server }
            suite! { task_admin_tests admin $attributes $server }
            suite! { schedule_store_tests schedules $attributes $server }
        }
    };
}

macro_rules! suite {
    ($tests:ident $name:ident [$($attribute:tt)*] $server:ident) => {
        $tests! {
            $($attribute)*
            mod $name {
                let database = crate::support::Database::fresh(crate::support::Server::$server).await;
                database.store().await
            }
        }
    };
}

on_server! { sqlite, suites!() }
on_server! { postgres, suites!() }
on_server! { pgbouncer, suites!() }
on_server! { mysql, suites!() }
on_server! { mariadb, suites!() }
