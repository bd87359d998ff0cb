//! What the server pays to serve a remote read (the paper's D) and to start a call (its I).
//!
//! Each tenant has its own figures, so that none can move another's calls by skewing them.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use crate::net::Transport;

/// About one unpipelined request through the kernel, which is the most that a read is likely to cost.
const FIRST_READ_NS: u64 = 5_000;
const FIRST_START_NS: u64 = 200;
/// How long a figure from real fetches stands before other requests may replace it.
const FETCHES_STAND: Duration = Duration::from_secs(1);

/// A running estimate that one disturbed sample cannot move far.
#[derive(Debug)]
pub(super) struct Estimate(AtomicU64);

impl Estimate {
    pub const fn new(first_ns: u64) -> Self {
        Self(AtomicU64::new(first_ns))
    }

    #[inline]
    pub fn ns(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn add(&self, sample_ns: u64) {
        let before_ns = self.ns();
        let after_ns = (3 * before_ns + sample_ns.min(2 * before_ns + 16)) / 4;
        // Every worker reads this word, so it is written only for a change that matters.
        if after_ns.abs_diff(before_ns) > before_ns / 64 {
            self.0.store(after_ns, Relaxed);
        }
    }
}

#[derive(Debug)]
struct ReadCost {
    estimate: Estimate,
    /// The server's uptime in milliseconds up to which only fetches count.
    fetches_until_ms: AtomicU64,
}

/// One tenant's D for each transport, and its I.
#[derive(Debug)]
pub struct Costs {
    reads: [ReadCost; Transport::ALL.len()],
    start: Estimate,
}

impl Default for Costs {
    fn default() -> Self {
        Self {
            reads: Transport::ALL.map(|_| ReadCost {
                estimate: Estimate::new(FIRST_READ_NS),
                fetches_until_ms: AtomicU64::new(0),
            }),
            start: Estimate::new(FIRST_START_NS),
        }
    }
}

impl Costs {
    /// D: a worker's time for one fetch or commit, with its share of the system calls.
    #[inline]
    pub(crate) fn read_ns(&self, transport: Transport) -> u64 {
        self.reads[transport as usize].estimate.ns()
    }

    /// I: a worker's time from a parsed call to the sandbox.
    #[inline]
    pub(crate) fn start_ns(&self) -> u64 {
        self.start.ns()
    }

    pub(crate) fn add_start(&self, sample_ns: u64) {
        self.start.add(sample_ns);
    }

    /// Adds the cost of a request. While nothing is handed back there are no fetches to measure, so
    /// then the requests that bring calls stand in for them.
    pub(super) fn add_read(
        &self,
        transport: Transport,
        sample_ns: u64,
        is_fetch: bool,
        uptime: Duration,
    ) {
        let cost = &self.reads[transport as usize];
        if is_fetch {
            let until_ms = (uptime + FETCHES_STAND).as_millis() as u64;
            cost.fetches_until_ms.store(until_ms, Relaxed);
        } else if (uptime.as_millis() as u64) < cost.fetches_until_ms.load(Relaxed) {
            return;
        }
        cost.estimate.add(sample_ns);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_follows_its_samples_and_shrugs_off_a_pause() {
        let estimate = Estimate::new(5_000);
        (0..32).for_each(|_| estimate.add(400));
        assert!(estimate.ns().abs_diff(400) < 40, "{estimate:?}");
        estimate.add(50_000_000);
        assert!(estimate.ns() < 600, "{estimate:?}");
    }

    #[test]
    fn fetches_outrank_calls_for_a_while_and_only_on_their_transport() {
        let (costs, at) = (Costs::default(), Duration::from_millis);
        costs.add_read(Transport::Tcp, FIRST_READ_NS, true, at(0));
        for transport in [Transport::Tcp, Transport::Unix] {
            costs.add_read(transport, 100, false, at(500));
        }
        assert_eq!(costs.read_ns(Transport::Tcp), FIRST_READ_NS);
        assert!(costs.read_ns(Transport::Unix) < FIRST_READ_NS);
        costs.add_read(Transport::Tcp, 100, false, at(1500));
        assert!(costs.read_ns(Transport::Tcp) < FIRST_READ_NS);
    }
}
