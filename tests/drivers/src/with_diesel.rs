//! Diesel, on SQLite.

use diesel::{
    connection::SimpleConnection,
    dsl::sql,
    prelude::*,
    result::Error,
    sql_query,
    sql_types::{Integer, Text},
};
use taskwheel::{BoxError, Statement, async_trait};
use tokio::{sync::Mutex, task::block_in_place};

use crate::{
    scenario::{self, Driver, End},
    support::Server,
};

fn run(tx: &mut SqliteConnection, statement: Statement) -> QueryResult<usize> {
    let mut query = sql_query(statement.sql).into_boxed();
    for param in statement.params {
        query = query.bind::<Text, _>(param);
    }
    query.execute(tx)
}

#[async_trait]
impl Driver for Mutex<SqliteConnection> {
    async fn connect(url: &str) -> Self {
        let mut connection = SqliteConnection::establish(url).unwrap();
        // Diesel does not wait for SQLite's lock by default, and the store's loops take it too.
        connection
            .batch_execute("PRAGMA busy_timeout = 10000")
            .unwrap();
        Mutex::new(connection)
    }

    async fn write(&self, entry: i32, statement: Statement, end: End) -> Result<(), BoxError> {
        let mut connection = self.lock().await;
        let write = |tx: &mut SqliteConnection| {
            let insert = sql_query("INSERT INTO ledger VALUES (?)");
            insert.bind::<Integer, _>(entry).execute(tx)?;
            run(tx, statement)?;
            match end {
                End::Commit => Ok(()),
                End::RollBack => Err(Error::RollbackTransaction),
            }
        };
        match block_in_place(|| connection.immediate_transaction(write)) {
            Ok(()) | Err(Error::RollbackTransaction) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    async fn ledger(&self) -> Vec<i32> {
        let select = diesel::select(sql::<Integer>("entry FROM ledger ORDER BY entry"));
        select.load(&mut *self.lock().await).unwrap()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite() {
    scenario::run::<Mutex<SqliteConnection>>(Server::Sqlite).await;
}
