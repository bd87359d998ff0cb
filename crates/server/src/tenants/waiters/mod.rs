//! The connections that sleep until a key is written, in one line for each key.
//!
//! Only the first in a line is woken. When it leaves, for whatever reason, it wakes the next, so a
//! write wakes one waiter more than it can serve. All lines are in the order of one series of
//! tickets, so the oldest waiter is first in all of its lines and none waits for another in a circle.

mod blockage;
mod porter;

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicU64, AtomicUsize,
            Ordering::{AcqRel, Acquire, Relaxed},
        },
    },
};

use hither_limits::{KEY_BYTES, KIB};
use hither_store::{Charge, Entry, Kind, OutOfMemory, Store};
use parking_lot::Mutex;

pub(crate) use self::blockage::{Blockage, Release};
use self::porter::Porter;
use super::Tenant;
use crate::executor::Task;

/// What a place in a line costs beside its key, if it is the only one there.
const PLACE_BYTES: usize = 384;
/// So much comes with the connection, so that a full tenant can still be drained.
const FREE_BYTES: usize = 4 * KIB;

/// What a waiter wants to find under a key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wanted {
    pub keyspace: usize,
    /// Nothing if any value will do.
    pub kind: Option<Kind>,
}

impl Wanted {
    pub fn is(self, entry: Option<Entry>) -> bool {
        entry.is_some_and(|entry| self.kind.is_none_or(|kind| kind == entry.kind()))
    }
}

/// The key's class in the arena, and a keyed hash of the key and what is wanted. The hash stands
/// for the key, so that nothing long is compared under the lock.
type Name = (u32, u64);

struct Line {
    key: Arc<[u8]>,
    wanted: Wanted,
    /// By ticket.
    tasks: BTreeMap<u64, Arc<Task>>,
}

#[derive(Default)]
pub(crate) struct Waiters {
    lines: Mutex<BTreeMap<Name, Line>>,
    count: AtomicUsize,
    tickets: AtomicU64,
    hasher: RandomState,
    porter: OnceLock<Porter>,
}

impl Waiters {
    /// The connections that stand in any line.
    #[inline]
    pub fn len(&self) -> usize {
        self.count.load(Acquire)
    }

    /// The lines.
    pub fn keys(&self) -> usize {
        self.lines.lock().len()
    }

    /// A position behind everybody who has one.
    pub fn ticket(&self) -> u64 {
        self.tickets.fetch_add(1, Relaxed)
    }

    /// Whether nobody with an earlier ticket waits for `key`.
    pub fn is_turn_of(&self, ticket: u64, store: &Store, wanted: Wanted, key: &[u8]) -> bool {
        let name = self.name(store, wanted, key);
        let first = |line: &Line| line.tasks.keys().next().copied();
        self.lines
            .lock()
            .get(&name)
            .and_then(first)
            .is_none_or(|first| ticket <= first)
    }

    /// Says that keys of `classes` were written.
    pub fn wake(&self, classes: u32) {
        if let Some(porter) = self.porter.get() {
            porter.ring(classes);
        }
    }

    fn name(&self, store: &Store, wanted: Wanted, key: &[u8]) -> Name {
        let kind = wanted.kind.map(|kind| kind as u8);
        (
            store.class_of(key),
            self.hasher.hash_one((wanted.keyspace, kind, key)),
        )
    }
}

/// One connection's place in the lines of its keys, until this is dropped.
pub(crate) struct Place<'a> {
    tenant: &'a Tenant,
    ticket: u64,
    names: Vec<Name>,
    classes: u32,
    /// What the classes of keys depend on.
    seed: u64,
    is_counted: bool,
    held_bytes: usize,
    charge: Charge,
}

impl<'a> Place<'a> {
    /// A place in no line yet.
    pub fn new(tenant: &'a Arc<Tenant>, store: &Store, ticket: u64, task: &Task) -> Self {
        tenant
            .waiters
            .porter
            .get_or_init(|| Porter::start(tenant, task.executor()));
        let charge = Charge::new(tenant.account.clone());
        Self {
            tenant,
            ticket,
            names: Vec::new(),
            classes: 0,
            seed: store.class_seed(),
            is_counted: false,
            held_bytes: 0,
            charge,
        }
    }

    /// Joins the line for `key`. When it is first there and the key may be ready, `task` is nudged.
    pub fn join(
        &mut self,
        store: &Store,
        wanted: Wanted,
        key: &[u8],
        task: &Arc<Task>,
    ) -> Result<(), OutOfMemory> {
        // Such a key cannot be written.
        if key.len() > KEY_BYTES {
            return Ok(());
        }
        self.held_bytes += PLACE_BYTES + key.len();
        self.charge
            .resize(self.held_bytes.saturating_sub(FREE_BYTES))?;
        let name = self.tenant.waiters.name(store, wanted, key);
        let new = || Line {
            key: key.into(),
            wanted,
            tasks: BTreeMap::new(),
        };
        let mut lines = self.tenant.waiters.lines.lock();
        lines
            .entry(name)
            .or_insert_with(new)
            .tasks
            .insert(self.ticket, task.clone());
        self.names.push(name);
        self.classes |= name.0;
        Ok(())
    }

    /// Asks to hear of the next write to its keys. Look at them afterwards, in a new snapshot.
    /// Returns false if `store` is not a copy of the one that it joined in, and it must join again.
    pub fn arm(&mut self, store: &Store) -> bool {
        if !std::mem::replace(&mut self.is_counted, true) {
            self.tenant.waiters.count.fetch_add(1, AcqRel);
        }
        store.arm(self.classes);
        store.class_seed() == self.seed
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let waiters = &self.tenant.waiters;
        for name in &self.names {
            let mut lines = waiters.lines.lock();
            let Some(line) = lines.get_mut(name) else {
                continue;
            };
            let was_there = line.tasks.remove(&self.ticket).is_some();
            match line.tasks.first_key_value() {
                None => drop(lines.remove(name)),
                Some((&first, next)) if was_there && first > self.ticket => {
                    let next = next.clone();
                    drop(lines);
                    next.nudge();
                }
                Some(_) => {}
            }
        }
        waiters.count.fetch_sub(self.is_counted.into(), AcqRel);
    }
}
