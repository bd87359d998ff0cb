//! A full check of a store: every block that the allocator has handed out is reachable exactly
//! once, every key can be found, and the counts and bounds are true.

use std::collections::BTreeMap;

use hither_arena::{Arena, Audit, Offset, rounded_bytes};
use hither_limits::KEYSPACES;

use crate::{
    Collection, KeyCounts, Store, Transaction,
    collection::{Block, Trunk},
    feed::{CHUNK_BYTES, Change, Cursor},
    index::{Position, Slot},
    keyspace::Keyspace,
    record::Record,
    root::{DOOMED, EARLIEST_MS},
};

impl Transaction {
    /// Checks the whole store, outside any attempt. It keeps the lock and its thread for as long as
    /// that takes.
    pub async fn audit(&mut self) -> Result<(), String> {
        self.release();
        let reader = Self::new(self.store.clone());
        let writer = self.lock().await.map_err(|error| error.to_string())?;
        let mut walk = Walk {
            store: writer.store,
            arena: writer.arena,
            transaction: &reader,
            trunks: BTreeMap::new(),
            reached: Audit::default(),
        };
        let result = walk
            .all()
            .and_then(|()| writer.arena.audit(&writer.hold.lock));
        let reached = walk.reached;
        self.unlock();
        let allocated = result?;
        let leaked = allocated
            .blocks
            .iter()
            .find(|(block, bytes)| reached.blocks.get(block) != Some(bytes));
        match leaked {
            Some(block) => Err(format!("nothing reaches the block {block:?}")),
            None if allocated != reached => {
                Err("free memory is in use, or references are wrong".to_owned())
            }
            None => Ok(()),
        }
    }
}

struct Walk<'a> {
    store: &'a Store,
    arena: &'a Arena,
    /// For reading collections.
    transaction: &'a Transaction,
    /// Each tree's trunk, with the holders that were found.
    trunks: BTreeMap<Offset, u32>,
    reached: Audit,
}

impl Walk<'_> {
    fn all(&mut self) -> Result<(), String> {
        let arena = self.arena;
        for keyspace in (0..KEYSPACES).filter_map(|number| Keyspace::current(arena, number)) {
            if self.keyspace(keyspace, true)? != self.store.counts(Some(keyspace)) {
                return Err("a keyspace's counts are wrong".to_owned());
            }
        }
        let mut doomed = Keyspace::named_by(arena, DOOMED);
        while let Some(keyspace) = doomed {
            self.keyspace(keyspace, false)?;
            doomed = Keyspace::named_by(arena, keyspace.next_doomed_word());
        }
        self.block(Cursor::head(arena).chunk(), CHUNK_BYTES)?;
        for (cursor, _, change) in Cursor::head(arena).items(arena) {
            self.change(change)?;
            if cursor.next(arena).chunk() != cursor.chunk() {
                self.block(cursor.next(arena).chunk(), CHUNK_BYTES)?;
            }
        }
        self.trees()
    }

    /// Counts what an item of the feed will free.
    fn change(&mut self, change: Change) -> Result<(), String> {
        let arena = self.arena;
        match change {
            Change::Write { record, .. } => Record::at(arena, record)
                .previous(arena)
                .map_or(Ok(()), |it| self.record(it)),
            Change::Flush { empty, .. } => {
                let full = Keyspace(empty)
                    .previous(arena)
                    .ok_or("a flush replaced nothing")?;
                self.keyspace(full, false).map(drop)
            }
            Change::Retire { block, bytes } => self.block(block, arena.block_bytes(block, bytes)),
            Change::UndoWrite { record } => self.record_alone(Record::at(arena, record)),
            Change::Node(fate, block) if fate.frees() => self.node(block),
            Change::Node(..) => Ok(()),
            Change::UndoFlush { empty } => self.keyspace(Keyspace(empty), false).map(drop),
        }
    }

    fn keyspace(&mut self, keyspace: Keyspace, live: bool) -> Result<KeyCounts, String> {
        let arena = self.arena;
        let directory = keyspace.directory(arena);
        self.block(keyspace.0, Keyspace::BYTES)?;
        self.block(directory.offset(), directory.bytes())?;
        let mut counts = KeyCounts::default();
        let mut position = Position(arena.load(keyspace.freed_word()));
        while position < Position::END {
            let segment = directory.segment(arena, position.hash());
            self.block(segment.offset(), segment.bytes())?;
            for (place, slot) in segment.slots(arena) {
                let record = Record::at(arena, slot.record());
                self.record(record)?;
                counts.keys += u64::from(!record.is_tombstone());
                counts.expiring += u64::from(record.expires());
                let (key, hash) = (record.key(arena), self.store.hash(record.key(arena)));
                let bound_ms = arena
                    .load(directory.earliest(directory.index(hash)))
                    .max(arena.load(EARLIEST_MS));
                let sound = || {
                    directory.find(arena, hash, key) == Some((place, record))
                        && slot == Slot::tag_of(hash).pointing_to(record)
                        && record.hash(self.store) == hash
                        && bound_ms <= record.deadline_ms(arena)
                };
                if live && !sound() {
                    return Err(format!("the key {} is misplaced", key.escape_ascii()));
                }
            }
            position = position.next(segment.depth());
        }
        Ok(counts)
    }

    fn record(&mut self, record: Record) -> Result<(), String> {
        let entry = record.entry(self.arena, 0);
        let mut nodes = Vec::new();
        if let Some(collection) = entry.and_then(|it| Collection::of(self.transaction, it)) {
            let stock = collection.stock.map(|it| (Trunk(it.trunk), it.generation));
            if let Some((trunk, _)) = stock {
                *self.trunks.entry(trunk.0).or_default() += 1;
            }
            // The nodes of an older version belong to the newest, or to the feed.
            if stock.is_none_or(|(trunk, generation)| trunk.generation(self.arena) == generation) {
                nodes = collection.audit(self.transaction.nodes())?;
            }
        }
        nodes.into_iter().try_for_each(|block| self.node(block))?;
        self.record_alone(record)
    }

    fn trees(&mut self) -> Result<(), String> {
        let arena = self.arena;
        for trunk in Trunk::doomed(arena) {
            let holders = self.trunks.entry(trunk.0).or_default();
            *holders += 1;
            if *holders > trunk.holders(arena) {
                break;
            }
            trunk
                .remains(arena)
                .try_for_each(|block| self.node(block))?;
        }
        for (trunk, holders) in std::mem::take(&mut self.trunks) {
            if Trunk(trunk).holders(arena) != holders {
                return Err("a tree's count of its records is wrong".to_owned());
            }
            self.block(trunk, Trunk::BYTES)?;
        }
        Ok(())
    }

    fn node(&mut self, block: Block) -> Result<(), String> {
        if let Some(extent) = block.extent(self.arena) {
            *self.reached.extents.entry(extent).or_default() += 1;
        }
        self.block(
            block.offset,
            self.arena.block_bytes(block.offset, block.bytes),
        )
    }

    fn record_alone(&mut self, record: Record) -> Result<(), String> {
        if let Some(extent) = record.extent(self.arena) {
            *self.reached.extents.entry(extent).or_default() += 1;
        }
        self.block(record.offset, record.block_bytes())
    }

    fn block(&mut self, block: Offset, bytes: usize) -> Result<(), String> {
        match self.reached.blocks.insert(block, rounded_bytes(bytes)) {
            Some(_) => Err(format!("two things own the block {block:?}")),
            None => Ok(()),
        }
    }
}
