//! What an attempt has written, in private memory until it commits. The set only grows, so handles
//! to its values stay valid and a savepoint is just its length.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use hither_arena::Urgency;
use hither_limits::{KEYSPACES, KIB};

use crate::{
    Entry, Message, Pin, Store,
    collection::{Drafts, Mark, Nodes},
    entry::Place,
    index::Hash,
    post::MESSAGE_BYTES,
};

/// Up to this many writes are searched one by one.
const UNINDEXED: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    Put(Entry, Urgency),
    Delete,
    Flush,
}

#[derive(Debug)]
pub(super) struct Write {
    pub keyspace: usize,
    pub hash: Hash,
    pub effect: Effect,
    key: Range<usize>,
    /// The earlier write under the same name in the index; for a flush, the earlier flush.
    shadowed: Option<u32>,
}

impl Write {
    /// About the time that copying it into the arena takes.
    pub fn cost_ns(&self) -> usize {
        match self.effect {
            Effect::Put(entry, _) => (self.key.len() + entry.len().min(64 * KIB)) / 4,
            Effect::Delete | Effect::Flush => self.key.len() / 4,
        }
    }
}

/// A point in an attempt that its later writes can be taken back to.
#[derive(Clone, Copy, Debug)]
pub struct Savepoint {
    writes: usize,
    bytes: usize,
    pins: usize,
    pub(super) drafts: Mark,
    messages: usize,
}

#[derive(Default)]
pub(super) struct WriteSet {
    writes: Vec<Write>,
    /// Keys and small values.
    pub bytes: Vec<u8>,
    /// Large values, which are already in the arena.
    pub pins: Vec<Arc<Pin>>,
    /// Collections.
    pub drafts: Drafts,
    /// What is published on commit.
    pub messages: Vec<Message>,
    /// The last write under each name. A tree, since a hash table stalls when it grows.
    index: BTreeMap<u64, u32>,
    indexed: usize,
    last_flush: [Option<u32>; KEYSPACES],
    flushes: bool,
}

fn name(keyspace: usize, hash: Hash) -> u64 {
    hash.0 ^ keyspace as u64
}

impl WriteSet {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.writes.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    #[inline(always)]
    pub fn held_bytes(&self) -> usize {
        self.writes.len() * (size_of::<Write>() + 24)
            + self.bytes.len()
            + self.drafts.held_bytes()
            + self.messages.len() * MESSAGE_BYTES
    }

    /// The bytes of a value that only this attempt can see.
    #[inline]
    pub fn private_bytes<'a>(&'a self, store: &'a Store, entry: Entry) -> &'a [u8] {
        let drafts = &self.drafts;
        let (bytes, start) = match entry.place {
            Place::Buffered(start) => (self.bytes.as_slice(), start),
            Place::Draft(index, start) => (drafts.bytes(index), start as usize),
            Place::Saved(_, index) => match drafts.saved(index) {
                Some(collection) => (Nodes { store, drafts }.bytes(collection.main.root), 0),
                None => return &[],
            },
            Place::Inline(_) | Place::Extent(_) | Place::Stored(..) => return &[],
        };
        bytes.get(start..start + entry.length).unwrap_or_default()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> (&Write, &[u8]) {
        let write = &self.writes[index];
        (write, &self.bytes[write.key.clone()])
    }

    #[inline(always)]
    pub fn get_with_drafts(&mut self, index: usize) -> (&Write, &[u8], &mut Drafts) {
        let write = &self.writes[index];
        (write, &self.bytes[write.key.clone()], &mut self.drafts)
    }

    #[inline(always)]
    pub fn push(&mut self, keyspace: usize, hash: Hash, key: &[u8], effect: Effect) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(key);
        let mut shadowed = None;
        if let Effect::Flush = effect {
            shadowed = self.last_flush[keyspace].replace(self.writes.len() as u32);
            self.flushes = true;
        }
        self.writes.push(Write {
            keyspace,
            hash,
            effect,
            key: start..self.bytes.len(),
            shadowed,
        });
        if self.writes.len() > UNINDEXED {
            self.extend_index();
        }
    }

