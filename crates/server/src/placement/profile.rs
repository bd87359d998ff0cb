//! What one function's recent calls have cost, which lets the server hand a call back before it starts.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;

use super::costs::Estimate;

const SAMPLES: usize = 8;
/// The first calls touch cold memory, and would make a cheap function look heavy.
const FEWEST_SAMPLES: usize = 4;
/// Below this cost, recording every call would be a noticeable part of it.
const CHEAP_NS: u64 = 20_000;
/// Making and unmapping a small instance, until one has been timed.
const FIRST_INSTANCE_NS: u64 = 80_000;
/// How long a function stays on the server after a client has sent a call back. It doubles with
/// each time in a row.
const FIRST_STAY: Duration = Duration::from_millis(10);
const MOST_DOUBLINGS: u32 = 7;

/// What one attempt took.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub cost_ns: u64,
    pub reads: u64,
    /// The bytes of the values that travelled, if it ran on a client.
    pub travelled_bytes: Option<u64>,
}

#[derive(Debug, Default)]
struct History {
    costs_ns: [u64; SAMPLES],
    count: usize,
    returns: u32,
}

/// One function's record. Any worker reads it without a lock.
#[derive(Debug)]
pub struct Profile {
    history: Mutex<History>,
    least_ns: AtomicU64,
    is_steady: AtomicBool,
    reads: AtomicU64,
    travelled_bytes: AtomicU64,
    instance: Estimate,
    stays_until_ms: AtomicU64,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            history: Mutex::default(),
            least_ns: AtomicU64::new(0),
            is_steady: AtomicBool::new(false),
            reads: AtomicU64::new(0),
            travelled_bytes: AtomicU64::new(0),
            instance: Estimate::new(FIRST_INSTANCE_NS),
            stays_until_ms: AtomicU64::new(0),
        }
    }
}

impl Profile {
    /// The least that a recent call has cost, or 0. A function that is cheap now and then is never
    /// handed back unseen, and a worker that was descheduled does not make one look heavy.
    #[inline]
    pub(crate) fn cost_ns(&self) -> u64 {
        self.least_ns.load(Relaxed)
    }

    /// Whether recent calls have all cost about the same.
    #[inline]
    pub(super) fn is_steady(&self) -> bool {
        self.is_steady.load(Relaxed)
    }

    /// The keys that the latest call read.
    #[inline]
    pub(super) fn reads(&self) -> u64 {
        self.reads.load(Relaxed)
    }

    #[inline]
    pub(super) fn travelled_bytes(&self) -> u64 {
        self.travelled_bytes.load(Relaxed)
    }

    /// What it costs to stop a call midway, which spoils its instance.
    pub(super) fn instance_ns(&self) -> u64 {
        self.instance.ns()
    }

    /// Notes the time that making an instance took. Unmapping it will take about as long.
    pub(crate) fn add_instance(&self, made_ns: u64) {
        (0..4).for_each(|_| self.instance.add(2 * made_ns));
    }

    /// Adds a call. Of cheap ones that bring no news only some count, which `lot` picks.
    #[inline]
    pub(crate) fn add(&self, sample: Sample, lot: u64) {
        let least_ns = self.cost_ns();
        let is_usual = sample.cost_ns < CHEAP_NS && are_alike(least_ns, sample.cost_ns);
        if !(is_usual && self.is_steady()) || lot.is_multiple_of(64) {
            self.record(sample);
        }
    }

    fn record(&self, sample: Sample) {
        let Some(mut history) = self.history.try_lock() else {
            return;
        };
        let position = history.count % SAMPLES;
        history.costs_ns[position] = sample.cost_ns;
        history.count += 1;
        let recent = history.costs_ns[..history.count.min(SAMPLES)].iter();
        let (least_ns, most_ns) = recent.fold((u64::MAX, 0), |(least_ns, most_ns), &cost_ns| {
            (least_ns.min(cost_ns), most_ns.max(cost_ns))
        });
        if history.count >= FEWEST_SAMPLES {
            self.least_ns.store(least_ns, Relaxed);
            self.is_steady.store(are_alike(least_ns, most_ns), Relaxed);
        }
        self.reads.store(sample.reads, Relaxed);
        // The figure fades, or a function whose values were once large would never leave again.
        let faded_bytes = self.travelled_bytes() / 32 * 31;
        let bytes = sample.travelled_bytes.unwrap_or(faded_bytes);
        self.travelled_bytes.store(bytes, Relaxed);
    }

    /// Notes that a client has finished a call.
    pub(crate) fn note_finished(&self) {
        if let Some(mut history) = self.history.try_lock() {
            history.returns = 0;
        }
    }

    /// Notes that a call could not be finished on a client, so that the next ones stay for a while.
    pub(crate) fn note_returned(&self, uptime: Duration) {
        if self.may_leave(uptime) {
            let mut history = self.history.lock();
            let until = uptime + FIRST_STAY * (1 << history.returns);
            history.returns = MOST_DOUBLINGS.min(history.returns + 1);
            self.stays_until_ms.store(until.as_millis() as u64, Relaxed);
        }
    }

    pub(super) fn may_leave(&self, uptime: Duration) -> bool {
        uptime.as_millis() as u64 >= self.stays_until_ms.load(Relaxed)
    }
}

#[inline]
fn are_alike(first_ns: u64, second_ns: u64) -> bool {
    const NOISE_NS: u64 = 2_000;
    first_ns.max(second_ns) <= 2 * first_ns.min(second_ns) + NOISE_NS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(profile: &Profile, cost_ns: u64) {
        let sample = Sample {
            cost_ns,
            reads: 2,
            travelled_bytes: None,
        };
        profile.add(sample, 1);
    }

    #[test]
    fn a_function_turns_heavy_after_a_run_of_heavy_calls_and_cheap_at_once() {
        let profile = Profile::default();
        add(&profile, 1_000_000);
        assert_eq!(profile.cost_ns(), 0);
        (1..FEWEST_SAMPLES).for_each(|_| add(&profile, 300));
        for _ in 0..SAMPLES {
            assert_eq!(profile.cost_ns(), 300);
            add(&profile, 1_000_000);
        }
        assert_eq!((profile.cost_ns(), profile.is_steady()), (1_000_000, true));
        add(&profile, 300);
        assert_eq!((profile.cost_ns(), profile.is_steady()), (300, false));
    }

    #[test]
    fn a_function_that_keeps_coming_back_stays_longer_each_time() {
        let (profile, at) = (Profile::default(), Duration::from_millis);
        profile.note_returned(at(0));
        // Calls that were already on their way do not count again.
        profile.note_returned(at(5));
        assert!(!profile.may_leave(at(9)) && profile.may_leave(at(10)));
        profile.note_returned(at(10));
        assert!(!profile.may_leave(at(29)) && profile.may_leave(at(30)));
        profile.note_finished();
        profile.note_returned(at(30));
        assert!(profile.may_leave(at(40)));
    }
}
