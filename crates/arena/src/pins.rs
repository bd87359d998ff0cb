//! Freeing around pins. A pin keeps one value alive after its snapshot has gone, and holds back
//! nothing else: a pinned block or extent is put on a list, which a later sweep looks at again.

use std::sync::atomic::Ordering::Relaxed;

use crate::{
    Arena, Offset, PinSlot, Step, WriterLock,
    layout::{HELD_BLOCKS, ORPHANS, SWEPT_BLOCKS},
};

/// What was pinned when the lock's holder looked. It must look after it has read the horizon.
#[derive(Debug, Default)]
pub struct Pinned(Vec<Offset>);

impl Pinned {
    #[inline(always)]
    pub(crate) fn covers(&self, start: Offset, bytes: usize) -> bool {
        let first = self.0.partition_point(|&pin| pin < start);
        self.0.get(first).is_some_and(|&pin| pin < start + bytes)
    }
}

impl Arena {
    /// Keeps the value at `offset` alive, unless the table of pins is full. The caller's snapshot
    /// or its hold of the lock must be keeping it alive now.
    #[inline]
    pub fn pin(&self, offset: Offset, is_extent: bool) -> Option<PinSlot> {
        let slot = self
            .timeline()
            .pin(self.next_pin.load(Relaxed), offset, is_extent)?;
        self.next_pin.store(slot.index() + 1, Relaxed);
        Some(slot)
    }

    /// Drops a pin, and says whether a sweep may now find something to free.
    #[inline]
    pub fn unpin(&self, slot: PinSlot) -> bool {
        self.next_pin
            .store(self.next_pin.load(Relaxed).min(slot.index()), Relaxed);
        self.timeline().unpin(slot);
        self.has_orphans()
    }

    /// Looks at the pins.
    #[inline]
    pub fn pinned(&self, _lock: &WriterLock) -> Pinned {
        let mut offsets: Vec<_> = self.timeline().pins().map(|pin| pin.offset).collect();
        offsets.sort_unstable();
        Pinned(offsets)
    }

    /// Whether anything is kept by pins alone, or by nothing.
    #[inline]
    pub fn has_orphans(&self) -> bool {
        [ORPHANS, HELD_BLOCKS, SWEPT_BLOCKS]
            .into_iter()
            .any(|list| self.load(list) != 0)
    }

    /// Looks at up to `most` orphans of each sort, carrying on from the last sweep, and frees those
    /// without pins. Returns whether it reached the end of the extents, and of the blocks.
    pub fn sweep_orphans(&self, lock: &mut WriterLock, most: usize) -> [bool; 2] {
        let pinned = self.pinned(lock);
        [
            self.sweep_extents(lock, &pinned, most),
            self.sweep_blocks(lock, &pinned, most),
        ]
    }

    /// Each block that only a pin was keeping, with its size.
    pub(crate) fn held_blocks(&self) -> impl Iterator<Item = (Offset, usize)> {
        let link = |word| Some(Offset(self.load(word))).filter(|block| !block.is_null());
        let list = move |head| std::iter::successors(link(head), move |&block| link(block));
        list(HELD_BLOCKS)
            .chain(list(SWEPT_BLOCKS))
            .map(|block| (block, self.load(block.word(1)) as usize))
    }

    fn sweep_blocks(&self, lock: &mut WriterLock, pinned: &Pinned, most: usize) -> bool {
        if self.load(SWEPT_BLOCKS) == 0 && self.load(HELD_BLOCKS) != 0 {
            let mut step = self.step(lock);
            step.set(SWEPT_BLOCKS, self.load(HELD_BLOCKS));
            step.set(HELD_BLOCKS, 0);
            step.finish();
        }
        for _ in 0..most {
            let block = Offset(self.load(SWEPT_BLOCKS));
            if block.is_null() {
                break;
            }
            let mut step = self.step(lock);
            step.set(SWEPT_BLOCKS, self.load(block));
            step.free_unless_pinned(block, self.load(block.word(1)) as usize, pinned);
            step.finish();
        }
        self.load(SWEPT_BLOCKS) == 0
    }
}

impl Step<'_> {
    /// Frees a block now, or once no pin points into it. Its first two words are lost at once.
    #[inline(always)]
    pub fn free_unless_pinned(&mut self, block: Offset, bytes: usize, pinned: &Pinned) {
        if pinned.0.is_empty() || !pinned.covers(block, self.arena.block_bytes(block, bytes)) {
            return self.free(block, bytes);
        }
        self.set(block, self.arena.load(HELD_BLOCKS));
        self.set(block.word(1), bytes as u64);
        self.set(HELD_BLOCKS, block.0);
    }
}
