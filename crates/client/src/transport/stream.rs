//! Bytes to and from a server, whichever kind of socket carries them.

use std::{io, net::SocketAddr, os::fd::OwnedFd, time::Duration};

use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    time::{sleep, timeout},
};

use super::{quiet::Quiet, tls};
use crate::{Error, Options, Result, options::Address};

/// A blocking command or a subscription may hear nothing for ever, so only the kernel's probes can
/// tell that the server's machine has gone.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(30))
    .with_interval(Duration::from_secs(10))
    .with_retries(3);

const BACKLOG_PAUSE: Duration = Duration::from_millis(1);

/// A socket, and the TLS session on it if there is one.
pub(crate) type Parts = (OwnedFd, Option<rustls::ClientConnection>);

/// An ordered, reliable stream of bytes.
pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {
    fn into_parts(self: Box<Self>) -> Option<Parts>;

    fn ends(&self) -> Option<(SocketAddr, SocketAddr)> {
        None
    }
}

impl Stream for Quiet<TcpStream> {
    fn ends(&self) -> Option<(SocketAddr, SocketAddr)> {
        self.0.local_addr().ok().zip(self.0.peer_addr().ok())
    }

    fn into_parts(self: Box<Self>) -> Option<Parts> {
        Some((self.0.into_std().ok()?.into(), None))
    }
}

impl Stream for Quiet<UnixStream> {
    fn into_parts(self: Box<Self>) -> Option<Parts> {
        Some((self.0.into_std().ok()?.into(), None))
    }
}

impl Stream for tokio_rustls::client::TlsStream<Quiet<TcpStream>> {
    fn into_parts(self: Box<Self>) -> Option<Parts> {
        let (socket, session) = self.into_inner();
        Some((socket.0.into_std().ok()?.into(), Some(session)))
    }
}

pub(super) async fn open(options: &Options) -> Result<Box<dyn Stream>> {
    match &options.address {
        Address::Unix(path) => Ok(Box::new(Quiet(reach(options, dial_unix(path)).await?))),
        Address::Tcp { host, port, tls } => {
            let socket =
                Quiet(reach(options, dial_tcp(host, *port, options.connect_timeout)).await?);
            Ok(match tls {
                true => Box::new(tls::handshake(socket, host, options).await?),
                false => Box::new(socket),
            })
        }
    }
}

async fn reach<T>(options: &Options, dial: impl Future<Output = io::Result<T>>) -> Result<T> {
    in_time(options.connect_timeout, dial)
        .await
        .map_err(|cause| Error::Connect {
            address: options.address.to_string(),
            cause,
        })
}

async fn in_time<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(limit, work).await?
}

/// Each address gets a share of the time, so one that drops packets does not hide the others.
async fn dial_tcp(host: &str, port: u16, limit: Duration) -> io::Result<TcpStream> {
    let addresses: Vec<_> = tokio::net::lookup_host((host, port)).await?.collect();
    let mut failure = io::Error::other("the name has no address");
    for address in &addresses {
        match in_time(limit / addresses.len() as u32, TcpStream::connect(address)).await {
            Ok(socket) => {
                socket.set_nodelay(true)?;
                SockRef::from(&socket).set_tcp_keepalive(&KEEPALIVE)?;
                return Ok(socket);
            }
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// A Unix socket whose backlog is full refuses at once, and signals nothing when it has room again.
async fn dial_unix(path: &std::path::Path) -> io::Result<UnixStream> {
    loop {
        match UnixStream::connect(path).await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => sleep(BACKLOG_PAUSE).await,
            outcome => return outcome,
        }
    }
}
