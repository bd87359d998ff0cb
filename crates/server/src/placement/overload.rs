//! Whether a worker is overloaded, after ASFP's Algorithm 1, and how much it should shed.
//!
//! As there, a call is handed back only while enough other requests wait to keep the worker busy.
//! The paper's clients always have room; ours may be as busy as the server, and handing back all that
//! qualifies would then leave the worker idle while they catch up. So the share that is handed back
//! rises while the worker has no pause, and falls when it has.

use std::{cell::RefCell, time::Duration};

use crate::executor::Worker;

/// The paper's B/k: how many requests must wait behind a call.
const WAITING_REQUESTS: u64 = 16;
/// Fewer will do if, at this call's cost, they would take this long.
const WAITING_NS: u64 = 500_000;
const PERIOD: Duration = Duration::from_micros(500);
/// A longer period says no more about the present than this one.
const LONGEST_PERIOD_MS: f64 = 16.0;
/// The share of its time that a worker may be idle and still count as overloaded.
const IDLE_SHARE: f64 = 0.03;
/// How fast the share rises without a pause: from none to all in 32 ms.
const RISE_PER_MS: f64 = 1.0 / 32.0;

thread_local! {
    static THROTTLE: RefCell<Throttle> = RefCell::default();
}

#[derive(Debug, Default)]
struct Throttle {
    /// The share of the calls that qualify which is handed back.
    share: f64,
    /// Adds up `share`, so that calls that leave are spread evenly among those that stay.
    credit: f64,
    period_started: Duration,
    idle_before: Duration,
}

impl Throttle {
    /// `idle` is the worker's idle time since the server started.
    fn adjust(&mut self, uptime: Duration, idle: Duration) {
        let period = uptime.saturating_sub(self.period_started);
        if period < PERIOD {
            return;
        }
        let idle_share = idle
            .saturating_sub(self.idle_before)
            .div_duration_f64(period);
        let period_ms = (period.as_secs_f64() * 1e3).min(LONGEST_PERIOD_MS);
        let change = (1.0 - idle_share / IDLE_SHARE) * RISE_PER_MS * period_ms;
        self.share = (self.share + change).clamp(0.0, 1.0);
        (self.period_started, self.idle_before) = (uptime, idle);
    }

    fn takes_next(&mut self) -> bool {
        self.credit += self.share;
        let is_due = self.credit >= 1.0;
        self.credit = self.credit.fract();
        is_due
    }
}

/// Whether `worker`, which is this thread, should hand back a call of this cost. `behind` counts the
/// requests that wait on the call's own connection.
pub(super) fn should_shed(worker: &Worker, uptime: Duration, behind: usize, cost_ns: u64) -> bool {
    let enough = (WAITING_NS / cost_ns.max(1)).clamp(1, WAITING_REQUESTS) as usize;
    THROTTLE.with_borrow_mut(|throttle| {
        throttle.adjust(uptime, worker.idle_time());
        throttle.share > 0.0
            && (behind >= enough || behind + worker.waiting() >= enough)
            && throttle.takes_next()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs for `length_ms` with this much idle time in each millisecond, and one call that
    /// qualifies in each. Returns how many were handed back.
    fn run(throttle: &mut Throttle, length_ms: usize, idle_us: u64) -> usize {
        let step = |_: &usize| {
            let uptime = throttle.period_started + Duration::from_millis(1);
            throttle.adjust(
                uptime,
                throttle.idle_before + Duration::from_micros(idle_us),
            );
            throttle.takes_next()
        };
        (0..length_ms).filter(step).count()
    }

    #[test]
    fn a_worker_sheds_only_while_it_has_no_time_to_spare() {
        let throttle = &mut Throttle::default();
        assert_eq!(run(throttle, 1000, 100), 0);
        assert!((12..20).contains(&run(throttle, 32, 0)));
        assert_eq!(run(throttle, 100, 0), 100);
        assert!(run(throttle, 5, 500) <= 1);
        assert_eq!(run(throttle, 100, 500), 0);
    }
}
