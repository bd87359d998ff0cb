//! The workers, and how they share their time.
//!
//! A task is one connection or one tenant's upkeep. Each belongs to a [`Share`], which has one
//! virtual clock for all workers: its time used, divided by its weight. A worker always runs the
//! share whose clock is furthest behind, so more connections buy no more time. This module knows
//! nothing of commands or tenants.

mod background;
mod device;
mod queue;
mod share;
mod signal;
mod task;
mod timer;
mod worker;

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub(crate) use self::{
    background::Background,
    device::Device,
    share::Share,
    signal::Signal,
    task::{Readiness, Task},
    timer::{sleep, within},
    worker::Worker,
};

/// How the workers run.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub workers: usize,
    pub pin: bool,
    pub steal: bool,
    pub busy_poll: bool,
    pub spin_us: crate::Live<u32>,
}

pub(crate) struct Executor {
    options: Options,
    workers: Vec<Worker>,
    started: Instant,
    /// The earliest virtual time with which a share may come back from a pause. Workers that do not
    /// steal cannot even out their shares, so then each has its own.
    floor_ns: Vec<AtomicU64>,
    next_home: AtomicUsize,
}

impl Executor {
    /// Starts the workers, which run for as long as the process does. Each takes one of `devices`,
    /// if there are any.
    pub fn start(devices: Vec<Box<dyn Device>>, options: Options) -> io::Result<Arc<Self>> {
        let made = (0..options.workers).map(|_| Worker::new());
        let (workers, polls): (Vec<_>, Vec<_>) = made.collect::<io::Result<_>>()?;
        let floors = if options.steal { 1 } else { options.workers };
        let executor = Arc::new(Self {
            options,
            workers,
            started: Instant::now(),
            floor_ns: (0..floors).map(|_| AtomicU64::new(0)).collect(),
            next_home: AtomicUsize::new(0),
        });
        let mut devices = devices.into_iter();
        for (index, poll) in polls.into_iter().enumerate() {
            worker::spawn(executor.clone(), index, poll, devices.next())?;
        }
        Ok(executor)
    }

    /// A new share. Each prefers the worker after the last one's.
    pub fn share(&self, weight: u32) -> Arc<Share> {
        let id = self.next_home.fetch_add(1, Relaxed);
        Arc::new(Share::new(id, id % self.workers.len(), weight))
    }

    /// Gives a share another weight. The others start level with it, since a lead that was a moment
    /// at the old weights could be seconds at the new.
    pub fn set_weight(&self, share: &Share, weight: u32) {
        if share.set_weight(weight) {
            self.floor_ns(share.home)
                .fetch_max(share.virtual_ns(), Relaxed);
        }
    }

    /// Starts the future that `make` builds for its own task.
    pub fn spawn<F>(
        self: &Arc<Self>,
        share: Arc<Share>,
        make: impl FnOnce(Arc<Task>) -> F,
    ) -> Arc<Task>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let task = Task::new(self.clone(), share);
        task.start(Box::pin(make(task.clone())));
        task
    }

    pub fn worker(&self, index: usize) -> &Worker {
        &self.workers[index]
    }

    pub fn workers(&self) -> usize {
        self.workers.len()
    }

    /// How many tasks have moved to another worker.
    pub fn steals(&self) -> u64 {
        self.workers.iter().map(Worker::steals).sum()
    }

    pub fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    /// What [`Self::uptime`] was at `moment`.
    pub fn uptime_at(&self, moment: Instant) -> Duration {
        moment.saturating_duration_since(self.started)
    }

    /// Bills `share` for time that was spent away from the workers, but on their cores.
    pub fn lend(&self, share: &Share, time: Duration) {
        share.borrow(time, self.floor_ns(share.home).load(Relaxed));
    }

    /// Waits until `share` has earned, by its weight, all but `allowance` of what it was lent. Time
    /// that nobody else wants is free, so a pause of any worker ends the debt.
    pub async fn await_repayment(&self, share: &Share, allowance: Duration) {
        let pauses = || self.workers.iter().map(Worker::pauses).sum::<u64>();
        let before = pauses();
        while share.owes_more_than(allowance, self.floor_ns(share.home).load(Relaxed)) {
            sleep(Duration::from_millis(10)).await;
            if pauses() != before || self.workers.iter().any(Worker::is_idle) {
                share.forgive();
            }
        }
    }

    fn floor_ns(&self, worker: usize) -> &AtomicU64 {
        self.floor_ns.get(worker).unwrap_or(&self.floor_ns[0])
    }
}
