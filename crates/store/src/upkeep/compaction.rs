//! Moving records out of sparse slabs, and shrinking an index that has emptied, so that memory freed
//! in small pieces can serve values of any size.
//!
//! A moved record keeps its version, so no transaction can tell. One pass over the index is enough:
//! each record goes to the slab being filled, and stays there once that is full.

use hither_arena::{Offset, OutOfMemory, Version};
use hither_limits::{KEYSPACES, KIB};

use super::{BATCH, Place};
use crate::{
    Error, Transaction,
    feed::{self, Change, Cursor},
    index::Slot,
    keyspace::Keyspace,
    record::Record,
    writer::{Writer, bury},
};

const TREE_SLACK_BYTES: usize = 4096 * KIB;

/// Keys with their keyspaces.
type Keys = Vec<(usize, Vec<u8>)>;

#[derive(Debug, Default)]
pub(super) struct Compaction {
    /// The segment that a pass has reached, and how many of its slots it has seen.
    progress: Option<(Place, usize)>,
    /// The slack that the last pass could not remove.
    slack_floor_bytes: usize,
    /// The most keys seen since the last pass, which is what the index has room for.
    peak_keys: u64,
}

impl Transaction {
    /// Makes a pass if that may free one part in `share` of the memory. Returns whether it did.
    pub(super) async fn compact(&mut self, share: usize) -> Result<bool, Error> {
        if !self.lock().await?.start_compaction(share) {
            return Ok(false);
        }
        self.drain_quick_lists().await?;
        // Rewriting a tree fails the watches on its key, so it takes a large gain or a shortage.
        let slack_bytes = self.store.usage().slack_bytes;
        let moves_trees =
            slack_bytes > (self.store.account().quota_bytes() / 32).min(TREE_SLACK_BYTES);
        let (mut trees, mut has_more) = (Vec::new(), true);
        while has_more {
            has_more = false;
            self.repeat(|writer| {
                let goes_on = writer.compact_some(&mut trees);
                trees.retain(|_| moves_trees);
                has_more = goes_on && !trees.is_empty();
                goes_on && trees.is_empty()
            })
            .await?;
            for (keyspace, key) in trees.drain(..) {
                self.compact_tree(keyspace, &key).await?;
            }
        }
        self.collect().await?;
        self.drain_quick_lists().await?;
        let writer = self.lock().await?;
        writer.store.chores().compaction.slack_floor_bytes = writer.store.usage().slack_bytes;
        Ok(true)
    }
}

impl Writer<'_> {
    fn start_compaction(&self, share: usize) -> bool {
        let usage = self.store.usage();
        let counts =
            (0..KEYSPACES).map(|number| self.store.counts(Keyspace::current(self.arena, number)));
        let keys = counts
            .map(|counts| counts.keys)
            .fold(0, u64::saturating_add);
        let state = &mut self.store.chores().compaction;
        state.slack_floor_bytes = state.slack_floor_bytes.min(usage.slack_bytes);
        state.peak_keys = state.peak_keys.max(keys);
        let gain_bytes = usage.slack_bytes - state.slack_floor_bytes;
        let worthwhile = gain_bytes > (usage.used_bytes / share).max(64 * KIB)
            || state.peak_keys > keys.saturating_mul(4).saturating_add(1024);
        if worthwhile && state.progress.is_none() {
            (state.progress, state.peak_keys) = (Some((Place::default(), 0)), keys);
        }
        state.progress.is_some()
    }

    /// Carries the pass on a little, and returns whether there is more. It adds the keys of the
    /// trees that it passes to `trees`.
    fn compact_some(&mut self, trees: &mut Keys) -> bool {
        let Some((place, seen)) = self.store.chores().compaction.progress else {
            return false;
        };
        let progress = self.compact_slots(place, seen, trees).unwrap_or(None);
        self.commit();
        self.reclaim(2 * BATCH);
        self.arena.drain_quick_lists(&mut self.hold.lock, BATCH);
        self.store.chores().compaction.progress = progress;
        progress.is_some()
    }

    fn compact_slots(
        &mut self,
        place: Place,
        seen: usize,
        trees: &mut Keys,
    ) -> Result<Option<(Place, usize)>, OutOfMemory> {
        let (arena, hash) = (self.arena, place.position().hash());
        let Some(directory) = place.directory(self) else {
            return Ok(place.next(0).map(|next| (next, 0)));
        };
        // The feed names the records of this version and later ones, so those must stay put.
        let unreclaimed = Cursor::head(arena)
            .item(arena)
            .map_or(Version(u64::MAX), |item| item.0);
        let segment = directory.segment(arena, hash);
        let slots: Vec<_> = segment.slots(arena).skip(seen).take(BATCH).collect();
        slots
            .iter()
            .for_each(|(_, slot)| arena.prefetch(slot.record()));
        for &(slot_place, slot) in &slots {
            let record = Record::at(arena, slot.record());
            if record.descriptor(arena).is_some() {
                trees.push((place.keyspace(), record.key(arena).to_vec()));
            }
            if record.version(arena) < unreclaimed {
                self.relocate(slot_place, slot, record)?;
            }
        }
        if slots.len() == BATCH {
            return Ok(Some((place, seen + BATCH)));
        }
        self.tighten(directory, hash)?;
        Ok(place.next(segment.depth()).map(|next| (next, 0)))
    }

    fn relocate(&mut self, place: Offset, slot: Slot, record: Record) -> Result<(), OutOfMemory> {
        let (arena, bytes) = (self.arena, record.block_bytes());
        let mut step = arena.step(&mut self.hold.lock);
        if record.is_tombstone() {
            bury(&mut step, place, record);
        } else if let Some(fresh) = step.allocate_denser(record.offset, bytes) {
            step.fill_bytes(fresh, 0, arena.bytes(record.offset, bytes));
            feed::append(
                &mut step,
                Change::Retire {
                    block: record.offset,
                    bytes,
                },
            )?;
            step.publish(
                place,
                1,
                slot.pointing_to(Record::at(arena, fresh.offset())).0,
            );
        }
        step.finish();
        Ok(())
    }
}
