//! SeaORM, on MySQL and MariaDB.

use sea_orm::{
    ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    TransactionTrait,
};
use taskwheel::{BoxError, Statement, async_trait};

use crate::{
    scenario::{self, Driver, End},
    support::Server,
};

async fn run(tx: &DatabaseTransaction, statement: Statement) -> Result<(), DbErr> {
    let (backend, values) = (
        tx.get_database_backend(),
        statement.params.into_iter().map(Into::into),
    );
    let statement = sea_orm::Statement::from_sql_and_values(backend, statement.sql, values);
    tx.execute_raw(statement).await.map(drop)
}

#[async_trait]
impl Driver for DatabaseConnection {
    async fn connect(url: &str) -> Self {
        Database::connect(url).await.unwrap()
    }

    async fn write(&self, entry: i32, statement: Statement, end: End) -> Result<(), BoxError> {
        let tx = self.begin().await?;
        let insert = format!("INSERT INTO ledger VALUES ({entry})");
        tx.execute_unprepared(&insert).await?;
        run(&tx, statement).await?;
        match end {
            End::Commit => Ok(tx.commit().await?),
            End::RollBack => Ok(tx.rollback().await?),
        }
    }

    async fn ledger(&self) -> Vec<i32> {
        let select = "SELECT entry FROM ledger ORDER BY entry";
        let select = sea_orm::Statement::from_string(DbBackend::MySql, select);
        let rows = self.query_all_raw(select).await.unwrap();
        rows.iter()
            .map(|row| row.try_get_by_index(0).unwrap())
            .collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn on_mysql() {
    scenario::run::<DatabaseConnection>(Server::MySql).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn on_mariadb() {
    scenario::run::<DatabaseConnection>(Server::MariaDb).await;
}