    /// Drops the last write if it saved a collection under this key and nothing can return to it.
    /// Returns where that collection is.
    #[inline]
    pub fn take_back_saved(&mut self, keyspace: usize, key: &[u8]) -> Option<usize> {
        let last = self.writes.last()?;
        let Effect::Put(
            Entry {
                place: Place::Saved(_, saved),
                ..
            },
            _,
        ) = last.effect
        else {
            return None;
        };
        let is_free = self.indexed == 0 && !self.drafts.has_savepoint();
        let is_same = last.keyspace == keyspace && self.bytes[last.key.clone()] == *key;
        (is_free && is_same)
            .then(|| self.writes.pop())?
            .map(|_| saved)
    }

    fn extend_index(&mut self) {
        for (position, write) in self.writes.iter_mut().enumerate().skip(self.indexed) {
            if !matches!(write.effect, Effect::Flush) {
                write.shadowed = self
                    .index
                    .insert(name(write.keyspace, write.hash), position as u32);
            }
        }
        self.indexed = self.writes.len();
    }

    pub fn has_flushed(&self, keyspace: usize) -> bool {
        self.last_flush[keyspace].is_some()
    }

    /// What the attempt has made of a key: a value, an absence, or nothing if it has left it alone.
    pub fn lookup(&self, keyspace: usize, hash: Hash, key: &[u8]) -> Option<Option<Entry>> {
        let last = self
            .last_write(keyspace, hash, key)
            .max(self.last_flush[keyspace])?;
        Some(match self.writes[last as usize].effect {
            Effect::Put(entry, _) => Some(entry),
            Effect::Delete | Effect::Flush => None,
        })
    }

    /// Whether no later write or flush has replaced this one.
    #[inline(always)]
    pub fn stands(&self, index: usize) -> bool {
        index + 1 == self.writes.len() || {
            let (write, key) = self.get(index);
            let own = match write.effect {
                Effect::Flush => None,
                _ => self.last_write(write.keyspace, write.hash, key),
            };
            own.max(self.last_flush[write.keyspace]) == Some(index as u32)
        }
    }

    fn last_write(&self, keyspace: usize, hash: Hash, key: &[u8]) -> Option<u32> {
        let matches = |&index: &u32| {
            let (write, written) = self.get(index as usize);
            (write.hash, write.keyspace) == (hash, keyspace)
                && written == key
                && !matches!(write.effect, Effect::Flush)
        };
        if self.indexed < self.writes.len() {
            return (0..self.writes.len() as u32).rfind(matches);
        }
        let last = self.index.get(&name(keyspace, hash)).copied();
        std::iter::successors(last, |&index| self.writes[index as usize].shadowed).find(matches)
    }

    pub fn savepoint(&mut self) -> Savepoint {
        Savepoint {
            writes: self.writes.len(),
            bytes: self.bytes.len(),
            pins: self.pins.len(),
            drafts: self.drafts.mark(),
            messages: self.messages.len(),
        }
    }

    /// Takes back up to `most` of the writes since `savepoint`, and returns whether it is done.
    pub fn rewind(&mut self, savepoint: Savepoint, most: usize) -> bool {
        for _ in 0..most {
            if self.messages.len() > savepoint.messages {
                self.messages.pop();
                continue;
            }
            let done = self.writes.len() <= savepoint.writes;
            let Some(write) = self.writes.pop_if(|_| !done) else {
                self.bytes.truncate(savepoint.bytes);
                self.pins.truncate(savepoint.pins);
                return self.drafts.rewind(savepoint.drafts, most);
            };
            let name = name(write.keyspace, write.hash);
            match (write.effect, write.shadowed) {
                (Effect::Flush, earlier) => self.last_flush[write.keyspace] = earlier,
                _ if self.indexed <= self.writes.len() => {}
                (_, Some(earlier)) => drop(self.index.insert(name, earlier)),
                (_, None) => drop(self.index.remove(&name)),
            }
            self.indexed = self.indexed.min(self.writes.len());
        }
        false
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.writes.clear();
        self.bytes.clear();
        self.drafts.clear();
        if self.flushes || self.indexed > 0 || !self.pins.is_empty() || !self.messages.is_empty() {
            self.clear_rest();
        }
    }

    #[cold]
    fn clear_rest(&mut self) {
        self.pins.clear();
        self.messages.clear();
        self.index.clear();
        (self.indexed, self.last_flush, self.flushes) = (0, [None; KEYSPACES], false);
    }
}
