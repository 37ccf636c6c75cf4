//! Good and bad messages, while the intake is killed, the broker restarted and the database stopped.
//!
//! `TASKWHEEL_FULL_SIZE=1` sends 100,000 messages, and stops the database for a minute.

use std::{
    env,
    future::pending,
    io::{BufRead, BufReader},
    ops::Range,
    os::unix::process::ExitStatusExt,
    process::{self, Child, Command, Stdio},
    time::Duration,
};

use taskwheel::{Intake, Message, MessageSource, RejectedMessage, prelude::*};
use tokio::{sync::watch, time::sleep};

use super::{Broker, Queue};
use crate::{
    rig::{Audit, Cluster, Job, OwnServer, eventually, exclusive_cpu, exited, signal, size},
    support::{Database, Server},
};

broker_tests! { every_good_message_takes_effect_once_and_every_bad_one_fails: [redis, quorum] }

/// Set, to its queue and its database's URL, in a process that is to be an intake.
const ROLE: &str = "TASKWHEEL_TEST_INTAKE";
const ENTRY: &str = "brokers::faults::an_intake_process_stops_on_sigterm";
const WAVES: i64 = 5;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Redis: run through scripts/with-databases"]
async fn an_intake_process_stops_on_sigterm() {
    if let Ok(role) = env::var(ROLE) {
        return take_messages(&role).await;
    }
    let database = Database::fresh(Server::Sqlite).await;
    let (cluster, queue) = (
        Cluster::on(&database).await,
        Queue::fresh(Broker::Redis).await,
    );
    let mut intake = Process::spawn(&queue, database.url(), None);
    queue.publish(["1"]).await;
    eventually("a task", async || cluster.count("TRUE").await == 1).await;
    intake.stop().await;
    assert_eq!((queue.len().await, queue.pending().await), (0, 0));
}

async fn every_good_message_takes_effect_once_and_every_bad_one_fails(broker: Broker) {
    let (total, outage) = size((2_500, Duration::ZERO), (100_000, Duration::from_secs(60)));
    let server = match broker {
        Broker::Redis => Server::MariaDb,
        _ => Server::Postgres,
    };
    let (database, broker_server) = tokio::join!(
        OwnServer::start(server),
        OwnServer::start_named(broker.server(), &[])
    );
    let queue = Queue::fresh_at(broker, broker_server.url()).await;
    // RabbitMQ writes down a new quorum queue only at a stop or some moments later, and loses it in
    // a crash before then.
    broker_server.control("stop").await;
    broker_server.control("start").await;
    let _cpu = exclusive_cpu().await;
    let cluster = Cluster::at(server, database.url()).await;
    let size = total / WAVES;
    let publish = async |numbers: Range<i64>| queue.publish(numbers.map(body)).await;
    let wave = async |at| publish(at * size..(at + 1) * size).await;
    let has_stored = async |count| {
        let has = async || cluster.count("TRUE").await >= count;
        eventually(&format!("{count} tasks"), has).await;
    };
    let start = |last_batch| Process::spawn(&queue, database.url(), last_batch);
    let _worker = cluster.worker().await;

    // Killed between a commit and its acknowledgement.
    wave(0).await;
    let mut intake = start(Some(3));
    assert_eq!(exited(&mut intake.child).await.signal(), Some(9));
    assert!((1..size).contains(&cluster.count("TRUE").await));

    // Killed wherever it happens to be.
    let kills = async {
        for quarter in 1..4 {
            intake = start(None);
            has_stored(size + size * quarter / 4).await;
        }
        intake = start(None);
    };
    tokio::join!(wave(1), kills);

    // The broker crashes.
    wave(2).await;
    broker_server.control("crash").await;
    intake.reports("unhealthy; intake").await;
    broker_server.control("start").await;
    has_stored(3 * size).await;

    // The database stops, and the broker is restarted under the batch that the intake holds.
    database.control("stop").await;
    wave(3).await;
    intake.reports("cannot store tasks").await;
    sleep(outage).await;
    broker_server.control("stop").await;
    broker_server.control("start").await;
    database.control("start").await;

    wave(4).await;
    has_stored(total).await;
    cluster.drained().await;
    if broker == Broker::Redis {
        let is_empty = async || (queue.len().await, queue.pending().await) == (0, 0);
        eventually("an empty stream", is_empty).await;
    }
    intake.reports("healthy").await;
    intake.stop().await;
    assert_eq!(queue.len().await, 0);

    let good = (0..total).filter(|&number| defect(number).is_none());
    assert_eq!(Audit::of(&cluster.ledger().await, good), Audit::default());
    assert_eq!(cluster.count("TRUE").await, total);
    for reason in [NOT_JSON, NOT_TEXT, TOO_LONG] {
        let expected = (0..total).filter(|&number| defect(number) == Some(reason));
        let kind = RejectedMessage::KIND;
        let failed =
            format!("kind = '{kind}' AND status = 'failed' AND last_error LIKE '%{reason}%'");
        assert_eq!(cluster.count(&failed).await, expected.count() as i64);
    }
}

