//! The datagram transport: packets in and out for connections that have asked for a token.
//!
//! A token is a second way into one connection, and ends with that connection's login. Each worker's
//! [`Station`](station::Station) puts packets into their connection's [`Link`], and the connection's
//! own task runs them. So nothing here knows of commands, quotas or the journal.

mod link;
mod listen;
mod outgoing;
mod station;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use foldhash::HashMap;
use hither_datagram::{Redirect, Token, Udp, xdp};
use parking_lot::{Mutex, RwLock};

use self::link::Mailbox;
pub(crate) use self::{link::Link, listen::listen};

/// A socket that any worker may send on.
enum Endpoint {
    Udp(Udp),
    Xdp(Mutex<xdp::Sender>),
}

/// What became of a packet.
#[derive(Clone, Copy)]
enum Fate {
    Accepted,
    Repeated,
    Malformed,
    Unauthorized,
    OutsideWindow,
    Sent,
}

/// In the order of [`Fate`].
const FATES: [&str; 6] = [
    "accepted",
    "repeated",
    "malformed",
    "unauthorized",
    "outside_window",
    "sent",
];

/// What all workers share.
pub(crate) struct Datagrams {
    /// Each worker's UDP socket, and then each queue's AF_XDP socket.
    endpoints: Vec<Endpoint>,
    mailboxes: RwLock<HashMap<Token, Arc<Mailbox>>>,
    counts: [AtomicU64; FATES.len()],
    /// That of worker 0. The others' follow it.
    pub first_port: u16,
    /// As the start-up message has it.
    pub description: String,
    _redirect: Option<Redirect>,
}

impl Datagrams {
    /// How many packets have met each fate.
    pub fn counts(&self) -> [(&'static str, u64); FATES.len()] {
        std::array::from_fn(|fate| (FATES[fate], self.counts[fate].load(Relaxed)))
    }

    /// How many descriptors its sockets take.
    pub fn files(&self) -> usize {
        self.endpoints.len()
    }

    /// How many tokens are valid.
    pub fn tokens(&self) -> usize {
        self.mailboxes.read().len()
    }

    #[inline]
    fn count(&self, fate: usize, packets: usize) {
        if packets > 0 {
            self.counts[fate].fetch_add(packets as u64, Relaxed);
        }
    }
}
