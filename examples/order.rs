//! An order, from payment to refund. Kill it at any moment and run it again: it goes on where it
//! was, and the customer is charged once and refunded once.
//!
//! ```text
//! cargo run --example order --features sqlite -- shop.db
//! ```

use std::{env, time::Duration};

use taskwheel::{prelude::*, sqlx};

/// A shop would wait a week.
const DELIVERY_TIME: Duration = Duration::from_secs(3);
const PRICE: i64 = 1250;

struct Order(SqliteStore);

#[async_trait]
impl TaskHandler for Order {
    const KIND: &'static str = "order";
    type Payload = Vec<String>;

    async fn handle(&self, task: Task<Vec<String>>) -> Result<(), TaskError> {
        let cents = PRICE * task.payload().len() as i64;
        self.book(&task, "charge", cents).await?;

        let packs = task.payload().iter().map(|item| NewTask::new("pack", item));
        let packed = task.spawn_all("pack", packs).await?.join().await?;

        // The courier's webhook would call `store.signal(id, "delivered", signature)`. Here nobody does.
        if packed.succeeded() == packed.total()
            && let Some(signature) = task.signal::<String>("delivered", DELIVERY_TIME).await?
        {
            return Ok(task.set_output(format!("signed for by {signature}"))?);
        }
        self.book(&task, "refund", -cents).await?;
        Ok(task.set_output("refunded")?)
    }
}

impl Order {
    /// The payment and the record that the step is done commit together.
    async fn book(&self, task: &TaskContext, step: &str, cents: i64) -> Result<(), TaskError> {
        task.transactional_step(&self.0, step, async |tx| {
            println!("Booking the {step}");
            let insert = sqlx::query("INSERT INTO payments (cents) VALUES (?)");
            insert.bind(cents).execute(tx).await?;
            Ok(())
        })
        .await
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let file = env::args().nth(1).ok_or("name a database file")?;
    let store = SqliteStore::connect(&format!("sqlite://{file}")).await?;
    let create = sqlx::query("CREATE TABLE IF NOT EXISTS payments (cents INTEGER NOT NULL)");
    create.execute(store.pool()).await?;

    // Because of the key, a later start finds the same order.
    let order = Order::task(vec!["tea".into(), "pot".into()]).key("order-1");
    let id = store.enqueue(order).await?.id();

    let pack = handler_fn("pack", async |task: Task<String>| {
        println!("Packing the {}", task.payload());
        tokio::time::sleep(Duration::from_millis(500)).await;
        Ok(())
    });
    let consumer = Consumer::new(store.clone()).handler(Order(store.clone()));
    // The work of a killed process is taken over when its lease has run out.
    let consumer = consumer.handler(pack).lease(Duration::from_secs(2));
    let is_open = async || {
        store
            .find_task(id)
            .await
            .is_ok_and(|it| !it.status.is_finished())
    };
    let order_ends = async {
        while is_open().await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    consumer.run(order_ends).await?;

    let outcome: String = store.find_task(id).await?.decode_output()?;
    let payments = sqlx::query_scalar("SELECT cents FROM payments ORDER BY rowid");
    let payments: Vec<i64> = payments.fetch_all(store.pool()).await?;
    println!("The order was {outcome}. Payments: {payments:?}");
    Ok(())
}
