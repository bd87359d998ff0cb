//! A store that other processes work on too.

use std::{
    collections::BTreeMap,
    io,
    os::fd::{BorrowedFd, OwnedFd},
    sync::Arc,
    time::Duration,
};

use hither_arena::{Access, Account, Arena, Armed, Extent, Owner, Urgency};
use hither_limits::MIB;

use crate::{
    Clock, Observer, Store,
    store::{Lineage, random_seed},
};

/// How much clients may take before they have to ask again. The pool does not hear of their
/// allocations at once, so for a tenant that reserves nothing this bounds the overshoot.
const CLIENT_ADVANCE_BYTES: usize = 256 * MIB;

/// What one process is holding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    /// Its views and buffers.
    pub pins: usize,
    /// The memory of those that are large.
    pub pinned_bytes: usize,
    /// The commits since its oldest snapshot, whose garbage cannot be freed.
    pub commits_held_back: u64,
    /// Whether it has the writer lock.
    pub has_lock: bool,
}

impl Store {
    /// Like [`Self::create`], and keeps the file for clients to attach to.
    pub fn create_shareable(capacity_bytes: usize, account: Arc<Account>) -> io::Result<Arc<Self>> {
        let arena = Arena::create(capacity_bytes, account.clone())?;
        Self::format(&arena, random_seed()?)?;
        let store = Self::assemble(arena, Clock::System, Lineage::new(account));
        store.limit_clients(0);
        Ok(store)
    }

    /// A server's store, as the client `owner`. `server` passes calls for upkeep on, and is dropped
    /// only after the arena is unmapped. Every use must lie within [`Self::open`].
    pub fn attach(
        file: OwnedFd,
        owner: Owner,
        server: impl Observer + 'static,
    ) -> io::Result<Arc<Self>> {
        let arena = Arena::attach(file, owner)?;
        let _open = arena.open();
        let store = Self::assemble(
            arena,
            Clock::System,
            Lineage::new(Account::standalone(usize::MAX)),
        );
        store.observe(server);
        Ok(store)
    }

    /// The file, if clients can attach to it.
    pub fn file(&self) -> Option<BorrowedFd<'_>> {
        self.arena.file()
    }

    /// Lets this thread use the store while the guard lives. There is none in a child of `fork`.
    #[inline(always)]
    pub fn open(&self) -> Option<Access> {
        self.arena.open()
    }

    /// Undoes [`Self::open`] while the guard lives.
    #[inline(always)]
    pub fn shut(&self) -> Access {
        self.arena.shut()
    }

    /// Whether clients must attach again to find the data.
    #[inline(always)]
    pub fn is_retired(&self) -> bool {
        self.arena.is_retired()
    }

    /// Tells clients that their tenant is gone.
    pub fn retire(&self) {
        self.arena.retire();
    }

    /// Whether the arena holds something impossible.
    pub fn is_corrupt(&self) -> bool {
        self.arena.check_header();
        self.arena.is_corrupt()
    }

    /// Charges the account for what clients have allocated, and lets them have more: at least
    /// `wanted_bytes` if there is room.
    pub fn limit_clients(&self, wanted_bytes: usize) {
        if self.file().is_some()
            && self.successor().is_none()
            && self.arena.process() == Owner::SERVER
        {
            let advance_bytes = wanted_bytes.saturating_add(CLIENT_ADVANCE_BYTES);
            let room_bytes = || self.account().room_bytes(Urgency::Data).min(advance_bytes);
            self.arena
                .set_client_limit(|used_bytes| used_bytes + room_bytes());
        }
    }

    /// Passes on a client's call for upkeep and its writes to keys of `classes`, or stands in for a
    /// call that it did not live to make.
    pub fn pass_on(&self, classes: u32) {
        self.call_journal(crate::Call::Changed);
        if let Some(observer) = self.observer() {
            observer.changed();
            observer.grew();
            observer.awaited(classes);
        }
    }

    /// Who has the writer lock.
    pub fn lock_owner(&self) -> Option<Owner> {
        self.arena.timeline().lock_owner()
    }

    /// What each process is holding.
    pub fn holdings(&self) -> BTreeMap<Owner, Holdings> {
        let (timeline, mut all) = (self.arena.timeline(), BTreeMap::<_, Holdings>::new());
        for pin in timeline.pins() {
            let holdings = all.entry(pin.owner).or_default();
            holdings.pins += 1;
            if pin.is_extent {
                holdings.pinned_bytes += self.arena.extent_bytes(Extent(pin.offset));
            }
        }
        for (owner, version) in timeline.readers() {
            let held_back = &mut all.entry(owner).or_default().commits_held_back;
            *held_back = timeline
                .version()
                .0
                .saturating_sub(version.0)
                .max(*held_back);
        }
        if let Some(owner) = timeline.lock_owner() {
            all.entry(owner).or_default().has_lock = true;
        }
        all
    }

    /// The class of `key` among those that can be waited for.
    pub fn class_of(&self, key: &[u8]) -> u32 {
        self.hash_any_key(key).class()
    }

    /// Two stores put every key in the same class if this is the same.
    pub fn class_seed(&self) -> u64 {
        self.hash(b"").0
    }

    /// Asks to hear of the next write to a key of `class`: a client through [`Self::sleep`], and the
    /// server through [`Observer::awaited`]. Look for the key afterwards, in a new snapshot.
    pub fn arm(&self, class: u32) -> Armed {
        self.arena.arm(class)
    }

    /// Blocks a client's thread until its class is written, a signal comes, or `limit` passes.
    pub fn sleep(&self, armed: Armed, limit: Duration) {
        self.arena.sleep(armed, limit);
    }
}