const NOT_JSON: &str = "it is not JSON";
const NOT_TEXT: &str = "the body is not text";
const TOO_LONG: &str = "the limit is 1048576";

/// What is wrong with a message, in the words of its failed task.
fn defect(number: i64) -> Option<&'static str> {
    match (number % 1000, number % 100) {
        (77, _) => Some(TOO_LONG),
        (_, 13) => Some(NOT_JSON),
        (_, 50) => Some(NOT_TEXT),
        _ => None,
    }
}

fn body(number: i64) -> Vec<u8> {
    match defect(number) {
        None => number.to_string().into(),
        Some(NOT_JSON) => format!("{{{number}\0").into(),
        Some(NOT_TEXT) => b"\xff\xfe".into(),
        Some(_) => format!("\"{}\"", "x".repeat(1_100_000)).into(),
    }
}

/// An intake in a process of its own, which is killed when this is dropped.
struct Process {
    child: Child,
    health: watch::Receiver<String>,
}

impl Process {
    /// It kills itself in place of acknowledging its `last_batch`.
    fn spawn(queue: &Queue, url: &str, last_batch: Option<u32>) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", ENTRY, "--ignored", "--nocapture"])
            .env(
                ROLE,
                serde_json::json!((queue, url, last_batch)).to_string(),
            )
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, health)) =
            (child.stdout.take().unwrap(), watch::channel(String::new()));
        std::thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                sender.send_replace(line);
            }
        });
        Self { child, health }
    }

    /// Waits for health that starts with `text`, or whose problem does.
    async fn reports(&self, text: &str) {
        let says = async || {
            let health = self.health.borrow();
            health.starts_with(text) || health.contains(&format!("\": {text}"))
        };
        eventually(text, says).await;
    }

    async fn stop(&mut self) {
        signal(&self.child, "TERM");
        assert!(exited(&mut self.child).await.success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

async fn take_messages(role: &str) {
    let (queue, url, batches_left): (Queue, String, _) = serde_json::from_str(role).unwrap();
    let (stop, store) = (shutdown_signal(), taskwheel::connect(&url).await.unwrap());
    let source = Mortal {
        source: queue.source(),
        batches_left,
    };
    let intake = Intake::new(source, store, |message| {
        Ok(match message.json()? {
            serde_json::Value::String(text) => NewTask::new("text", text),
            _ => Job::Ledger(message.json()?).task(),
        })
    });
    let handle = intake.handle();
    tokio::spawn(async move {
        loop {
            sleep(Duration::from_millis(20)).await;
            println!("{}", handle.health());
        }
    });
    intake.run(stop).await.unwrap();
}

struct Mortal {
    source: Box<dyn MessageSource>,
    batches_left: Option<u32>,
}

#[async_trait]
impl MessageSource for Mortal {
    fn name(&self) -> &str {
        self.source.name()
    }

    async fn receive(&mut self, most: usize, wait: Duration) -> Result<Vec<Message>, BoxError> {
        self.source.receive(most, wait).await
    }

    async fn acknowledge(&mut self) -> Result<(), BoxError> {
        self.batches_left = self.batches_left.map(|left| left - 1);
        if self.batches_left == Some(0) {
            let kill = format!("kill -KILL {}", process::id());
            Command::new("sh").args(["-c", &kill]).status()?;
            pending::<()>().await;
        }
        self.source.acknowledge().await
    }

    async fn close(&mut self) {
        self.source.close().await;
    }
}
