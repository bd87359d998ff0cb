//! One tenant's data, and what this process keeps beside it.

use std::{
    hash::{BuildHasher, RandomState},
    io,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{Relaxed, SeqCst},
        },
    },
};

use hither_arena::{Account, Arena, HugePages, Owner, Surplus, Usage};
use hither_limits::KEY_BYTES;
use rapidhash::v3::{RapidSecrets, rapidhash_v3_nano_inline, rapidhash_v3_seeded};

use crate::{
    Clock,
    changes::{Anchor, Tap},
    entry::NEVER,
    feed,
    index::Hash,
    keyspace::Keyspace,
    root::{EARLIEST_MS, EVICTION, SEED, UNTIDY},
    upkeep::Chores,
    watch::Absences,
};

/// What a tenant at its quota gives up to make room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Eviction {
    /// Nothing: writes fail.
    #[default]
    Never,
    /// The keys that were used longest ago.
    AllKeys,
    /// The same, among keys that have a deadline.
    Volatile,
}

/// The size of one keyspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyCounts {
    /// All keys.
    pub keys: u64,
    /// Those with a deadline.
    pub expiring: u64,
}

/// Whoever does a store's upkeep. All calls come from committers, and must be quick.
pub trait Observer: Send + Sync {
    /// There may be work for [`tidy`](crate::Transaction::tidy). It is not called again until that has started.
    fn changed(&self);
    /// There may be work for [`Store::make_huge`].
    fn grew(&self);
    /// Keys of these classes were written, and the server may be waiting for them.
    fn awaited(&self, classes: u32);
}

/// What stays the same when the data moves to another arena.
pub(crate) struct Lineage {
    account: Arc<Account>,
    absences: Arc<Absences>,
    observer: OnceLock<Box<dyn Observer>>,
    pub tap: OnceLock<Tap>,
    pub post: OnceLock<Arc<dyn crate::Post>>,
    expired_keys: AtomicU64,
    evicted_keys: AtomicU64,
}

impl Lineage {
    pub fn new(account: Arc<Account>) -> Arc<Self> {
        Arc::new(Self {
            account,
            absences: Arc::default(),
            observer: OnceLock::new(),
            tap: OnceLock::new(),
            post: OnceLock::new(),
            expired_keys: AtomicU64::new(0),
            evicted_keys: AtomicU64::new(0),
        })
    }
}

pub(crate) fn random_seed() -> io::Result<u64> {
    let mut seed = [0; 8];
    rustix::rand::getrandom(&mut seed, rustix::rand::GetRandomFlags::empty())?;
    Ok(u64::from_le_bytes(seed))
}

/// One tenant's data. All access goes through a [`Transaction`](crate::Transaction).
pub struct Store {
    pub(crate) arena: Arena,
    pub(crate) clock: Clock,
    /// Used only under the writer lock, so never contended.
    pub(crate) chores: Mutex<Chores>,
    secrets: RapidSecrets,
    pub(crate) life: u64,
    /// Whether a transaction of this process has the writer lock, whatever a client makes the lock say.
    pub(crate) locked_here: AtomicBool,
    pub(crate) lineage: Arc<Lineage>,
    pub(crate) successor: OnceLock<Arc<Store>>,
    pub(crate) lookouts: crate::lookout::Lookouts,
    pub(crate) anchor: OnceLock<Anchor>,
    /// The last commit that the server's readers may see.
    pub(crate) read_limit: AtomicU64,
    untidy: AtomicBool,
    growth_mark: AtomicU64,
    huge_pages: Mutex<HugePages>,
}

impl Store {
    /// The size from which [`Self::make_huge`] does anything.
    pub const HUGE_BYTES: usize = hither_arena::HUGE_ARENA_BYTES;

    /// An empty store. The capacity costs only address space; `account` pays for what is used.
    pub fn create(capacity_bytes: usize, account: Arc<Account>) -> io::Result<Arc<Self>> {
        Self::create_with(capacity_bytes, account, Clock::System, random_seed()?)
    }

    /// An empty store whose behaviour follows from `clock` and `seed`, so that a test can repeat it.
    pub fn create_with(
        capacity_bytes: usize,
        account: Arc<Account>,
        clock: Clock,
        seed: u64,
    ) -> io::Result<Arc<Self>> {
        let mut arena = Arena::create(capacity_bytes, account.clone())?;
        arena.close_file();
        Self::format(&arena, seed)?;
        Ok(Self::assemble(arena, clock, Lineage::new(account)))
    }

    /// Makes a new arena an empty store.
    pub(crate) fn format(arena: &Arena, seed: u64) -> io::Result<()> {
        let mut lock = arena
            .timeline()
            .try_lock()
            .ok_or(io::ErrorKind::ResourceBusy)?;
        let mut step = arena.step(&mut lock);
        step.set(SEED, seed);
        step.set(EARLIEST_MS, NEVER);
        feed::create(&mut step).map_err(io::Error::other)?;
        step.finish();
        arena.timeline().unlock(lock);
        Ok(())
    }

    pub(crate) fn assemble(arena: Arena, clock: Clock, lineage: Arc<Lineage>) -> Arc<Self> {
        Arc::new(Self {
            secrets: RapidSecrets::seed(arena.load(SEED)),
            // Each of these hashers has keys of its own, which come from the kernel.
            life: RandomState::new().hash_one(0) >> 1,
            arena,
            clock,
            chores: Mutex::default(),
            locked_here: AtomicBool::new(false),
            lineage,
            successor: OnceLock::new(),
            lookouts: Default::default(),
            anchor: OnceLock::new(),
            read_limit: AtomicU64::new(u64::MAX),
            untidy: AtomicBool::new(false),
            growth_mark: AtomicU64::new(0),
            huge_pages: Mutex::default(),
        })
    }

