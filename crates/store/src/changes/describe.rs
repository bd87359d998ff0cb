//! Turning records into effects.

use std::sync::Arc;

use hither_arena::Ephemeral;
use hither_limits::KEYSPACES;

use super::{Effect, Halt, Key, Sink};
use crate::{
    Collection, Entry, Item, Kind, Store, Transaction,
    collection::{Block, Edit, Edits},
    entry::Place,
    record::Record,
    writer::ephemeral_name,
};

/// Reads records that its caller's reader slot keeps alive.
pub(super) struct Describer<'a> {
    store: &'a Arc<Store>,
    /// Collections are read through one, which never begins.
    reader: Option<Box<Transaction>>,
    /// The blocks of edits that lead to the next record.
    pub edits: Vec<Block>,
    /// What the records of the current commit may still weigh.
    pub allowance_bytes: usize,
}

impl<'a> Describer<'a> {
    pub fn new(store: &'a Arc<Store>) -> Self {
        Self {
            store,
            reader: None,
            edits: Vec::new(),
            allowance_bytes: 0,
        }
    }

    /// Takes what describing `record` will produce from the allowance.
    #[inline(always)]
    pub fn spend(&mut self, record: Record) -> Result<(), Halt> {
        let arena = &self.store.arena;
        let weight = |block: &Block| {
            arena.block_bytes(block.offset, block.bytes)
                + block.extent(arena).map_or(0, |it| arena.extent_bytes(it))
        };
        let bytes = match self.edits.is_empty() {
            true => record.total_bytes_with_tree(arena),
            false => self.edits.iter().map(weight).fold(0, usize::saturating_add),
        };
        self.allowance_bytes = self
            .allowance_bytes
            .checked_sub(bytes)
            .ok_or(Halt::Corrupt)?;
        Ok(())
    }

    pub fn flush(&self, keyspace: usize, sink: &mut impl Sink) -> Result<(), Halt> {
        let keyspace = keyspace % KEYSPACES;
        sink.take(Effect::Flush { keyspace })
    }

    /// What the commit of `record` did to its key.
    #[inline(always)]
    pub fn change(
        &mut self,
        keyspace: usize,
        record: Record,
        sink: &mut impl Sink,
    ) -> Result<(), Halt> {
        let (arena, key) = (&self.store.arena, self.key(keyspace, record));
        let Some(entry) = self.lasting_entry(key, record) else {
            self.edits.clear();
            return sink.take(Effect::Delete { key });
        };
        if !self.edits.is_empty() {
            return self.edited(key, entry, record.version(arena).0, sink);
        }
        // `APPEND` and `EXPIRE` keep a large value's extent, and must not cost its whole length.
        if let Place::Extent(extent) = entry.place
            && let Some(before) = record.previous(arena).and_then(|it| it.entry(arena, 0))
            && before.place == entry.place
            && let Some(bytes) = arena.bytes(extent.0, entry.length).get(before.length..)
        {
            return sink.take(Effect::Append {
                key,
                deadline_ms: entry.deadline_ms(),
                version: record.version(arena).0,
                kept_bytes: before.length,
                bytes,
            });
        }
        self.value(key, entry, sink)
    }

    /// The whole of what `record` says. With `dated`, edits that it already has can be told from later ones.
    #[inline(always)]
    pub fn whole(
        &mut self,
        keyspace: usize,
        record: Record,
        dated: bool,
        sink: &mut impl Sink,
    ) -> Result<(), Halt> {
        let key = self.key(keyspace, record);
        let Some(entry) = self.lasting_entry(key, record) else {
            return Ok(());
        };
        self.value(key, entry, sink)?;
        if dated && (entry.is_tree() || matches!(entry.place, Place::Extent(_))) {
            let version = record.version(&self.store.arena).0;
            sink.take(Effect::Saved { key, version })?;
        }
        Ok(())
    }

