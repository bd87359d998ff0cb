//! Reading all of a store while it is being written, on a thread that may block.

use std::{sync::Arc, thread, time::Duration};

use hither_arena::{ReaderSlot, Version};
use hither_limits::KEYSPACES;

use super::{Halt, Sink, describe::Describer};
use crate::{
    Store,
    index::{Position, Slot},
    keyspace::Keyspace,
    record::Record,
    root::WRITTEN,
};

/// How many records ahead of the one being copied are on their way into the cache.
const AHEAD: usize = 12;

/// What an export read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exported {
    /// The keys.
    pub keys: u64,
    /// The last commit that any of them shows.
    pub version: u64,
}

/// An open snapshot.
struct Reading {
    store: Arc<Store>,
    slot: Option<ReaderSlot>,
    version: Version,
}

impl Reading {
    fn begin(store: Arc<Store>) -> Result<Self, Halt> {
        // Workers give slots back at once, so only a client can keep them all for this long.
        for _ in 0..hither_limits::LOCK_WAIT_MS {
            if store.is_corrupt() {
                return Err(Halt::Corrupt);
            }
            if let slot @ Some(_) = store.arena.timeline().enter(1) {
                let version = store.arena.timeline().version();
                return Ok(Self {
                    store,
                    slot,
                    version,
                });
            }
            thread::sleep(Duration::from_millis(1));
        }
        Err(Halt::Corrupt)
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            self.store.arena.timeline().leave(slot);
        }
    }
}

/// What tells how many keys a walk over one keyspace must meet.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Census {
    store: *const Store,
    keyspace: Option<Keyspace>,
    created: u64,
    keys: u64,
    written: u64,
}

impl Census {
    fn take(reading: &Reading, number: usize) -> Self {
        let (store, arena) = (&reading.store, &reading.store.arena);
        let keyspace = Keyspace::current(arena, number);
        Self {
            store: Arc::as_ptr(store),
            keyspace,
            created: keyspace.map_or(0, |it| arena.load(it.0)),
            written: arena.load(WRITTEN),
            keys: store.counts(keyspace).keys,
        }
    }
}

impl Store {
    /// Gives `sink` every key as of one commit. Nothing that is replaced meanwhile can be freed.
    pub fn export(self: &Arc<Self>, sink: &mut impl Sink) -> Result<Exported, Halt> {
        let reading = Reading::begin(self.latest())?;
        reading.store.export_at(reading.version, sink)
    }

    /// Gives `sink` every key that exists throughout, each as of some recent commit, and holds back
    /// next to nothing. The commits after `logged`, applied afterwards, lead to the true state.
    pub fn export_piecemeal(
        self: &Arc<Self>,
        logged: u64,
        sink: &mut impl Sink,
    ) -> Result<Exported, Halt> {
        let mut exported = Exported::default();
        for number in 0..KEYSPACES {
            let before = Census::take(&Reading::begin(self.latest())?, number);
            let (mut position, mut keys) = (Position::default(), 0);
            while position < Position::END {
                let reading = Reading::begin(self.latest())?;
                let walk = (number, reading.version, Version(logged));
                keys += reading.store.export_segment(walk, &mut position, sink)?;
                exported.version = exported.version.max(reading.version.0);
                drop(reading);
                sink.rest()?;
            }
            Reading::begin(self.latest())?.check(before, number, keys)?;
            exported.keys += keys;
        }
        Ok(exported)
    }

    /// Every key as of `version`, which the caller's reader slot keeps.
    pub(super) fn export_at(
        self: &Arc<Self>,
        version: Version,
        sink: &mut impl Sink,
    ) -> Result<Exported, Halt> {
        let mut keys = 0;
        for number in 0..KEYSPACES {
            let mut position = Position::default();
            while position < Position::END {
                keys += self.export_segment((number, version, version), &mut position, sink)?;
                sink.rest()?;
            }
        }
        let version = version.0;
        Ok(Exported { keys, version })
    }

