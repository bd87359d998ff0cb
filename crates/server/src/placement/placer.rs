//! One connection's part in placement: it decides on each call, and measures what requests cost.

use std::sync::Arc;

use super::{Costs, Profile, Watch, overload};
use crate::{executor::Task, net::Transport};

/// About what it costs to copy a value out to a client and back.
const BYTES_PER_NS: u64 = 2;
/// A call that costs less ends before its first pause, and so cannot be stopped.
const SLICE_NS: u64 = 25_000;
/// The requests over which one sample of their cost is taken.
const WINDOW_REQUESTS: u64 = 32;
/// A client that offers calls is sent its replies once this much work is its own or has delayed them.
const SEND_AFTER_NS: u64 = 200_000;

/// What to do with a call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Plan {
    /// Hand it back without starting it.
    HandBack,
    /// Start it, and hand it back if the watch says so.
    Start(Watch),
}

/// The placement requests of the runs since `started_ns`, on the task's own clock.
#[derive(Default)]
struct Window {
    started_ns: u64,
    /// The task's clock at the latest request. It moves only between runs.
    latest_ns: u64,
    requests: u64,
    fetches: u64,
    /// All commands of the batches that have ended, and of any earlier part of the current one.
    commands: u64,
    function_ns: u64,
    has_paused: bool,
}

pub(crate) struct Placer {
    /// The requests that have arrived behind the current one.
    pub behind: usize,
    /// Above 0 while the reply to an offer has not been sent.
    unsent_ns: u64,
    window: Window,
    transport: Transport,
    task: Arc<Task>,
}

impl Placer {
    pub fn new(transport: Transport, task: Arc<Task>) -> Self {
        Self {
            behind: 0,
            unsent_ns: 0,
            window: Window::default(),
            transport,
            task,
        }
    }

    /// Says how the next requests arrive. A sample of their cost never mixes two transports.
    #[inline]
    pub fn set_transport(&mut self, transport: Transport) {
        if std::mem::replace(&mut self.transport, transport) != transport {
            self.window.requests = 0;
            self.window.has_paused = true;
        }
    }

    /// Decides on an adaptive call whose client will be sent `shipped` keys in any case.
    ///
    /// The paper keeps a call while `c < nD - (D + I)`. Here the request that brought the call is paid
    /// for either way, the reply that hands it back and the commit cost about D each, and each read
    /// that is not shipped costs D.
    #[inline]
    pub fn plan(&self, costs: &Costs, profile: &Profile, shipped: usize) -> Plan {
        let (cost_ns, read_ns) = (profile.cost_ns(), costs.read_ns(self.transport));
        let fetches_ns = profile.reads().saturating_sub(shipped as u64) * read_ns;
        let leaving_ns = fetches_ns + 2 * read_ns + profile.travelled_bytes() / BYTES_PER_NS;
        let mut watch = Watch {
            keeps_reads: !profile.is_steady(),
            expected_ns: cost_ns,
            read_ns,
            enough_reads: None,
        };
        let stopping_ns = || profile.instance_ns() + SLICE_NS;
        // Reading here is cheaper than being fetched from, if that pays for a new instance.
        let reads_first = || fetches_ns > stopping_ns() && cost_ns > 4 * stopping_ns();
        let pays = cost_ns + costs.start_ns() > leaving_ns || (cost_ns > SLICE_NS && reads_first());
        if pays && self.should_shed(profile, cost_ns) {
            if !reads_first() {
                return Plan::HandBack;
            }
            (watch.keeps_reads, watch.enough_reads) = (true, Some(profile.reads()));
        }
        Plan::Start(watch)
    }

    pub(super) fn should_shed(&self, profile: &Profile, cost_ns: u64) -> bool {
        let executor = self.task.executor();
        let (worker, uptime) = (executor.worker(self.task.home()), executor.uptime());
        profile.may_leave(uptime) && overload::should_shed(worker, uptime, self.behind, cost_ns)
    }

    /// Notes that a call of this cost has been handed back.
    pub fn note_handed_back(&mut self, cost_ns: u64) {
        self.unsent_ns += cost_ns.max(1);
    }

    /// Notes that an adaptive call stays.
    #[inline]
    pub fn note_kept(&mut self) {
        self.unsent_ns = self.unsent_ns.max(1);
    }

    /// Whether the replies so far should go out now, after a request that took `work_ns`, so that the
    /// client works on its calls while the server works on the rest. Without this a client with a
    /// fixed number of calls under way would take turns with the worker, whose pauses would hide that
    /// it is the bottleneck.
    #[inline]
    pub fn should_send(&mut self, work_ns: usize) -> bool {
        if self.unsent_ns > 0 {
            self.unsent_ns += work_ns as u64;
        }
        self.unsent_ns >= SEND_AFTER_NS && self.behind > 0
    }

    #[inline]
    pub fn note_sent(&mut self) {
        self.unsent_ns = 0;
    }

    /// Counts a request of the extension, of which `batch_commands` others have ended in this batch.
    /// Returns whether it is one of the few whose start is timed.
    #[inline]
    pub fn count_request(&mut self, costs: &Costs, is_fetch: bool, batch_commands: u64) -> bool {
        let now_ns = self.task.run_ns();
        let is_new_run = std::mem::replace(&mut self.window.latest_ns, now_ns) != now_ns;
        if is_new_run && (self.window.requests >= WINDOW_REQUESTS || self.window.requests == 0) {
            self.close_window(costs, batch_commands);
        }
        self.window.requests += 1;
        self.window.fetches += u64::from(is_fetch);
        self.window.requests % WINDOW_REQUESTS == WINDOW_REQUESTS / 2
    }

    /// The executor times each run of a task anyway, system calls included. What the functions did
    /// not use is the cost of the requests.
    fn close_window(&mut self, costs: &Costs, batch_commands: u64) {
        let now_ns = self.window.latest_ns;
        let next = Window {
            started_ns: now_ns,
            latest_ns: now_ns,
            commands: batch_commands.wrapping_neg(),
            ..Window::default()
        };
        let window = std::mem::replace(&mut self.window, next);
        let is_unmixed = window.commands.wrapping_add(batch_commands) == window.requests;
        if window.requests > 0 && is_unmixed && !window.has_paused {
            let spent_ns = (now_ns - window.started_ns).saturating_sub(window.function_ns);
            let (sample_ns, is_fetch) = (spent_ns / window.requests, window.fetches > 0);
            let uptime = self.task.executor().uptime();
            costs.add_read(self.transport, sample_ns, is_fetch, uptime);
        }
    }

    #[inline]
    pub fn count_function(&mut self, spent_ns: u64) {
        self.window.function_ns += spent_ns;
        self.window.has_paused |= spent_ns > SLICE_NS;
    }

    #[inline]
    pub fn end_batch(&mut self, commands: u64) {
        self.window.commands = self.window.commands.wrapping_add(commands);
    }
}
