//! A thread for work that cannot yield and would stall a worker, such as unmapping memory.

use std::{
    io,
    ops::{Deref, DerefMut},
    sync::mpsc::{self, SyncSender, TrySendError},
};

use hither_limits::functions::BACKGROUND_JOBS;

type Job = Box<dyn FnOnce() + Send>;

/// A handle on the thread, which ends when the last handle is gone.
#[derive(Clone)]
pub struct Background(SyncSender<Job>);

impl Background {
    pub(crate) fn start(name: &str) -> io::Result<Self> {
        let (sender, jobs) = mpsc::sync_channel::<Job>(BACKGROUND_JOBS);
        let thread = std::thread::Builder::new().name(name.to_owned());
        thread.spawn(move || jobs.into_iter().for_each(|job| job()))?;
        Ok(Self(sender))
    }

    /// Runs `job` on the thread, or here if the thread has fallen too far behind.
    pub(crate) fn run(&self, job: impl FnOnce() + Send + 'static) {
        if let Err(TrySendError::Full(job) | TrySendError::Disconnected(job)) =
            self.0.try_send(Box::new(job))
        {
            job();
        }
    }

    /// Drops `garbage` on the thread.
    pub fn discard(&self, garbage: impl Send + 'static) {
        self.run(move || drop(garbage));
    }

    pub(crate) fn adopt<T: Send>(&self, value: T) -> Bulky<T> {
        Bulky {
            value: Some(value),
            background: self.clone(),
        }
    }
}

/// A value that is dropped in the background.
pub(crate) struct Bulky<T: Send + 'static> {
    value: Option<T>,
    background: Background,
}

impl<T: Send> Deref for Bulky<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.as_ref().expect("only dropping takes the value")
    }
}

impl<T: Send> DerefMut for Bulky<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("only dropping takes the value")
    }
}

impl<T: Send> Drop for Bulky<T> {
    fn drop(&mut self) {
        self.background.discard(self.value.take());
    }
}
