//! Values that travel to a client which finishes a call, and their versions.
//!
//! The server's side gives out versions and checks them later. The client's side is a private
//! attempt, on an empty store and never committed: fetched values are seeded into its write set, so
//! whatever ends up in its read set is a key that has yet to be fetched.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hither_arena::Urgency;

use super::{Mode, Transaction, write_set::Effect};
use crate::{Entry, Store, root::DEPLOYMENT};

/// One write of a private attempt.
#[derive(Clone, Copy, Debug)]
pub enum Written<'a> {
    /// A key of this keyspace gets this value, or is removed.
    Key(usize, &'a [u8], Option<Entry>),
    /// A whole keyspace is emptied.
    Keyspace,
}

impl Store {
    /// Tells this arena from every other, in any run of any server. Versions compare only within one.
    #[inline]
    pub fn life(&self) -> u64 {
        self.life
    }

    /// Whether this process is a client that has attached to the arena.
    #[inline]
    pub fn is_attached(&self) -> bool {
        self.arena.process() != crate::Owner::SERVER
    }

    /// A number that changes whenever the tenant's libraries do.
    #[inline]
    pub fn deployment(&self) -> u64 {
        self.arena.load(DEPLOYMENT)
    }

    /// Tells attached clients that the tenant's libraries have changed.
    pub fn note_deployment(&self) {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        self.arena.hint(DEPLOYMENT, NEXT.fetch_add(1, Relaxed));
    }
}

impl Transaction {
    /// The version of the snapshot. No key in it has a later one.
    #[inline]
    pub fn clock(&self) -> u64 {
        self.moment.version.0
    }

    /// The committed value of `key` and its version, which is above 0 and never comes again for that
    /// key. It counts as a read.
    pub fn versioned(&mut self, key: &[u8]) -> Option<(u64, Entry)> {
        if key.len() > hither_limits::KEY_BYTES {
            return None;
        }
        let (record, entry) = self.read_committed(self.store.hash(key), key)?;
        if let Some(stamp) = self.stamp {
            record.touch(&self.store.arena, stamp);
        }
        Some((record.version(&self.store.arena).0, entry))
    }

    /// The deadline of a key that has expired and is not yet swept.
    pub fn lapsed_deadline_ms(&mut self, key: &[u8]) -> Option<u64> {
        let key = Some(key).filter(|key| key.len() <= hither_limits::KEY_BYTES)?;
        let record = self.committed(self.store.hash(key), key)?;
        let deadline_ms = record.entry(&self.store.arena, 0)?.deadline_ms();
        deadline_ms.filter(|&deadline_ms| deadline_ms < self.moment.time_ms)
    }

    /// The keyspace and the key of each read so far, unless more than single keys were read.
    pub fn keys_read(&self) -> Option<impl Iterator<Item = (usize, &[u8])>> {
        self.reads.keys(&self.store.arena)
    }

    /// Starts a private attempt, or forgets the reads of the one in progress.
    pub fn begin_privately(&mut self, now_ms: u64) {
        (self.mode, self.now_ms) = (Mode::ReadWrite, now_ms);
        self.reads.clear();
    }

    /// What this attempt has made of `key`: a value, an absence, or nothing yet.
    #[inline]
    pub fn written(&self, key: &[u8]) -> Option<Option<Entry>> {
        self.writes.lookup(self.keyspace, self.store.hash(key), key)
    }

    /// Gives the value that was just put a deadline, even one that has passed: a key that the server
    /// still showed is live here too.
    pub fn seed_deadline(&mut self, key: &[u8], deadline_ms: u64) {
        if let Some(Some(entry)) = self.written(key) {
            let entry = Entry {
                deadline_ms,
                ..entry
            };
            let (hash, effect) = (self.store.hash(key), Effect::Put(entry, Urgency::Data));
            self.writes.push(self.keyspace, hash, key, effect);
        }
    }

    /// How many writes the attempt has made, those that were replaced included.
    #[inline]
    pub fn write_count(&self) -> usize {
        self.writes.len()
    }

    /// The write at `index`, unless a later one has replaced it.
    pub fn standing_write(&self, index: usize) -> Option<Written<'_>> {
        let (write, key) = self.writes.get(index);
        self.writes.stands(index).then_some(match write.effect {
            Effect::Put(entry, _) => Written::Key(write.keyspace, key, Some(entry)),
            Effect::Delete => Written::Key(write.keyspace, key, None),
            Effect::Flush => Written::Keyspace,
        })
    }
}
