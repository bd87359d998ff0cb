//! One worker thread: it waits for its sockets, runs its tasks, and takes tasks from other workers
//! when it is idle or when they owe a tenant more time than they can give.

use std::{
    io,
    os::fd::RawFd,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use mio::{Events, Interest, Poll, Registry, Token, event::Event, unix::SourceFd};
use parking_lot::Mutex;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use slab::Slab;

use super::{Device, Executor, Readiness, Share, Task, queue::Queue, task::Outcome, timer::Timers};

const BELL: Token = Token(usize::MAX);
/// The tokens of a device's descriptors start here, far above those of the tasks' sockets.
const DEVICE: usize = usize::MAX / 2;
/// How often a spinning worker looks at a device's memory for each time that it asks the kernel.
const LOOKS: usize = 32;
/// The longest that short tasks run before the network is polled. A task that yields ends the turn.
const TURN_NS: u64 = 100_000;
/// A worker that has had no pause for this long lets others take its waiting tasks.
const OVERLOAD_NS: u64 = 200_000;
const BALANCE_EVERY_NS: u64 = 1_000_000;
/// How far another worker's share must be behind all of this worker's to be worth moving.
const IMBALANCE_NS: u64 = 1_000_000;
const MOST_STOLEN: usize = 8;
const STALL: Duration = Duration::from_micros(500);

#[derive(Default)]
struct Inbox {
    queue: Queue<Arc<Task>>,
    asleep: bool,
}

/// The side of a worker that other threads see.
#[repr(align(128))]
pub(crate) struct Worker {
    inbox: Mutex<Inbox>,
    registry: Registry,
    bell: mio::Waker,
    sockets: Mutex<Slab<Arc<Task>>>,
    /// Hints for other workers, which look without the lock.
    idle: AtomicBool,
    /// Whether it is waiting for work, asleep or spinning.
    resting: AtomicBool,
    overloaded: AtomicBool,
    steals: AtomicU64,
    pauses: AtomicU64,
    turns: AtomicU64,
    idle_ns: AtomicU64,
}

impl Worker {
    pub(super) fn new() -> io::Result<(Self, Poll)> {
        let poll = Poll::new()?;
        let worker = Self {
            inbox: Mutex::default(),
            registry: poll.registry().try_clone()?,
            bell: mio::Waker::new(poll.registry(), BELL)?,
            sockets: Mutex::default(),
            idle: AtomicBool::new(false),
            resting: AtomicBool::new(false),
            overloaded: AtomicBool::new(false),
            steals: AtomicU64::new(0),
            pauses: AtomicU64::new(0),
            turns: AtomicU64::new(0),
            idle_ns: AtomicU64::new(0),
        };
        Ok((worker, poll))
    }

    /// Has this worker wake `task` for events on `socket`, including any that are due already.
    pub fn watch(&self, socket: RawFd, task: &Arc<Task>, interest: Interest) -> io::Result<Token> {
        let token = Token(self.sockets.lock().insert(task.clone()));
        let registered = self
            .registry
            .register(&mut SourceFd(&socket), token, interest);
        registered
            .map(|()| token)
            .inspect_err(|_| drop(self.sockets.lock().remove(token.0)))
    }

    pub fn unwatch(&self, socket: RawFd, token: Token) {
        let _ = self.registry.deregister(&mut SourceFd(&socket));
        self.sockets.lock().try_remove(token.0);
    }

    pub(super) fn steals(&self) -> u64 {
        self.steals.load(Relaxed)
    }

    /// How often it has had nothing to do.
    pub(super) fn pauses(&self) -> u64 {
        self.pauses.load(Relaxed)
    }

    /// A count that grows for as long as it runs its tasks.
    pub fn turns(&self) -> u64 {
        self.turns.load(Relaxed)
    }

    /// How long it has had nothing to do, in all.
    pub fn idle_time(&self) -> Duration {
        Duration::from_nanos(self.idle_ns.load(Relaxed))
    }

    /// How many tasks wait for their turn.
    pub fn waiting(&self) -> usize {
        self.inbox.lock().queue.len()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.idle.load(Relaxed)
    }

    pub(super) fn push(&self, share: &Arc<Share>, task: Arc<Task>, floor_ns: u64) {
        let mut inbox = self.inbox.lock();
        inbox.queue.push(share, task, floor_ns);
        let asleep = std::mem::take(&mut inbox.asleep);
        drop(inbox);
        if asleep {
            let _ = self.bell.wake();
        }
    }
}

pub(super) fn spawn(
    executor: Arc<Executor>,
    index: usize,
    poll: Poll,
    device: Option<Box<dyn Device>>,
) -> io::Result<()> {
    let descriptors = device
        .iter()
        .flat_map(|it| it.descriptors(!executor.options.busy_poll));
    for (position, descriptor) in descriptors.enumerate() {
        let (source, token) = (&mut SourceFd(&descriptor), Token(DEVICE + position));
        poll.registry()
            .register(source, token, Interest::READABLE)?;
    }
    let allowed = sched_getaffinity(None)?;
    let cores: Vec<_> = (0..CpuSet::MAX_CPU)
        .filter(|&core| allowed.is_set(core))
        .collect();
    let run = move || {
        if executor.options.pin {
            let mut core = CpuSet::new();
            core.set(cores[index % cores.len()]);
            if let Err(error) = sched_setaffinity(None, &core) {
                tracing::warn!("worker {index} is not pinned: {error}");
            }
        }
        let mut running = Running {
            executor: &executor,
            worker: executor.worker(index),
            index,
            poll,
            device,
            events: Events::with_capacity(256),
            timers: Timers::of_this_thread(),
            busy_since_ns: 0,
            balanced_ns: 0,
            leading_ns: 0,
        };
        loop {
            running.poll_network();
            if let Some(device) = &mut running.device {
                device.receive();
            }
            running.take_turn();
            if let Some(device) = &mut running.device {
                device.flush();
            }
        }
    };
    thread::Builder::new()
        .name(format!("worker-{index}"))
        .spawn(run)
        .map(drop)
}

/// The side of a worker that only its own thread sees.
struct Running<'a> {
    executor: &'a Executor,
    worker: &'a Worker,
    index: usize,
    poll: Poll,
    device: Option<Box<dyn Device>>,
    events: Events,
    timers: Arc<Timers>,
    busy_since_ns: u64,
    balanced_ns: u64,
    /// The latest virtual time of any share that has run here.
    leading_ns: u64,
}

