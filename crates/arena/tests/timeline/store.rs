//! The least of a store that the timeline can be tried on: two keys, chains of records and a feed,
//! used as `crates/store` uses them.
//!
//! Records and the feed are plain memory, so loom reports any two accesses to them that the
//! timeline fails to order, even in a run where they happen to come in the right order.

use std::{
    rc::Rc,
    sync::atomic::Ordering::{Acquire, Release},
};

use hither_arena::{Offset, Owner, PinSlot, ReaderSlot, Timeline, Version, WriterLock};
use loom::{cell::Cell, sync::atomic::AtomicUsize};

use crate::memory::{Fault, Memory};

pub const KEYS: usize = 2;
const RECORDS: usize = 3 * KEYS;

#[derive(Clone, Copy, Default)]
struct Record {
    version: Version,
    previous: usize,
    value: u64,
}

#[derive(Clone, Copy)]
struct Item {
    version: Version,
    key: usize,
    record: usize,
    /// What becomes free when the horizon reaches the item.
    frees: usize,
}

struct Data {
    newest: [AtomicUsize; KEYS],
    /// Each is nothing while it is free, and none is used twice.
    records: [Cell<Option<Record>>; RECORDS],
    feed: Cell<Vec<Item>>,
    allocated: Cell<usize>,
}

/// One process's way into the store. Both keys start as zero.
#[derive(Clone)]
pub struct Store {
    memory: Memory,
    data: Rc<Data>,
}

impl Store {
    pub fn new(fault: Option<Fault>) -> Self {
        let data = Data {
            newest: std::array::from_fn(AtomicUsize::new),
            records: std::array::from_fn(|index| Cell::new((index < KEYS).then(Record::default))),
            feed: Cell::default(),
            allocated: Cell::new(KEYS),
        };
        Self {
            memory: Memory::new(fault),
            data: Rc::new(data),
        }
    }

    pub fn for_owner(&self, owner: Owner) -> Self {
        Self {
            memory: self.memory.for_owner(owner),
            data: self.data.clone(),
        }
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.memory.has(fault)
    }

    pub fn timeline(&self) -> Timeline<'_, Memory> {
        Timeline::new(&self.memory)
    }

    /// Opens a snapshot, as `Transaction::take_snapshot` does.
    pub fn enter(&self) -> (ReaderSlot, Version) {
        let timeline = self.timeline();
        let early = self
            .has(Fault::NoSecondClockRead)
            .then(|| timeline.version());
        let slot = timeline.enter(0).expect("a slot is free");
        let version = early.unwrap_or_else(|| timeline.version());
        timeline.advance(&slot, version);
        (slot, version)
    }

    /// The record that a snapshot of `version` has for `key`.
    pub fn find(&self, key: usize, version: Version) -> usize {
        let mut index = self.data.newest[key].load(Acquire);
        while self.record(index).version > version {
            index = self.record(index).previous;
        }
        index
    }

    pub fn value(&self, record: usize) -> u64 {
        self.record(record).value
    }

    pub fn values(&self, version: Version) -> [u64; KEYS] {
        std::array::from_fn(|key| self.value(self.find(key, version)))
    }

    pub fn pin(&self, preferred: usize, record: usize) -> PinSlot {
        let pin = self.timeline().pin(preferred, offset_of(record), false);
        pin.expect("a slot is free")
    }

    pub fn live_records(&self) -> usize {
        self.data.records.iter().filter_map(Cell::get).count()
    }

    /// Adds one to a key, in the commit in progress.
    pub fn increment(&self, _lock: &mut WriterLock, key: usize) {
        let version = self.timeline().version().next();
        let previous = self.data.newest[key].load(Acquire);
        let record = self.data.allocated.replace(self.data.allocated.get() + 1);
        self.data.records[record].set(Some(Record {
            version,
            previous,
            value: self.value(previous) + 1,
        }));
        let mut feed = self.data.feed.take();
        feed.push(Item {
            version,
            key,
            record,
            frees: previous,
        });
        self.data.feed.set(feed);
        self.data.newest[key].store(record, Release);
    }

    /// Unlinks the items above the clock, and commits an empty version.
    pub fn abandon(&self, lock: &mut WriterLock) {
        let (mut feed, clock) = (self.data.feed.take(), self.timeline().version());
        for item in feed.iter_mut().filter(|item| item.version > clock) {
            self.data.newest[item.key].store(item.frees, Release);
            item.frees = item.record;
            if self.has(Fault::FreeAbandonedAtOnce) {
                item.version = Version(0);
            }
        }
        self.data.feed.set(feed);
        self.timeline().commit(lock);
    }

    /// Frees what no snapshot can reach. What a pin keeps stays in the feed for the next time.
    pub fn reclaim(&self, lock: &mut WriterLock) {
        let timeline = self.timeline();
        let read_pins = || timeline.pins().map(|pin| pin.offset).collect::<Vec<_>>();
        let early = self.has(Fault::PinsBeforeSnapshots).then(read_pins);
        let horizon = timeline.horizon(lock);
        let pinned = early.unwrap_or_else(read_pins);
        let mut feed = self.data.feed.take();
        feed.retain(|item| {
            let kept = item.version > horizon || pinned.contains(&offset_of(item.frees));
            kept || {
                assert!(self.data.records[item.frees].take().is_some());
                false
            }
        });
        self.data.feed.set(feed);
    }

    fn record(&self, index: usize) -> Record {
        self.data.records[index].get().expect("read freed memory")
    }
}

fn offset_of(record: usize) -> Offset {
    Offset(16 * (1 + record as u64))
}
