//! Which process holds what, so that the server can take it back when that process dies.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{GATE_TOKEN_BITS, OWNER_SHIFT, Timeline, Version, Words, WriterLock, slot_offset};
use crate::layout::{GATE, LOCK};

/// The server, or one attached client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner(pub u16);

impl Owner {
    /// The server.
    pub const SERVER: Self = Self(1);
    const BITS: u32 = u64::BITS - OWNER_SHIFT;

    /// Every name that a client can have.
    pub fn clients() -> impl Iterator<Item = Self> {
        (Self::SERVER.0 + 1..1 << Self::BITS).map(Self)
    }

    /// A token for the gate that no other process uses.
    pub fn gate_token(self, serial: u32) -> u32 {
        const SERIAL_BITS: u32 = GATE_TOKEN_BITS - Owner::BITS;
        (u32::from(self.0) << SERIAL_BITS) | (serial % (1 << SERIAL_BITS))
    }

    #[inline(always)]
    pub(super) fn bits(self) -> u64 {
        u64::from(self.0) << OWNER_SHIFT
    }

    #[inline(always)]
    pub(super) fn of(word: u64) -> Self {
        Self((word >> OWNER_SHIFT) as u16)
    }
}

impl<'a, W: Words> Timeline<'a, W> {
    /// Who holds the writer lock.
    pub fn lock_owner(&self) -> Option<Owner> {
        Some(self.0.load(LOCK, Relaxed))
            .filter(|&word| word != 0)
            .map(Owner::of)
    }

    /// Each open snapshot's owner, and the oldest version that it may be using.
    #[inline]
    pub fn readers(&self) -> impl Iterator<Item = (Owner, Version)> + use<'a, W> {
        let words = self.0;
        (0..self.reader_slots())
            .map(move |index| words.load(slot_offset(index), Acquire))
            .filter(|&word| word != 0)
            .map(|word| (Owner::of(word), Version::from_word(word)))
    }

    /// Takes the writer lock from `dead`, if that has it. Its step and its commit need repair.
    pub fn take_lock_from(&self, dead: Owner) -> Option<WriterLock> {
        let word = Some(self.0.load(LOCK, Relaxed))
            .filter(|&word| word != 0 && Owner::of(word) == dead)?;
        self.0
            .replace(LOCK, word, self.0.owner().bits(), Acquire)
            .then_some(WriterLock(()))
    }

    /// Closes the snapshots of a process that is gone, and opens its gate.
    pub fn forget_reader(&self, dead: Owner) {
        for slot in (0..self.reader_slots()).map(slot_offset) {
            if Owner::of(self.0.load(slot, Relaxed)) == dead {
                self.0.store(slot, 0, Release);
            }
        }
        let token = self.0.load(GATE, Relaxed) as u32;
        if dead.gate_token(token) == token % (1 << GATE_TOKEN_BITS) {
            self.open_gate(token);
        }
    }
}
