//! URLs, passwords and TLS.

use taskwheel::{MessageSource, RabbitMqQueue, RedisStream};

use super::{Broker, Queue, Running, sqlite};
use crate::{rig::OwnServer, support::with_login};

broker_tests! {
    a_wrong_password_shows_in_health_and_is_not_quoted: [redis, classic],
    a_password_may_be_percent_encoded: [redis, classic],
    tls_needs_a_certificate_that_is_trusted: [redis, classic],
}

#[test]
fn a_wrong_url_is_refused_with_its_mistake_and_without_its_password() {
    let redis = |url| RedisStream::new(url, "stream", "group").unwrap_err();
    let rabbitmq = |url| RabbitMqQueue::new(url, "queue").unwrap_err();
    for (error, mistake) in [
        (redis("amqp://:hunter2@localhost"), "start with redis://"),
        (redis("redis://:hunter2/@localhost"), "as %XX"),
        (redis("redis://:hunter2@localhost/x"), "database number"),
        (redis("localhost"), "redis://user:password@host"),
        (
            rabbitmq("redis://a:hunter2@localhost"),
            "start with amqp://",
        ),
        (rabbitmq("amqp:hunter2"), "no host"),
        (
            rabbitmq("amqp://a:hunter2@localhost?heartbeat"),
            "heartbeat=SECONDS",
        ),
        (rabbitmq("amqp://a:hunter2%ff@localhost"), "not UTF-8"),
    ] {
        let error = error.to_string();
        assert!(
            error.contains(mistake) && !error.contains("hunter2"),
            "{error}"
        );
    }
    let stream = RedisStream::new(" REDIS://:hunter2@localhost/2\n", "stream", "group").unwrap();
    let queue =
        RabbitMqQueue::new(" AMQP://a:hunter2@localhost/%2f?heartbeat=5\n", "queue").unwrap();
    assert!(!format!("{stream:?} {queue:?}").contains("hunter2"));
    assert!(RabbitMqQueue::new("amqp://localhost", &"q".repeat(256)).is_err());
    assert!(RedisStream::new("redis://localhost", "stream", "").is_err());

    let with_roots = |url, path| RabbitMqQueue::new(url, "queue")?.root_certificates(path);
    for (url, path, mistake) in [
        ("amqp://localhost", "Cargo.toml", "does not ask for TLS"),
        ("amqps://localhost", "Cargo.toml", "holds no certificate"),
        ("amqps://localhost", "missing.pem", "cannot use missing.pem"),
    ] {
        let error = with_roots(url, path).unwrap_err().to_string();
        assert!(error.contains(mistake), "{error}");
    }
}

async fn a_wrong_password_shows_in_health_and_is_not_quoted(broker: Broker) {
    let url = with_login(&broker.url().unwrap(), "taskwheel", "hunter2");
    let (_database, store) = sqlite().await;
    let intake = Running::echo(Queue::undeclared(broker, &url).source(), &store);
    let health = intake
        .reports("cannot receive messages")
        .await
        .to_lowercase();
    assert!(
        health.contains("password") && !health.contains("hunter2"),
        "{health}"
    );
    intake.stop().await;
}

async fn a_password_may_be_percent_encoded(broker: Broker) {
    let (mut queue, (_database, store)) = (Queue::fresh(broker).await, sqlite().await);
    queue.publish(["one"]).await;
    let url = url::Url::parse(&queue.url).unwrap();
    let escaped = url
        .password()
        .unwrap()
        .bytes()
        .map(|byte| format!("%{byte:02x}"));
    queue.url = with_login(&queue.url, url.username(), &String::from_iter(escaped));
    let intake = Running::echo(queue.source(), &store);
    intake.has_stored(1).await;
    intake.stop().await;
}

async fn tls_needs_a_certificate_that_is_trusted(broker: Broker) {
    let server = OwnServer::start_named(broker.server(), &["--tls"]).await;
    let (queue, (_database, store)) = (Queue::undeclared(broker, server.url()), sqlite().await);
    let untrusting = Running::echo(queue.source(), &store);
    untrusting.reports("certificate").await;
    untrusting.stop().await;

    let wait = std::time::Duration::from_millis(1);
    if broker == Broker::Redis {
        let mut source = queue
            .stream()
            .root_certificates(server.certificate())
            .unwrap();
        assert_eq!(source.receive(1, wait).await.unwrap(), []);
    } else {
        let source = RabbitMqQueue::new(server.url(), "absent").unwrap();
        let mut source = source.root_certificates(server.certificate()).unwrap();
        let answer = source.receive(1, wait).await.unwrap_err().to_string();
        assert!(answer.contains("no queue 'absent'"), "{answer}");
    }
}
