//! A loopback proxy in front of a test's database, which breaks connections on request.

use std::{
    io,
    sync::{Arc, Mutex},
};

use taskwheel::AnyStore;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};

use super::{cluster::numbers, eventually};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outage {
    /// Closes every connection.
    Cut,
    /// Accepts bytes and answers nothing. A connection that met this never works again.
    Silent,
}

/// The reply at which the connection breaks, so that the client never gets it.
#[derive(Clone)]
pub(crate) enum Trigger {
    /// The reply after so many more.
    After(usize),
    /// The first reply to a request with this text.
    To(&'static str),
    /// The first reply once a task meets this condition, as seen through this store. So the statement
    /// that brought it about has committed, and its sender cannot know.
    Once(AnyStore, &'static str),
}

#[derive(Default)]
struct Shared {
    /// `restore` replaces the sender, so that older connections stay broken.
    broken: Mutex<watch::Sender<Option<Outage>>>,
    trigger: Mutex<Option<(Trigger, Outage)>>,
    /// Each connection holds a clone until it is closed.
    open: Arc<()>,
}

pub(crate) struct Proxy {
    url: String,
    shared: Arc<Shared>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    pub(crate) async fn to(url: &str) -> Self {
        let (user, rest) = url.rsplit_once('@').unwrap();
        let (server, path) = rest.split_once('/').unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, separator) = (
            listener.local_addr().unwrap(),
            if path.contains('?') { '&' } else { '?' },
        );
        // TLS is off, so that requests can be read.
        let off = if url.starts_with("postgres") {
            "disable"
        } else {
            "disabled"
        };
        let url = format!("{user}@{address}/{path}{separator}sslmode={off}");
        let (shared, mut accepting) = (Arc::default(), JoinSet::new());
        accepting.spawn(accept(listener, server.to_owned(), Arc::clone(&shared)));
        Self {
            url,
            shared,
            _accepting: accepting,
        }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn set(&self, outage: Outage) {
        self.shared.set(outage);
    }

    /// Lets new connections through.
    pub(crate) fn restore(&self) {
        *self.shared.broken.lock().unwrap() = watch::Sender::default();
    }

    pub(crate) fn break_at(&self, trigger: Trigger, outage: Outage) {
        *self.shared.trigger.lock().unwrap() = Some((trigger, outage));
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.shared.broken.lock().unwrap().borrow().is_some()
    }

    pub(crate) fn connections(&self) -> usize {
        Arc::strong_count(&self.shared.open) - 1
    }

    pub(crate) async fn wait_until_broken(&self) {
        eventually("the connection to break", async || self.is_broken()).await;
    }
}

impl Shared {
    fn set(&self, outage: Outage) {
        self.broken.lock().unwrap().send_replace(Some(outage));
    }

    /// Breaks the connection, if the trigger waits for the reply to `request`.
    async fn check_trigger(&self, request: &[u8]) {
        let trigger = self.trigger.lock().unwrap().clone();
        let is_triggered = match trigger {
            None => false,
            Some((Trigger::After(0), _)) => true,
            Some((Trigger::After(_), _)) => {
                if let Some((Trigger::After(left), _)) = &mut *self.trigger.lock().unwrap() {
                    *left = left.saturating_sub(1);
                }
                false
            }
            Some((Trigger::To(text), _)) => String::from_utf8_lossy(request).contains(text),
            Some((Trigger::Once(store, condition), _)) => {
                let query = format!("SELECT id FROM taskwheel_tasks WHERE {condition}");
                !numbers(&store, &query).await.unwrap().is_empty()
            }
        };
        if let Some((_, outage)) = self.trigger.lock().unwrap().take_if(|_| is_triggered) {
            self.set(outage);
        }
    }
}

async fn accept(listener: TcpListener, server: String, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        let (client, _) = listener.accept().await.unwrap();
        connections.spawn(carry(client, server.clone(), Arc::clone(&shared)));
        while connections.try_join_next().is_some() {}
    }
}

async fn carry(mut client: TcpStream, server: String, shared: Arc<Shared>) -> io::Result<()> {
    let _open = Arc::clone(&shared.open);
    let mut broken = shared.broken.lock().unwrap().subscribe();
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut request, mut reply) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
    while broken.borrow().is_none() {
        let sent = request.len();
        tokio::select! {
            biased;
            Ok(()) = broken.changed() => {}
            length = client.read_buf(&mut request) => match length? {
                0 => return Ok(()),
                _ => server.write_all(&request[sent..]).await?,
            },
            length = server.read_buf(&mut reply) => {
                if length? == 0 {
                    return Ok(());
                }
                shared.check_trigger(&request).await;
                if broken.borrow().is_none() {
                    client.write_all(&reply).await?;
                }
                request.clear();
                reply.clear();
            }
        }
    }
    if *broken.borrow() == Some(Outage::Silent) {
        tokio::io::copy(&mut client, &mut tokio::io::sink()).await?;
    }
    Ok(())
}
