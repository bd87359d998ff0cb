//! Finding out whether each worker still runs its tasks, by giving it an empty one. A worker has at
//! most one of these, and none unless somebody asks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::executor::{Executor, Share};

/// Anybody may ask, without a login.
const PROBE_EVERY: Duration = Duration::from_secs(1);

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
        executor.spawn(self.share.clone(), |_| async move {
            *last.lock() = Some((made, true));
        });
    }
}
