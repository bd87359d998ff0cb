//! The threads that wait for compilers. Tenants take turns, and each has at most one module
//! compiling, so a flood of loads from one tenant occupies one thread.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    io,
    sync::Arc,
};

use hither_limits::functions::QUEUED_LOADS;
use parking_lot::{Condvar, Mutex, MutexGuard};

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it ends the threads once they finish what they are doing.
pub struct CompileQueue(Arc<Shared>);

#[derive(Default)]
struct Shared {
    lanes: Mutex<Lanes>,
    changed: Condvar,
}

#[derive(Default)]
struct Lanes {
    /// The waiting jobs of every tenant that has a job waiting or running.
    jobs: HashMap<u64, VecDeque<Job>>,
    /// The tenants with a job waiting and none running.
    turns: VecDeque<u64>,
    is_closed: bool,
}

impl CompileQueue {
    pub fn start(threads: usize) -> io::Result<Self> {
        let queue = Self(Arc::default());
        for _ in 0..threads {
            let (shared, thread) = (queue.0.clone(), std::thread::Builder::new());
            thread
                .name("compiler".to_owned())
                .spawn(move || shared.serve())?;
        }
        Ok(queue)
    }

    /// Queues a job, or returns false if the tenant has too many waiting.
    pub fn submit(&self, tenant: u64, job: impl FnOnce() + Send + 'static) -> bool {
        let lanes = &mut *self.0.lanes.lock();
        match lanes.jobs.entry(tenant) {
            Entry::Occupied(lane) if lane.get().len() == QUEUED_LOADS => return false,
            Entry::Occupied(lane) => lane.into_mut().push_back(Box::new(job)),
            Entry::Vacant(lane) => {
                lane.insert(VecDeque::from([Box::new(job) as Job]));
                lanes.turns.push_back(tenant);
                self.0.changed.notify_one();
            }
        }
        true
    }
}

impl Drop for CompileQueue {
    fn drop(&mut self) {
        self.0.lanes.lock().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn serve(&self) {
        let mut lanes = self.lanes.lock();
        while !lanes.is_closed {
            let Some(tenant) = lanes.turns.pop_front() else {
                self.changed.wait(&mut lanes);
                continue;
            };
            if let Some(job) = lanes.jobs.get_mut(&tenant).and_then(VecDeque::pop_front) {
                MutexGuard::unlocked(&mut lanes, job);
            }
            if lanes.jobs.get(&tenant).is_some_and(|lane| !lane.is_empty()) {
                lanes.turns.push_back(tenant);
            } else {
                lanes.jobs.remove(&tenant);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_flood_from_one_tenant_is_bounded_and_holds_up_no_other() {
        let queue = CompileQueue::start(2).unwrap();
        let ((finish, finished), (report, reports)) = (channel::<()>(), channel());
        let reporting = |number| {
            let report = report.clone();
            move || report.send(number).unwrap()
        };
        let started = reporting(0);
        assert!(queue.submit(1, move || {
            started();
            finished.recv().unwrap();
        }));
        assert_eq!(reports.recv(), Ok(0));
        assert!((1..=QUEUED_LOADS).all(|number| queue.submit(1, reporting(number))));
        assert!(!queue.submit(1, reporting(0)));

        assert!(queue.submit(2, reporting(1000)));
        assert_eq!(reports.recv(), Ok(1000));
        finish.send(()).unwrap();
        assert!(reports.iter().take(QUEUED_LOADS).eq(1..=QUEUED_LOADS));
    }
}
