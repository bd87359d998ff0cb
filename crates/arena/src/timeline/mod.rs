//! Who may write, what is committed, and what readers may still be looking at.
//!
//! A writer makes its changes with the next version, which no reader accepts, and commits them
//! all by advancing the clock. A reader announces a version and then reads the clock again for its
//! snapshot. Whatever a commit at or below the [horizon](Timeline::horizon) has replaced is out of
//! every reader's reach, and may be freed.

mod owners;
mod pins;

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use hither_limits::OPEN_SNAPSHOTS;

pub use self::{
    owners::Owner,
    pins::{PinEntry, PinSlot},
};
use crate::{
    Offset,
    layout::{CLOCK, GATE, LINE_BYTES, LOCK, READERS, READERS_USED, TIME},
};

/// The process that holds the lock or a slot is named in the top bits of its word.
const OWNER_SHIFT: u32 = 54;
const GATE_TOKEN_BITS: u32 = 20;
/// How long a gate stays closed unless its holder renews it.
const GATE_MS: u64 = 1000;

/// The memory that the protocol runs on: an arena, or a model checker's stand-in for one.
pub trait Words {
    /// Reads a word.
    fn load(&self, offset: Offset, order: Ordering) -> u64;
    /// Writes a word.
    fn store(&self, offset: Offset, value: u64, order: Ordering);
    /// Changes a word from `old` to `new`, and says whether it did.
    fn replace(&self, offset: Offset, old: u64, new: u64, order: Ordering) -> bool;
    /// A sequentially consistent fence.
    fn fence(&self);
    /// Who this process is.
    fn owner(&self) -> Owner {
        Owner::SERVER
    }
}

/// The number of a commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u64);

impl Version {
    #[inline]
    fn from_word(word: u64) -> Self {
        Self(word % (1 << OWNER_SHIFT))
    }

    /// The version of the commit after this one.
    #[inline]
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

/// A committed state. Time is part of it, so that all readers agree on which keys have expired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// The last commit.
    pub version: Version,
    /// Milliseconds since 1970. Deadlines before it have passed.
    pub time_ms: u64,
}

/// Proof of holding the writer lock.
#[derive(Debug)]
#[must_use = "the lock stays held until `unlock`"]
pub struct WriterLock(());

/// A place in the reader table.
#[derive(Debug)]
#[must_use = "nothing newer is freed until `leave`"]
pub struct ReaderSlot(usize);

impl ReaderSlot {
    /// The slot's position, which is a good one to try first next time.
    #[inline]
    pub fn index(&self) -> usize {
        self.0
    }
}

#[inline]
fn slot_offset(index: usize) -> Offset {
    READERS + index * LINE_BYTES
}

/// The commit and reclaim protocol. Nothing in it waits.
pub struct Timeline<'a, W>(&'a W);

impl<'a, W: Words> Timeline<'a, W> {
    /// The protocol on `words`, which start as zeros.
    #[inline]
    pub fn new(words: &'a W) -> Self {
        Self(words)
    }

    /// The last commit.
    #[inline]
    pub fn version(&self) -> Version {
        Version::from_word(self.0.load(CLOCK, SeqCst))
    }

    /// The current state, or nothing if time moved while it was read. Pairing a version with a
    /// later time could show a key as expired whose deadline was lifted before it passed.
    #[inline]
    pub fn moment(&self) -> Option<Moment> {
        let time_ms = self.0.load(TIME, Acquire);
        let version = self.version();
        (self.0.load(TIME, Acquire) == time_ms).then_some(Moment { version, time_ms })
    }

    /// The current state, which cannot change under the lock.
    #[inline]
    pub fn locked_moment(&self, _lock: &WriterLock) -> Moment {
        Moment {
            version: self.version(),
            time_ms: self.0.load(TIME, Relaxed),
        }
    }

    /// Takes a slot, unless all are taken. Any state that is read afterwards stays readable until
    /// the slot is advanced or left.
    #[inline]
    pub fn enter(&self, preferred: usize) -> Option<ReaderSlot> {
        let first = preferred % OPEN_SNAPSHOTS;
        self.try_slot(first)
            .or_else(|| (0..OPEN_SNAPSHOTS).find_map(|index| self.try_slot(index)))
    }

    #[inline]
    fn try_slot(&self, index: usize) -> Option<ReaderSlot> {
        let slot = slot_offset(index);
        if self.0.load(slot, Relaxed) != 0 {
            return None;
        }
        let covered = self.raise(READERS_USED, index);
        // One locked instruction both claims the slot and orders the announcement before the next
        // read of the clock. A fence would also stop this thread's cache misses from overlapping.
        let entered = covered
            && self
                .0
                .replace(slot, 0, self.0.owner().bits() | self.version().0, SeqCst);
        entered.then_some(ReaderSlot(index))
    }

