//! Reading a whole keyspace, a bounded step at a time. It conflicts with any commit that adds or
//! removes a key there.

use hither_arena::{Offset, Version};
use hither_limits::KEYSPACES;

use super::{Transaction, read::visible, write_set::Effect};
use crate::{
    Entry, KeyCounts,
    index::{Directory, Position, Segment},
    keyspace::Keyspace,
    record::Record,
};

const MOST_KEYS_PER_STEP: usize = 256;
/// Cursors from [`Position::END`] on count through the attempt's own writes. This bit keeps a
/// cursor that has not moved from being zero, which means done.
const UNFINISHED: u64 = Position::END.0 << 1;

/// What one step of a walk leaves for the next, within one attempt.
#[derive(Debug, Default)]
pub(super) struct Trail {
    /// How far the walks along very long chains of versions have got: each key's hash and a record.
    detours: Vec<(u64, Offset)>,
    /// The keyspace, position and segment that the walk stopped in. Going on in the halves of a
    /// segment that has split since would meet some keys twice.
    unfinished: Option<(usize, Position, Segment)>,
}

impl Trail {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.detours.clear();
        self.unfinished = None;
    }
}

impl Transaction {
    /// Visits about `wanted` keys from `cursor` on, perhaps none, and returns the next cursor, or 0
    /// at the end. A walk from 0 meets every key that exists throughout, whichever attempts make it.
    pub fn scan(&mut self, cursor: u64, wanted: usize, mut visit: impl FnMut(&[u8], Entry)) -> u64 {
        self.reads.add_keyspace(self.keyspace);
        self.has_read = true;
        let mut position = Position(cursor % UNFINISHED);
        if self.writes.has_flushed(self.keyspace) {
            position = position.max(Position::END);
        }
        if position < Position::END {
            let Some((records, next)) = self.slice(position, wanted) else {
                return position.0 | UNFINISHED;
            };
            for record in records {
                let key = record.key(&self.store.arena);
                let committed = record.entry(&self.store.arena, self.moment.time_ms);
                let own = || {
                    self.writes
                        .lookup(self.keyspace, record.hash(&self.store), key)
                };
                let own = (!self.writes.is_empty()).then(own).flatten();
                if let Some(entry) = committed.and(own.unwrap_or(committed)) {
                    visit(key, entry);
                }
            }
            if next < Position::END {
                return next.0;
            }
            position = next;
        }
        let first = (position.0 - Position::END.0) as usize;
        let end = self
            .writes
            .len()
            .min(first + wanted.clamp(1, MOST_KEYS_PER_STEP));
        for index in first..end {
            if let Some((key, Some(entry), before)) = self.own_write(index)
                && before
                    .is_none_or(|it| it.entry(&self.store.arena, self.moment.time_ms).is_none())
            {
                visit(&key, entry);
            }
        }
        if end < self.writes.len() {
            Position::END.0 + end as u64
        } else {
            0
        }
    }

    /// The number of keys. Like Redis it counts expired keys until they are swept.
    pub async fn count(&mut self) -> u64 {
        self.reads.add_keyspace(self.keyspace);
        let mut count = match self.writes.has_flushed(self.keyspace) {
            true => 0,
            false => self.count_committed().await,
        };
        for index in 0..self.writes.len() {
            if let Some((_, after, before)) = self.own_write(index) {
                let existed = before.is_some_and(|record| !record.is_tombstone());
                count = count
                    .saturating_add(after.is_some().into())
                    .saturating_sub(existed.into());
            }
            self.pace(200).await;
        }
        count
    }

    /// The recent size of every keyspace, for statistics: it may be ahead of the snapshot.
    pub fn recent_counts(&self) -> [KeyCounts; KEYSPACES] {
        let current = |number| {
            self.slot
                .as_ref()
                .and_then(|_| Keyspace::current(&self.store.arena, number))
        };
        std::array::from_fn(|number| self.store.counts(current(number)))
    }