    /// The store that holds this one's data now.
    pub fn latest(self: &Arc<Self>) -> Arc<Self> {
        self.successor().map_or_else(|| self.clone(), Self::latest)
    }

    /// The account that pays for this store.
    #[inline]
    pub fn account(&self) -> &Arc<Account> {
        &self.lineage.account
    }

    /// The most that the arena can hold, whatever the quota.
    pub fn capacity_bytes(&self) -> usize {
        self.arena.capacity_bytes()
    }

    /// What the arena's memory is doing.
    pub fn usage(&self) -> Usage {
        self.arena.usage()
    }

    /// What is given up at the quota.
    #[inline]
    pub fn eviction(&self) -> Eviction {
        match self.arena.load(EVICTION) {
            1 => Eviction::AllKeys,
            2 => Eviction::Volatile,
            _ => Eviction::Never,
        }
    }

    /// Chooses what is given up at the quota, and has the quota looked at again.
    pub fn set_eviction(&self, eviction: Eviction) {
        self.arena.hint(EVICTION, eviction as u64);
        self.announce_change();
    }

    /// How many keys the expiry sweep has removed, and how many were evicted.
    pub fn removed_keys(&self) -> (u64, u64) {
        (
            self.lineage.expired_keys.load(Relaxed),
            self.lineage.evicted_keys.load(Relaxed),
        )
    }

    /// Names who does the upkeep. Only the first call counts.
    pub fn observe(&self, observer: impl Observer + 'static) {
        let _ = self.lineage.observer.set(Box::new(observer));
    }

    /// Gives free memory back to the kernel. It blocks, for milliseconds.
    pub fn give_back(&self, surplus: Surplus) {
        if let Ok(mut huge_pages) = self.huge_pages.lock() {
            self.arena.give_back(surplus, &mut huge_pages);
        }
    }

    /// Gives some of the arena huge pages, and returns whether there is more to do. It blocks, for
    /// milliseconds.
    pub fn make_huge(&self) -> bool {
        self.huge_pages
            .lock()
            .is_ok_and(|mut huge_pages| self.arena.make_huge(&mut huge_pages, 4))
    }

    #[inline(always)]
    pub(crate) fn hash(&self, bytes: &[u8]) -> Hash {
        self.hash_start(bytes, usize::MAX)
    }

    /// The same in bounded time, for what may be too long to be a key.
    #[inline(always)]
    pub(crate) fn hash_any_key(&self, key: &[u8]) -> Hash {
        self.hash_start(key, KEY_BYTES + 1)
    }

    #[inline(always)]
    fn hash_start(&self, bytes: &[u8], most_bytes: usize) -> Hash {
        // Up to this length the compact variant has no loop, and is worth inlining.
        match bytes.len() {
            ..=48 => Hash(rapidhash_v3_nano_inline::<true, false>(
                bytes,
                &self.secrets,
            )),
            length => self.hash_long(&bytes[..length.min(most_bytes)]),
        }
    }

    #[inline(never)]
    fn hash_long(&self, bytes: &[u8]) -> Hash {
        Hash(rapidhash_v3_seeded(bytes, &self.secrets))
    }

    /// The counts of a keyspace that the caller's snapshot or lock keeps alive.
    pub(crate) fn counts(&self, keyspace: Option<Keyspace>) -> KeyCounts {
        keyspace.map_or_else(KeyCounts::default, |keyspace| KeyCounts {
            keys: self.arena.load(keyspace.keys_word()),
            expiring: self.arena.load(keyspace.expiring_word()),
        })
    }

    #[inline]
    pub(crate) fn successor(&self) -> Option<&Arc<Self>> {
        self.successor.get()
    }

    #[inline(always)]
    pub(crate) fn absences(&self) -> &Arc<Absences> {
        &self.lineage.absences
    }

    pub(crate) fn observer(&self) -> Option<&dyn Observer> {
        self.lineage.observer.get().map(Box::as_ref)
    }

    pub(crate) fn count_removed(&self, expired: u64, evicted: u64) {
        self.lineage.expired_keys.fetch_add(expired, Relaxed);
        self.lineage.evicted_keys.fetch_add(evicted, Relaxed);
    }

    #[inline]
    pub(crate) fn announce_change(&self) {
        let Some(observer) = self.lineage.observer.get() else {
            return;
        };
        // The server keeps a flag of its own, which a stopped client cannot leave set.
        let was_told = match self.arena.process() {
            Owner::SERVER => self.untidy.load(SeqCst) || self.untidy.swap(true, SeqCst),
            _ => self.arena.swap_flag(UNTIDY, true),
        };
        if !was_told {
            observer.changed();
        }
        let mark = self.arena.growth_mark();
        if self.growth_mark.load(Relaxed) != mark {
            self.growth_mark.store(mark, Relaxed);
            observer.grew();
        }
    }

    /// Wakes whoever waits for keys of `classes`.
    #[inline]
    pub(crate) fn announce_writes(&self, classes: u32) {
        if self.arena.wake(classes)
            && let Some(observer) = self.lineage.observer.get()
        {
            observer.awaited(classes);
        }
    }

    pub(crate) fn begin_tidying(&self) {
        self.untidy.store(false, SeqCst);
        self.arena.swap_flag(UNTIDY, false);
    }
}
