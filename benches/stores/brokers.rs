//! An intake, against the bare broker's read and the bulk enqueue that it is made of.
//!
//! `TASKWHEEL_BENCH_TASKS` sets the size, in place of 100,000.

#[path = "../../tests/support/queue.rs"]
mod queue;

use std::{future::pending, time::Instant};

use amqprs::channel::{BasicAckArguments, BasicConsumeArguments, BasicQosArguments, Channel};
use taskwheel::{Intake, RabbitMqQueue, prelude::*};

use self::queue::{Broker, GROUP, Queue};
use crate::{
    Result,
    backend::{Backend, Database},
    load::*,
    process::megabytes,
    report,
};

/// The bare readers take as many at a time as an intake does.
const BATCH: u16 = 1000;

pub(crate) async fn intake(backend: Backend) -> Result {
    let count = setting("TASKWHEEL_BENCH_TASKS", 100_000)?;
    let bulk = async |keyed| {
        let task = |at| match keyed {
            true => task(at).key(format!("reward-{at}")),
            false => task(at),
        };
        let fill = async |database: &Database| fill(database, count, task).await;
        median(async || backend.with_fresh(fill).await).await
    };
    // Every task of an intake has a key.
    let (plain, keyed) = (bulk(false).await?, bulk(true).await?);
    report_rate("Bulk enqueue", plain);
    report_rate("Bulk enqueue with keys", keyed);
    for (broker, label) in [(Broker::Redis, "Redis"), (Broker::Classic, "RabbitMQ")] {
        let read = async |queue: &Queue| read(queue, count).await;
        let bare = median(async || with_filled(broker, count, read).await).await?;
        let take = async |queue: &Queue| {
            let take = async |database: &Database| take(queue, database, count).await;
            backend.with_fresh(take).await
        };
        let intake = median(async || with_filled(broker, count, take).await).await?;
        report_rate(&format!("{label}, bare read"), bare);
        report_rate(&format!("{label}, intake"), intake);
        for (bulk, rate) in [("bulk with keys", keyed), ("plain bulk", plain)] {
            let against = format!("{label}, against the slower of its read and {bulk}");
            report_share(&against, intake / bare.min(rate));
        }
    }
    report("Peak MB of this process", megabytes("VmHWM")?);
    Ok(())
}

async fn with_filled(
    broker: Broker,
    count: usize,
    measure: impl AsyncFnOnce(&Queue) -> Result<f64>,
) -> Result<f64> {
    let queue = Queue::fresh_at(broker, &broker.url()?).await;
    let body = |number| serde_json::json!(payload(number)).to_string();
    queue.publish((0..count).map(body)).await;
    let rate = measure(&queue).await;
    queue.delete().await;
    rate
}

async fn take(queue: &Queue, database: &Database, count: usize) -> Result<f64> {
    let source: Box<dyn taskwheel::MessageSource> = match queue.broker {
        Broker::Redis => Box::new(queue.stream()),
        _ => Box::new(RabbitMqQueue::new(&queue.url, &queue.name)?),
    };
    let intake = Intake::new(source, database.store.clone(), |message| {
        Ok(NewTask::new(KIND, message.json::<Payload>()?))
    });
    let (handle, start) = (intake.handle(), Instant::now());
    let taken = async {
        until(|| handle.counts().enqueued >= count as u64).await?;
        Ok(rate(count, start))
    };
    beside(intake.run(pending::<()>()), taken).await
}

/// Reads and acknowledges with the broker's client alone.
async fn read(queue: &Queue, count: usize) -> Result<f64> {
    let start = Instant::now();
    match queue.broker {
        Broker::Redis => read_stream(queue, count).await?,
        _ => {
            let read = async |channel: &Channel| read_queue(channel, &queue.name, count).await;
            queue.on_channel(read).await?;
        }
    }
    Ok(rate(count, start))
}

async fn read_stream(queue: &Queue, mut left: usize) -> Result {
    type Entries = Vec<(String, Vec<Vec<u8>>)>;
    let (name, mut connection) = (&*queue.name, queue.connect_to_redis().await);
    let create = ["XGROUP", "CREATE", name, GROUP, "0"];
    queue.redis::<()>(&create).await;
    let mut read = redis::cmd("XREADGROUP");
    read.arg(("GROUP", GROUP, "bare", "COUNT", BATCH, "STREAMS", name, ">"));
    while left > 0 {
        let ((_, entries),): ((String, Entries),) = read.query_async(&mut connection).await?;
        let ids = Vec::from_iter(entries.into_iter().map(|(id, _)| id));
        let mut acknowledge = redis::cmd("XACK");
        acknowledge.arg((name, GROUP, ids));
        left -= acknowledge.query_async::<usize>(&mut connection).await?;
    }
    Ok(())
}

async fn read_queue(channel: &Channel, name: &str, count: usize) -> Result {
    let prefetch = BasicQosArguments::new(0, BATCH, false);
    channel.basic_qos(prefetch).await?;
    let queue = BasicConsumeArguments::new(name, "");
    let (_, mut deliveries) = channel.basic_consume_rx(queue).await?;
    for tag in 1..=count as u64 {
        deliveries.recv().await.ok_or("the channel closed")?;
        // Acknowledging part of the prefetch keeps the broker sending.
        if tag % u64::from(BATCH / 4) == 0 {
            channel.basic_ack(BasicAckArguments::new(tag, true)).await?;
        }
    }
    Ok(())
}
