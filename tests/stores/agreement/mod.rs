//! Random operations get the same answers from each SQL store as from the memory store.
//!
//! `TASKWHEEL_SEEDS=100..200` runs other seeds.

mod operation;
mod side;

use std::ops::Range;

use taskwheel::MemoryStore;

use self::{operation::Operation, side::Side};
use crate::support::{Database, sql};

const STEPS: usize = 250;

sql_tests! {
    a_sql_store_answers_as_the_memory_store_does,
    a_sql_store_runs_workflows_as_the_memory_store_does: [sqlite, postgres, mysql, mariadb],
    a_sql_store_runs_partitions_as_the_memory_store_does: [sqlite, postgres, mysql, mariadb],
    a_sql_store_mixes_every_feature_as_the_memory_store_does: [sqlite, postgres, mysql, mariadb],
}

fn seeds() -> Range<u64> {
    let seeds = std::env::var("TASKWHEEL_SEEDS").unwrap_or_else(|_| "0..3".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range, such as 0..100");
    first.trim().parse().unwrap()..end.trim().parse().unwrap()
}

async fn a_sql_store_answers_as_the_memory_store_does(database: &Database) {
    compare(database, Operation::random).await;
}

async fn a_sql_store_runs_workflows_as_the_memory_store_does(database: &Database) {
    compare(database, Operation::random_in_workflows).await;
}

async fn a_sql_store_runs_partitions_as_the_memory_store_does(database: &Database) {
    compare(database, Operation::random_in_partitions).await;
}

async fn a_sql_store_mixes_every_feature_as_the_memory_store_does(database: &Database) {
    compare(database, Operation::random_in_all).await;
}

async fn compare(database: &Database, draw: fn(&mut fastrand::Rng) -> Operation) {
    let store = database.store().await;
    for seed in seeds() {
        for table in database.data_tables() {
            sql(&store, &format!("DELETE FROM {table}")).await;
        }
        let (mut model, mut real) = (Side::new(MemoryStore::new()), Side::new(store.clone()));
        let (mut random, mut history) = (fastrand::Rng::with_seed(seed), Vec::new());
        for step in 0..STEPS {
            let operation = draw(&mut random);
            let expected = model.apply(&operation).await.unwrap();
            let found = real
                .apply(&operation)
                .await
                .unwrap_or_else(|error| error.to_string());
            history.push(format!("{step}: {operation:?}\n    {expected}"));
            assert!(
                found == expected,
                "{}\nbut with seed {seed} the SQL store answered\n    {found}",
                history[step.saturating_sub(12)..].join("\n"),
            );
        }
    }
}
