//! A clock that is cheap enough to read twice in every call: the processor's own counter.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

/// The counter. Subtract readings with saturation, since two cores may disagree a little.
#[inline(always)]
pub fn ticks() -> u64 {
    cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: Every x86-64 processor has this instruction, and it touches no memory.
            unsafe { std::arch::x86_64::_rdtsc() }
        }
        _ => {
            static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
            ORIGIN.elapsed().as_nanos() as u64
        }
    }
}

/// How fast the counter runs.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// With 32 bits after the binary point.
    tick_ns: u64,
}

impl Rate {
    /// The first use measures it, which takes a millisecond.
    pub fn get() -> Self {
        static RATE: LazyLock<Rate> = LazyLock::new(|| {
            let (first_ticks, first_time) = read_both();
            std::thread::sleep(Duration::from_millis(1));
            let (last_ticks, last_time) = read_both();
            let ticks = u128::from(last_ticks.saturating_sub(first_ticks).max(1));
            let tick_ns = ((last_time - first_time).as_nanos() << 32) / ticks;
            Rate {
                tick_ns: (tick_ns as u64).max(1),
            }
        });
        *RATE
    }

    #[inline]
    pub fn to_ns(self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.tick_ns)) >> 32) as u64
    }

    pub fn to_ticks(self, ns: u32) -> u64 {
        (u64::from(ns) << 32) / self.tick_ns
    }
}

/// Both clocks at one moment: the tightest of several tries, as a thread can be paused in one.
fn read_both() -> (u64, Instant) {
    let read = || {
        let (before, time, after) = (ticks(), Instant::now(), ticks());
        (after.wrapping_sub(before), before, time)
    };
    let (_, ticks, time) = (0..8).fold(read(), |tightest, _| tightest.min(read()));
    (ticks, time)
}
