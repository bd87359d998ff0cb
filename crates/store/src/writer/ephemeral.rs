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
    /// Deletes the key of an ephemeral value, unless it has a holder that is not `leaving`.
    pub fn drop_holder(
        &mut self,
        extent: Extent,
        leaving: impl Fn(PinEntry) -> bool,
    ) -> Result<(), OutOfMemory> {
        let arena = self.arena;
        let Some((Ephemeral::Held | Ephemeral::InDoubt, name)) = arena.ephemeral(extent) else {
            return Ok(());
        };
        arena.set_ephemeral(extent, Ephemeral::InDoubt, name);
        let holds =
            |pin: PinEntry| pin.offset == extent.0 && pin.owner != Owner::SERVER && !leaving(pin);
        let deleted = match arena.timeline().pins().any(holds) {
            true => Ok(false),
            false => self.delete_named(extent, name).map(|()| true),
        };
        arena.set_ephemeral(
            extent,
            if deleted == Ok(true) {
                Ephemeral::Gone
            } else {
                Ephemeral::Held
            },
            name,
        );
        deleted.map(drop)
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
