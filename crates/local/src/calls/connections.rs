//! Ordinary connections to the server, for what cannot be done in shared memory.

use std::{
    io::{self, Read},
    os::unix::net::UnixStream,
};

use hither_resp::{Decoder, Value, encode_request};
use parking_lot::Mutex;

use crate::{Error, Options, Result, handshake};

/// Each takes one of the tenant's connections, so few are kept.
const IDLE_CONNECTIONS: usize = 4;

#[derive(Default)]
pub(crate) struct Connections(Mutex<Vec<UnixStream>>);

impl Connections {
    /// Sends one request, once, and returns its reply, which may be an error reply.
    pub fn ask(&self, options: &Options, words: &[&[u8]]) -> Result<Value> {
        let idle = std::iter::from_fn(|| self.0.lock().pop()).find(is_open);
        let socket = idle.map_or_else(|| connect(options), Ok)?;
        let reply = exchange(&socket, words).map_err(Error::Lost)?;
        let mut idle = self.0.lock();
        if idle.len() < IDLE_CONNECTIONS {
            idle.push(socket);
        }
        Ok(reply)
    }
}

/// An idle connection has something to read only if the server has closed it.
fn is_open(socket: &UnixStream) -> bool {
    use rustix::net::{RecvFlags, recv};
    recv(socket, &mut [0], RecvFlags::DONTWAIT).is_err_and(|it| it == rustix::io::Errno::AGAIN)
}

fn connect(options: &Options) -> Result<UnixStream> {
    let socket = handshake::log_in(options)?;
    for words in [["HELLO", "3"], ["SELECT", &options.keyspace.to_string()]] {
        let reply = exchange(&socket, &words);
        if let Value::Error(reason) = reply.map_err(|it| handshake::unreachable(options, it))? {
            return Err(Error::Refused(reason));
        }
    }
    // A call may run for as long as the tenant's limit allows.
    socket.set_read_timeout(None)?;
    Ok(socket)
}

fn exchange(mut socket: &UnixStream, words: &[impl AsRef<[u8]>]) -> io::Result<Value> {
    let mut bytes = Vec::new();
    encode_request(&mut bytes, words);
    // A server that has refused the connection has still said why.
    let _ = handshake::send(socket, &bytes);
    bytes.clear();
    let (mut decoder, mut piece) = (Decoder::default(), [0; 16 * 1024]);
    loop {
        match socket.read(&mut piece) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => bytes.extend_from_slice(&piece[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        let mut rest = bytes.as_slice();
        if let Some(reply) = decoder.decode(&mut rest).map_err(io::Error::other)? {
            return Ok(reply);
        }
        bytes.drain(..bytes.len() - rest.len());
    }
}
