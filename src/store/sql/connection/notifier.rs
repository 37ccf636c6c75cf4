//! Telling consumers, in this process and in others, that there is work.

use std::{collections::HashSet, future::ready, sync::Arc, time::Duration};

use futures::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};

use super::{session::Session, source::Connections};
use crate::{
    Error,
    store::{
        Token, Wakeup,
        sql::{
            driver::Notification,
            text::{Arg, Sql},
        },
        wakeup::Broadcast,
    },
};

/// The least time between two notifications, each of which takes a lock of the whole cluster.
const DEBOUNCE: Duration = Duration::from_millis(10);
/// The pauses, in milliseconds, between guesses that a caller's transaction has committed.
const REPEAT_PAUSES: [u64; 5] = [2, 8, 24, 64, 256];

#[derive(Clone)]
pub(crate) struct Notifier {
    pub(crate) poll_only: bool,
    shared: Arc<Shared>,
}

struct Shared {
    local: Broadcast<Wakeup>,
    /// Marks this store's notifications, since its own consumers have already been told.
    sender: String,
    /// The wake-ups for other processes. It is `Some` while a task is sending them.
    unsent: Mutex<Option<HashSet<Wakeup>>>,
    all_sent: Notify,
    /// The wake-ups to repeat, and whether any is new. It is `Some` while a task is repeating them.
    repeating: Mutex<Option<(HashSet<Wakeup>, bool)>>,
}

impl Notifier {
    pub(crate) fn new() -> Self {
        let shared = Shared {
            local: Broadcast::new(),
            sender: Token::random().to_string(),
            unsent: Mutex::default(),
            all_sent: Notify::new(),
            repeating: Mutex::default(),
        };
        Self {
            poll_only: false,
            shared: Arc::new(shared),
        }
    }

    pub(crate) fn listen(&self, connections: &Connections) -> BoxStream<'static, Wakeup> {
        let local = self.shared.local.listen(Wakeup::AnyKind);
        if self.poll_only {
            return local;
        }
        let (heard, sender) = (connections.pool.listen(), self.shared.sender.clone());
        let remote = heard.filter_map(move |heard| ready(decode(&heard, &sender)));
        Box::pin(stream::select(local, remote))
    }

    /// Passes on the wake-ups of a transaction that has committed.
    pub(crate) fn announce(&self, connections: &Connections, wakeups: Vec<Wakeup>) {
        let wakeups = HashSet::<_>::from_iter(wakeups);
        self.shared.tell_this_process(&wakeups);
        if wakeups.is_empty() || self.poll_only || connections.dialect.sql().notify.is_none() {
            return;
        }
        match &mut *self.shared.unsent.lock() {
            Some(unsent) => unsent.extend(wakeups),
            idle => {
                *idle = Some(wakeups);
                tokio::spawn(Arc::clone(&self.shared).send_unsent(connections.clone()));
            }
        }
    }

    /// Passes on the wake-ups of a caller's transaction, whose commit the store will not see.
    pub(crate) async fn announce_in(&self, session: &mut Session<'_>) -> Result<(), Error> {
        let wakeups = HashSet::<_>::from_iter(std::mem::take(&mut session.wakeups));
        if wakeups.is_empty() {
            return Ok(());
        }
        if !self.poll_only && session.dialect.sql().notify.is_some() {
            return notify(session, "-", &wakeups).await;
        }
        match &mut *self.shared.repeating.lock() {
            Some((repeating, is_new)) => {
                repeating.extend(wakeups);
                *is_new = true;
            }
            idle => {
                *idle = Some((wakeups, false));
                tokio::spawn(Arc::clone(&self.shared).repeat());
            }
        }
        Ok(())
    }

    /// Completes once no notification is left to send.
    pub(crate) async fn flush(&self) {
        let all_sent = self.shared.all_sent.notified();
        if self.shared.unsent.lock().is_some() {
            all_sent.await;
        }
    }
}

impl Shared {
    fn tell_this_process(&self, wakeups: &HashSet<Wakeup>) {
        wakeups
            .iter()
            .for_each(|wakeup| self.local.send(wakeup.clone()));
    }

    async fn send_unsent(self: Arc<Self>, connections: Connections) {
        loop {
            let wakeups = {
                let mut unsent = self.unsent.lock();
                unsent.take_if(|wakeups| wakeups.is_empty());
                unsent.as_mut().map(std::mem::take)
            };
            let Some(wakeups) = wakeups else {
                return self.all_sent.notify_waiters();
            };
            let sending =
                async { notify(&mut connections.reader().await?, &self.sender, &wakeups).await };
            if let Err(error) = sending.await {
                tracing::debug!(%error, "cannot notify other processes, which will poll");
            }
            sleep(DEBOUNCE).await;
        }
    }

    async fn repeat(self: Arc<Self>) {
        let mut step = 0;
        while let Some(&pause) = REPEAT_PAUSES.get(step) {
            sleep(Duration::from_millis(pause)).await;
            let mut repeating = self.repeating.lock();
            if let Some((wakeups, is_new)) = &mut *repeating {
                self.tell_this_process(wakeups);
                step = if std::mem::take(is_new) { 1 } else { step + 1 };
            }
            repeating.take_if(|_| step == REPEAT_PAUSES.len());
        }
    }
}

async fn notify(
    session: &mut Session<'_>,
    sender: &str,
    wakeups: &HashSet<Wakeup>,
) -> Result<(), Error> {
    let message = |wakeup: &Wakeup| match wakeup {
        Wakeup::Kind(kind) => format!("{sender} kind {kind}"),
        Wakeup::AnyKind => format!("{sender} any"),
        Wakeup::Renew => format!("{sender} renew"),
    };
    if let Some(text) = session.dialect.sql().notify {
        let messages = Arg::list(wakeups.iter().map(message));
        session.execute(Sql::new(text, vec![messages])).await?;
    }
    Ok(())
}

/// The wake-up in a notification, unless `own_sender` sent it.
fn decode(notification: &Notification, own_sender: &str) -> Option<Wakeup> {
    let Notification::Message(message) = notification else {
        return Some(Wakeup::AnyKind);
    };
    match message.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [sender, ..] if sender == own_sender => None,
        [_, "kind", kind] => Some(Wakeup::Kind(kind.to_owned())),
        [_, "renew"] => Some(Wakeup::Renew),
        _ => Some(Wakeup::AnyKind),
    }
}
