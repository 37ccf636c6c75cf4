//! What is particular to Redis Streams.

use std::time::Duration;

use taskwheel::MessageSource;

use super::{Broker, Queue, Running, queue::GROUP, sqlite, stored};

broker_tests! {
    entries_are_acknowledged_and_left_for_other_groups: [redis],
    a_new_intake_first_takes_what_the_last_left_unacknowledged: [redis],
    the_entries_of_a_dead_reader_are_reclaimed: [redis],
    a_stream_that_starts_its_ids_again_loses_nothing: [redis],
    a_read_takes_no_more_than_the_largest_batch: [redis],
}

async fn entries_are_acknowledged_and_left_for_other_groups(broker: Broker) {
    let (mut queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let mut add = redis::cmd("XADD");
    add.arg((
        &queue.name,
        "*",
        "data",
        "one",
        "tenant",
        "acme",
        b"\xff",
        "odd",
    ));
    let mut connection = queue.connect_to_redis().await;
    add.exec_async(&mut connection).await.unwrap();
    queue.url += "?protocol=resp3";
    let intake = Running::echo(queue.stream().body_field("data"), &store);
    intake.has_stored(1).await;
    intake.stop().await;
    for (field, value) in [("body", "one"), ("tenant", "acme"), ("\u{fffd}", "odd")] {
        assert_eq!(stored(&store, field).await, [value]);
    }
    assert_eq!((queue.len().await, queue.pending().await), (1, 0));
}

async fn a_new_intake_first_takes_what_the_last_left_unacknowledged(broker: Broker) {
    let (queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let bodies = Vec::from_iter((0..100).map(|number| number.to_string()));
    queue.publish(bodies.clone()).await;
    let held = queue.stream().receive(50, Duration::ZERO).await.unwrap();
    assert_eq!(queue.pending().await, 50);
    // An entry that is gone holds up no other.
    let trimmed = held[0].id().unwrap();
    queue.redis::<()>(&["XDEL", &queue.name, trimmed]).await;

    let intake = Running::echo(queue.source(), &store);
    intake.has_stored(99).await;
    intake.stop().await;
    assert_eq!(stored(&store, "body").await, bodies[1..]);
    assert_eq!((queue.len().await, queue.pending().await), (0, 0));
}

async fn the_entries_of_a_dead_reader_are_reclaimed(broker: Broker) {
    let (queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let name = &*queue.name;
    queue.publish(["held"; 200]).await;
    queue
        .redis::<()>(&["XGROUP", "CREATE", name, GROUP, "0"])
        .await;
    let read = ["XREADGROUP", "GROUP", GROUP, "other", "STREAMS", name, ">"];
    queue.redis::<()>(&read).await;
    queue.publish(["new"]).await;

    let patient = Running::echo(queue.source(), &store);
    patient.has_stored(1).await;
    patient.stop().await;
    assert_eq!(stored(&store, "body").await, ["new"]);

    let intake = Running::echo(queue.stream().reclaim_after(Duration::from_secs(1)), &store);
    intake.has_stored(200).await;
    intake.stop().await;
    assert_eq!(queue.pending().await, 0);
}

async fn a_stream_that_starts_its_ids_again_loses_nothing(broker: Broker) {
    let (queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let intake = Running::echo(queue.stream(), &store);
    for (count, body) in [(1, "old"), (2, "new")] {
        queue.delete().await;
        let add = ["XADD", &queue.name, "1-1", "body", body];
        queue.redis::<()>(&add).await;
        intake.has_stored(count).await;
        crate::rig::eventually("an acknowledgement", async || queue.pending().await == 0).await;
    }
    intake.stop().await;
    assert_eq!(stored(&store, "body").await, ["old", "new"]);
}

async fn a_read_takes_no_more_than_the_largest_batch(broker: Broker) {
    let queue = Queue::fresh(broker).await;
    queue.publish(["entry"; 5]).await;
    let mut source = queue.stream().max_batch(2);
    assert_eq!(source.receive(1000, Duration::ZERO).await.unwrap().len(), 2);
    queue.delete().await;
}
