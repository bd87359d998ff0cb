//! A thread for work that would hold up a worker: slow system calls, large frees, signatures.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread,
};

use super::Signal;

type Job = Box<dyn FnOnce() + Send>;

/// Jobs run in order. Each belongs to a waiting task or carries memory that is still charged to its
/// tenant, which is what bounds the queue.
#[derive(Clone)]
pub(crate) struct Background(mpsc::Sender<Job>);

impl Background {
    /// Starts the thread, which ends when the last handle is dropped.
    pub fn start(name: &str) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let run = move || {
            jobs.into_iter()
                .for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))))
        };
        thread::Builder::new().name(name.to_owned()).spawn(run)?;
        Ok(Self(sender))
    }

    pub fn submit(&self, job: impl FnOnce() + Send + 'static) {
        let _ = self.0.send(Box::new(job));
    }

    /// Waits for the result of `job`. A panic in it goes on in the waiting task.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let done = Arc::new(Signal::default());
        let sender = done.clone();
        self.submit(move || sender.send(catch_unwind(AssertUnwindSafe(job))));
        done.receive()
            .await
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
