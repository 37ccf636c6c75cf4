//! What the stores do, each by itself and compared with one another.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

/// Makes a test for each built-in store from each `async fn name(impl TaskAdmin + Clone)`.
macro_rules! store_tests {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn memory() {
                super::$test(taskwheel::MemoryStore::new()).await;
            }

            async fn on(database: &crate::support::Database) {
                super::$test(database.store().await).await;
            }

            sql_tests!(on: [sqlite, postgres, mysql, mariadb]);
        }
    )+};
}

mod agreement;
mod bad_runs;
mod broken;
mod conformance;
mod pairs;
mod releases;
mod sql;
mod testing;
