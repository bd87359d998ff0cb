//! What a run measured.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::Faults;

/// The outcome of a run in which every request got the right reply.
#[derive(Clone, Debug)]
pub struct Report {
    /// From the first request to the last reply, and no less than the time that was asked for.
    pub elapsed: Duration,
    pub(crate) latencies_ns: Histogram<u64>,
    pub(crate) faults: Faults,
}

impl Report {
    pub(crate) fn new() -> Self {
        Self {
            elapsed: Duration::ZERO,
            latencies_ns: Histogram::new(3).expect("three digits are supported"),
            faults: Faults::default(),
        }
    }

    pub(crate) fn record(&mut self, latency: Duration, count: usize) {
        let recorded = (self.latencies_ns).record_n(latency.as_nanos() as u64, count as u64);
        recorded.expect("the histogram grows as needed");
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.elapsed = self.elapsed.max(other.elapsed);
        self.latencies_ns += other.latencies_ns;
        self.faults.merge(other.faults);
    }

    /// Requests answered.
    pub fn operations(&self) -> u64 {
        self.latencies_ns.len()
    }

    /// Requests answered each second.
    pub fn ops_per_second(&self) -> f64 {
        self.operations() as f64 / self.elapsed.as_secs_f64()
    }

    /// The latency that this percentage of requests did not exceed, to three digits.
    pub fn latency(&self, percentile: f64) -> Duration {
        Duration::from_nanos(self.latencies_ns.value_at_percentile(percentile))
    }
}
