//! A claim on the workers' time.
//!
//! A share's virtual time is its time used, divided by its weight. Every margin is given in real
//! time and divided likewise, so weights of 100 and 300 behave as 1 and 3 do.

use std::{
    sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

/// How much of a running share's time another may have saved up. It is the credit that lets a
/// tenant which pauses between requests get its due, and run first when it comes back.
const CREDIT_NS: u64 = 4_000_000;

#[derive(Debug)]
pub(crate) struct Share {
    pub(super) id: usize,
    /// The worker that its tasks prefer.
    pub home: usize,
    weight: AtomicU32,
    virtual_ns: AtomicU64,
    used_ns: AtomicU64,
    /// The virtual time by which it will have earned what it has borrowed.
    earned_ns: AtomicU64,
}

impl Share {
    pub(super) fn new(id: usize, home: usize, weight: u32) -> Self {
        Self {
            id,
            home,
            weight: weight.into(),
            virtual_ns: AtomicU64::new(0),
            used_ns: AtomicU64::new(0),
            earned_ns: AtomicU64::new(0),
        }
    }

    /// Returns whether that is a change.
    pub(super) fn set_weight(&self, weight: u32) -> bool {
        self.weight.swap(weight, Relaxed) != weight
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
        self.virtual_ns.fetch_add(self.weigh(time_ns), Relaxed);
    }

    /// Real time as this share's virtual time.
    pub(super) fn weigh(&self, time_ns: u64) -> u64 {
        match u64::from(self.weight.load(Relaxed)) {
            0 | 1 => time_ns,
            weight => (time_ns + weight / 2) / weight,
        }
    }

    pub(super) fn virtual_ns(&self) -> u64 {
        self.virtual_ns.load(Relaxed)
    }

    /// As this share starts to run, moves up the `floor` below which no other's time may lie. It
    /// moves in steps, since all workers read it.
    pub(super) fn raise(&self, floor: &AtomicU64) {
        let credit_ns = self.weigh(CREDIT_NS);
        let floor_ns = self.virtual_ns().saturating_sub(credit_ns);
        if floor_ns > floor.load(Relaxed) + credit_ns / 32 {
            floor.fetch_max(floor_ns, Relaxed);
        }
    }

    /// Forfeits the time that was not used, beyond the credit, and returns the virtual time.
    pub(super) fn catch_up(&self, floor_ns: u64) -> u64 {
        match self.virtual_ns() {
            now_ns if now_ns >= floor_ns => now_ns,
            _ => self.virtual_ns.fetch_max(floor_ns, Relaxed).max(floor_ns),
        }
    }

    /// Bills time that was spent away from the workers, and that the share has yet to earn.
    pub(super) fn borrow(&self, time: Duration, floor_ns: u64) {
        self.bill(time);
        self.earned_ns.fetch_max(floor_ns, Relaxed);
        self.earned_ns
            .fetch_add(self.weigh(time.as_nanos() as u64), Relaxed);
    }

    pub(super) fn owes_more_than(&self, time: Duration, floor_ns: u64) -> bool {
        self.earned_ns.load(Relaxed) > floor_ns + self.weigh(time.as_nanos() as u64)
    }

    pub(super) fn forgive(&self) {
        self.earned_ns.store(0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn borrowed_time_is_earned_by_weight_as_others_run() {
        let second = Duration::from_secs(1);
        let [light, heavy] = [1, 4].map(|weight| Share::new(0, 0, weight));
        for share in [&light, &heavy] {
            share.borrow(2 * second, 0);
            share.borrow(3 * second, 0);
            assert!(share.owes_more_than(second, 999_000_000));
            assert_eq!(share.used(), 5 * second);
        }
        assert!(!heavy.owes_more_than(second, 1_000_000_000));
        assert!(light.owes_more_than(second, 3_999_000_000));
        assert!(!light.owes_more_than(second, 4_000_000_000));
    }
}
