//! Reading single keys. Nothing here takes a lock or copies a value.

use std::sync::atomic::{
    Ordering::{Relaxed, SeqCst},
    fence,
};

use hither_arena::{Arena, Extent, Version};
use hither_limits::{KEY_BYTES, VERSIONS_PASSED};

use super::{Mode, Transaction};
use crate::{
    Entry, Error, Pin, Watch,
    entry::Place,
    index::Hash,
    record::Record,
    watch::{Absence, Seen},
};

/// A shorter value is copied faster than it is pinned and sent apart.
const PINNED_BYTES: usize = 16 * 1024;

/// Walks from `record` to the one that a snapshot of `version` sees. If that is too far back, the
/// error is as far as it got.
#[inline(always)]
pub(super) fn visible(
    arena: &Arena,
    mut record: Record,
    version: Version,
) -> Result<Option<Record>, Record> {
    for _ in 0..VERSIONS_PASSED {
        if record.version(arena) <= version {
            return Ok(Some(record));
        }
        let Some(previous) = record.previous(arena) else {
            return Ok(None);
        };
        // Versions fall along a chain, so a walk that is resumed still ends.
        if previous.version(arena) >= record.version(arena) {
            arena.mark_corrupt();
            return Ok(None);
        }
        record = previous;
    }
    Err(record)
}

impl Transaction {
    /// The value of `key`, with this attempt's own writes. An expired key is absent.
    #[inline(always)]
    pub fn get(&mut self, key: &[u8]) -> Option<Entry> {
        let entry = self.look_up(key);
        self.activity.hits += u64::from(entry.is_some());
        self.activity.misses += u64::from(entry.is_none());
        entry
    }

    #[inline(always)]
    fn look_up(&mut self, key: &[u8]) -> Option<Entry> {
        if key.len() > KEY_BYTES {
            return None;
        }
        let hash = self.store.hash(key);
        if !self.writes.is_empty()
            && let Some(own) = self.writes.lookup(self.keyspace, hash, key)
        {
            return own;
        }
        let (record, entry) = self.read_committed(hash, key)?;
        if let Some(stamp) = self.stamp {
            record.touch(&self.store.arena, stamp);
        }
        Some(entry)
    }

    /// The bytes of a value.
    #[inline(always)]
    pub fn bytes(&self, entry: Entry) -> &[u8] {
        match entry.place {
            Place::Inline(offset) | Place::Stored(_, offset) => {
                self.store.arena.bytes(offset, entry.length)
            }
            Place::Extent(extent) => self.store.arena.bytes(extent.0, entry.length),
            _ => self.writes.private_bytes(&self.store, entry),
        }
    }

    /// Keeps a large value alive beyond the attempt. A small one is for the caller to copy.
    #[inline]
    pub fn pin(&self, entry: Entry) -> Option<Pin> {
        match entry.place {
            Place::Extent(extent) if entry.length >= PINNED_BYTES => {
                self.pin_extent(extent, entry.length).ok().or_else(|| {
                    // The caller would copy without bound, so the attempt fails, and its reply is never sent.
                    self.lacks_pin.store(true, Relaxed);
                    Some(Pin::unprotected(&self.store, extent.0, entry.length))
                })
            }
            _ => None,
        }
    }

    /// Pins an extent that the snapshot reaches, or that this attempt has staged.
    pub(super) fn pin_extent(&self, extent: Extent, length: usize) -> Result<Pin, Error> {
        let staged = || self.writes.pins.iter().rfind(|pin| pin.offset == extent.0);
        match (self.store.arena.references(extent) == 0)
            .then(staged)
            .flatten()
        {
            Some(staged) => Ok(staged.share(length)),
            None => Pin::new(&self.store, extent.0, length, true),
        }
    }

    /// Notes what `key` is now, for [`Self::is_unchanged`] in a later attempt.
    pub fn watch(&mut self, key: &[u8]) -> Watch {
        // Every key too long to store is the same to a watcher: absent for good.
        let key = &key[..key.len().min(KEY_BYTES + 1)];
        let (keyspace, hash) = (self.keyspace, self.store.hash(key));
        let seen = match self.read_committed(hash, key) {
            Some((record, _)) => Seen::Live(record.version(&self.store.arena)),
            None => Seen::Absent(Absence::new(
                &self.store,
                keyspace,
                hash,
                self.moment.version,
            )),
        };
        Watch {
            keyspace,
            key: key.into(),
            seen,
        }
    }

    /// Whether no commit has come, or is on its way, since the snapshot. Writers tell only the watchers
    /// that they find, so a new watch on an absent key holds only then.
    pub fn is_latest(&self) -> bool {
        let timeline = self.store.arena.timeline();
        fence(SeqCst);
        let is_quiet = self.hold.is_some() || timeline.lock_owner().is_none();
        fence(SeqCst);
        is_quiet && timeline.version() == self.moment.version
    }

    /// Whether a key has not been written, and has not expired, since it was watched. It counts as
    /// a read of that key.
    pub fn is_unchanged(&mut self, watch: &Watch) -> bool {
        let selected = self.keyspace;
        self.select(watch.keyspace);
        let found = self.read_committed(self.store.hash(&watch.key), &watch.key);
        self.select(selected);
        match (&watch.seen, found) {
            (Seen::Live(version), Some((record, _))) => {
                record.version(&self.store.arena) == *version
            }
            (Seen::Absent(absence), None) => absence.is_unbroken(&self.store),
            _ => false,
        }
    }

    /// The record that the snapshot has for `key`, even a tombstone or an expired one.
    #[inline(always)]
    pub(super) fn committed(&mut self, hash: Hash, key: &[u8]) -> Option<Record> {
        self.has_read = true;
        let (_, newest) = self.directory.find(&self.store.arena, hash, key)?;
        if newest.version(&self.store.arena) <= self.moment.version {
            return Some(newest);
        }
        self.older(newest)
    }

    #[cold]
    fn older(&mut self, newest: Record) -> Option<Record> {
        // A doomed attempt does not pay for the walk again with each read.
        if self.doubt.is_some() {
            return None;
        }
        let found = visible(&self.store.arena, newest, self.moment.version);
        self.doubt = found.is_err().then_some(Error::Conflict);
        found.ok()?
    }

    #[inline(always)]
    pub(super) fn read_committed(&mut self, hash: Hash, key: &[u8]) -> Option<(Record, Entry)> {
        let found = self.committed(hash, key).and_then(|record| {
            Some((
                record,
                record.entry(&self.store.arena, self.moment.time_ms)?,
            ))
        });
        if self.mode == Mode::ReadWrite {
            self.note_read(hash, key, found.map(|(record, _)| record));
        }
        found
    }

    fn note_read(&mut self, hash: Hash, key: &[u8], found: Option<Record>) {
        if self.pay(key.len()).is_err() {
            self.reads.add_everything();
        }
        self.reads.add(self.keyspace, hash, key, found);
    }
}
