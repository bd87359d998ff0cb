//! A claim on the workers' time.

use std::{
    sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

/// How far behind the front a share may fall. It is the credit that lets a tenant which pauses
/// between requests get its due, and run first when it comes back.
const CREDIT_NS: u64 = 4_000_000;

#[derive(Debug)]
pub(crate) struct Share {
    pub(super) id: usize,
    /// The worker that its tasks prefer.
    pub(super) home: usize,
    weight: AtomicU32,
    virtual_ns: AtomicU64,
    used_ns: AtomicU64,
}

impl Share {
    pub(super) fn new(id: usize, home: usize, weight: u32) -> Self {
        Self {
            id,
            home,
            weight: weight.into(),
            virtual_ns: AtomicU64::new(0),
            used_ns: AtomicU64::new(0),
        }
    }

    pub fn set_weight(&self, weight: u32) {
        self.weight.store(weight, Relaxed);
    }

    /// All the time spent for this share.
    pub fn used(&self) -> Duration {
        Duration::from_nanos(self.used_ns.load(Relaxed))
    }

    /// Counts time that was spent away from the workers. It delays no task, since it took no
    /// worker's time.
    pub fn bill(&self, time: Duration) {
        self.used_ns.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    /// Counts a worker's time.
    pub(super) fn charge(&self, time_ns: u64) {
        self.used_ns.fetch_add(time_ns, Relaxed);
        let weight = self.weight.load(Relaxed).max(1);
        self.virtual_ns
            .fetch_add(time_ns.div_ceil(weight.into()), Relaxed);
    }

    pub(super) fn virtual_ns(&self) -> u64 {
        self.virtual_ns.load(Relaxed)
    }

    /// Forfeits the time that was not used, beyond the credit, and returns the virtual time.
    pub(super) fn catch_up(&self, front_ns: u64) -> u64 {
        let floor_ns = front_ns.saturating_sub(CREDIT_NS);
        match self.virtual_ns() {
            now_ns if now_ns >= floor_ns => now_ns,
            _ => self.virtual_ns.fetch_max(floor_ns, Relaxed).max(floor_ns),
        }
    }
}
