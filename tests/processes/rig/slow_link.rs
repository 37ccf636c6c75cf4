//! A loopback proxy that makes each round trip to a test's database take longer.

use std::{io, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep_until},
};

pub(crate) struct SlowLink {
    url: String,
    _accepting: JoinSet<()>,
}

impl SlowLink {
    pub(crate) async fn to(url: &str, round_trip: Duration) -> Self {
        let (_, rest) = url.rsplit_once('@').unwrap();
        let server = rest.split('/').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
        let accept = async move {
            let mut connections = JoinSet::new();
            loop {
                let (client, _) = listener.accept().await.unwrap();
                let server = TcpStream::connect(&server).await.unwrap();
                let (client, server) = (client.into_split(), server.into_split());
                connections.spawn(forward(client.0, server.1, Duration::ZERO));
                connections.spawn(forward(server.0, client.1, round_trip));
            }
        };
        Self {
            url,
            _accepting: JoinSet::from_iter([accept]),
        }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }
}

/// Delays each byte alike, so that the link is slow but not narrow.
async fn forward(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    delay: Duration,
) -> io::Result<()> {
    to.as_ref().set_nodelay(true)?;
    let (sender, mut in_flight) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    };
    let write = async move {
        while let Some((arrival, bytes)) = in_flight.recv().await {
            if arrival > Instant::now() {
                sleep_until(arrival).await;
            }
            to.write_all(&bytes).await?;
        }
        Ok(())
    };
    tokio::join!(read, write).1
}
