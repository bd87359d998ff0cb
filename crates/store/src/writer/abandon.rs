//! Taking back a commit in progress: one that ran out of memory, or whose process died. Readers see
//! no change at any point, and doing it again after a crash does no harm.

use hither_arena::Version;

use super::{Writer, records::recount};
use crate::{
    feed::{Change, Cursor},
    index::{Segment, Slot},
    keyspace::Keyspace,
    record::Record,
    root,
};

/// How far [`Writer::abandon`] has got.
#[derive(Debug, Default)]
pub(crate) struct Abandoning {
    next: Option<Cursor>,
    /// Flushes go in a second pass, since the writes were made to the keyspaces that they put in place.
    at_flushes: bool,
    items: usize,
}

impl Writer<'_> {
    /// Looks at up to `most` items of the commit, and returns whether it is done.
    pub fn abandon(&mut self, progress: &mut Abandoning, most: usize) -> bool {
        let (arena, committed) = (self.arena, self.moment().version);
        for _ in 0..most {
            let cursor = progress.next.unwrap_or(self.hold.uncommitted);
            let Some((version, change)) = cursor.item(arena).filter(|_| !arena.is_corrupt()) else {
                if std::mem::replace(&mut progress.at_flushes, true) {
                    self.commit();
                    return true;
                }
                progress.next = None;
                continue;
            };
            match change {
                // The process may have died just after its commit point.
                _ if version <= committed => {}
                Change::Write { keyspace, record } => {
                    self.unlink(cursor, version, keyspace, Record::at(arena, record))
                }
                Change::Flush { keyspace, empty } if progress.at_flushes => {
                    let full = Keyspace(empty).previous(arena).map_or(0, |full| full.0.0);
                    arena.link(&mut self.hold.lock, root::keyspace(keyspace), full);
                    arena.link(
                        &mut self.hold.lock,
                        cursor.0,
                        Change::UndoFlush { empty }.encode(),
                    );
                }
                Change::Node(fate, block) => {
                    let undone = Change::Node(fate.undone(), block);
                    arena.link(&mut self.hold.lock, cursor.0, undone.encode());
                }
                _ => {}
            }
            progress.next = Some(cursor.next(arena));
            progress.items += 1;
            // Two passes over more items than the arena can hold mean that the feed has a loop.
            if progress.items > arena.capacity_bytes() / 16 {
                arena.mark_corrupt();
            }
        }
        false
    }

    fn unlink(&mut self, cursor: Cursor, version: Version, number: usize, record: Record) {
        let arena = self.arena;
        let Some(keyspace) = Keyspace::current(arena, number) else {
            return arena.mark_corrupt();
        };
        let previous = record.previous(arena);
        if let Some(place) =
            keyspace
                .directory(arena)
                .place_of(arena, record.hash(self.store), record)
        {
            let slot = match previous {
                Some(previous) => Slot(arena.load(place)).pointing_to(previous),
                None => Segment::vacancy(arena, place),
            };
            arena.link(&mut self.hold.lock, place, slot.0);
        }
        let mut step = arena.step(&mut self.hold.lock);
        recount(&mut step, keyspace, version, Some(record), previous);
        if let Some(descriptor) = record.descriptor(arena) {
            descriptor.trunk.take_back_record(&mut step);
        }
        step.set(
            cursor.0,
            Change::UndoWrite {
                record: record.offset,
            }
            .encode(),
        );
        step.finish();
    }
}
