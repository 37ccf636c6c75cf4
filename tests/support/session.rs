//! A user's connection or transaction, on whichever database.

use sqlx::{AssertSqlSafe, MySql, Pool, Postgres, Row, Sqlite, Transaction, pool::PoolConnection};
use taskwheel::{
    AnyStore, Enqueued, Error, NewTask, SqlStore, Statement, TaskId,
    store::{AsClaim, AsClaims},
};

pub(crate) enum Session {
    Sqlite(Typed<Sqlite>),
    Postgres(Typed<Postgres>),
    MySql(Typed<MySql>),
}

pub(crate) struct Typed<DB: sqlx::Database> {
    store: SqlStore<Pool<DB>>,
    held: Held<DB>,
}

enum Held<DB: sqlx::Database> {
    Connection(PoolConnection<DB>),
    Transaction(Transaction<'static, DB>),
}

impl<DB: sqlx::Database> Held<DB> {
    fn get(&mut self) -> &mut DB::Connection {
        match self {
            Self::Connection(connection) => connection,
            Self::Transaction(transaction) => transaction,
        }
    }
}

macro_rules! start {
    ($any:expr, |$store:ident| $held:expr) => {
        start!($any, $store, $held, Sqlite Postgres MySql)
    };
    ($any:expr, $store:ident, $held:expr, $($database:ident)+) => {
        $(if let Some($store) = $any.downcast::<$database>() {
            Session::$database(Typed { held: $held, store: $store })
        } else)+ {
            unreachable!()
        }
    };
}

macro_rules! each {
    ($session:expr, |$typed:pat_param| $body:expr) => {
        match $session {
            Session::Sqlite($typed) => $body,
            Session::Postgres($typed) => $body,
            Session::MySql($typed) => $body,
        }
    };
}

impl Session {
    /// A connection of the store's pool, outside any transaction.
    pub(crate) async fn connection(store: &AnyStore) -> Self {
        start!(store, |store| Held::Connection(
            store.pool().acquire().await.unwrap()
        ))
    }

    pub(crate) async fn begin(store: &AnyStore) -> Self {
        start!(store, |store| Held::Transaction(
            store.begin().await.unwrap()
        ))
    }

    pub(crate) async fn begin_with(store: &AnyStore, sql: &'static str) -> Self {
        start!(store, |store| Held::Transaction(
            store.pool().begin_with(sql).await.unwrap()
        ))
    }

    pub(crate) async fn commit(self) {
        each!(self, |typed| match typed.held {
            Held::Transaction(transaction) => transaction.commit().await.unwrap(),
            Held::Connection(_) => panic!("no transaction was begun"),
        })
    }

    pub(crate) async fn rollback(self) {
        each!(self, |typed| match typed.held {
            Held::Transaction(transaction) => transaction.rollback().await.unwrap(),
            Held::Connection(_) => panic!("no transaction was begun"),
        })
    }

    /// Runs statements, and answers with each row as text, with `|` between its columns.
    pub(crate) async fn try_sql(&mut self, sql: &str) -> sqlx::Result<Vec<String>> {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql.to_owned()));
        each!(self, |typed| {
            let rows = sqlx::Executor::fetch_all(typed.held.get(), sql).await?;
            let lines = rows.iter().map(|row| {
                let cells = (0..row.len()).map(|at| row.try_get_unchecked::<Option<String>, _>(at));
                let cells = cells.map(|cell| cell.unwrap().unwrap_or_else(|| "NULL".to_owned()));
                Vec::from_iter(cells).join("|")
            });
            Ok(lines.collect())
        })
    }

    pub(crate) async fn sql(&mut self, sql: &str) -> Vec<String> {
        self.try_sql(sql)
            .await
            .unwrap_or_else(|error| panic!("{sql:.200}: {error}"))
    }

    /// Runs a statement as another driver would, with every parameter bound as text.
    pub(crate) async fn run(&mut self, statement: Statement) -> sqlx::Result<()> {
        each!(self, |typed| {
            let mut query = sqlx::query(AssertSqlSafe(statement.sql));
            for param in statement.params {
                query = query.bind(param);
            }
            query.execute(typed.held.get()).await.map(drop)
        })
    }

    pub(crate) async fn enqueue(&mut self, task: NewTask) -> Result<Enqueued, Error> {
        each!(self, |Typed { store, held }| store
            .enqueue_in(held.get(), task)
            .await)
    }

    pub(crate) async fn enqueue_all(
        &mut self,
        tasks: Vec<NewTask>,
    ) -> Result<Vec<Enqueued>, Error> {
        each!(self, |Typed { store, held }| store
            .enqueue_all_in(held.get(), tasks)
            .await)
    }

    pub(crate) async fn cancel_key(&mut self, kind: &str, key: &str) -> Result<u64, Error> {
        each!(self, |Typed { store, held }| store
            .cancel_key_in(held.get(), kind, key)
            .await)
    }

    pub(crate) async fn step(
        &mut self,
        task: &(impl AsClaim + Sync),
        name: &str,
        value: u32,
    ) -> Result<(), Error> {
        each!(self, |Typed { store, held }| store
            .step_in(held.get(), task, name, value)
            .await)
    }

    pub(crate) async fn signal(&mut self, task: TaskId, name: &str) -> Result<bool, Error> {
        each!(self, |Typed { store, held }| store
            .signal_in(held.get(), task, name, ())
            .await)
    }

    pub(crate) async fn complete(&mut self, task: &(impl AsClaim + Sync)) -> Result<(), Error> {
        each!(self, |Typed { store, held }| store
            .complete_in(held.get(), task)
            .await)
    }

    pub(crate) async fn complete_all(
        &mut self,
        batch: &(impl AsClaims + Sync + ?Sized),
    ) -> Result<(), Error> {
        each!(self, |Typed { store, held }| store
            .complete_all_in(held.get(), batch)
            .await)
    }
}

/// [`Session::sql`], on a connection of the store's pool.
pub(crate) async fn sql(store: &AnyStore, sql: &str) -> Vec<String> {
    Session::connection(store).await.sql(sql).await
}
