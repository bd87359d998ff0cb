//! One future, and what the workers need to know about it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU8, AtomicU64, AtomicUsize,
            Ordering::{AcqRel, Acquire, Relaxed, Release},
        },
    },
    task::{Context, Wake, Waker},
    time::Duration,
};

use parking_lot::Mutex;

use super::{Executor, Share};

/// In a queue, or to be put in one when its current run ends.
const WOKEN: u8 = 1;
/// Being polled, or finished for good.
const RUNNING: u8 = 2;
/// A stolen task that has rested this long goes back to the worker that its share prefers.
const HOMESICK_NS: u64 = 50_000_000;

type Boxed = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Something that has happened to a task's socket since the task last found it had not.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Readiness {
    Readable = 1,
    Writable = 2,
    /// The peer has closed its side, so a short read does not mean that there is no more to see.
    Closed = 4,
    /// Another task wants this one to look up from its socket.
    Nudged = 8,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Waiting,
    /// It has more work, or was woken while it ran.
    Yielded,
    /// It is waiting for something that sends no signal.
    Stalled,
}

pub(crate) struct Task {
    executor: Arc<Executor>,
    state: AtomicU8,
    readiness: AtomicU8,
    cancelled: AtomicBool,
    home: AtomicUsize,
    last_run_ns: AtomicU64,
    started_ns: AtomicU64,
    arrival_ns: AtomicU64,
    run_ns: AtomicU64,
    /// Time that a worker spent for it outside its runs, which the current run pays for.
    billed_ns: AtomicU64,
    /// Who pays for the current run, and who does from the next on if that is another.
    share: Mutex<(Arc<Share>, Option<Arc<Share>>)>,
    future: Mutex<Option<(Boxed, Waker)>>,
}

impl Task {
    pub(super) fn new(executor: Arc<Executor>, share: Arc<Share>) -> Arc<Self> {
        Arc::new(Self {
            last_run_ns: AtomicU64::new(executor.uptime().as_nanos() as u64),
            executor,
            run_ns: AtomicU64::new(0),
            billed_ns: AtomicU64::new(0),
            started_ns: AtomicU64::new(0),
            arrival_ns: AtomicU64::new(0),
            state: AtomicU8::new(RUNNING),
            readiness: AtomicU8::new(Readiness::Readable as u8 | Readiness::Writable as u8),
            cancelled: AtomicBool::new(false),
            home: AtomicUsize::new(share.home),
            share: Mutex::new((share, None)),
            future: Mutex::new(None),
        })
    }

    pub(super) fn start(self: &Arc<Self>, future: Boxed) {
        *self.future.lock() = Some((future, self.clone().into()));
        self.state.store(WOKEN, Release);
        self.enqueue();
    }

    pub fn executor(&self) -> &Arc<Executor> {
        &self.executor
    }

    /// The worker that runs it next.
    pub fn home(&self) -> usize {
        self.home.load(Relaxed)
    }

    /// How long ago it last ran.
    pub fn idle(&self) -> Duration {
        let last_run = Duration::from_nanos(self.last_run_ns.load(Relaxed));
        self.executor.uptime().saturating_sub(last_run)
    }

    /// When its current run started, as a time since the executor's start.
    #[inline]
    pub fn started_ns(&self) -> u64 {
        self.started_ns.load(Relaxed)
    }

    /// When its worker last found input for it that was not behind other input, on the same clock.
    #[inline]
    pub fn arrival_ns(&self) -> u64 {
        self.arrival_ns.load(Relaxed)
    }

    pub(super) fn note_arrival(&self, now_ns: u64) {
        if !self.is(Readiness::Readable) {
            self.arrival_ns.store(now_ns, Relaxed);
        }
    }

    /// The time of all its runs before the current one.
    #[inline]
    pub fn run_ns(&self) -> u64 {
        self.run_ns.load(Relaxed)
    }

    /// Adds time that a worker spent for it outside its runs. Only the task itself may call this.
    #[inline]
    pub fn bill(&self, time_ns: u64) {
        self.billed_ns
            .store(self.billed_ns.load(Relaxed) + time_ns, Relaxed);
    }

