//! What an attempt has read, kept so that its commit can tell whether any of it has changed.

use std::ops::Range;

use hither_arena::{Arena, Moment, Version};
use hither_limits::{KEYSPACES, TRACKED_READS};

use crate::{index::Hash, keyspace::Keyspace, record::Record};

#[derive(Debug)]
enum Outcome {
    /// The snapshot keeps the record, and so its key, alive.
    Found(Record),
    Absent(Range<u32>),
}

#[derive(Debug)]
struct Read {
    keyspace: usize,
    hash: Hash,
    outcome: Outcome,
}

#[derive(Debug, Default)]
pub(super) struct ReadSet {
    reads: Vec<Read>,
    absent_keys: Vec<u8>,
    /// A bit for each keyspace whose whole set of keys was read.
    listed: u16,
    /// Too much was read to keep track of, so any change at all is a conflict.
    everything: bool,
}

impl ReadSet {
    #[inline(always)]
    pub fn add(&mut self, keyspace: usize, hash: Hash, key: &[u8], found: Option<Record>) {
        if self.everything || self.reads.len() >= TRACKED_READS {
            return self.add_everything();
        }
        let outcome = found.map(Outcome::Found).unwrap_or_else(|| {
            let start = self.absent_keys.len() as u32;
            self.absent_keys.extend_from_slice(key);
            Outcome::Absent(start..self.absent_keys.len() as u32)
        });
        self.reads.push(Read {
            keyspace,
            hash,
            outcome,
        });
    }

    pub fn add_keyspace(&mut self, keyspace: usize) {
        self.listed |= 1 << keyspace;
    }

    pub fn add_everything(&mut self) {
        self.everything = true;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.reads.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.reads.is_empty() && self.listed == 0 && !self.everything
    }

    #[inline(always)]
    pub fn held_bytes(&self) -> usize {
        size_of_val(self.reads.as_slice()) + self.absent_keys.len()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.reads.clear();
        self.absent_keys.clear();
        (self.listed, self.everything) = (0, false);
    }

    /// The keyspace and the key of each read, unless more than single keys were read.
    pub fn keys<'a>(&'a self, arena: &'a Arena) -> Option<impl Iterator<Item = (usize, &'a [u8])>> {
        let keys = self.reads.iter().map(|read| match &read.outcome {
            Outcome::Found(record) => (read.keyspace, record.key(arena)),
            Outcome::Absent(key) => (
                read.keyspace,
                &self.absent_keys[key.start as usize..key.end as usize],
            ),
        });
        (self.listed == 0 && !self.everything).then_some(keys)
    }

    /// Whether the reads of more than single keys, made at `then`, would be the same `now`.
    pub fn ranges_hold(&self, arena: &Arena, then: Moment, now: Moment) -> bool {
        let listed = (0..KEYSPACES).filter(|number| self.listed >> number & 1 == 1);
        !self.everything
            && listed
                .filter_map(|number| Keyspace::current(arena, number))
                .all(|keyspace| {
                    Version(arena.load(keyspace.reshaped_word())) <= then.version
                        && (then.time_ms == now.time_ms
                            || arena.load(keyspace.expiring_word()) == 0)
                })
    }

    /// Whether one read would be the same `now`. The caller has the lock.
    pub fn read_holds(&self, arena: &Arena, index: usize, now: Moment) -> bool {
        let read = &self.reads[index];
        let (key, version) = match &read.outcome {
            Outcome::Found(record) => (record.key(arena), Some(record.version(arena))),
            Outcome::Absent(key) => (
                &self.absent_keys[key.start as usize..key.end as usize],
                None,
            ),
        };
        let newest = Keyspace::current(arena, read.keyspace)
            .and_then(|keyspace| keyspace.directory(arena).find(arena, read.hash, key))
            .filter(|(_, record)| record.entry(arena, now.time_ms).is_some());
        newest.map(|(_, record)| record.version(arena)) == version
    }
}