impl Running<'_> {
    fn now_ns(&self) -> u64 {
        self.executor.uptime().as_nanos() as u64
    }

    fn others(&self) -> impl Iterator<Item = &Worker> {
        let (before, rest) = self.executor.workers.split_at(self.index);
        rest[1..]
            .iter()
            .chain(before)
            .filter(|_| self.executor.options.steal)
    }

    fn poll_network(&mut self) {
        if self.worker.inbox.lock().queue.len() > 0
            || self
                .device
                .as_ref()
                .is_some_and(|device| device.has_input())
            || self.steal_for_idleness()
        {
            self.wait(Some(Duration::ZERO));
        } else {
            self.worker.resting.store(true, Relaxed);
            if !self.spin() {
                self.sleep();
            }
            self.worker.resting.store(false, Relaxed);
        }
        if self.events.is_empty() {
            return;
        }
        let (sockets, now_ns) = (self.worker.sockets.lock(), self.now_ns());
        for event in &self.events {
            if let Some(task) = sockets.get(event.token().0) {
                task.note_arrival(now_ns);
                task.set_ready(readiness(event));
            } else if let Some(device) = &mut self.device
                && let Some(position) = event.token().0.checked_sub(DEVICE)
                && event.token() != BELL
            {
                device.signal(position);
            }
        }
    }

    fn wait(&mut self, timeout: Option<Duration>) {
        if self.poll.poll(&mut self.events, timeout).is_err() {
            self.events.clear();
        }
    }

    /// Polls without sleeping for as long as the setting says, and returns whether work came.
    fn spin(&mut self) -> bool {
        let spin = match self.executor.options.busy_poll {
            true => Duration::MAX,
            false => Duration::from_micros(self.executor.options.spin_us.get().into()),
        };
        let started = (!spin.is_zero()).then(Instant::now);
        let mut polled_ns = started.map_or(0, |_| self.now_ns());
        while started.is_some_and(|started| started.elapsed() < spin) {
            self.wait(Some(Duration::ZERO));
            let due = self.timers.time_left() == Some(Duration::ZERO);
            if !self.events.is_empty()
                || due
                || self.worker.inbox.lock().queue.len() > 0
                || self.steal_for_idleness()
                || self.watch_device()
            {
                return true;
            }
            let before_ns = std::mem::replace(&mut polled_ns, self.now_ns());
            self.note_pause(before_ns, polled_ns);
        }
        false
    }

    /// Looks for a moment at input that needs no system call, and returns whether any came.
    fn watch_device(&self) -> bool {
        let Some(device) = self.device.as_ref().filter(|it| it.is_in_memory()) else {
            return false;
        };
        (0..LOOKS).any(|_| {
            std::hint::spin_loop();
            device.has_input()
        })
    }

    fn sleep(&mut self) {
        let asleep = {
            let mut inbox = self.worker.inbox.lock();
            inbox.asleep = inbox.queue.len() == 0;
            inbox.asleep
        };
        let before_ns = self.now_ns();
        self.worker.idle.store(asleep, Relaxed);
        self.wait(if asleep {
            self.timers.time_left()
        } else {
            Some(Duration::ZERO)
        });
        self.worker.idle.store(false, Relaxed);
        self.worker.inbox.lock().asleep = false;
        // A wait that returns at once was no pause: the sockets had work all along.
        const SHORTEST_PAUSE_NS: u64 = 20_000;
        let after_ns = self.now_ns();
        if after_ns - before_ns > SHORTEST_PAUSE_NS {
            self.note_pause(before_ns, after_ns);
        }
    }

    fn note_pause(&mut self, started_ns: u64, ended_ns: u64) {
        let idle_ns = &self.worker.idle_ns;
        idle_ns.store(idle_ns.load(Relaxed) + (ended_ns - started_ns), Relaxed);
        self.busy_since_ns = ended_ns;
        // Nobody wants time, so nobody is owed any. A share that kept its credit could start a long
        // call and hold up, for as long as that lasts, one that has only ever used a little.
        let floor = self.executor.floor_ns(self.index);
        let is_resting = |other: &Worker| other.resting.load(Relaxed);
        if self.leading_ns > floor.load(Relaxed) && self.others().all(is_resting) {
            floor.fetch_max(self.leading_ns, Relaxed);
        }
        self.worker.pauses.store(self.worker.pauses() + 1, Relaxed);
    }

    fn take_turn(&mut self) {
        let started = Instant::now();
        self.worker.turns.store(self.worker.turns() + 1, Relaxed);
        self.timers.fire(started);
        let started_ns = (started - self.executor.started).as_nanos() as u64;
        self.balance(started_ns);
        let mut now_ns = started_ns;
        while now_ns - started_ns < TURN_NS {
            let Some(task) = self.worker.inbox.lock().queue.pop() else {
                break;
            };
            let floor = self.executor.floor_ns(self.index);
            let outcome;
            (outcome, now_ns) = task.run(now_ns, floor, &mut self.leading_ns);
            match outcome {
                Outcome::Waiting => {}
                Outcome::Yielded => break,
                Outcome::Stalled => drop(self.timers.add(Instant::now() + STALL, task.into())),
            }
        }
    }

    /// Offers waiting tasks to an idle worker, and takes one whose share is far behind all here.
    fn balance(&mut self, now_ns: u64) {
        if self.others().next().is_none() {
            return;
        }
        let mut inbox = self.worker.inbox.lock();
        let waiting = inbox.queue.len();
        let far_behind_ns = (inbox.queue.earliest())
            .map(|own| own.virtual_ns().saturating_sub(own.weigh(IMBALANCE_NS)));
        drop(inbox);
        let overloaded = waiting > 1 && now_ns - self.busy_since_ns > OVERLOAD_NS;
        if self.worker.overloaded.load(Relaxed) != overloaded {
            self.worker.overloaded.store(overloaded, Relaxed);
        }
        let claim = |other: &&Worker| other.idle.load(Relaxed) && other.idle.swap(false, Relaxed);
        if overloaded && let Some(idle) = self.others().find(claim) {
            let _ = idle.bell.wake();
        }
        if let Some(before_ns) = far_behind_ns
            && now_ns - self.balanced_ns > BALANCE_EVERY_NS
        {
            self.balanced_ns = now_ns;
            self.steal(1, before_ns);
        }
    }

    fn steal_for_idleness(&self) -> bool {
        if self.worker.overloaded.load(Relaxed) {
            self.worker.overloaded.store(false, Relaxed);
        }
        self.steal(MOST_STOLEN, u64::MAX)
    }

    /// Takes up to half of an overloaded worker's waiting tasks whose shares are before `before_ns`.
    fn steal(&self, most: usize, before_ns: u64) -> bool {
        self.others()
            .filter(|other| other.overloaded.load(Relaxed))
            .any(|other| {
                let mut inbox = other.inbox.lock();
                let count = inbox.queue.len().div_ceil(2).min(most);
                let next = || {
                    inbox
                        .queue
                        .earliest()
                        .filter(|share| share.virtual_ns() < before_ns)?;
                    inbox.queue.pop()
                };
                let stolen: Vec<_> = std::iter::from_fn(next).take(count).collect();
                drop(inbox);
                self.worker.steals.fetch_add(stolen.len() as u64, Relaxed);
                stolen.iter().for_each(|task| task.requeue(self.index));
                !stolen.is_empty()
            })
    }
}

