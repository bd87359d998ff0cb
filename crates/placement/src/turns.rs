//! How calls share a process's cores.
//!
//! No more compute at a time than there are cores, first come first served, so that each ends soon
//! after it has read and the sockets are polled between their slices. A call that waits for data
//! gives up its turn, and a long one gives it up every few milliseconds.

use std::{
    pin::pin,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use tokio::sync::{Semaphore, SemaphorePermit};

/// A wait this long means that the process has no time to spare.
const LONG_WAIT: Duration = Duration::from_millis(250);
/// How long a line may stand still before those in it stop waiting.
const PATIENCE: Duration = Duration::from_millis(100);

/// A line for something of which there are only so many.
pub(crate) struct Line {
    permits: Semaphore,
    waiting: AtomicUsize,
    /// Counts the signs that holders are being polled.
    steps: AtomicU64,
    latest_wait_us: AtomicU64,
}

/// Leave to go on, with a permit or for want of any movement without one.
pub(crate) struct Place<'a>(&'a Line, Option<SemaphorePermit<'a>>);

impl Place<'_> {
    /// Tells those who wait that a holder is getting on. One without a permit frees none when it
    /// ends, so it must not keep them hoping.
    pub fn step(&self) {
        if self.1.is_some() {
            self.0.steps.fetch_add(1, Relaxed);
        }
    }

    /// Whether others wait for this permit.
    pub fn is_wanted(&self) -> bool {
        self.1.is_some() && self.0.is_wanted()
    }
}

struct Waiting<'a>(&'a AtomicUsize);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Line {
    pub fn new(permits: usize) -> Self {
        Self {
            permits: Semaphore::new(permits),
            waiting: AtomicUsize::new(0),
            steps: AtomicU64::new(0),
            latest_wait_us: AtomicU64::new(0),
        }
    }

    /// Waits for a permit, but goes on without if nothing moves for a while: the holders may be futures
    /// that their application has stopped polling until this call is done.
    pub async fn enter(&self) -> Place<'_> {
        let permit = match self.permits.try_acquire() {
            Ok(permit) => Some(permit),
            Err(_) => Box::pin(self.wait()).await,
        };
        let place = Place(self, permit);
        place.step();
        place
    }

    async fn wait(&self) -> Option<SemaphorePermit<'_>> {
        if self.waiting.fetch_add(1, Relaxed) == 0 {
            self.latest_wait_us.store(0, Relaxed);
        }
        let (_waiting, started) = (Waiting(&self.waiting), Instant::now());
        let mut permit = pin!(self.permits.acquire());
        loop {
            let steps = self.steps.load(Relaxed);
            let outcome = tokio::time::timeout(PATIENCE, permit.as_mut()).await;
            if outcome.is_ok() || self.steps.load(Relaxed) == steps {
                let waited_us = started.elapsed().as_micros() as u64;
                self.latest_wait_us.store(waited_us, Relaxed);
                return outcome.ok()?.ok();
            }
        }
    }

    fn is_wanted(&self) -> bool {
        self.waiting.load(Relaxed) > 0
    }

    pub fn is_long(&self) -> bool {
        self.is_wanted() && u128::from(self.latest_wait_us.load(Relaxed)) > LONG_WAIT.as_micros()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_that_is_never_polled_stops_nobody_even_while_others_run() {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build();
        runtime.unwrap().block_on(async {
            let line = Line::new(1);
            let (_neglected, running) = (line.enter().await, line.enter().await);
            let keep_running = async {
                loop {
                    running.step();
                    tokio::time::sleep(PATIENCE / 100).await;
                }
            };
            tokio::select! {
                place = line.enter() => assert!(place.1.is_none()),
                _ = tokio::time::timeout(600 * PATIENCE, keep_running) => panic!("it still waits"),
            }
        });
    }
}
