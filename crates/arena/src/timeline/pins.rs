//! The table of pins. A reader stores its pin before it leaves its snapshot, and the reclaimer
//! reads the pins after the horizon, so it sees one or the other.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use hither_limits::PINS;

use super::{Owner, Timeline, Words, WriterLock};
use crate::{
    Offset,
    layout::{PIN_TABLE, PINS_EVER_USED, PINS_USED},
};

const IS_EXTENT: u64 = 1 << Offset::PACKED_BITS;

/// A place in the table of pins.
#[derive(Debug)]
#[must_use = "the value is not freed until `unpin`"]
pub struct PinSlot(usize);

impl PinSlot {
    /// The slot's position.
    #[inline]
    pub fn index(&self) -> usize {
        self.0
    }
}

/// One pin, as others see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PinEntry {
    /// Its position in the table.
    pub index: usize,
    /// Who holds it.
    pub owner: Owner,
    /// Where the value starts, rounded down to 8 bytes.
    pub offset: Offset,
    /// Whether the value has an extent, rather than a place in a block.
    pub is_extent: bool,
}

impl<'a, W: Words> Timeline<'a, W> {
    /// Takes the first free slot from `preferred` on, unless all are taken.
    #[inline]
    pub fn pin(&self, preferred: usize, offset: Offset, is_extent: bool) -> Option<PinSlot> {
        let word = self.0.owner().bits() | (u64::from(is_extent) * IS_EXTENT) | offset.pack();
        let first = preferred % PINS;
        let index = (first..PINS).chain(0..first).find(|&index| {
            let slot = PIN_TABLE.word(index as u64);
            self.0.load(slot, Relaxed) == 0
                && self.raise(PINS_EVER_USED, index)
                && self.0.replace(slot, 0, word, SeqCst)
        })?;
        // After the claim, so that either this or `shrink_pins` sees the other's store.
        self.raise(PINS_USED, index);
        Some(PinSlot(index))
    }

    /// Gives a slot back. Whether anything waits for it is read afterwards, so it is a full barrier.
    #[inline]
    pub fn unpin(&self, slot: PinSlot) {
        self.0.store(PIN_TABLE.word(slot.0 as u64), 0, SeqCst);
    }

    /// How many slots a look at the pins has to read.
    #[inline]
    pub fn pin_slots(&self) -> usize {
        self.pin_mark(PINS_USED)
    }

    /// Every pin.
    #[inline]
    pub fn pins(&self) -> impl Iterator<Item = PinEntry> + use<'a, W> {
        self.pins_among(0..self.pin_slots())
    }

    /// Makes looking at the pins cheap again after many have gone. Only the server does it, since a
    /// death halfway would hide a pin.
    pub fn shrink_pins(&self, _lock: &mut WriterLock) {
        let before = self.pin_slots();
        let after = self.pins().last().map_or(0, |pin| pin.index + 1);
        if after < before / 2
            && self
                .0
                .replace(PINS_USED, before as u64, after as u64, SeqCst)
        {
            self.pins_among(after..self.pin_mark(PINS_EVER_USED))
                .for_each(|pin| _ = self.raise(PINS_USED, pin.index));
        }
    }

    /// Drops every pin of a process that is gone.
    pub fn forget_pins(&self, dead: Owner) {
        for pin in self
            .pins_among(0..self.pin_mark(PINS_EVER_USED))
            .filter(|pin| pin.owner == dead)
        {
            self.0.store(PIN_TABLE.word(pin.index as u64), 0, Release);
        }
    }

    #[inline]
    fn pins_among(
        &self,
        indexes: std::ops::Range<usize>,
    ) -> impl Iterator<Item = PinEntry> + use<'a, W> {
        let words = self.0;
        indexes.filter_map(move |index| {
            let word =
                Some(words.load(PIN_TABLE.word(index as u64), SeqCst)).filter(|&word| word != 0)?;
            let (owner, offset) = (Owner::of(word), Offset::unpack(word));
            Some(PinEntry {
                index,
                owner,
                offset,
                is_extent: word & IS_EXTENT != 0,
            })
        })
    }

    #[inline]
    fn pin_mark(&self, mark: Offset) -> usize {
        self.0.load(mark, SeqCst).min(PINS as u64) as usize
    }
}
