//! What is particular to RabbitMQ, and the example `outbox`.

use std::{env, time::Duration};

use amqprs::{
    BasicProperties, FieldTable, FieldValue,
    channel::{Channel, QueueDeclareArguments},
};
use taskwheel::prelude::*;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    process::Command,
};

use super::{Broker, Queue, Running, sqlite, stored, tasks};
use crate::rig::eventually;

broker_tests! {
    properties_and_headers_are_fields: [classic],
    a_message_that_was_dead_lettered_is_read: [classic],
    a_queue_that_is_missing_or_deleted_is_reported_and_awaited: [classic, quorum],
    strings_that_are_not_utf8_stop_no_message: [classic, quorum],
    large_messages_wait_in_the_broker: [classic],
    an_idle_connection_is_kept_by_heartbeats: [classic],
    a_message_that_always_ends_the_connection_costs_no_other_its_deliveries: [quorum],
    the_outbox_example_publishes_in_order: [quorum],
}

fn table(entries: impl IntoIterator<Item = (&'static str, FieldValue)>) -> FieldTable {
    let mut table = FieldTable::new();
    for (name, value) in entries {
        table.insert(name.try_into().unwrap(), value);
    }
    table
}

fn with_id(id: &str) -> BasicProperties {
    BasicProperties::default().with_message_id(id).finish()
}

async fn properties_and_headers_are_fields(broker: Broker) {
    let (queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let headers = table([
        ("tenant", "acme".into()),
        ("tries", FieldValue::I(3)),
        (
            "nested",
            table([("empty", FieldValue::A(Default::default()))]).into(),
        ),
        ("raw", FieldValue::x(b"ab".to_vec().try_into().unwrap())),
    ]);
    let mut full = with_id("7");
    full.with_headers(headers).with_message_type("placed");
    let messages = [full.clone(), full, BasicProperties::default()];
    queue
        .publish_with(messages.map(|it| (it, Vec::new())))
        .await;
    let intake = Running::echo(queue.source(), &store);
    intake.has_stored(2).await;
    assert_eq!(intake.handle.counts().duplicates, 1);
    intake.stop().await;

    for (field, value) in [
        ("body", ""),
        ("tenant", "acme"),
        ("tries", "3"),
        ("nested", r#"{"empty":[]}"#),
        ("raw", "ab"),
        ("amqp.type", "placed"),
        ("amqp.routing_key", &queue.name),
    ] {
        assert_eq!(stored(&store, field).await[0], value);
    }
    let [known, unknown] = &tasks(&store).await[..] else {
        panic!("expected two tasks");
    };
    assert_eq!(known.key, Some(format!("{}:7", queue.name)));
    assert_eq!(unknown.status, Status::Failed);
    assert!(
        unknown
            .last_error
            .as_ref()
            .unwrap()
            .contains("at_least_once")
    );
    assert_eq!(queue.len().await, 0);
}

async fn a_message_that_was_dead_lettered_is_read(broker: Broker) {
    let (queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let expiring = Queue::undeclared(broker, &queue.url);
    let mut declaration = QueueDeclareArguments::durable_client_named(&expiring.name);
    declaration.arguments(table([
        ("x-message-ttl", FieldValue::I(0)),
        ("x-dead-letter-exchange", "".into()),
        ("x-dead-letter-routing-key", queue.name.as_str().into()),
    ]));
    let declare = async |channel: &Channel| channel.queue_declare(declaration).await.unwrap();
    queue.on_channel(declare).await;
    expiring.publish(["late"]).await;
    let intake = Running::echo(queue.source(), &store);
    intake.has_stored(1).await;
    intake.stop().await;
    assert!(stored(&store, "x-death").await[0].contains("expired"));
}

async fn a_queue_that_is_missing_or_deleted_is_reported_and_awaited(broker: Broker) {
    let queue = Queue::undeclared(broker, &broker.url().unwrap());
    let (_database, store) = sqlite().await;
    let intake = Running::echo(queue.source(), &store);
    for count in [1, 2] {
        intake.reports(&format!("no queue '{}'", queue.name)).await;
        queue.declare().await;
        queue.publish(["one"]).await;
        intake.has_stored(count).await;
        queue.delete().await;
    }
    intake.stop().await;
}

async fn strings_that_are_not_utf8_stop_no_message(broker: Broker) {
    let (queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    let mut binary = with_id("binary");
    binary.with_headers(table([("trace", "~~~~".into())]));
    binary.with_correlation_id("~~~~");
    let relayed = relayed(&queue, |tildes| {
        tildes.fill(0xff);
        true
    });
    let messages = [binary, with_id("id~~~~")].map(|it| (it, b"odd".to_vec()));
    relayed.await.publish_with(messages).await;
    queue.publish(["after"]).await;

    let intake = Running::echo(queue.source(), &store);
    intake.has_stored(3).await;
    intake.stop().await;
    assert_eq!(stored(&store, "body").await, ["odd", "odd", "after"]);
    for field in ["trace", "amqp.correlation_id"] {
        assert_eq!(stored(&store, field).await[0], "\u{fffd}".repeat(4));
    }
    let key = format!(r"{}:id\xff\xff\xff\xff", queue.name);
    assert_eq!(tasks(&store).await[1].key, Some(key));
    assert_eq!(queue.len().await, 0);
    queue.delete().await;
}

async fn large_messages_wait_in_the_broker(broker: Broker) {
    let queue = Queue::fresh(broker).await;
    queue.publish((0..48).map(|_| vec![b'x'; 1 << 20])).await;
    let (mut source, wait) = (queue.source(), Duration::from_secs(10));
    let mut received = source.receive(1, wait).await.unwrap().len();
    eventually("all to be on their way", async || queue.len().await == 0).await;
    while received < 32 {
        let batch = source.receive(1000, wait).await.unwrap();
        assert!((1..=16).contains(&batch.len()), "{} MiB", batch.len());
        assert!(batch.iter().all(|it| it.body().len() == 1 << 20));
        received += batch.len();
    }
    // The acknowledgement must not be lost behind the messages that are still on their way.
    source.acknowledge().await.unwrap();
    source.close().await;
    eventually("the rest", async || queue.len().await == 48 - received).await;
    queue.delete().await;
}

async fn an_idle_connection_is_kept_by_heartbeats(broker: Broker) {
    let mut queue = Queue::fresh(broker).await;
    queue.url += "?heartbeat=1";
    let idle = queue.source().receive(1, Duration::from_secs(5)).await;
    assert_eq!(idle.unwrap(), []);
    queue.delete().await;
}

async fn a_message_that_always_ends_the_connection_costs_no_other_its_deliveries(broker: Broker) {
    let (queue, (_database, store)) = (
        Queue::undeclared(broker, &broker.url().unwrap()),
        sqlite().await,
    );
    let mut declaration = QueueDeclareArguments::durable_client_named(&queue.name);
    declaration.arguments(table([
        ("x-queue-type", "quorum".into()),
        ("x-delivery-limit", FieldValue::I(4)),
    ]));
    let declare = async |channel: &Channel| channel.queue_declare(declaration).await.unwrap();
    queue.on_channel(declare).await;
    queue.publish(["before"; 5]).await;
    queue.publish(["~~~~"]).await;
    queue.publish(["after"; 50]).await;

    // The small prefetch lets the intake return to it.
    let relayed = relayed(&queue, |_| false).await;
    let source = taskwheel::RabbitMqQueue::new(&relayed.url, &queue.name).unwrap();
    let intake = Running::echo(source.prefetch(20), &store);
    intake.has_stored(55).await;
    intake.stop().await;
    let expected = [["before"; 5].as_slice(), &["after"; 50]].concat();
    assert_eq!(stored(&store, "body").await, expected);
}

/// The same queue, through a relay that shows each `~~~~` to `passes`. That may change it, as to
/// bytes which the tests' client cannot send, or answer `false` to end the connection.
async fn relayed(queue: &Queue, passes: fn(&mut [u8]) -> bool) -> Queue {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut url = url::Url::parse(&queue.url).unwrap();
    let broker = url.socket_addrs(|| None).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port()))
        .unwrap();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (from_client, to_client) = client.into_split();
            let (from_broker, to_broker) = TcpStream::connect(&*broker).await.unwrap().into_split();
            tokio::spawn(relay(from_client, to_broker, passes));
            tokio::spawn(relay(from_broker, to_client, passes));
        }
    });
    Queue {
        url: url.into(),
        ..queue.clone()
    }
}

async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    passes: fn(&mut [u8]) -> bool,
) -> std::io::Result<()> {
    let mut bytes = Vec::with_capacity(1 << 16);
    while from.read_buf(&mut bytes).await? > 0 {
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(b"~~~~") && !passes(&mut bytes[at..at + 4]) {
                return to.write_all(&bytes[..at]).await;
            }
        }
        to.write_all(&bytes).await?;
        bytes.clear();
    }
    Ok(())
}

async fn the_outbox_example_publishes_in_order(broker: Broker) {
    let program = env::current_exe()
        .unwrap()
        .with_file_name("../examples/outbox");
    let output = Command::new(program).arg(broker.url().unwrap()).output();
    // A plain `cargo test` builds the examples, and one with `--test` does not.
    let output = output
        .await
        .expect("run `cargo build --all-features --example outbox` first");
    assert!(output.status.success(), "{output:?}");
    let expected = (1..=3).map(|order| format!("order-{order}: placed, paid, packed, shipped\n"));
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        String::from_iter(expected)
    );
}
