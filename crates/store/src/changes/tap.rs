//! What committers and the journal tell each other.
//!
//! The truth is kept in the server's own memory. The arena has a copy for attached clients, and one
//! that scribbles on it misleads only its own tenant.

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst, fence},
};

use hither_arena::{Owner, ReaderSlot, Version};

use super::Follower;
use crate::{
    Store,
    feed::Cursor,
    root::{ADMISSION, JOURNAL, JOURNAL_SLEEPS},
};

/// The values of [`JOURNAL`].
const KEPT: u64 = 1;
const AWAITED: u64 = 2;

/// Whether writes may commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admission {
    /// They may.
    #[default]
    Open,
    /// They wait, since the journal is behind.
    Delayed,
    /// They fail, since the disk does.
    Refused,
}

/// Why the journal is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// There may be commits to copy.
    Changed,
    /// A writer needs the memory that the journal holds back.
    Urgent,
}

#[derive(Debug, Default)]
pub(crate) struct Orders {
    admission: Admission,
    /// The journal needs nothing of this commit or any before it.
    released: Version,
    hides_unreleased: bool,
    /// The latest commit that moved a value to another key, and what was moved since the journal last had all.
    moves: (Version, usize),
}

/// The journal's part of a lineage.
pub(crate) struct Tap {
    bell: Box<dyn Fn(Call) + Send + Sync>,
    /// Whether a write is acknowledged only once it is on disk.
    awaited: AtomicBool,
    sleeps: AtomicBool,
    /// How often commits were lost with a corrupt arena.
    pub losses: AtomicU64,
    orders: Mutex<Orders>,
}

/// How an arena came to be the tenant's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is a copy, in which the journal's place means the same.
    Moved,
    /// Its contents are new to the journal.
    Replaced,
    /// Its contents came from the journal.
    Loaded,
}

/// The journal's hold on one arena.
#[derive(Debug)]
pub(crate) struct Anchor {
    pub origin: Origin,
    /// The state that the arena's history starts from, and the feed's tail at that moment.
    pub start: (Version, Cursor),
    /// No commit after this reaches the arena's successor.
    pub last_version: AtomicU64,
    slot: ReaderSlot,
}

impl Tap {
    pub fn released(&self) -> Version {
        self.orders().released
    }

    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.orders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Starts to keep commits for a journal that has everything up to `version`, and calls `bell`
    /// when there are more. Nobody else may be using the store yet, and only the first call counts.
    pub fn follow(
        self: &Arc<Self>,
        version: u64,
        awaited: bool,
        bell: impl Fn(Call) + Send + Sync + 'static,
    ) -> Follower {
        self.lineage.tap.get_or_init(|| Tap {
            bell: Box::new(bell),
            awaited: awaited.into(),
            sleeps: AtomicBool::new(true),
            losses: AtomicU64::new(0),
            orders: Mutex::default(),
        });
        let start = self.start_history(Version(version));
        self.drop_anchor(Origin::Loaded, start);
        self.release_through(start.0.0);
        Follower::new(self.clone(), start)
    }

    /// Whether a journal reads the feed, so that changes to trees must be described there.
    #[inline]
    pub fn is_journaled(&self) -> bool {
        self.arena.load(JOURNAL) != 0 || self.tap().is_some()
    }

    /// For an attached client: whether each write must wait for the disk before it returns. It needs no
    /// [`Self::open`].
    #[inline]
    pub fn awaits_disk(&self) -> bool {
        self.arena.exposed(JOURNAL, 8) == AWAITED.to_ne_bytes()
    }

    /// Makes attached writers wait for the disk from now on. A write that has not waited is
    /// committed by the time that this returns.
    pub fn make_writers_wait(self: &Arc<Self>) {
        if let Some(tap) = self.tap() {
            tap.awaited.store(true, SeqCst);
            self.order(|_| {});
            fence(SeqCst);
        }
    }

    /// The last commit.
    #[inline]
    pub fn version(&self) -> u64 {
        self.arena.timeline().version().0
    }

    /// How often commits that the journal never got were lost with a corrupt arena.
    #[inline]
    pub fn losses(&self) -> u64 {
        self.tap().map_or(0, |tap| tap.losses.load(SeqCst))
    }

    /// Lets the reclaimer have what the commits up to `version` replaced.
    pub fn release_through(self: &Arc<Self>, version: u64) {
        self.order(|orders| orders.released = orders.released.max(Version(version)));
    }

    /// Says whether writes may commit. While they are refused, and if they wait for the disk, the
    /// server's readers see only what has been released.
    pub fn set_admission(self: &Arc<Self>, admission: Admission) {
        let hides = admission == Admission::Refused
            && self.tap().is_some_and(|tap| tap.awaited.load(SeqCst));
        self.order(|orders| (orders.admission, orders.hides_unreleased) = (admission, hides));
    }

    /// Says whether the next commit is to ring the bell. After asking for that, look for commits again.
    pub fn set_journal_sleeps(self: &Arc<Self>, sleeps: bool) {
        if let Some(tap) = self.tap() {
            tap.sleeps.store(sleeps, SeqCst);
            self.order(|_| {});
            fence(SeqCst);
        }
    }

    #[inline(always)]
    pub(crate) fn tap(&self) -> Option<&Tap> {
        self.lineage.tap.get()
    }