    /// Makes another share pay for it from its next run on, and moves it to that share's worker.
    pub fn join(&self, share: Arc<Share>) {
        self.home.store(share.home, Relaxed);
        self.share.lock().1 = Some(share);
    }

    /// Drops the future at its next pause.
    pub fn cancel(self: &Arc<Self>) {
        self.cancelled.store(true, Release);
        self.wake_by_ref();
    }

    /// Interrupts its wait for input.
    pub fn nudge(self: &Arc<Self>) {
        self.set_ready(Readiness::Nudged as u8);
    }

    #[inline]
    pub fn is(&self, readiness: Readiness) -> bool {
        self.readiness.load(Acquire) & readiness as u8 != 0
    }

    /// Clears a readiness before acting on it, so that an event that comes meanwhile is not lost.
    #[inline]
    pub fn take(&self, readiness: Readiness) -> bool {
        self.is(readiness)
            && self.readiness.fetch_and(!(readiness as u8), AcqRel) & readiness as u8 != 0
    }

    /// Puts back a readiness that was not used up.
    #[inline]
    pub fn keep(&self, readiness: Readiness) {
        self.readiness.fetch_or(readiness as u8, AcqRel);
    }

    pub(super) fn set_ready(self: &Arc<Self>, bits: u8) {
        self.readiness.fetch_or(bits, AcqRel);
        self.wake_by_ref();
    }

    fn move_to(&self, worker: usize) {
        self.home.store(worker, Relaxed);
    }

    /// Puts a task that was taken from one worker's queue into another's.
    pub(super) fn requeue(self: &Arc<Self>, worker: usize) {
        self.move_to(worker);
        self.enqueue();
    }

    /// Polls the future once, and charges its share for the time from `started_ns` to the time
    /// that it returns. `leading_ns` rises to the share's virtual time.
    pub(super) fn run(
        self: &Arc<Self>,
        started_ns: u64,
        floor: &AtomicU64,
        leading_ns: &mut u64,
    ) -> (Outcome, u64) {
        self.state.swap(RUNNING, AcqRel);
        self.started_ns.store(started_ns, Relaxed);
        let finished = self.poll();
        let stalled = hither_store::take_stalled();
        let ended_ns = self.executor.uptime().as_nanos() as u64;
        let spent_ns = ended_ns.saturating_sub(started_ns) + self.billed_ns.load(Relaxed);
        self.billed_ns.store(0, Relaxed);
        {
            let (share, next) = &mut *self.share.lock();
            share.raise(floor);
            share.charge(spent_ns);
            *leading_ns = share.virtual_ns().max(*leading_ns);
            if let Some(next) = next.take() {
                *share = next;
            }
            let rested_ns = started_ns.saturating_sub(self.last_run_ns.load(Relaxed));
            if rested_ns > HOMESICK_NS {
                self.move_to(share.home);
            }
        }
        self.last_run_ns.store(ended_ns, Relaxed);
        self.run_ns.store(self.run_ns() + spent_ns, Relaxed);
        let outcome = if finished {
            Outcome::Waiting
        } else if stalled {
            self.state.swap(0, AcqRel);
            Outcome::Stalled
        } else if self.state.fetch_and(!RUNNING, AcqRel) & WOKEN != 0 {
            self.enqueue();
            Outcome::Yielded
        } else {
            Outcome::Waiting
        };
        (outcome, ended_ns)
    }

    /// Returns whether the task has ended. A panic ends only this task.
    fn poll(&self) -> bool {
        let mut slot = self.future.lock();
        let Some((future, waker)) = &mut *slot else {
            return true;
        };
        let pending = || {
            future
                .as_mut()
                .poll(&mut Context::from_waker(waker))
                .is_pending()
        };
        if !self.cancelled.load(Acquire) && catch_unwind(AssertUnwindSafe(pending)).unwrap_or(false)
        {
            return false;
        }
        let _ = catch_unwind(AssertUnwindSafe(|| *slot = None));
        true
    }

    fn enqueue(self: &Arc<Self>) {
        let (home, share) = (self.home(), self.share.lock());
        let floor_ns = self.executor.floor_ns(home).load(Relaxed);
        self.executor.workers[home].push(&share.0, self.clone(), floor_ns);
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.fetch_or(WOKEN, AcqRel) == 0 {
            self.enqueue();
        }
    }
}
