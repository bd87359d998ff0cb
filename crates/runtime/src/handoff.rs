//! Hands one value from a thread to a task, which sleeps until it comes.

use std::{
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll, Waker},
};

use parking_lot::Mutex;

struct Slot<T> {
    value: Option<T>,
    is_closed: bool,
    waker: Option<Waker>,
}

/// The giving end. Dropping it wakes the task too.
pub struct Promise<T>(Weak<Mutex<Slot<T>>>);

/// The taking end: a future of the value, or of `None` if the promise was dropped.
pub struct Awaited<T>(Arc<Mutex<Slot<T>>>);

/// Makes both ends.
pub fn handoff<T>() -> (Promise<T>, Awaited<T>) {
    let slot = Arc::new(Mutex::new(Slot {
        value: None,
        is_closed: false,
        waker: None,
    }));
    (Promise(Arc::downgrade(&slot)), Awaited(slot))
}

impl<T> Promise<T> {
    /// Whether the other end still exists.
    pub fn is_wanted(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// Hands over the value, or drops it if nobody waits.
    pub fn keep(self, value: T) {
        if let Some(slot) = self.0.upgrade() {
            slot.lock().value = Some(value);
        }
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        let waker = self.0.upgrade().and_then(|slot| {
            let mut slot = slot.lock();
            slot.is_closed = true;
            slot.waker.take()
        });
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl<T> Future for Awaited<T> {
    type Output = Option<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let mut slot = self.0.lock();
        if slot.is_closed {
            return Poll::Ready(slot.value.take());
        }
        slot.waker = Some(context.waker().clone());
        Poll::Pending
    }
}
