//! Keeps instances between calls, and keeps their number within what the kernel allows.
//!
//! Least recently used is approximated by giving each pool a second chance, so that taking and
//! returning an instance touch only the library's own pool and nothing that workers share.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use hither_limits::functions::SPARE_INSTANCE_BYTES;
use parking_lot::Mutex;

use crate::{Code, Data, Instance, Log, Runtime};

/// How many pools may use their second chance while one instance waits for room.
const REPRIEVES: usize = 64;

/// The idle instances of one library of one tenant. Instances never move between pools.
pub struct Pool<D: Data> {
    code: Arc<Code<D>>,
    pub(crate) log: Option<Arc<dyn Log>>,
    idle: Mutex<Idle<D>>,
}

struct Idle<D: Data> {
    instances: Vec<Instance<D>>,
    held_bytes: usize,
    was_used: bool,
    /// Whether the census knows this pool. It does whenever the pool has an instance.
    is_listed: bool,
}

impl<D: Data> Idle<D> {
    fn pop(&mut self) -> Option<Instance<D>> {
        let instance = self.instances.pop()?;
        self.held_bytes -= instance.held_bytes();
        Some(instance)
    }
}

impl<D: Data> Pool<D> {
    /// An empty pool, whose calls' log lines go nowhere.
    pub fn new(code: Arc<Code<D>>) -> Arc<Self> {
        Self::with_log(code, None)
    }

    /// An empty pool.
    pub fn with_log(code: Arc<Code<D>>, log: Option<Arc<dyn Log>>) -> Arc<Self> {
        let idle = Mutex::new(Idle {
            instances: Vec::new(),
            held_bytes: 0,
            was_used: false,
            is_listed: false,
        });
        Arc::new(Self { code, log, idle })
    }

    /// The code that its instances run.
    #[inline]
    pub fn code(&self) -> &Arc<Code<D>> {
        &self.code
    }

    /// The instance that ran last, if any is idle.
    #[inline]
    pub fn take(&self) -> Option<Instance<D>> {
        self.idle.lock().pop()
    }

    /// Takes back an instance, or drops it if it is spoiled or not worth its memory.
    pub fn give_back(self: &Arc<Self>, instance: Instance<D>, runtime: &Runtime<D>) {
        let mut idle = self.idle.lock();
        let held_bytes = idle.held_bytes + instance.held_bytes();
        let is_wanted = idle.instances.is_empty() || held_bytes <= SPARE_INSTANCE_BYTES;
        if !(is_wanted && instance.is_sound()) {
            return;
        }
        idle.instances.push(instance);
        idle.held_bytes = held_bytes;
        idle.was_used = true;
        if !std::mem::replace(&mut idle.is_listed, true) {
            drop(idle);
            runtime.census.list(self);
        }
    }

    /// Drops every idle instance, and returns whether there was one.
    pub fn clear(&self) -> bool {
        std::iter::from_fn(|| self.take()).count() > 0
    }
}

/// Counts as one instance for as long as it exists.
pub(crate) type Ticket = Arc<()>;

/// Counts all instances, and knows every pool that has an idle one.
pub(crate) struct Census<D: Data> {
    room: usize,
    tickets: Ticket,
    pools: Mutex<VecDeque<Weak<Pool<D>>>>,
}

impl<D: Data> Census<D> {
    pub fn new(room: usize) -> Self {
        Self {
            room,
            tickets: Ticket::default(),
            pools: Mutex::default(),
        }
    }

    pub fn ticket(&self) -> Ticket {
        self.tickets.clone()
    }

    pub fn count(&self) -> usize {
        Arc::strong_count(&self.tickets) - 1
    }

    fn list(&self, pool: &Arc<Pool<D>>) {
        let mut pools = self.pools.lock();
        // Deleted libraries leave entries behind. A sweep before each doubling keeps them few.
        if pools.len() == pools.capacity() {
            pools.retain(|pool| pool.strong_count() > 0);
            let length = pools.len();
            pools.reserve(length);
        }
        pools.push_back(Arc::downgrade(pool));
    }

    pub fn make_room(&self) -> bool {
        let mut reprieves = 0..REPRIEVES;
        while self.count() >= self.room {
            let Some(oldest) = self.pools.lock().pop_front() else {
                return false;
            };
            let Some(pool) = oldest.upgrade() else {
                continue;
            };
            let mut idle = pool.idle.lock();
            let is_reprieved = std::mem::take(&mut idle.was_used) && reprieves.next().is_some();
            let evicted = if is_reprieved { None } else { idle.pop() };
            idle.is_listed = !idle.instances.is_empty();
            if idle.is_listed {
                self.pools.lock().push_back(oldest);
            }
            drop((idle, evicted));
        }
        true
    }
}
