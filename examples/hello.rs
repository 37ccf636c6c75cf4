//! The smallest program: one handler, one task, no database.

use taskwheel::prelude::*;

struct Greet;

#[async_trait]
impl TaskHandler for Greet {
    const KIND: &'static str = "greet";
    type Payload = String;

    async fn handle(&self, task: Task<String>) -> Result<(), TaskError> {
        println!("Hello, {}", task.payload());
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), taskwheel::Error> {
    let store = MemoryStore::new();
    store
        .enqueue(Greet::task("Ada".into()).key("greet-ada"))
        .await?;
    Consumer::new(store).handler(Greet).run_until_idle().await?;
    Ok(())
}
