//! Getting a tenant's memory from the server.

use std::{
    io::{self, IoSliceMut},
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::net::UnixStream},
    time::Duration,
};

use hither_resp::{Decoder, Value, encode_request};
use hither_store::{LAYOUT_VERSION, Owner, Protection};
use rustix::{
    io::retry_on_intr,
    net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags},
};

use crate::{Error, Options, Result};

const PATIENCE: Duration = Duration::from_secs(30);

/// What the server gives a client that may attach.
pub(crate) struct Grant {
    pub socket: UnixStream,
    pub owner: Owner,
    pub arena: OwnedFd,
    pub lifeline: OwnedFd,
}

pub(crate) fn unreachable(options: &Options, cause: io::Error) -> Error {
    Error::Unreachable {
        socket: options.socket.clone(),
        cause,
    }
}

fn call(socket: &UnixStream, options: &Options, words: &[&str]) -> Result<(Value, Vec<OwnedFd>)> {
    let mut request = Vec::new();
    encode_request(&mut request, words);
    // A server that has refused the connection has still said why.
    let _ = send(socket, &request);
    match receive(socket).map_err(|cause| unreachable(options, cause))? {
        (Value::Error(reason), _) => Err(Error::Refused(reason)),
        reply => Ok(reply),
    }
}

/// An ordinary connection to the server.
pub(crate) fn log_in(options: &Options) -> Result<UnixStream> {
    let socket =
        UnixStream::connect(&options.socket).map_err(|cause| unreachable(options, cause))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    if let Some((user, password)) = &options.login {
        call(&socket, options, &["AUTH", user, password])?;
    }
    Ok(socket)
}

pub(crate) fn request(options: &Options) -> Result<Grant> {
    let socket = log_in(options)?;
    let (reply, files) = call(
        &socket,
        options,
        &[
            "ATTACH",
            &LAYOUT_VERSION.to_string(),
            Protection::available().name(),
        ],
    )?;
    let owner = reply
        .as_integer()
        .and_then(|owner| owner.try_into().ok())
        .map(Owner);
    let (Some(owner), Ok([arena, lifeline])) = (owner, <[OwnedFd; 2]>::try_from(files)) else {
        return Err(io::Error::other(
            "the server's files did not arrive; this process may have too many open",
        )
        .into());
    };
    socket.set_read_timeout(None)?;
    Ok(Grant {
        socket,
        owner,
        arena,
        lifeline,
    })
}

/// Writes without raising `SIGPIPE`, which the application may not be ignoring.
pub(crate) fn send(socket: &UnixStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[retry_on_intr(|| net::send(socket, bytes, SendFlags::NOSIGNAL))?..];
    }
    Ok(())
}

/// The one reply that is due, with any files that come with it.
pub(crate) fn receive(socket: &UnixStream) -> io::Result<(Value, Vec<OwnedFd>)> {
    let (mut received, mut files) = (Vec::new(), Vec::new());
    loop {
        let (mut bytes, mut space) = (
            [0; 1024],
            [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))],
        );
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut slices = [IoSliceMut::new(&mut bytes)];
        let count = retry_on_intr(|| {
            net::recvmsg(socket, &mut slices, &mut control, RecvFlags::CMSG_CLOEXEC)
        })?
        .bytes;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                files.extend(rights);
            }
        }
        received.extend_from_slice(&bytes[..count]);
        match Decoder::default()
            .decode(&mut &received[..])
            .map_err(io::Error::other)?
        {
            Some(reply) => return Ok((reply, files)),
            None if count == 0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            None => {}
        }
    }
}
