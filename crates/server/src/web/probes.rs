//! Finding out whether each worker still runs its tasks, by giving it an empty one. A worker has at
//! most one of these, and none unless somebody asks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::executor::{Executor, Share, sleep};

/// Anybody may ask, without a login.
const PROBE_EVERY: Duration = Duration::from_secs(1);
/// How soon a task that another worker has taken goes back to its own.
const RETURN_AFTER: Duration = Duration::from_millis(100);

struct Probe {
    share: Arc<Share>,
    /// When its last task was made, and whether that has run.
    last: Arc<Mutex<Option<(Instant, bool)>>>,
}

pub(super) struct Probes(Vec<Probe>);

impl Probes {
    pub fn new(executor: &Executor) -> Self {
        // Each new share prefers the next worker.
        let probe = |_| Probe {
            share: executor.share(1),
            last: Arc::default(),
        };
        Self((0..executor.workers()).map(probe).collect())
    }

    pub fn longest_wait(&self, executor: &Arc<Executor>) -> Duration {
        let waits = self.0.iter().map(|probe| {
            let last = *probe.last.lock();
            match last {
                Some((made, false)) => return made.elapsed(),
                Some((made, true)) if made.elapsed() < PROBE_EVERY => {}
                _ => probe.send(executor),
            }
            Duration::ZERO
        });
        waits.max().unwrap_or_default()
    }
}

impl Probe {
    fn send(&self, executor: &Arc<Executor>) {
        let (last, made) = (self.last.clone(), Instant::now());
        *last.lock() = Some((made, false));
        let (share, home) = (self.share.clone(), self.share.home);
        let turns = executor.worker(home).turns();
        executor.spawn(share.clone(), |task| async move {
            // Others go on taking the tasks of a worker that was overloaded when it got stuck.
            while task.home() != home && task.executor().worker(home).turns() == turns {
                task.join(share.clone());
                sleep(RETURN_AFTER).await;
            }
            *last.lock() = Some((made, true));
        });
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::{
            Barrier,
            atomic::{AtomicBool, Ordering::SeqCst},
        },
        thread,
    };

    use hither_store::yield_now;

    use super::*;
    use crate::{Live, executor::Options};

    /// Holds up the worker of `share` from the barrier's first meeting until its second.
    fn block(executor: &Arc<Executor>, share: &Arc<Share>) -> Arc<Barrier> {
        let barrier = Arc::new(Barrier::new(2));
        let own = barrier.clone();
        executor.spawn(share.clone(), |_| async move {
            let started = Instant::now();
            while started.elapsed() < Duration::from_millis(10) {
                yield_now().await;
            }
            own.wait();
            own.wait();
        });
        barrier.wait();
        barrier
    }

    #[test]
    fn a_stuck_worker_shows_though_another_takes_its_tasks() {
        let options = Options {
            workers: 2,
            pin: false,
            steal: true,
            busy_poll: false,
            spin_us: Live::new(0),
        };
        let executor = Executor::start(Vec::new(), options).unwrap();
        let [first, second] = [(); 2].map(|()| executor.share(1));
        let (thief, is_over) = (block(&executor, &second), Arc::new(AtomicBool::new(false)));
        for is_over in [is_over.clone(), is_over.clone()] {
            executor.spawn(first.clone(), |_| async move {
                while !is_over.load(SeqCst) {
                    yield_now().await;
                }
            });
        }
        let stuck = block(&executor, &first);
        is_over.store(true, SeqCst);
        thief.wait();

        let probes = Probes::new(&executor);
        probes.longest_wait(&executor);
        thread::sleep(3 * RETURN_AFTER);
        assert!(probes.longest_wait(&executor) >= 3 * RETURN_AFTER);
        stuck.wait();
        let has_recovered = (0..600).any(|_| {
            thread::sleep(RETURN_AFTER);
            probes.longest_wait(&executor).is_zero()
        });
        assert!(has_recovered);
    }
}
