//! Decides when a guest yields, and adds up its CPU time.
//!
//! Fuel says little about time, so running out of it only suspends the guest for a look at the
//! clock. The task yields to its scheduler when a whole slice has passed. Time spent waiting for the
//! next turn is not counted.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::Relaxed},
    task::{Context, Poll, Waker},
    time::Duration,
};

use crate::{
    Failure,
    clock::{self, Rate},
};

const SLICE_NS: u32 = 25_000;

/// The CPU time of one call, over all its attempts.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    limit_ns: u64,
    spent_ns: u64,
}

impl Budget {
    /// A budget of which nothing is spent.
    #[inline]
    pub fn new(limit: Duration) -> Self {
        Self {
            limit_ns: limit.as_nanos().try_into().unwrap_or(u64::MAX),
            spent_ns: 0,
        }
    }

    /// The time spent so far.
    #[inline]
    pub fn spent_ns(&self) -> u64 {
        self.spent_ns
    }

    /// Fails if more than the limit has been spent.
    #[inline]
    pub fn check(&self) -> Result<(), Failure> {
        if self.spent_ns <= self.limit_ns {
            return Ok(());
        }
        let limit_ms = self.limit_ns / 1_000_000;
        Err(Failure::TimeLimit { limit_ms })
    }

    pub(crate) fn spend(&mut self, ns: u64) {
        self.spent_ns += ns;
    }
}

/// What the task outside a guest shares with the host calls inside it. They never run at the same
/// time; the fields are atomic only so that the task can move between threads.
pub(crate) struct Meter {
    rate: Rate,
    slice_ticks: u64,
    slice_end: AtomicU64,
    /// When the first slice of [`Self::drive`] ended, or would have without [`Self::start_another`].
    turn_end: AtomicU64,
    /// The task's waker, during a poll of [`Self::drive`].
    waker: AtomicPtr<Waker>,
    /// Set when the guest is suspended inside [`Self::wait_for`].
    is_waiting: AtomicBool,
}

impl Meter {
    pub fn new() -> Self {
        let rate = Rate::get();
        Self {
            rate,
            slice_ticks: rate.to_ticks(SLICE_NS),
            slice_end: AtomicU64::new(0),
            turn_end: AtomicU64::new(0),
            waker: AtomicPtr::default(),
            is_waiting: AtomicBool::new(false),
        }
    }

    pub fn slice_is_over(&self) -> bool {
        clock::ticks() >= self.slice_end.load(Relaxed)
    }

    /// Whether another call may start in this turn. It gets a whole slice, so a short one never yields.
    #[inline]
    pub fn start_another(&self) -> bool {
        let now = clock::ticks();
        let has_time = now < self.turn_end.load(Relaxed);
        if has_time {
            self.slice_end.store(now + self.slice_ticks, Relaxed);
        }
        has_time
    }

    /// Runs `guest` in slices. `check` runs before a yield, and never while the guest is suspended
    /// inside [`Self::wait_for`].
    #[inline]
    pub fn drive<T>(
        &self,
        mut guest: Pin<&mut impl Future<Output = wasmtime::Result<T>>>,
        budget: &mut Budget,
        mut check: impl FnMut() -> Result<(), Failure>,
    ) -> impl Future<Output = Result<T, Failure>> {
        let mut turn_end = None;
        poll_fn(move |context| {
            let start = clock::ticks();
            let slice_end = start + self.slice_ticks;
            self.slice_end.store(slice_end, Relaxed);
            self.turn_end
                .store(*turn_end.get_or_insert(slice_end), Relaxed);
            let waker = std::ptr::from_ref(context.waker());
            self.waker.store(waker.cast_mut(), Relaxed);
            let poll = loop {
                // With the task's own waker, each look at the clock would schedule the task again.
                let poll = guest.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                if poll.is_ready() || self.is_waiting.load(Relaxed) || self.slice_is_over() {
                    break poll;
                }
            };
            budget.spend(self.rate.to_ns(clock::ticks().saturating_sub(start)));
            if let Poll::Ready(result) = poll {
                return Poll::Ready(result.map_err(Failure::caught));
            }
            budget.check()?;
            if !self.is_waiting.swap(false, Relaxed) {
                check()?;
                context.waker().wake_by_ref();
            }
            Poll::Pending
        })
    }

    /// Awaits a future that arranges its own waking. Also returns whether the task yielded.
    ///
    /// # Safety
    /// The result must be polled only from within the guest of this meter's [`Self::drive`].
    pub async unsafe fn wait_for<T>(&self, future: impl Future<Output = T>) -> (T, bool) {
        let mut future = pin!(future);
        let mut yielded = false;
        poll_fn(|_| {
            // SAFETY: `drive` is being polled further up, and stored the waker that it borrows.
            let waker = unsafe { &*self.waker.load(Relaxed) };
            let poll = future.as_mut().poll(&mut Context::from_waker(waker));
            self.is_waiting.store(poll.is_pending(), Relaxed);
            yielded |= poll.is_pending();
            poll.map(|output| (output, yielded))
        })
        .await
    }

    /// Suspends the guest if its slice is over.
    pub async fn pace(&self) {
        let mut is_due = self.slice_is_over();
        poll_fn(|_| match std::mem::take(&mut is_due) {
            true => Poll::Pending,
            false => Poll::Ready(()),
        })
        .await;
    }
}
