//! tokio-postgres, on PostgreSQL.

use taskwheel::{BoxError, Statement, async_trait};
use tokio::sync::Mutex;
use tokio_postgres::{Client, Error, NoTls, Transaction};

use crate::{
    scenario::{self, Driver, End},
    support::Server,
};

async fn run(tx: &Transaction<'_>, statement: &Statement) -> Result<u64, Error> {
    tx.execute_raw(&statement.sql, &statement.params).await
}

#[async_trait]
impl Driver for Mutex<Client> {
    async fn connect(url: &str) -> Self {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(connection);
        Mutex::new(client)
    }

    async fn write(&self, entry: i32, statement: Statement, end: End) -> Result<(), BoxError> {
        let mut client = self.lock().await;
        let tx = client.transaction().await?;
        tx.execute("INSERT INTO ledger VALUES ($1)", &[&entry])
            .await?;
        run(&tx, &statement).await?;
        match end {
            End::Commit => Ok(tx.commit().await?),
            End::RollBack => Ok(tx.rollback().await?),
        }
    }

    async fn ledger(&self) -> Vec<i32> {
        let select = "SELECT entry FROM ledger ORDER BY entry";
        let rows = self.lock().await.query(select, &[]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }
}

#[tokio::test]
async fn on_postgres() {
    scenario::run::<Mutex<Client>>(Server::Postgres).await;
}
