//! sqlx behind object-safe traits, so that the rest of the store is compiled once.

#[cfg(feature = "mysql")]
mod mysql;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
mod traits;
#[cfg(any(feature = "mysql", feature = "sqlite"))]
mod watch;

pub(crate) use self::{
    pool::{DynPool, PooledConnection, TRUSTED_FOR, check_writable, pool_options},
    traits::{ConnectOptions, Driver, DynConnection, Executed, Notification},
};
