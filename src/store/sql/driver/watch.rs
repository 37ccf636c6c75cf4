//! Noticing other processes' work by asking for a number, on a database that sends no notifications.

use std::{ops::RangeInclusive, time::Duration};

use futures::stream::{self, BoxStream};
use sqlx::Pool;
use tokio::time::{Instant, sleep, timeout};

use super::{
    pool::check_writable,
    traits::{
        CALL_TIMEOUT, CHECK_INTERVAL, Driver, DynConnection, Notification, RECONNECT_PAUSE,
        side_pool,
    },
};
use crate::{BoxError, store::sql::text::Sql};

pub(super) struct Watch {
    /// Selects the number `data_version`, which changes when there may be new work.
    pub(super) query: &'static str,
    /// The pauses between questions. They grow while nothing changes, since the questions are most
    /// of what an idle process does.
    pub(super) pauses: RangeInclusive<Duration>,
}

impl Watch {
    /// Tells of the first number, and of each change.
    pub(super) fn listen<DB: Driver>(
        &'static self,
        pool: Pool<DB>,
    ) -> BoxStream<'static, Notification> {
        let next = move |(pool, mut connection, seen)| async move {
            let (quiet_since, shortest, longest) =
                (Instant::now(), self.pauses.start(), self.pauses.end());
            loop {
                sleep((quiet_since.elapsed() / 4).clamp(*shortest, *longest)).await;
                match timeout(CALL_TIMEOUT, self.read(&pool, &mut connection)).await {
                    Ok(Ok(version)) if Some(version) == seen => {}
                    Ok(Ok(version)) => {
                        return Some((Notification::Unknown, (pool, connection, Some(version))));
                    }
                    _ => {
                        connection = None;
                        sleep(RECONNECT_PAUSE).await;
                    }
                }
            }
        };
        Box::pin(stream::unfold((pool, None, None), next))
    }

    async fn read<DB: Driver>(
        &self,
        pool: &Pool<DB>,
        held: &mut Option<(DB::Connection, Instant)>,
    ) -> Result<i64, BoxError> {
        let (connection, checked_at) = match held {
            Some(held) => held,
            None => held.insert((side_pool(pool).acquire().await?.detach(), Instant::now())),
        };
        if checked_at.elapsed() > CHECK_INTERVAL {
            check_writable(connection, DB::DIALECT).await?;
            *checked_at = Instant::now();
        }
        let rows = DynConnection::fetch(connection, Sql::new(self.query, Vec::new())).await?;
        Ok(rows.first().ok_or("no row came")?.int("data_version"))
    }
}
