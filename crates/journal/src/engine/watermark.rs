//! A number that only rises, and the tasks that wait for it to reach theirs.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    task::{Poll, Waker},
};

use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Watermark {
    level: AtomicU64,
    tickets: AtomicU64,
    /// By the level that each waits for, and its ticket.
    waiters: Mutex<BTreeMap<(u64, u64), Waker>>,
}

/// Takes a waiter's place with it, however the wait ends.
struct Place<'a>(&'a Watermark, (u64, u64));

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.waiters.lock().remove(&self.1);
    }
}

impl Watermark {
    #[inline]
    pub fn level(&self) -> u64 {
        self.level.load(SeqCst)
    }

    pub fn has_waiters(&self) -> bool {
        !self.waiters.lock().is_empty()
    }

    pub fn raise(&self, level: u64) {
        self.level.fetch_max(level, SeqCst);
        self.wake_through(level);
    }

    /// Has every waiter look again at its reasons to give up.
    pub fn wake_all(&self) {
        self.wake_through(u64::MAX);
    }

    fn wake_through(&self, level: u64) {
        let due: Vec<_> = (self.waiters.lock())
            .extract_if(..=(level, u64::MAX), |_, _| true)
            .collect();
        due.into_iter().for_each(|(_, waker)| waker.wake());
    }

    /// Waits for `level`, unless `obstacle` fails. That is called only once the waiter can be seen.
    pub async fn reach<E>(
        &self,
        level: u64,
        obstacle: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        let place = Place(self, (level, self.tickets.fetch_add(1, SeqCst)));
        poll_fn(|context| {
            if self.level() < level {
                self.waiters.lock().insert(place.1, context.waker().clone());
            }
            if self.level() >= level {
                return Poll::Ready(Ok(()));
            }
            obstacle().map_or_else(|error| Poll::Ready(Err(error)), |()| Poll::Pending)
        })
        .await
    }
}
