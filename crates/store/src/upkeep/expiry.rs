//! Removing expired keys that nobody reads. Each entry of a directory has a bound on its deadlines,
//! so the sweep opens only segments where something may be due, and costs no memory for each key.

use hither_arena::Urgency;

use super::{BATCH, Place};
use crate::{
    Error, Transaction,
    entry::NEVER,
    index::{Directory, Hash},
    record::{Content, Record},
    root::{self, EARLIEST_MS, NEXT_EARLIEST_MS, SWEEP_PLACE},
    writer::Writer,
};

const ENTRIES_PER_STEP: usize = 1024;

struct Sweep<'a, 'b> {
    writer: &'a mut Writer<'b>,
    time_ms: u64,
    examined: u64,
    expired: u64,
    /// The keys removed, of which long ones count for several.
    work: usize,
}

impl Transaction {
    /// Sweeps once if a key may be overdue. Returns how many keys it looked at and removed.
    pub(super) async fn expire(&mut self) -> Result<(u64, u64), Error> {
        let (mut examined, mut expired) = (0, 0);
        if self.store.arena.load(EARLIEST_MS) < self.store.clock.now_ms() {
            self.repeat(|writer| {
                let now_ms = writer.store.clock.now_ms();
                writer
                    .arena
                    .timeline()
                    .commit_time(&mut writer.hold.lock, now_ms);
                let time_ms = writer.moment().time_ms;
                let mut sweep = Sweep {
                    writer,
                    time_ms,
                    examined: 0,
                    expired: 0,
                    work: 0,
                };
                let more = sweep.step();
                (examined, expired) = (examined + sweep.examined, expired + sweep.expired);
                sweep.writer.store.count_removed(sweep.expired, 0);
                writer.commit();
                writer.reclaim_if_due();
                more
            })
            .await?;
        }
        Ok((examined, expired))
    }
}

impl Sweep<'_, '_> {
    /// Carries on from where the last step of any sweeper ended. Returns whether there is more.
    fn step(&mut self) -> bool {
        let arena = self.writer.arena;
        let mut place = Place(arena.load(SWEEP_PLACE));
        if place == Place::default() {
            arena.hint(NEXT_EARLIEST_MS, NEVER);
        }
        for _ in 0..ENTRIES_PER_STEP {
            let Some(depth) = self.visit(place) else {
                break;
            };
            let Some(next) = place.next(depth) else {
                arena.hint(EARLIEST_MS, arena.load(NEXT_EARLIEST_MS));
                arena.hint(SWEEP_PLACE, 0);
                return false;
            };
            place = next;
            if self.examined >= BATCH as u64 {
                break;
            }
        }
        arena.hint(SWEEP_PLACE, place.0);
        true
    }

    /// Deals with one entry of a directory. Returns its depth, unless it needs another visit.
    fn visit(&mut self, place: Place) -> Option<u32> {
        let arena = self.writer.arena;
        let Some(directory) = place.directory(self.writer) else {
            return Some(0);
        };
        let hash = place.position().hash();
        let bound = directory.earliest(directory.index(hash));
        if arena.load(bound) < self.time_ms {
            self.sweep_segment(place.keyspace(), directory, hash)?;
        }
        root::lower(arena, NEXT_EARLIEST_MS, arena.load(bound));
        Some(directory.depth())
    }

    fn sweep_segment(&mut self, keyspace: usize, directory: Directory, hash: Hash) -> Option<()> {
        let (store, arena) = (self.writer.store, self.writer.arena);
        let segment = directory.segment(arena, hash);
        let expiring = segment.slots(arena).filter(|(_, slot)| slot.expires());
        let records: Vec<_> = expiring.map(|(_, slot)| slot.record()).collect();
        records
            .iter()
            .for_each(|&record| arena.prefetch(record + 16));
        let mut earliest_ms = NEVER;
        for record in records.into_iter().map(|offset| Record::at(arena, offset)) {
            if self.work >= BATCH {
                return None;
            }
            let (key, deadline_ms) = (record.key(arena), record.deadline_ms(arena));
            let mut remove = || {
                self.writer.write(
                    keyspace,
                    record.hash(store),
                    key,
                    Content::Tombstone,
                    Urgency::Essential,
                )
            };
            match deadline_ms < self.time_ms && remove().is_ok() {
                true => {
                    (self.expired, self.work) = (self.expired + 1, self.work + 1 + key.len() / 512)
                }
                false => earliest_ms = earliest_ms.min(deadline_ms),
            }
            self.examined += 1;
        }
        // The bounds may rise only once the tombstones can no longer be taken back.
        self.writer.commit();
        for index in directory.entries_of(segment, hash) {
            arena.hint(directory.earliest(index), earliest_ms);
        }
        Some(())
    }
}
