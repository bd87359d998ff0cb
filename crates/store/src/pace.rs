//! How long work shares a thread: it yields between slices, and waits by yielding too.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

const SLICE: Duration = Duration::from_micros(40);
/// Estimates of work only decide when to look at the clock, so they need not be good.
const LOOK_AFTER_NS: usize = 8000;

thread_local! {
    static STALLED: Cell<bool> = const { Cell::new(false) };
}

type Disposer = Box<dyn Fn(Box<dyn Send>) + Send + Sync>;
static DISPOSER: OnceLock<Disposer> = OnceLock::new();

/// Tells when a slice of time is used up.
#[derive(Debug, Default)]
pub(crate) struct Pacer {
    estimate_ns: usize,
    first_look: Option<Instant>,
    pub grace: Grace,
}

/// Lets work that must not be interrupted finish, by putting one yield off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Grace {
    #[default]
    None,
    Granted,
    Used,
}

impl Pacer {
    /// Counts work, and starts a new slice if it returns true.
    #[inline]
    pub fn is_due(&mut self, work_ns: usize) -> bool {
        self.estimate_ns = self.estimate_ns.saturating_add(work_ns);
        self.estimate_ns >= LOOK_AFTER_NS && self.look()
    }

    fn look(&mut self) -> bool {
        let now = Instant::now();
        let long = std::mem::take(&mut self.estimate_ns) as u128 >= SLICE.as_nanos();
        let due = self.first_look.map_or(long, |first| now - first >= SLICE);
        self.first_look = (!due).then(|| self.first_look.unwrap_or(now));
        if due && self.grace == Grace::Granted {
            self.grace = Grace::Used;
            return false;
        }
        due
    }
}

/// Lets other tasks run.
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Waits for something that sends no signal, such as a lock that another process may hold.
#[derive(Debug, Default)]
pub(crate) struct Patience {
    tries: u32,
    since: Option<Instant>,
}

impl Patience {
    /// Whether it has waited for longer than a running client would make it.
    pub fn is_worn_out(&self) -> bool {
        self.since.is_some_and(|since| {
            since.elapsed() > Duration::from_millis(hither_limits::LOCK_WAIT_MS)
        })
    }

    pub async fn wait(&mut self) {
        const EAGER_TRIES: u32 = 16;
        self.since.get_or_insert_with(Instant::now);
        self.tries = self.tries.saturating_add(1);
        STALLED.set(self.tries > EAGER_TRIES);
        yield_now().await;
    }
}

/// Whether the task that this thread has just polled is waiting rather than working. It has woken
/// itself like any task that yields, but is best polled again after a short sleep.
pub fn take_stalled() -> bool {
    STALLED.take()
}

/// Runs a future to its end on this thread.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    thread_local! {
        static WAKER: Waker = Arc::new(Unpark(thread::current())).into();
    }
    let mut future = pin!(future);
    loop {
        match WAKER.with(|waker| future.as_mut().poll(&mut Context::from_waker(waker))) {
            Poll::Ready(result) => return result,
            Poll::Pending if take_stalled() => thread::sleep(Duration::from_micros(50)),
            Poll::Pending => thread::park(),
        }
    }
}

/// Names where [`dispose`] sends things. Only the first call in a process counts.
pub fn set_disposer(disposer: impl Fn(Box<dyn Send>) + Send + Sync + 'static) {
    let _ = DISPOSER.set(Box::new(disposer));
}

/// Drops something so large that freeing it would hold up a worker: elsewhere, if there is a place.
pub fn dispose(thing: impl Send + 'static) {
    if let Some(disposer) = DISPOSER.get() {
        disposer(Box::new(thing));
    }
}
