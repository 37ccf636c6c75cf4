//! The same questions on the SQL stores, where time cannot be paused: what must be old is made so.

mod crowded;
mod explaining;
mod schedules;
mod steering;
mod troubles;

use taskwheel::{
    Error,
    chrono::{DateTime, Utc},
};

use super::*;
use crate::support::{Database, Session, sql};

fn ago(age: Duration) -> DateTime<Utc> {
    Utc::now() - age
}

/// Claims the next task of `kind` under a lease of its own, as a consumer that then hangs.
async fn claim(store: &AnyStore, kind: &str) {
    let lease = Lease::new([kind], 60 * MINUTE);
    store.open_lease(&lease).await.unwrap();
    let claimed = store.claim(&ClaimRequest::new(&lease, [(kind, 1)])).await;
    assert_eq!(claimed.unwrap().batches[0].tasks.len(), 1);
}

async fn expire_leases(store: &AnyStore) {
    sql(store, "UPDATE taskwheel_leases SET expires_at = renewed_at").await;
}

/// Runs every due task of `kind` to its success.
async fn drain(store: &AnyStore, kind: &str) {
    let consumer = Consumer::new(store.clone()).handler(taking(kind, Duration::ZERO));
    consumer.run_until_idle().await.unwrap();
}
