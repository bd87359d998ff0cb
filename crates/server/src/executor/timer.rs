//! Waiting for a time. Each worker has its own timers, and sleeps until the first.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    pin::pin,
    sync::Arc,
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

type Key = (Instant, u64);

/// Only its worker adds to these, but a task that has moved on removes its own from elsewhere.
#[derive(Default)]
pub(super) struct Timers(Mutex<(BTreeMap<Key, Waker>, u64)>);

impl Timers {
    pub fn of_this_thread() -> Arc<Self> {
        thread_local! {
            static TIMERS: Arc<Timers> = Arc::default();
        }
        TIMERS.with(Arc::clone)
    }

    pub fn add(&self, deadline: Instant, waker: Waker) -> Key {
        let (waiting, serial) = &mut *self.0.lock();
        *serial += 1;
        waiting.insert((deadline, *serial), waker);
        (deadline, *serial)
    }

    pub fn time_left(&self) -> Option<Duration> {
        let first = self.0.lock().0.first_key_value()?.0.0;
        Some(first.saturating_duration_since(Instant::now()))
    }

    /// Wakes the tasks that are due, though only so many at once as will not hold up the worker.
    pub fn fire(&self, now: Instant) {
        for _ in 0..128 {
            let mut timers = self.0.lock();
            let Some(due) = timers.0.first_entry().filter(|first| first.key().0 <= now) else {
                return;
            };
            let waker = due.remove();
            drop(timers);
            waker.wake();
        }
    }
}

struct Armed(Arc<Timers>, Key);

impl Drop for Armed {
    fn drop(&mut self) {
        self.0.0.lock().0.remove(&self.1);
    }
}

/// The result of `future`, unless it takes longer than `limit`. It must run on a worker.
pub(crate) async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let (deadline, mut future, mut armed) = (Instant::now() + limit, pin!(future), None);
    poll_fn(|context| {
        if let Poll::Ready(result) = future.as_mut().poll(context) {
            return Poll::Ready(Some(result));
        }
        if Instant::now() >= deadline {
            return Poll::Ready(None);
        }
        armed.get_or_insert_with(|| {
            let timers = Timers::of_this_thread();
            let key = timers.add(deadline, context.waker().clone());
            Armed(timers, key)
        });
        Poll::Pending
    })
    .await
}

pub(crate) async fn sleep(time: Duration) {
    within(time, std::future::pending::<()>()).await;
}