    #[inline(always)]
    fn key(&self, keyspace: usize, record: Record) -> Key<'a> {
        Key {
            keyspace: keyspace % KEYSPACES,
            name: record.key(&self.store.arena),
        }
    }

    /// The value, even an expired one, unless it goes with its holders, whom no restart leaves.
    #[inline(always)]
    fn lasting_entry(&self, key: Key<'_>, record: Record) -> Option<Entry> {
        let entry = record.entry(&self.store.arena, 0)?;
        let is_ephemeral = |extent| {
            matches!(self.store.arena.ephemeral(extent), Some((Ephemeral::Held | Ephemeral::InDoubt, name))
                if name == ephemeral_name(key.keyspace, record.hash(self.store)))
        };
        (!matches!(entry.place, Place::Extent(extent) if is_ephemeral(extent))).then_some(entry)
    }

    #[inline(always)]
    fn value(&mut self, key: Key<'_>, entry: Entry, sink: &mut impl Sink) -> Result<(), Halt> {
        let start = match entry.place {
            Place::Inline(offset) => offset,
            Place::Extent(extent) => extent.0,
            _ => return self.collection(key, entry, sink),
        };
        sink.take(Effect::String {
            key,
            deadline_ms: entry.deadline_ms(),
            bytes: self.store.arena.bytes(start, entry.length),
        })
    }

    fn collection(&mut self, key: Key<'_>, entry: Entry, sink: &mut impl Sink) -> Result<(), Halt> {
        let reader = reader(&mut self.reader, self.store);
        let collection = Collection::of(reader, entry).ok_or(Halt::Corrupt)?;
        sink.take(open(key, entry, None))?;
        let (mut items, mut index) = (collection.items(0..collection.len()), 0);
        while let Some(item) = items
            .next(reader)
            .filter(|_| !self.store.arena.is_corrupt())
        {
            sink.take(put(reader, entry.kind(), index, item))?;
            index += 1;
        }
        if index != collection.len() {
            return Err(Halt::Corrupt);
        }
        sink.take(Effect::Close)
    }

    fn edited(
        &mut self,
        key: Key<'_>,
        entry: Entry,
        version: u64,
        sink: &mut impl Sink,
    ) -> Result<(), Halt> {
        let (reader, kind) = (reader(&mut self.reader, self.store), entry.kind());
        sink.take(open(key, entry, Some(version)))?;
        for block in self.edits.drain(..) {
            let mut edits = Edits::new(reader, block.offset, block.bytes);
            while let Some(edit) = edits.next(reader) {
                sink.take(match edit {
                    Edit::Put(item) => put(reader, kind, 0, item),
                    Edit::Insert { index, item } => put(reader, kind, index, item),
                    Edit::Remove(item) => Effect::Remove {
                        member: item.member(reader),
                    },
                    Edit::Replace { index, item } => Effect::Replace {
                        index,
                        value: item.value(reader),
                    },
                    Edit::RemoveRange { index, count } => Effect::RemoveRange { index, count },
                })?;
            }
        }
        sink.take(Effect::Close)
    }
}

fn reader<'a>(reader: &'a mut Option<Box<Transaction>>, store: &Arc<Store>) -> &'a Transaction {
    reader.get_or_insert_with(|| Box::new(Transaction::new(store.clone())))
}

fn open(key: Key<'_>, entry: Entry, edited_in: Option<u64>) -> Effect<'_> {
    Effect::Open {
        key,
        deadline_ms: entry.deadline_ms(),
        kind: entry.kind(),
        edited_in,
    }
}

/// What adds `item` to a collection: at `index`, if that is a list.
#[inline(always)]
fn put(reader: &Transaction, kind: Kind, index: usize, item: Item) -> Effect<'_> {
    let (member, value) = (item.member(reader), item.value(reader));
    match kind {
        Kind::Hash => Effect::Field { member, value },
        Kind::Set => Effect::Member { member },
        Kind::SortedSet => Effect::Score {
            member,
            score: item.score(reader),
        },
        Kind::List | Kind::String => Effect::Insert { index, value },
    }
}
