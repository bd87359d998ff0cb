//! The `ATTACH` exchange by hand, for a client that does as it likes with the files.

use std::{
    fs::File,
    io::{IoSliceMut, Write},
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::Path,
};

use hither_store::{LAYOUT_VERSION, Observer, Owner, Transaction, block_on};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::fixtures::*;

pub struct Wire(pub UnixStream);

impl Wire {
    pub fn log_in(site: &Site, user: &str) -> Self {
        Self::at(&site.socket(), user)
    }

    fn at(socket: &Path, user: &str) -> Self {
        let mut wire = Self(UnixStream::connect(socket).unwrap());
        assert_eq!(wire.call(&format!("AUTH {user} {SECRET}")).0, "+OK");
        wire
    }

    /// A reply of one line, and the files that came with it.
    pub fn call(&mut self, line: &str) -> (String, Vec<OwnedFd>) {
        self.0.write_all(format!("{line}\r\n").as_bytes()).unwrap();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(8))];
        let (mut bytes, mut control) = ([0; 1024], RecvAncillaryBuffer::new(&mut space));
        let slices = &mut [IoSliceMut::new(&mut bytes)];
        let received = recvmsg(&self.0, slices, &mut control, RecvFlags::CMSG_CLOEXEC).unwrap();
        let files = control.drain().flat_map(|message| match message {
            RecvAncillaryMessage::ScmRights(files) => files.collect(),
            _ => Vec::new(),
        });
        let reply = String::from_utf8_lossy(&bytes[..received.bytes]);
        (reply.trim_end().to_owned(), files.collect())
    }
}

/// What the server hands over.
pub struct Grant {
    pub wire: Wire,
    pub owner: Owner,
    pub arena: File,
    pub lifeline: File,
}

impl Grant {
    pub fn new(site: &Site, user: &str) -> Self {
        Self::at(&site.socket(), user).unwrap()
    }

    /// The error is the server's refusal.
    pub fn at(socket: &Path, user: &str) -> Result<Self, String> {
        let mut wire = Wire::at(socket, user);
        let (reply, files) = wire.call(&format!("ATTACH {LAYOUT_VERSION} hidden"));
        let [arena, lifeline] = <[OwnedFd; 2]>::try_from(files).map_err(|_| reply.clone())?;
        Ok(Self {
            wire,
            owner: Owner(reply[1..].parse().unwrap()),
            arena: arena.into(),
            lifeline: lifeline.into(),
        })
    }
}

struct Unheard;

impl Observer for Unheard {
    fn changed(&self) {}
    fn grew(&self) {}
    fn awaited(&self, _: u32) {}
}

/// Checks the tenant's whole arena: every key can be found, and no block is lost or used twice.
#[track_caller]
pub fn audit(site: &Site) {
    let grant = Grant::new(site, SHOP);
    let store = hither_store::Store::attach(grant.arena.into(), grant.owner, Unheard).unwrap();
    let _open = store.open();
    assert_eq!(block_on(Transaction::new(store.clone()).audit()), Ok(()));
}
