//! A thread for work that would hold up a worker: slow system calls, large frees, signatures.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{
            AtomicUsize,
            Ordering::{Acquire, Relaxed, Release},
        },
        mpsc,
    },
    thread,
};

use super::Signal;

type Job = Box<dyn FnOnce() + Send>;

/// Jobs run in order. Each belongs to a waiting task or carries memory that is still charged to its
/// tenant, which is what bounds the queue.
#[derive(Clone)]
pub(crate) struct Background {
    jobs: mpsc::Sender<Job>,
    unfinished: Arc<AtomicUsize>,
}

impl Background {
    /// Starts the thread, which ends when the last handle is dropped.
    pub fn start(name: &str) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let unfinished = Arc::new(AtomicUsize::new(0));
        let count = unfinished.clone();
        let run = move || {
            for job in jobs {
                let _ = catch_unwind(AssertUnwindSafe(job));
                count.fetch_sub(1, Release);
            }
        };
        thread::Builder::new().name(name.to_owned()).spawn(run)?;
        Ok(Self {
            jobs: sender,
            unfinished,
        })
    }

    pub fn submit(&self, job: impl FnOnce() + Send + 'static) {
        self.unfinished.fetch_add(1, Relaxed);
        let _ = self.jobs.send(Box::new(job));
    }

    /// Waits for the jobs that have been submitted so far, and returns whether there were any.
    pub async fn catch_up(&self) -> bool {
        let is_behind = self.unfinished.load(Acquire) > 0;
        if is_behind {
            self.run(|| ()).await;
        }
        is_behind
    }

    /// Waits for the result of `job`. A panic in it goes on in the waiting task. If that task ends
    /// before the job's turn comes, the job is only dropped.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let done = Arc::new(Signal::default());
        let waiter = Arc::downgrade(&done);
        self.submit(move || {
            if let Some(waiter) = waiter.upgrade() {
                waiter.send(catch_unwind(AssertUnwindSafe(job)));
            }
        });
        done.receive()
            .await
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
