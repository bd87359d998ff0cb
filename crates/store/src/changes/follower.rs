//! The journal's cursor on the change feed.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use hither_arena::Version;

use super::{Effect, Halt, Origin, Sink, describe::Describer};
use crate::{
    Store,
    feed::{Change, Cursor, Fate},
    record::Record,
};

/// Nearly every commit has an item, so versions rise by ones. A leap means that the clock was overwritten.
pub(super) const LONGEST_LEAP: u64 = 1 << 16;

/// One commit's values may be this many times the arena, since one may move as well as stay.
const ALLOWED_ARENAS: usize = 2;

/// Reads a tenant's commits in order, from one arena after another.
#[derive(Clone)]
pub struct Follower {
    store: Arc<Store>,
    /// The last commit that was read, and the first item after it.
    place: (Version, Cursor),
    /// Whether all that the store held at that commit is still to be read.
    owes_contents: bool,
}

impl Follower {
    pub(super) fn new(store: Arc<Store>, place: (Version, Cursor)) -> Self {
        Self {
            store,
            place,
            owes_contents: false,
        }
    }

    /// Gives `sink` whole commits up to `most`, until it has had enough. Returns whether that was all
    /// of them. After an error the next call starts again with the commit that was cut short.
    pub fn copy(&mut self, most: u64, sink: &mut impl Sink) -> Result<bool, Halt> {
        self.catch_up_with_moves();
        let result = self.copy_from_current(most, sink);
        if result == Err(Halt::Corrupt) {
            self.store.arena.mark_corrupt();
        }
        result
    }

    fn copy_from_current(&mut self, most: u64, sink: &mut impl Sink) -> Result<bool, Halt> {
        let store = self.store.clone();
        let (arena, mut describer) = (&store.arena, Describer::new(&store));
        let clock = arena.timeline().version();
        let last = store.anchor.get().map(|it| it.last_version.load(SeqCst));
        let limit = Version(clock.0.min(most).min(last.unwrap_or(0)));
        if store.is_corrupt() || clock < self.place.0 {
            return Err(Halt::Corrupt);
        }
        if self.owes_contents {
            sink.take(Effect::Clear)?;
            store.export_at(self.place.0, sink)?;
            self.owes_contents = false;
        }
        let mut wanted = sink.commit(self.place.0.0);
        while wanted && self.place.0 < limit {
            self.place = self.copy_commit(limit, &mut describer, sink)?;
            describer.edits.clear();
            wanted = sink.commit(self.place.0.0);
        }
        Ok(self.place.0.0 >= most.min(clock.0) && store.successor().is_none())
    }

    fn copy_commit(
        &self,
        limit: Version,
        describer: &mut Describer<'_>,
        sink: &mut impl Sink,
    ) -> Result<(Version, Cursor), Halt> {
        let (arena, (before, mut cursor)) = (&self.store.arena, self.place);
        let version = cursor.item(arena).map_or(limit, |item| item.0.min(limit));
        if version.0.wrapping_sub(before.0 + 1) > LONGEST_LEAP {
            return Err(Halt::Corrupt);
        }
        // A commit's records are all in the arena at once, so more than it can hold means that the
        // feed has a loop, or names something again and again. That must not reach the disk.
        describer.allowance_bytes = arena.capacity_bytes().saturating_mul(ALLOWED_ARENAS);
        for _ in 0..arena.capacity_bytes() / 16 {
            let item = cursor.item(arena).filter(|item| item.0 == version);
            match item.map(|item| item.1) {
                _ if arena.is_corrupt() => break,
                None => return Ok((version, cursor)),
                Some(Change::Write { keyspace, record }) => {
                    let record = Record::at(arena, record);
                    if record.version(arena) != version {
                        break;
                    }
                    describer.spend(record)?;
                    describer.change(keyspace, record, sink)?;
                }
                Some(Change::Flush { keyspace, .. }) => describer.flush(keyspace, sink)?,
                Some(Change::Node(Fate::Edits, block)) => describer.edits.push(block),
                // Moving and freeing blocks changes no key.
                Some(_) => {}
            }
            cursor = cursor.next(arena);
        }
        Err(Halt::Corrupt)
    }

    fn catch_up_with_moves(&mut self) {
        while let Some(successor) = self.store.successor().cloned() {
            match successor.anchor.get() {
                Some(anchor) if anchor.origin != Origin::Moved => {
                    self.place = anchor.start;
                    self.owes_contents = anchor.origin == Origin::Replaced;
                }
                _ => {}
            }
            self.store = successor;
        }
    }
}
