//! A value that any thread can leave for one waiting task.

use std::{
    future::poll_fn,
    task::{Poll, Waker},
};

use parking_lot::Mutex;

pub(crate) struct Signal<T>(Mutex<(Option<T>, Option<Waker>)>);

impl<T> Default for Signal<T> {
    fn default() -> Self {
        Self(Mutex::new((None, None)))
    }
}

impl<T> Signal<T> {
    /// Leaves `value`, in place of any that has not been taken.
    pub fn send(&self, value: T) {
        let (_, waker) = std::mem::replace(&mut *self.0.lock(), (Some(value), None));
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    pub async fn receive(&self) -> T {
        poll_fn(|context| {
            let (value, waker) = &mut *self.0.lock();
            *waker = value.is_none().then(|| context.waker().clone());
            value.take().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