    /// Whether writes may commit, for one that has found the arena's word set.
    pub(crate) fn admission(self: &Arc<Self>) -> Admission {
        if self.arena.process() != Owner::SERVER {
            let word = self.arena.load(ADMISSION);
            let closed = [Admission::Delayed, Admission::Refused];
            return (closed.into_iter().find(|&it| it as u64 == word)).unwrap_or_default();
        }
        let admission = self
            .tap()
            .map_or(Admission::Open, |tap| tap.orders().admission);
        if self.arena.load(ADMISSION) != admission as u64 {
            self.arena.hint(ADMISSION, Admission::Open as u64);
            self.order(|_| {});
        }
        admission
    }

    /// The last commit that the journal has let go of, unless it will let go of no more for now.
    pub(crate) fn released(&self) -> Option<Version> {
        let orders = self.tap()?.orders();
        (orders.admission != Admission::Refused).then_some(orders.released)
    }

    pub(crate) fn is_journal_stuck(&self) -> bool {
        self.tap().is_some() && self.released().is_none()
    }

    /// Counts values that the next commit moves, and says whether it should wait for the journal first.
    /// A move takes no time here and long there, so many could run up a debt that fills the disk.
    pub(crate) fn owes_too_much(&self, moved_bytes: usize) -> bool {
        const MOST_OWED_BYTES: usize = 64 * hither_limits::MIB;
        let Some(mut orders) = self.tap().map(Tap::orders) else {
            return false;
        };
        let (version, bytes) = orders.moves;
        let owed_bytes = if orders.released < version { bytes } else { 0 };
        let next = self.arena.timeline().version().next();
        orders.moves = (next, owed_bytes.saturating_add(moved_bytes));
        owed_bytes > MOST_OWED_BYTES
    }

    /// After a commit: wakes the journal if it sleeps.
    #[inline]
    pub(crate) fn announce_commit(&self) {
        if !self.is_journaled() {
            return;
        }
        // Either this sees that the journal sleeps, or the journal sees the commit.
        fence(SeqCst);
        match self.tap() {
            Some(tap) if tap.sleeps.load(SeqCst) => self.call_journal(Call::Changed),
            // Only the server clears the word, so a client that stops here silences no other.
            None if self.arena.load(JOURNAL_SLEEPS) != 0 => {
                self.observer().inspect(|server| server.changed());
            }
            _ => {}
        }
    }

    /// Takes a client's word that the arena is corrupt, if a journal can rebuild it.
    pub fn believe_corrupt(&self) {
        if self.tap().is_some() {
            self.arena.mark_corrupt();
            self.call_journal(Call::Changed);
        }
    }

    /// Wakes the journal, if there is one.
    pub fn call_journal(&self, call: Call) {
        if let Some(tap) = self.tap() {
            tap.sleeps.store(false, SeqCst);
            self.arena.hint(JOURNAL_SLEEPS, 0);
            (tap.bell)(call);
        }
    }

    /// Sets the clock of an arena that nobody uses yet to at least `least`.
    pub(super) fn start_history(&self, least: Version) -> (Version, Cursor) {
        let timeline = self.arena.timeline();
        if let Some(mut lock) = timeline.try_lock() {
            timeline.skip_to(&mut lock, least);
            timeline.unlock(lock);
        }
        (timeline.version(), Cursor::tail(&self.arena))
    }

    /// Takes the first reader slot of an arena that nobody uses yet, and keeps all from `start` on.
    pub(super) fn drop_anchor(&self, origin: Origin, start: (Version, Cursor)) {
        let Some(slot) = self.arena.timeline().enter(0) else {
            return self.arena.mark_corrupt();
        };
        self.arena.timeline().advance(&slot, start.0);
        let _ = self.anchor.set(Anchor {
            origin,
            start,
            last_version: AtomicU64::new(u64::MAX),
            slot,
        });
        if let Some(tap) = self.tap() {
            self.obey(tap, &tap.orders());
        }
    }

    /// Changes the orders, and repeats them to the arena that has the data now.
    pub(crate) fn order(self: &Arc<Self>, change: impl FnOnce(&mut Orders)) {
        if let Some(tap) = self.tap() {
            let mut orders = tap.orders();
            change(&mut orders);
            self.latest().obey(tap, &orders);
        }
    }

    fn obey(&self, tap: &Tap, orders: &Orders) {
        let (arena, Some(anchor)) = (&self.arena, self.anchor.get()) else {
            return;
        };
        let held = orders.released.max(anchor.start.0);
        // Readers that step back to the limit count on the slot, so it moves only after the limit.
        let limit = orders.hides_unreleased.then_some(held.0);
        self.read_limit.store(limit.unwrap_or(u64::MAX), SeqCst);
        arena.timeline().advance(&anchor.slot, held);
        for (word, value) in [
            (
                JOURNAL,
                if tap.awaited.load(SeqCst) {
                    AWAITED
                } else {
                    KEPT
                },
            ),
            (ADMISSION, orders.admission as u64),
            (JOURNAL_SLEEPS, tap.sleeps.load(SeqCst).into()),
        ] {
            // Every reader loads this cache line.
            if arena.load(word) != value {
                arena.hint(word, value);
            }
        }
    }
}
