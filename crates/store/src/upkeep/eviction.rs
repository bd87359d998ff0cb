//! Choosing keys to give up. A hand goes round each keyspace, and of the keys that it passes the
//! least recently used few are deleted, by an ordinary commit.

use hither_arena::{Urgency, rounded_bytes};
use hither_limits::KEYSPACES;

use crate::{
    Eviction,
    index::Position,
    keyspace::Keyspace,
    record::{Content, Record, STAMP_MASK},
    root::{self, WRITTEN},
    writer::Writer,
};

const SAMPLED_KEYS: u64 = 128;
/// One sampled key in this many is evicted.
const SAMPLES_PER_VICTIM: usize = 12;

impl Writer<'_> {
    /// Evicts a few keys, stopping at `wanted_bytes`. Returns about the bytes that this will free,
    /// or nothing if no key is left that may be evicted.
    pub(super) fn evict_some(&mut self, wanted_bytes: usize) -> Option<usize> {
        let (store, arena) = (self.store, self.arena);
        let mut candidates = self.sample()?;
        let now = root::stamp(arena.load(WRITTEN));
        let age = |record: Record| now.wrapping_sub(record.stamp(arena)) & STAMP_MASK;
        candidates.sort_by_cached_key(|&(_, record)| std::cmp::Reverse(age(record)));
        let (mut freed_bytes, mut evicted) = (0, 0);
        for &(keyspace, record) in candidates
            .iter()
            .take(candidates.len().div_ceil(SAMPLES_PER_VICTIM))
        {
            let key = record.key(arena);
            self.write(
                keyspace,
                record.hash(store),
                key,
                Content::Tombstone,
                Urgency::Essential,
            )
            .ok()?;
            freed_bytes += rounded_bytes(record.total_bytes_with_tree(arena));
            evicted += 1;
            if freed_bytes >= wanted_bytes {
                break;
            }
        }
        // A key that the index holds can be deleted, unless it is not where its hash says.
        if evicted > 0 && !self.is_pending() {
            arena.mark_corrupt();
        }
        store.count_removed(0, evicted);
        Some(freed_bytes)
    }

    /// The keys under the hands, from each keyspace in proportion to its size. There may be none
    /// this time even though the policy still has keys to choose from.
    fn sample(&self) -> Option<Vec<(usize, Record)>> {
        let arena = self.arena;
        let volatile_only = match self.store.eviction() {
            Eviction::Never => return None,
            policy => policy == Eviction::Volatile,
        };
        let keyspaces: [_; KEYSPACES] =
            std::array::from_fn(|number| Keyspace::current(arena, number));
        let eligible = |keyspace| {
            let counts = self.store.counts(keyspace);
            u64::from(
                if volatile_only {
                    counts.expiring
                } else {
                    counts.keys
                }
                .min(u32::MAX.into()) as u32,
            )
        };
        let total =
            Some(keyspaces.into_iter().map(eligible).sum::<u64>()).filter(|&total| total > 0)?;
        let hands = &mut self.store.chores().eviction_hands;
        let mut candidates = Vec::new();
        for (number, keyspace) in keyspaces.into_iter().enumerate() {
            let (Some(directory), share @ 1..) =
                (keyspace.map(|it| it.directory(arena)), eligible(keyspace))
            else {
                continue;
            };
            // Enough slots to meet this keyspace's share of the sample among the eligible keys.
            let keys = self.store.counts(keyspace).keys.max(share);
            let wanted = SAMPLED_KEYS.saturating_mul(keys).div_ceil(total) as usize;
            let (slots, next) = directory.slice(arena, hands[number], wanted);
            hands[number] = if next < Position::END {
                next
            } else {
                Position::default()
            };
            let records = slots.iter().filter(|slot| slot.expires() || !volatile_only);
            let records = records.map(|slot| Record::at(arena, slot.record()));
            candidates.extend(
                records
                    .filter(|it| !it.is_tombstone())
                    .map(|record| (number, record)),
            );
        }
        Some(candidates)
    }
}
