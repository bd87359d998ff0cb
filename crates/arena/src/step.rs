//! The only way to change metadata: a short step that happens wholly or not at all, at whichever
//! instruction its process dies.
//!
//! [`Step::set`] logs a word's old value first, and is undone if the step does not finish. That is
//! unsafe for a word that leads readers to new memory, since undoing would free what a reader has
//! seen. Such words go through [`Step::publish`], which writes them only after the step has
//! finished, and again after a crash.

use crate::{
    Arena, Offset, OutOfMemory, Urgency, WriterLock,
    classes::Class,
    layout::{LOG_STATE, PUBLISHED_WORDS, REDO_ENTRIES, REDO_LOG, UNDO_ENTRIES, UNDO_LOG},
};

const REDO_SHIFT: u32 = 32;

/// Memory that the current step has allocated. Nothing can reach it yet, so writes need no log.
#[derive(Clone, Copy, Debug)]
pub struct Fresh(Offset);

impl Fresh {
    /// Where the memory starts.
    #[inline]
    pub fn offset(self) -> Offset {
        self.0
    }
}

/// A change in progress. Dropping it without [`Step::finish`] undoes it.
///
/// A step must not allocate after it has freed: the new owner's unlogged writes would spoil the
/// block that an undo brings back.
pub struct Step<'a> {
    pub(crate) arena: &'a Arena,
    undo_entries: u64,
    redo_entries: u64,
}

impl Arena {
    /// Starts a step.
    #[inline]
    pub fn step<'a>(&'a self, _lock: &'a mut WriterLock) -> Step<'a> {
        Step {
            arena: self,
            undo_entries: 0,
            redo_entries: 0,
        }
    }

    /// Undoes an unfinished step, or completes a finished one. Doing it twice does no harm.
    pub fn repair_step(&self, _lock: &mut WriterLock) {
        self.replay_log();
    }

    #[cold]
    fn replay_log(&self) {
        let state = self.load(LOG_STATE);
        let undo_entries = u64::from(state as u32).min(UNDO_ENTRIES);
        for index in (0..undo_entries).rev() {
            let entry = UNDO_LOG.word(2 * index);
            self.store(Offset(self.load(entry)), self.load(entry.word(1)));
        }
        for index in 0..(state >> REDO_SHIFT).min(REDO_ENTRIES) {
            let [start, words, value] =
                [0, 1, 2].map(|it| self.load(REDO_LOG.word(3 * index + it)));
            for word in 0..words.min(PUBLISHED_WORDS) {
                self.store(Offset(start).word(word), value);
            }
        }
        self.store(LOG_STATE, 0);
        if undo_entries > 0 {
            self.settle();
        }
    }
}

impl<'a> Step<'a> {
    /// The arena, for reading.
    #[inline(always)]
    pub fn arena(&self) -> &'a Arena {
        self.arena
    }

    /// Changes a word that leads no reader to memory of this step.
    #[inline(always)]
    pub fn set(&mut self, offset: Offset, value: u64) {
        let (arena, entries) = (self.arena, self.undo_entries);
        if entries >= UNDO_ENTRIES {
            return arena.mark_corrupt();
        }
        let entry = UNDO_LOG.word(2 * entries);
        arena.mapping.store_in_order([
            (entry, offset.0),
            (entry.word(1), arena.load(offset)),
            (LOG_STATE, entries + 1),
            (offset, value),
        ]);
        self.undo_entries = entries + 1;
    }

    /// Adds to a counter.
    #[inline]
    pub fn add(&mut self, offset: Offset, amount: i64) {
        self.set(offset, self.arena.load(offset).wrapping_add_signed(amount));
    }

    /// Sets `words` words to `value` once the step has finished.
    pub fn publish(&mut self, start: Offset, words: u64, value: u64) {
        if self.redo_entries == REDO_ENTRIES || words > PUBLISHED_WORDS {
            return self.arena.mark_corrupt();
        }
        for (field, content) in (0..).zip([start.0, words, value]) {
            self.arena
                .store(REDO_LOG.word(3 * self.redo_entries + field), content);
        }
        self.redo_entries += 1;
    }

    /// Allocates a block. It is aligned to 8 bytes, or to 64 if its size is a multiple of 64.
    #[inline]
    pub fn allocate(&mut self, bytes: usize, urgency: Urgency) -> Result<Fresh, OutOfMemory> {
        match Class::of(bytes) {
            Some(class) => self.allocate_block(class, urgency).map(Fresh),
            None => self.allocate_run(bytes, urgency).map(Fresh),
        }
    }

    /// Allocates a better place for the block at `offset`, if its slab is so sparse that moving
    /// out of it helps to empty it.
    pub fn allocate_denser(&mut self, offset: Offset, bytes: usize) -> Option<Fresh> {
        let class = Class::of(bytes).filter(|&class| self.arena.is_sparse(offset, class))?;
        self.allocate_from_slab(class, Urgency::Essential)
            .ok()
            .map(Fresh)
    }

    /// Frees a block, given the size that it was allocated with.
    #[inline]
    pub fn free(&mut self, offset: Offset, bytes: usize) {
        match Class::of(bytes) {
            Some(class) => self.free_block(offset, class),
            None => self.free_run(offset),
        }
    }

    /// Writes the word at `index` of new memory.
    #[inline(always)]
    pub fn fill_word(&self, fresh: Fresh, index: u64, value: u64) {
        self.arena.store(fresh.0.word(index), value);
    }

    /// Writes bytes at `position` of new memory.
    #[inline(always)]
    pub fn fill_bytes(&self, fresh: Fresh, position: usize, bytes: &[u8]) {
        self.arena.mapping.write(fresh.0 + position, bytes);
    }

    /// Makes the step permanent.
    #[inline(always)]
    pub fn finish(self) {
        // Forgetting it last would copy it whole, and that load waits for the stores to its fields.
        let (arena, redo_entries) = (self.arena, self.redo_entries);
        std::mem::forget(self);
        arena.store(LOG_STATE, redo_entries << REDO_SHIFT);
        if redo_entries > 0 {
            arena.replay_log();
        }
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.arena.replay_log();
    }
}
