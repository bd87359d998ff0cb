//! Filling a store that nobody else can reach, and making it a tenant's.

use std::{
    io,
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use hither_arena::{Account, Arena, Urgency, Version};

use super::Origin;
use crate::{
    Clock, Store,
    root::{EVICTION, UNTIDY},
    store::Lineage,
};

/// How far the clock of an arena that is being left is taken to be ahead of what the journal has
/// released. A client may have set it to anything, and the journal may have read on before that.
const LEAD: RangeInclusive<u64> = 1 << 24..=1 << 32;

/// A store that is being filled. Its time stands at 1970, so that no key expires before the last
/// change to its deadline has been applied.
pub struct Loading(Arc<Store>);

/// What a filled store is to the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Succession {
    /// New contents, which it must copy.
    Restored,
    /// Its own contents up to this commit. Any later ones are lost.
    Rebuilt(u64),
}

impl Loading {
    /// An empty store.
    pub fn new(capacity_bytes: usize, account: Arc<Account>) -> io::Result<Self> {
        let arena = Arena::create(capacity_bytes, account.clone())?;
        Store::format(&arena, crate::store::random_seed()?)?;
        let clock = Clock::Manual(Arc::new(AtomicU64::new(0)));
        Ok(Self(Store::assemble(arena, clock, Lineage::new(account))))
    }

    /// The store, for transactions to fill.
    pub fn store(&self) -> &Arc<Store> {
        &self.0
    }

    /// Moves to an arena of another size, or of the least that holds the data.
    pub fn resize(&mut self, capacity_bytes: usize) -> io::Result<()> {
        let (old, account) = (&self.0.arena, self.0.account());
        let lock = old
            .timeline()
            .try_lock()
            .ok_or(io::ErrorKind::ResourceBusy)?;
        let arena = Arena::create(capacity_bytes.max(old.reach_bytes()), account.clone())?;
        old.copy_into(&lock, &arena);
        self.0 = Store::assemble(arena, self.0.clock.clone(), Lineage::new(account.clone()));
        Ok(())
    }

    /// Ends the filling. `account` pays from now on, even beyond its quota.
    pub fn finish(self, account: Arc<Account>, shareable: bool) -> io::Result<Arc<Store>> {
        let arena = self.into_arena(&account, shareable)?;
        let store = Store::assemble(arena, Clock::System, Lineage::new(account));
        store.limit_clients(0);
        Ok(store)
    }

    fn into_arena(self, account: &Arc<Account>, shareable: bool) -> io::Result<Arena> {
        let store = Arc::into_inner(self.0).ok_or(io::ErrorKind::ResourceBusy)?;
        let mut arena = store.arena;
        arena
            .charge_to(account.clone(), Urgency::Essential)
            .map_err(io::Error::other)?;
        if !shareable {
            arena.close_file();
        }
        Ok(arena)
    }
}

impl Store {
    /// Leaves this store's data behind for that of `loaded`, as [`Self::relocate`] does for an empty arena.
    pub fn adopt(
        self: &Arc<Self>,
        loaded: Loading,
        shareable: bool,
        succession: Succession,
    ) -> io::Result<Arc<Self>> {
        let leftover = Account::new(self.account().pool().clone(), usize::MAX);
        let arena = loaded.into_arena(self.account(), shareable)?;
        self.arena
            .charge_to(leftover, Urgency::Essential)
            .map_err(io::Error::other)?;
        arena.hint(UNTIDY, 0);
        arena.hint(EVICTION, self.eviction() as u64);
        let successor = Self::assemble(arena, self.clock.clone(), self.lineage.clone());
        match (succession, self.tap()) {
            (Succession::Rebuilt(version), Some(tap)) => {
                tap.losses.fetch_add(1, SeqCst);
                let start = successor.start_history(Version(version).next());
                successor.drop_anchor(Origin::Loaded, start);
            }
            _ => self.hand_over(&successor, true),
        }
        Ok(self.pass_to(successor))
    }

    /// Keeps the journal from reading any commit after the current one, which a client that has lost
    /// the lock could still make. The guard lifts that if no move comes of it.
    pub(crate) fn freeze_feed(&self) -> impl Drop + use<'_> {
        struct Frozen<'a>(&'a Store);
        impl Drop for Frozen<'_> {
            fn drop(&mut self) {
                if let (Some(anchor), None) = (self.0.anchor.get(), self.0.successor()) {
                    anchor.last_version.store(u64::MAX, SeqCst);
                }
            }
        }
        self.stop_follower();
        Frozen(self)
    }

    /// Gives the journal its hold on `successor`, which nobody uses yet.
    pub(crate) fn hand_over(&self, successor: &Self, is_replaced: bool) {
        if !is_replaced {
            if let Some(anchor) = self.anchor.get() {
                successor.drop_anchor(Origin::Moved, anchor.start);
            }
            return;
        }
        // Versions only rise, so neither the journal nor a watcher takes a new key for an old one.
        let released = self.tap().map_or(Version(0), |tap| tap.released());
        let last =
            (self.stop_follower().0).clamp(released.0 + LEAD.start(), released.0 + LEAD.end());
        if self.tap().is_some() {
            let start = successor.start_history(Version(last).next());
            successor.drop_anchor(Origin::Replaced, start);
        }
    }

    /// Returns a version that the journal has not read beyond, and will not in this arena.
    fn stop_follower(&self) -> Version {
        let Some(anchor) = self.anchor.get() else {
            return Version(0);
        };
        anchor.last_version.store(0, SeqCst);
        let version = self.arena.timeline().version();
        anchor.last_version.store(version.0, SeqCst);
        version
    }
}
