//! How the process's file descriptors are shared out.
//!
//! Connections that have not logged in give way to newer ones, and tenants leave a few for the
//! operator, so no client can keep another out by holding connections open.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use hither_limits::connections::{ANONYMOUS_CONNECTIONS, OPERATOR_CONNECTIONS, RESERVED_FILES};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::executor::Task;

/// A worker has its poller twice, and a bell.
const FILES_PER_WORKER: usize = 3;

pub(crate) struct Capacity {
    pub most_connections: usize,
    open: AtomicUsize,
    /// By id, and so from the oldest on.
    anonymous: Mutex<BTreeMap<u64, Arc<Task>>>,
    next_id: AtomicU64,
    refused: AtomicU64,
}

impl Capacity {
    /// Raises the limit on open files as far as the process may.
    pub fn new(workers: usize) -> Arc<Self> {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        );
        let files = getrlimit(Resource::Nofile)
            .current
            .map_or(usize::MAX, |files| files as usize);
        let spare = files.saturating_sub(RESERVED_FILES + FILES_PER_WORKER * workers);
        Arc::new(Self {
            most_connections: spare.max(OPERATOR_CONNECTIONS),
            open: AtomicUsize::new(0),
            anonymous: Mutex::default(),
            next_id: AtomicU64::new(1),
            refused: AtomicU64::new(0),
        })
    }

    /// Counts a new connection in, if there is room or an anonymous one can make way.
    pub fn admit(self: &Arc<Self>) -> Option<Ticket> {
        if self.open() >= self.most_connections && !self.close_oldest_anonymous() {
            self.refused.fetch_add(1, Relaxed);
            return None;
        }
        self.open.fetch_add(1, Relaxed);
        Some(Ticket {
            capacity: self.clone(),
            id: self.next_id.fetch_add(1, Relaxed),
        })
    }

    pub fn close_oldest_anonymous(&self) -> bool {
        let oldest = self.anonymous.lock().pop_first();
        oldest.map(|(_, task)| task.cancel()).is_some()
    }

    /// Whether one more of a tenant's connections would still leave the operator's share free.
    pub fn has_room_for_tenant(&self) -> bool {
        let logged_in = self.open().saturating_sub(self.anonymous.lock().len());
        logged_in + OPERATOR_CONNECTIONS < self.most_connections
    }

    pub fn open(&self) -> usize {
        self.open.load(Relaxed)
    }

    pub fn refused(&self) -> u64 {
        self.refused.load(Relaxed)
    }
}

/// One connection's claim on a file descriptor.
pub(crate) struct Ticket {
    capacity: Arc<Capacity>,
    pub id: u64,
}

impl Ticket {
    /// Makes the connection one that may have to give way.
    pub fn set_anonymous(&self, task: &Arc<Task>) {
        let mut anonymous = self.capacity.anonymous.lock();
        anonymous.insert(self.id, task.clone());
        if anonymous.len() > ANONYMOUS_CONNECTIONS {
            drop(anonymous);
            self.capacity.close_oldest_anonymous();
        }
    }

    pub fn set_logged_in(&self) {
        self.capacity.anonymous.lock().remove(&self.id);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.set_logged_in();
        self.capacity.open.fetch_sub(1, Relaxed);
    }
}
