//! Values whose key goes when their last holder lets go. A holder is a client's pin.

use hither_arena::{Ephemeral, Extent, OutOfMemory, Owner, PinEntry, Urgency};

use super::Writer;
use crate::{
    index::Hash,
    keyspace::Keyspace,
    record::{Content, Record},
};

const LOW_BITS: u32 = Hash::SPARE_SHIFT;
const LOW_MASK: u64 = (1 << LOW_BITS) - 1;
const KEYSPACE_BITS: u32 = 4;
/// The directory's part of a hash lies above this.
const HIGH_SHIFT: u32 = 32;

/// Enough to find a key from its extent: its keyspace, and the bits of its hash that the index uses.
pub(crate) fn ephemeral_name(keyspace: usize, hash: Hash) -> u64 {
    (((hash.0 >> HIGH_SHIFT) << KEYSPACE_BITS | keyspace as u64) << LOW_BITS) | (hash.0 & LOW_MASK)
}

impl Writer<'_> {
    /// Deletes the key of each ephemeral value among `extents` that has no holder but those `leaving`.
    /// It looks at the pins once.
    pub fn drop_holders(
        &mut self,
        extents: &[Extent],
        leaving: impl Fn(PinEntry) -> bool,
    ) -> Result<(), OutOfMemory> {
        let (arena, mut doubts) = (self.arena, Vec::new());
        for &extent in extents {
            if let Some((Ephemeral::Held | Ephemeral::InDoubt, name)) = arena.ephemeral(extent) {
                arena.set_ephemeral(extent, Ephemeral::InDoubt, name);
                doubts.push((extent, name, false));
            }
        }
        if doubts.is_empty() {
            return Ok(());
        }
        doubts.sort_unstable_by_key(|doubt| doubt.0.0);
        doubts.dedup_by_key(|doubt| doubt.0.0);
        for pin in arena.timeline().pins() {
            if pin.owner != Owner::SERVER
                && !leaving(pin)
                && let Ok(index) = doubts.binary_search_by_key(&pin.offset, |doubt| doubt.0.0)
            {
                doubts[index].2 = true;
            }
        }
        let mut result = Ok(());
        for (extent, name, is_held) in doubts {
            if !is_held {
                result = result.and_then(|()| self.delete_named(extent, name));
            }
            let state = match is_held || result.is_err() {
                true => Ephemeral::Held,
                false => Ephemeral::Gone,
            };
            arena.set_ephemeral(extent, state, name);
        }
        result
    }

    /// Deletes the key if it still has this value.
    fn delete_named(&mut self, extent: Extent, name: u64) -> Result<(), OutOfMemory> {
        let arena = self.arena;
        let number = (name >> LOW_BITS) as usize % (1 << KEYSPACE_BITS);
        let hash = Hash((name >> LOW_BITS >> KEYSPACE_BITS << HIGH_SHIFT) | (name & LOW_MASK));
        let found = Keyspace::current(arena, number).and_then(|keyspace| {
            keyspace
                .directory(arena)
                .segment(arena, hash)
                .search(arena, hash, |_, slot| {
                    Some(Record::at(arena, slot.record()))
                        .filter(|record| record.extent(arena) == Some(extent))
                })
        });
        if let Some(key) = found.map(|record| record.key(arena)) {
            self.write(
                number,
                self.store.hash(key),
                key,
                Content::Tombstone,
                Urgency::Essential,
            )?;
            self.commit();
        }
        Ok(())
    }
}
