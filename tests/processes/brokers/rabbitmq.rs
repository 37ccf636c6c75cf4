//! What is particular to RabbitMQ, and the example `outbox`.

use std::env;

use amqprs::{
    BasicProperties, FieldTable, FieldValue,
    channel::{Channel, QueueDeclareArguments},
};
use taskwheel::prelude::*;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    process::Command,
};

use super::{Broker, Queue, Running, sqlite, stored, tasks};

broker_tests! {
    properties_and_headers_are_fields: [classic],
    a_message_that_was_dead_lettered_is_read: [classic],
    a_queue_that_is_missing_or_deleted_is_reported_and_awaited: [classic, quorum],
    a_message_that_the_client_cannot_read_costs_no_other_its_deliveries: [quorum],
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

async fn a_message_that_the_client_cannot_read_costs_no_other_its_deliveries(broker: Broker) {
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
    let mut unreadable = with_id("unreadable");
    unreadable.with_headers(table([("binary", "~~~~".into())]));
    let relayed = with_tildes_made_binary(&queue).await;
    relayed.publish_with([(unreadable, Vec::new())]).await;
    queue.publish(["after"; 50]).await;

    // The small prefetch lets the intake return to it.
    let source = taskwheel::RabbitMqQueue::new(&queue.url, &queue.name).unwrap();
    let intake = Running::echo(source.prefetch(20), &store);
    intake.has_stored(55).await;
    intake.stop().await;
    let expected = [["before"; 5].as_slice(), &["after"; 50]].concat();
    assert_eq!(stored(&store, "body").await, expected);
}

/// The same queue, for one connection, through a relay that turns `~~~~` into bytes that are not
/// UTF-8. Other clients can send those in a string, and this one cannot.
async fn with_tildes_made_binary(queue: &Queue) -> Queue {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut url = url::Url::parse(&queue.url).unwrap();
    let broker = TcpStream::connect(&*url.socket_addrs(|| None).unwrap()).await;
    url.set_port(Some(listener.local_addr().unwrap().port()))
        .unwrap();
    tokio::spawn(async move {
        let (mut from_client, mut to_client) = listener.accept().await?.0.into_split();
        let (mut from_broker, mut to_broker) = broker?.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_broker, &mut to_client).await });
        let mut bytes = Vec::with_capacity(1 << 16);
        while from_client.read_buf(&mut bytes).await? > 0 {
            if let Some(at) = bytes.windows(4).position(|four| four == b"~~~~") {
                bytes[at..at + 4].fill(0xff);
            }
            to_broker.write_all(&bytes).await?;
            bytes.clear();
        }
        std::io::Result::Ok(())
    });
    Queue {
        url: url.into(),
        ..queue.clone()
    }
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
