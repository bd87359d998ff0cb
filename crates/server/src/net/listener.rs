//! Listening on TCP and on Unix sockets.

use std::{
    fs,
    io::{self, ErrorKind},
    net::SocketAddr,
    os::{
        fd::RawFd,
        unix::{fs::FileTypeExt, net::UnixStream},
    },
    path::Path,
    time::Duration,
};

use socket2::{Domain, SockAddr, TcpKeepalive, Type};

/// The kernel lowers this to `net.core.somaxconn`.
const BACKLOG: i32 = 65_535;
/// Finds peers that have vanished, and so frees their connections.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(300))
    .with_interval(Duration::from_secs(100))
    .with_retries(3);

/// A listening socket that no task has taken yet.
pub(crate) struct Listener(pub socket2::Socket);

impl Listener {
    pub fn tcp(address: SocketAddr) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        if address.is_ipv6() {
            // `::` then means every address, whatever the machine's default is.
            socket.set_only_v6(false)?;
        }
        // Accepted sockets inherit both.
        socket.set_tcp_nodelay(true)?;
        socket.set_tcp_keepalive(&KEEPALIVE)?;
        Self::listen(socket, &address.into())
    }

    /// Replaces a socket that a dead server left at `path`, and nothing else.
    pub fn unix(path: &Path) -> io::Result<Self> {
        let is_socket = fs::symlink_metadata(path).is_ok_and(|it| it.file_type().is_socket());
        let refused = |error: io::Error| error.kind() == ErrorKind::ConnectionRefused;
        if is_socket && UnixStream::connect(path).is_err_and(refused) {
            fs::remove_file(path)?;
        }
        Self::listen(
            socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?,
            &SockAddr::unix(path)?,
        )
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.0
            .local_addr()?
            .as_socket()
            .ok_or(ErrorKind::InvalidInput.into())
    }

    fn listen(socket: socket2::Socket, address: &SockAddr) -> io::Result<Self> {
        socket.bind(address)?;
        socket.listen(BACKLOG)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }
}

/// How a client's requests arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    Tcp,
    Tls,
    Unix,
    Udp,
    Xdp,
}

impl Transport {
    pub const ALL: [Self; 5] = [Self::Tcp, Self::Tls, Self::Unix, Self::Udp, Self::Xdp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::Tls => "tls",
            Self::Unix => "unix",
            Self::Udp => "udp",
            Self::Xdp => "xdp",
        }
    }
}

/// The two ends of a new connection.
#[derive(Clone, Debug)]
pub(crate) struct Accepted {
    pub peer: String,
    pub local: String,
    pub descriptor: RawFd,
    pub transport: Transport,
    /// Whether it came over loopback or a Unix socket.
    pub from_this_machine: bool,
}

impl Accepted {
    pub fn new(peer: &SockAddr, local: &SockAddr, descriptor: RawFd) -> Self {
        let path = || {
            format!(
                "{}:0",
                local.as_pathname().unwrap_or(Path::new("")).display()
            )
        };
        let plain = |it: SocketAddr| SocketAddr::new(it.ip().to_canonical(), it.port()).to_string();
        let show = |address: &SockAddr| address.as_socket().map_or_else(path, plain);
        Self {
            peer: show(peer),
            local: show(local),
            descriptor,
            transport: match local.is_unix() {
                true => Transport::Unix,
                false => Transport::Tcp,
            },
            from_this_machine: peer
                .as_socket()
                .is_none_or(|it| it.ip().to_canonical().is_loopback()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_counts_as_this_machine() {
        let local = |peer: &str| {
            let peer = SockAddr::from(peer.parse::<SocketAddr>().unwrap());
            Accepted::new(&peer, &peer, 0).from_this_machine
        };
        assert!(
            [
                "127.0.0.1:1",
                "127.9.9.9:1",
                "[::1]:1",
                "[::ffff:127.0.0.1]:1"
            ]
            .into_iter()
            .all(local)
        );
        assert!(
            !["192.0.2.1:1", "[2001:db8::1]:1", "[::ffff:192.0.2.1]:1"]
                .into_iter()
                .any(local)
        );
    }
}
