//! The conformance suites, on every built-in store.

use taskwheel::{
    MemoryStore,
    testing::conformance::{schedule_store_tests, task_admin_tests, task_store_tests},
};

task_store_tests! { mod memory { MemoryStore::new() } }
task_admin_tests! { mod memory_admin { MemoryStore::new() } }
schedule_store_tests! { mod memory_schedules { MemoryStore::new() } }