    /// The count of the newest snapshot, for an attempt that is still free to move there.
    fn newest_count(&mut self) -> Option<u64> {
        (0..256).find_map(|_| {
            std::hint::spin_loop();
            self.move_snapshot(self.store.arena.timeline().moment()?);
            self.stored_count()
        })
    }

    fn stored_count(&mut self) -> Option<u64> {
        let Some(keyspace) = self.visible_keyspace(self.keyspace) else {
            return Some(0);
        };
        let count = self.store.arena.load(keyspace.keys_word());
        let reshaped = Version(self.store.arena.load(keyspace.reshaped_word()));
        (reshaped <= self.moment.version).then_some(count)
    }

    async fn count_committed(&mut self) -> u64 {
        let tied = std::mem::replace(&mut self.has_read, true);
        if let Some(count) = self
            .stored_count()
            .or_else(|| (!tied && !self.is_limited()).then(|| self.newest_count())?)
        {
            return count;
        }
        let (mut count, mut position) = (0, Position::default());
        while position < Position::END && self.verdict().is_ok() {
            if let Some((records, next)) = self.slice(position, MOST_KEYS_PER_STEP) {
                count += records
                    .iter()
                    .filter(|record| !record.is_tombstone())
                    .count() as u64;
                position = next;
            }
            self.pace(10_000).await;
        }
        count
    }

    /// The records that the snapshot sees from `position` on, and the next position; or nothing if
    /// some lie so far back that the step must be repeated.
    fn slice(&mut self, position: Position, wanted: usize) -> Option<(Vec<Record>, Position)> {
        let arena = &self.store.arena;
        if self.directory == Directory::NONE {
            return Some((Vec::new(), Position::END));
        }
        let segment = match self.trail.unfinished {
            Some((keyspace, at, segment)) if (keyspace, at) == (self.keyspace, position) => segment,
            _ => self.directory.segment(arena, position.hash()),
        };
        let (slots, next) = Directory::slice_of(
            segment,
            arena,
            position,
            wanted.clamp(1, MOST_KEYS_PER_STEP),
        );
        let mut records = Vec::with_capacity(slots.len());
        for slot in slots {
            let newest = Record::at(arena, slot.record());
            if newest.version(arena) <= self.moment.version {
                records.push(newest);
                continue;
            }
            let name = newest.hash(&self.store).0 ^ self.keyspace as u64;
            let detour = self
                .trail
                .detours
                .iter()
                .position(|&(known, _)| known == name);
            let start = detour.map_or(newest, |index| {
                Record::at(arena, self.trail.detours[index].1)
            });
            let found = visible(arena, start, self.moment.version);
            let reached = found
                .unwrap_or_else(Some)
                .map_or(start.offset, |record| record.offset);
            match detour {
                Some(index) => self.trail.detours[index].1 = reached,
                None if found.is_err() => self.trail.detours.push((name, reached)),
                None => {}
            }
            records.extend(found.ok()?);
        }
        self.trail.clear();
        self.trail.unfinished =
            (next.hash() == position.hash()).then_some((self.keyspace, next, segment));
        Some((records, next))
    }

    /// For a write to the selected keyspace that still stands: its key, the value that it leaves,
    /// and the record that it hides.
    fn own_write(&mut self, index: usize) -> Option<(Vec<u8>, Option<Entry>, Option<Record>)> {
        let (write, key) = self.writes.get(index);
        let after = match write.effect {
            _ if write.keyspace != self.keyspace || !self.writes.stands(index) => return None,
            Effect::Flush => return None,
            Effect::Put(entry, _) => Some(entry),
            Effect::Delete => None,
        };
        let (hash, key) = (write.hash, key.to_vec());
        let before = match self.writes.has_flushed(self.keyspace) {
            true => None,
            false => self.committed(hash, &key),
        };
        Some((key, after, before))
    }
}