    /// Exports the segment at `position`, moves that on, and returns the number of keys.
    fn export_segment(
        self: &Arc<Self>,
        (number, version, logged): (usize, Version, Version),
        position: &mut Position,
        sink: &mut impl Sink,
    ) -> Result<u64, Halt> {
        let (arena, mut describer) = (&self.arena, Describer::new(self));
        let Some(keyspace) = self.keyspace_at(number, version) else {
            *position = Position::END;
            return self.verdict().map(|()| 0);
        };
        let directory = keyspace.directory(arena);
        let segment = directory.segment(arena, position.hash());
        if segment.depth() > directory.depth().max(keyspace.directory(arena).depth()) {
            arena.mark_corrupt();
        }
        *position = position.next(segment.depth());
        let slots: Vec<_> = segment.slots(arena).map(|(_, slot)| slot).collect();
        let mut keys = 0;
        for (index, &slot) in slots.iter().enumerate() {
            if let Some(ahead) = slots.get(index + AHEAD) {
                (0..3).for_each(|line| arena.prefetch(ahead.record() + 64 * line));
            }
            if let Some(record) = self.record_at(slot, version) {
                let described =
                    describer.whole(number, record, record.version(arena) > logged, sink);
                if described == Err(Halt::Corrupt) {
                    arena.mark_corrupt();
                }
                described?;
                keys += u64::from(!record.is_tombstone());
            }
        }
        self.verdict().map(|()| keys)
    }

    /// What a snapshot sees in `slot`, however far back that is.
    #[inline(always)]
    fn record_at(&self, slot: Slot, version: Version) -> Option<Record> {
        let (arena, mut record) = (&self.arena, Record::at(&self.arena, slot.record()));
        // A key that is not where its hash says has been overwritten.
        let mut is_sound = Slot::tag_of(record.hash(self)).same_tag(slot);
        while is_sound && record.version(arena) > version {
            let previous = record.previous(arena)?;
            is_sound = previous.version(arena) < record.version(arena);
            record = previous;
        }
        if !is_sound {
            arena.mark_corrupt();
        }
        is_sound.then_some(record)
    }

    fn keyspace_at(&self, number: usize, version: Version) -> Option<Keyspace> {
        let mut keyspace = Keyspace::current(&self.arena, number)?;
        let created = |keyspace: Keyspace| Version(self.arena.load(keyspace.0));
        while created(keyspace) > version {
            let previous = keyspace.previous(&self.arena)?;
            if created(previous) >= created(keyspace) {
                self.arena.mark_corrupt();
                return None;
            }
            keyspace = previous;
        }
        Some(keyspace)
    }

    fn verdict(&self) -> Result<(), Halt> {
        (!self.is_corrupt()).then_some(()).ok_or(Halt::Corrupt)
    }
}

impl Reading {
    /// A part of the index that was wiped looks empty, and shows only in the count of keys.
    fn check(&self, before: Census, number: usize, met: u64) -> Result<(), Halt> {
        let (after, timeline) = (Census::take(self, number), self.store.arena.timeline());
        let is_same = |it: Census| (it.store, it.keyspace, it.created);
        // The counts run ahead of the clock by the commit in progress, so only a loss beyond what
        // the writes explain counts, against the lower of the two.
        let writes = after.written.wrapping_sub(before.written).saturating_add(1);
        let is_settled = || timeline.lock_owner().is_none() && timeline.version() == self.version;
        let expected = before.keys.min(after.keys).saturating_sub(writes);
        if is_same(before) == is_same(after) && met < expected && is_settled() {
            // A commit that began before the walk may have ended during it: count again to be sure.
            let mut counter = Discard;
            let mut position = Position::default();
            let mut keys = 0;
            while position < Position::END {
                let walk = (number, self.version, self.version);
                keys += (self.store).export_segment(walk, &mut position, &mut counter)?;
            }
            if keys != after.keys {
                self.store.arena.mark_corrupt();
            }
        }
        self.store.verdict()
    }
}

struct Discard;

impl Sink for Discard {
    fn take(&mut self, _: super::Effect<'_>) -> Result<(), Halt> {
        Ok(())
    }
}
