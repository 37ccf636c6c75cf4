//! Telling consumers, in this process and in others, that there is work.

use std::{collections::HashSet, time::Duration};

use futures::stream::{self, BoxStream};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};

use super::{
    engine::Engine,
    session::Session,
    statement::{Arg, sql},
};
use crate::{
    Error,
    store::{Token, Wakeup, wakeup::Bell},
};

/// The least time between two notifications, each of which takes a lock of the whole cluster.
const DEBOUNCE: Duration = Duration::from_millis(10);
/// The pauses, in milliseconds, between guesses that a caller's transaction has committed.
const ECHOES: [u64; 5] = [2, 8, 24, 64, 256];

pub(super) struct Announcer {
    bell: Bell<Wakeup>,
    /// Marks our notifications, since the bell has already told this process.
    sender: String,
    /// `Some` while a task is at work on them.
    unsent: Mutex<Option<HashSet<Wakeup>>>,
    all_sent: Notify,
    /// Wake-ups to repeat, and whether any is new since the last time. `Some` as for `unsent`.
    echoing: Mutex<Option<(HashSet<Wakeup>, bool)>>,
}

impl Announcer {
    pub(super) fn new() -> Self {
        Self {
            bell: Bell::new(),
            sender: Token::random().to_string(),
            unsent: Mutex::default(),
            all_sent: Notify::new(),
            echoing: Mutex::default(),
        }
    }
}

impl Engine {
    pub(super) fn wakeups(&self) -> BoxStream<'static, Wakeup> {
        let local = self.announcer.bell.listen(Wakeup::AnyKind);
        if self.poll_only {
            return local;
        }
        Box::pin(stream::select(
            local,
            self.pool.listen(self.announcer.sender.clone()),
        ))
    }

    /// Passes on the wake-ups of a transaction that has committed.
    pub(super) fn announce(&self, wakeups: Vec<Wakeup>) {
        let wakeups = HashSet::<_>::from_iter(wakeups);
        wakeups
            .iter()
            .for_each(|wakeup| self.announcer.bell.ring(wakeup.clone()));
        if wakeups.is_empty() || !self.notifies() {
            return;
        }
        match &mut *self.announcer.unsent.lock() {
            Some(unsent) => unsent.extend(wakeups),
            idle => {
                *idle = Some(wakeups);
                tokio::spawn(self.clone().send_notifications());
            }
        }
    }

    /// Passes on the wake-ups of a caller's transaction, whose commit we will not see.
    pub(super) async fn announce_in(&self, session: &mut Session<'_>) -> Result<(), Error> {
        let wakeups = HashSet::<_>::from_iter(std::mem::take(&mut session.wakeups));
        if wakeups.is_empty() {
            return Ok(());
        }
        if self.notifies() {
            return notify(session, "-", &wakeups).await;
        }
        match &mut *self.announcer.echoing.lock() {
            Some((echoing, is_new)) => {
                echoing.extend(wakeups);
                *is_new = true;
            }
            idle => {
                *idle = Some((wakeups, false));
                tokio::spawn(self.clone().echo());
            }
        }
        Ok(())
    }

    /// Completes once no notification is left to send.
    pub(super) async fn announced(&self) {
        let all_sent = self.announcer.all_sent.notified();
        if self.announcer.unsent.lock().is_some() {
            all_sent.await;
        }
    }

    fn notifies(&self) -> bool {
        self.adapter.phrases().notify.is_some() && !self.poll_only
    }

    async fn send_notifications(self) {
        loop {
            let wakeups = {
                let mut unsent = self.announcer.unsent.lock();
                unsent.take_if(|wakeups| wakeups.is_empty());
                unsent.as_mut().map(std::mem::take)
            };
            let Some(wakeups) = wakeups else {
                return self.announcer.all_sent.notify_waiters();
            };
            let sending =
                async { notify(&mut self.reader().await?, &self.announcer.sender, &wakeups).await };
            if let Err(error) = sending.await {
                tracing::debug!(%error, "cannot notify other processes, which will poll");
            }
            sleep(DEBOUNCE).await;
        }
    }

    async fn echo(self) {
        let mut step = 0;
        while let Some(&pause) = ECHOES.get(step) {
            sleep(Duration::from_millis(pause)).await;
            let mut echoing = self.announcer.echoing.lock();
            if let Some((wakeups, is_new)) = &mut *echoing {
                wakeups
                    .iter()
                    .for_each(|wakeup| self.announcer.bell.ring(wakeup.clone()));
                step = if std::mem::take(is_new) { 1 } else { step + 1 };
            }
            echoing.take_if(|_| step == ECHOES.len());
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
    if let Some(text) = session.adapter().phrases().notify {
        let messages = Arg::list(wakeups.iter().map(message));
        session.execute(sql!(text, messages)).await?;
    }
    Ok(())
}

/// The wake-up in a notification, unless `own_sender` sent it.
#[cfg(feature = "postgres")]
pub(super) fn wakeup_in(message: &str, own_sender: &str) -> Option<Wakeup> {
    match message.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [sender, ..] if sender == own_sender => None,
        [_, "kind", kind] => Some(Wakeup::Kind(kind.to_owned())),
        [_, "renew"] => Some(Wakeup::Renew),
        _ => Some(Wakeup::AnyKind),
    }
}