    /// Lets go of every state before `version`, which was read while the slot was held.
    #[inline]
    pub fn advance(&self, slot: &ReaderSlot, version: Version) {
        self.0.store(
            slot_offset(slot.0),
            self.0.owner().bits() | version.0,
            Release,
        );
    }

    /// Gives a slot back.
    #[inline]
    pub fn leave(&self, slot: ReaderSlot) {
        self.0.store(slot_offset(slot.0), 0, Release);
    }

    /// The oldest version that any reader may be using, now or later.
    pub fn horizon(&self, _lock: &WriterLock) -> Version {
        let clock = self.version();
        // Either this scan sees a reader's announcement, or that reader sees the clock above.
        self.0.fence();
        self.readers()
            .map(|(_, version)| version)
            .fold(clock, Version::min)
    }

    #[inline]
    fn reader_slots(&self) -> usize {
        self.0
            .load(READERS_USED, Acquire)
            .min(OPEN_SNAPSHOTS as u64) as usize
    }

    /// Makes a count of slots in use cover `index`. Each lost race raises the count too, so only a
    /// process that scribbles on it can use up the tries.
    #[inline]
    fn raise(&self, mark: Offset, index: usize) -> bool {
        (0..OPEN_SNAPSHOTS).any(|_| {
            let used = self.0.load(mark, SeqCst);
            used > index as u64 || self.0.replace(mark, used, index as u64 + 1, SeqCst)
        })
    }

    /// Takes the writer lock if it is free.
    #[inline]
    pub fn try_lock(&self) -> Option<WriterLock> {
        let locked = self.0.load(LOCK, Relaxed) == 0
            && self.0.replace(LOCK, 0, self.0.owner().bits(), Acquire);
        locked.then_some(WriterLock(()))
    }

    /// Gives the writer lock back.
    #[inline]
    pub fn unlock(&self, _lock: WriterLock) {
        self.0.store(LOCK, 0, Release);
    }

    /// Shows readers everything that was written with the next version.
    #[inline]
    pub fn commit(&self, _lock: &mut WriterLock) {
        self.0.store(CLOCK, self.version().next().0, Release);
    }

    /// Moves the clock on to `version`, so that a new arena carries on where another left off.
    pub fn skip_to(&self, _lock: &mut WriterLock, version: Version) {
        self.0.store(CLOCK, self.version().max(version).0, Release);
    }

    /// Commits a later time. Time never goes back.
    pub fn commit_time(&self, _lock: &mut WriterLock, time_ms: u64) {
        if time_ms > self.0.load(TIME, Relaxed) {
            self.0.store(TIME, time_ms, Release);
        }
    }

    /// Whether the gate keeps out a writer with this token. A gate that claims to last longer than
    /// any can is taken as open, so that a clock which is set back does not stop all writers.
    #[inline]
    pub fn gate_blocks(&self, token: Option<u32>, now_ms: impl FnOnce() -> u64) -> bool {
        let gate = self.0.load(GATE, Relaxed);
        gate != 0
            && !token.is_some_and(|token| holds_gate(gate, token))
            && (gate >> GATE_TOKEN_BITS).wrapping_sub(now_ms()) <= 2 * GATE_MS
    }

    /// Keeps all writers but the one with `token` out for a while.
    pub fn close_gate(&self, _lock: &mut WriterLock, token: u32, now_ms: u64) {
        self.0.store(GATE, gate_word(token, now_ms), Relaxed);
    }

    /// Keeps the gate closed for longer, unless another writer has taken it over.
    pub fn renew_gate(&self, token: u32, now_ms: u64) {
        self.change_own_gate(token, gate_word(token, now_ms));
    }

    /// Opens the gate, unless another writer has taken it over.
    pub fn open_gate(&self, token: u32) {
        self.change_own_gate(token, 0);
    }

    fn change_own_gate(&self, token: u32, new: u64) {
        let gate = self.0.load(GATE, Relaxed);
        if holds_gate(gate, token) {
            self.0.replace(GATE, gate, new, Relaxed);
        }
    }
}

fn gate_word(token: u32, now_ms: u64) -> u64 {
    (now_ms.wrapping_add(GATE_MS) << GATE_TOKEN_BITS) | (u64::from(token) % (1 << GATE_TOKEN_BITS))
}

fn holds_gate(gate: u64, token: u32) -> bool {
    (gate ^ u64::from(token)).is_multiple_of(1 << GATE_TOKEN_BITS)
}
