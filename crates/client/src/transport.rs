//! Bytes to and from a server, over TCP, TLS or a Unix socket.
//!
//! Sending never blocks, so the caller can always turn to reading. Receiving blocks in the read
//! itself, which keeps a round trip at two system calls.

use std::{
    io::{self, ErrorKind, Read, Write},
    net::ToSocketAddrs,
    os::fd::OwnedFd,
    time::Duration,
};

use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags, Timespec, poll},
    io::retry_on_intr,
    net::SendFlags,
};
use rustls::ClientConnection;
use socket2::{Domain, SockAddr, Socket, Type};

use crate::{Error, Options, Result, options::Address};

const READ_BYTES: usize = 16 * 1024;

pub(crate) struct Transport {
    socket: Socket,
    tls: Option<Box<ClientConnection>>,
}

impl Transport {
    pub fn open(options: &Options) -> Result<Self> {
        let unreachable = |cause| Error::Connect {
            address: options.address.to_string(),
            cause,
        };
        let socket = dial(&options.address, options.connect_timeout).map_err(unreachable)?;
        let tls = match &options.address {
            Address::Tcp {
                host, tls: true, ..
            } => {
                let session = crate::tls::handshake(&socket, host, options.ca_file.as_deref())?;
                Some(Box::new(session))
            }
            _ => None,
        };
        (socket.set_read_timeout(options.timeout)).map_err(unreachable)?;
        Ok(Self { socket, tls })
    }

    pub fn into_socket(self) -> Option<OwnedFd> {
        self.tls.is_none().then(|| self.socket.into())
    }

    /// Sends all of `output`, or fails with `WouldBlock` having moved it past what was taken.
    pub fn send(&mut self, output: &mut &[u8]) -> io::Result<()> {
        let mut socket = Impatient(&self.socket);
        loop {
            let taken = match &mut self.tls {
                Some(tls) if tls.wants_write() => tls.write_tls(&mut socket).map(|_| 0)?,
                _ if output.is_empty() => return Ok(()),
                Some(tls) => tls.writer().write(output)?,
                None => socket.write(output)?,
            };
            *output = &output[taken..];
        }
    }

    /// Waits until there is room to send or something to receive, and says whether it is the latter.
    pub fn wait(&self, timeout: Option<Duration>) -> io::Result<bool> {
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let mut watched = [PollFd::new(&self.socket, PollFlags::IN | PollFlags::OUT)];
        match retry_on_intr(|| poll(&mut watched, timeout.as_ref()))? {
            0 => Err(ErrorKind::WouldBlock.into()),
            _ => Ok(watched[0].revents() != PollFlags::OUT),
        }
    }

    /// Waits for bytes and adds them to `input`. A timeout is `WouldBlock`.
    pub fn receive(&mut self, input: &mut Vec<u8>) -> io::Result<()> {
        input.reserve(READ_BYTES);
        let mut socket = &self.socket;
        let received = match &mut self.tls {
            Some(tls) => tls.read_tls(&mut socket),
            None => rustix::io::read(socket, spare_capacity(input)).map_err(Into::into),
        };
        match received {
            Ok(0) => {
                return Err(io::Error::new(
                    ErrorKind::UnexpectedEof,
                    "closed by the server",
                ));
            }
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        if let Some(tls) = &mut self.tls {
            let state = tls.process_new_packets().map_err(io::Error::other)?;
            let start = input.len();
            input.resize(start + state.plaintext_bytes_to_read(), 0);
            tls.reader().read_exact(&mut input[start..])?;
        }
        Ok(())
    }
}

fn dial(address: &Address, timeout: Duration) -> io::Result<Socket> {
    let socket = match address {
        Address::Tcp { host, port, .. } => dial_tcp(host, *port, timeout)?,
        Address::Unix(path) => {
            let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
            // On a Unix socket it is this timeout that bounds the wait for room in the backlog.
            socket.set_write_timeout(Some(timeout))?;
            socket.connect(&SockAddr::unix(path)?)?;
            socket
        }
    };
    socket.set_read_timeout(Some(timeout))?;
    Ok(socket)
}

fn dial_tcp(host: &str, port: u16, timeout: Duration) -> io::Result<Socket> {
    let mut failure = io::Error::other("the name has no address");
    for address in (host, port).to_socket_addrs()? {
        match std::net::TcpStream::connect_timeout(&address, timeout) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream.into()),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Writes to a blocking socket without blocking, and without raising `SIGPIPE`.
struct Impatient<'a>(&'a Socket);

impl Write for Impatient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        Ok(rustix::net::send(self.0, bytes, flags)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
