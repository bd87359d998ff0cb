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
/// Connections that have made way hold some of the reserved descriptors until their tasks next run.
const MOST_LEAVING: usize = 4;

pub(crate) struct Capacity {
    pub most_connections: usize,
    open: AtomicUsize,
    logged_in: AtomicUsize,
    /// By id, and so from the oldest on.
    anonymous: Mutex<BTreeMap<u64, Arc<Task>>>,
    next_id: AtomicU64,
    refused: AtomicU64,
}

impl Capacity {
    /// Raises the limit on open files as far as the process may, and leaves `other_files` alone.
    pub fn new(workers: usize, other_files: usize) -> Arc<Self> {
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
        let spare = files.saturating_sub(RESERVED_FILES + FILES_PER_WORKER * workers + other_files);
        Arc::new(Self {
            most_connections: spare.max(OPERATOR_CONNECTIONS),
            open: AtomicUsize::new(0),
            logged_in: AtomicUsize::new(0),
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
            is_logged_in: false,
            id: self.next_id.fetch_add(1, Relaxed),
        })
    }

    /// Claims a descriptor that is no connection: an arena's file, or an attached client's pidfd.
    pub fn claim(self: &Arc<Self>, is_operator: bool) -> Result<Ticket, &'static str> {
        let ticket = self
            .admit()
            .and_then(|mut ticket| ticket.log_in(is_operator).then_some(ticket));
        ticket
            .ok_or("ERR max number of clients reached: the server has no file descriptor to spare")
    }

    pub fn close_oldest_anonymous(&self) -> bool {
        let oldest = self.anonymous.lock().pop_first();
        oldest.map(|(_, task)| task.cancel()).is_some()
    }

    /// Whether connections that were told to make way still hold descriptors that are needed.
    pub fn is_overfull(&self) -> bool {
        self.open() >= self.most_connections + MOST_LEAVING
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
    is_logged_in: bool,
    pub id: u64,
}

impl Ticket {
    /// Makes the connection one that may have to give way.
    pub fn set_anonymous(&mut self, task: &Arc<Task>) {
        self.log_out();
        let mut anonymous = self.capacity.anonymous.lock();
        anonymous.insert(self.id, task.clone());
        if anonymous.len() > ANONYMOUS_CONNECTIONS {
            drop(anonymous);
            self.capacity.close_oldest_anonymous();
        }
    }

    /// Makes it one that stays, unless it is a tenant's and would take one of the operator's.
    pub fn log_in(&mut self, is_operator: bool) -> bool {
        let Capacity {
            logged_in,
            most_connections,
            anonymous,
            ..
        } = &*self.capacity;
        let one_more = |count: usize| {
            (is_operator || count + OPERATOR_CONNECTIONS < *most_connections).then_some(count + 1)
        };
        if !self.is_logged_in && logged_in.fetch_update(Relaxed, Relaxed, one_more).is_ok() {
            self.is_logged_in = true;
            anonymous.lock().remove(&self.id);
        }
        self.is_logged_in
    }

    fn log_out(&mut self) {
        if std::mem::take(&mut self.is_logged_in) {
            self.capacity.logged_in.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.log_out();
        self.capacity.anonymous.lock().remove(&self.id);
        self.capacity.open.fetch_sub(1, Relaxed);
    }
}
