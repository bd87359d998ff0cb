//! What a tenant's connections can see of each other.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicIsize, AtomicUsize},
    },
    time::Instant,
};

use hither_resp::Protocol;
use parking_lot::Mutex;

use super::{Tenant, waiters::Blockage};
use crate::{channels::Inbox, executor::Task, net::Accepted};

/// The parts of a connection's description that its own commands set.
#[derive(Clone, Default)]
pub(crate) struct Details {
    pub name: String,
    pub library_name: String,
    pub library_version: String,
    /// As it was given to `AUTH`.
    pub user: String,
    pub protocol: Protocol,
    /// It lives while the connection subscribes to anything.
    pub inbox: Weak<Inbox>,
}

/// The bytes that a connection held when it last sent or waited.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub total: AtomicUsize,
    /// The input buffer.
    pub input: AtomicUsize,
    /// The part of that with requests that have not been run.
    pub pending: AtomicUsize,
    /// The commands since `MULTI`, and the watches.
    pub queued: AtomicUsize,
    pub unsent: AtomicUsize,
}

/// One connection, as `CLIENT LIST` shows it and `CLIENT KILL` finds it.
pub(crate) struct Card {
    pub id: u64,
    pub ends: Accepted,
    pub opened: Instant,
    pub task: Arc<Task>,
    pub details: Mutex<Details>,
    pub keyspace: AtomicUsize,
    /// The index of its last command in the table.
    pub command: AtomicUsize,
    /// The commands queued since `MULTI`, or -1.
    pub queued: AtomicIsize,
    pub memory: Memory,
    pub blockage: Blockage,
    /// Set when it has killed itself, which takes effect after the reply.
    pub leaving: AtomicBool,
}

impl Card {
    pub fn new(id: u64, ends: Accepted, task: Arc<Task>) -> Arc<Self> {
        Arc::new(Self {
            id,
            ends,
            opened: Instant::now(),
            task,
            details: Mutex::default(),
            keyspace: AtomicUsize::new(0),
            command: AtomicUsize::new(usize::MAX),
            queued: AtomicIsize::new(-1),
            memory: Memory::default(),
            blockage: Blockage::default(),
            leaving: AtomicBool::new(false),
        })
    }
}

/// A connection's place among its tenant's, which it gives up on drop.
pub(crate) struct Seat {
    pub tenant: Arc<Tenant>,
    pub(super) id: u64,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.tenant.leave(self.id);
    }
}