fn readiness(event: &Event) -> u8 {
    let broken = event.is_error() || event.is_write_closed();
    let bit = |readiness: Readiness, set: bool| if set || broken { readiness as u8 } else { 0 };
    bit(Readiness::Readable, event.is_readable())
        | bit(Readiness::Writable, event.is_writable())
        | bit(Readiness::Closed, event.is_read_closed())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::executor::{Options, sleep};

    #[test]
    fn no_credit_outlasts_a_pause() {
        check_credit_after_pause(1, 0);
    }

    #[test]
    fn nor_a_pause_in_which_the_workers_spin() {
        check_credit_after_pause(2, 200_000);
    }

    fn check_credit_after_pause(workers: usize, spin_us: u32) {
        let options = Options {
            workers,
            pin: false,
            steal: true,
            busy_poll: false,
            spin_us: crate::Live::new(spin_us),
        };
        let executor = Executor::start(Vec::new(), options).unwrap();
        let [steady, newcomer] = [(); 2].map(|()| executor.share(1));
        let (sender, receiver) = std::sync::mpsc::channel();
        let (inside, share) = (executor.clone(), steady.clone());
        executor.spawn(steady, |_| async move {
            thread::sleep(Duration::from_millis(1));
            while !inside.workers[1..]
                .iter()
                .all(|it| it.resting.load(Relaxed))
            {
                thread::yield_now();
            }
            let pauses = inside.worker(0).pauses();
            while inside.worker(0).pauses() == pauses {
                sleep(Duration::from_millis(5)).await;
            }
            inside.spawn(newcomer.clone(), |_| async {});
            let _ = sender.send((share.virtual_ns(), newcomer.virtual_ns()));
        });
        let (steady_ns, newcomer_ns) = receiver.recv().unwrap();
        assert!(steady_ns >= 1_000_000);
        assert_eq!(newcomer_ns, steady_ns);
    }
}
