//! Freeing what no reader can reach any more. The reclaimer is the last cursor on the feed.

use hither_arena::{Arena, Offset, Pinned, Step};

use super::Writer;
use crate::{
    Store,
    collection::Trunk,
    feed::{self, Change, Cursor},
    index::{Position, Segment, Slot},
    keyspace::Keyspace,
    record::Record,
    root::{BACKLOG, DOOMED},
};

/// Reclaiming this often keeps the cost of scanning the readers small, and freed blocks in cache.
const BACKLOG_BYTES: u64 = 8 * 1024;
/// More than can have been appended since the last time, so that committers catch up.
const ITEMS_PER_COMMIT: usize = 256;

impl Writer<'_> {
    /// Does a committer's share of reclaiming, if enough has piled up.
    #[inline(always)]
    pub fn reclaim_if_due(&mut self) {
        let backlog = self.arena.load(BACKLOG);
        if backlog >= BACKLOG_BYTES {
            // Each turn reads every pin, so with many pins the turns are fewer and longer.
            let pins = self.arena.timeline().pin_slots();
            if backlog >= BACKLOG_BYTES + 8 * pins as u64 {
                self.reclaim(ITEMS_PER_COMMIT + pins / 8);
                if self.arena.has_orphans() {
                    self.arena
                        .sweep_orphans(&mut self.hold.lock, 32 + pins / 16);
                }
            }
        }
    }

    /// Reclaims up to `most` items, and returns how many. No commit may be in progress.
    pub fn reclaim(&mut self, most: usize) -> usize {
        let arena = self.arena;
        arena.hint(BACKLOG, 0);
        let horizon = arena.timeline().horizon(&self.hold.lock);
        let (pinned, mut count) = (arena.pinned(&self.hold.lock), 0);
        while count < most {
            let head = Cursor::head(arena);
            let Some((_, change)) = head.item(arena).filter(|(version, _)| *version <= horizon)
            else {
                break;
            };
            let mut step = arena.step(&mut self.hold.lock);
            release(&mut step, self.store, change, &pinned);
            feed::pop(&mut step, head);
            step.finish();
            count += 1;
        }
        self.commit();
        count
    }

    /// Frees up to `most` nodes of the deleted trees, and returns whether there were any.
    pub fn free_doomed_trees(&mut self, most: usize) -> bool {
        let (arena, pinned) = (self.arena, self.arena.pinned(&self.hold.lock));
        for count in 0..most {
            let Some(trunk) = Trunk::doomed(arena).next().filter(|_| !arena.is_corrupt()) else {
                return count > 0;
            };
            let mut step = arena.step(&mut self.hold.lock);
            trunk.free_next(&mut step, &pinned);
            step.finish();
        }
        true
    }

    /// Frees about `most` records of the flushed keyspaces, and returns whether there were any.
    pub fn free_doomed(&mut self, most: usize) -> bool {
        let arena = self.arena;
        let Some(keyspace) = Keyspace::named_by(arena, DOOMED) else {
            return false;
        };
        let directory = keyspace.directory(arena);
        let position = Position(arena.load(keyspace.freed_word()));
        if position >= Position::END {
            let mut step = arena.step(&mut self.hold.lock);
            step.set(DOOMED, arena.load(keyspace.next_doomed_word()));
            step.free(directory.offset(), directory.bytes());
            step.free(keyspace.0, Keyspace::BYTES);
            step.finish();
            return true;
        }
        let segment = directory.segment(arena, position.hash());
        let slots: Vec<_> = segment.slots(arena).take(most).collect();
        slots
            .iter()
            .for_each(|(_, slot)| arena.prefetch(slot.record()));
        let pinned = arena.pinned(&self.hold.lock);
        for &(place, slot) in &slots {
            let mut step = arena.step(&mut self.hold.lock);
            step.set(place, Slot::EMPTY.0);
            Record::at(arena, slot.record()).free(&mut step, &pinned);
            step.finish();
        }
        if slots.len() < most {
            let mut step = arena.step(&mut self.hold.lock);
            step.set(keyspace.freed_word(), position.next(segment.depth()).0);
            step.free(segment.offset(), segment.bytes());
            step.finish();
        }
        true
    }
}

#[inline(always)]
fn release(step: &mut Step<'_>, store: &Store, change: Change, pinned: &Pinned) {
    let arena = step.arena();
    match change {
        Change::Write { keyspace, record } => {
            let record = Record::at(arena, record);
            if record.is_tombstone()
                && let Some(place) = place_of(store, arena, keyspace, record)
            {
                bury(step, place, record);
            }
            if let Some(previous) = record.previous(arena) {
                previous.free(step, pinned);
            }
        }
        Change::Flush { empty, .. } => match Keyspace(empty).previous(arena) {
            Some(full) => doom(step, full),
            None => arena.mark_corrupt(),
        },
        Change::Retire { block, bytes } => step.free_unless_pinned(block, bytes, pinned),
        Change::UndoWrite { record } => Record::at(arena, record).free_alone(step, pinned),
        Change::Node(fate, block) if fate.frees() => block.free(step, pinned),
        Change::Node(..) => {}
        Change::UndoFlush { empty } => doom(step, Keyspace(empty)),
    }
}

/// The slot that points to `record`, unless it has been replaced or its keyspace flushed.
fn place_of(store: &Store, arena: &Arena, number: usize, record: Record) -> Option<Offset> {
    Keyspace::current(arena, number)?
        .directory(arena)
        .place_of(arena, record.hash(store), record)
}

/// Takes a tombstone that every snapshot sees out of the index. Undoing that is safe, since a
/// reader finds the key absent either way. In an arena with no room left even for the feed the
/// tombstone stays, until compaction comes by.
pub(crate) fn bury(step: &mut Step<'_>, place: Offset, tombstone: Record) {
    let retire = Change::Retire {
        block: tombstone.offset,
        bytes: tombstone.block_bytes(),
    };
    if feed::append(step, retire).is_ok() {
        step.set(place, Segment::vacancy(step.arena(), place).0);
    }
}

fn doom(step: &mut Step<'_>, keyspace: Keyspace) {
    step.set(keyspace.next_doomed_word(), step.arena().load(DOOMED));
    step.set(DOOMED, keyspace.0.0);
}
