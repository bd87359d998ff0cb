//! Loom's atomics in the place of an arena's words.
//!
//! Loom treats a `SeqCst` access as `AcqRel`, and knows sequential consistency only from fences. So
//! each `SeqCst` store or read-modify-write here is followed by the fence that it implies for a
//! later `SeqCst` load. That is trusted: a model cannot tell if that load is made weaker.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::Rc,
    sync::atomic::Ordering::{self, Relaxed, SeqCst},
};

use hither_arena::{Offset, Owner, Timeline, Words};
use loom::sync::atomic::{AtomicU64, fence};

/// Reader slots, and slots for pins, that a model may use.
const SLOTS: usize = 4;

/// A departure from the protocol, which some model must catch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    NoFenceInHorizon,
    RelaxedStores,
    NoSecondClockRead,
    FreeAbandonedAtOnce,
    TimeReadApart,
    PinsBeforeSnapshots,
    PinFromPin,
}

#[derive(Clone)]
pub struct Memory {
    words: Rc<BTreeMap<Offset, AtomicU64>>,
    owner: Owner,
    fault: Option<Fault>,
}

impl Memory {
    /// Loom needs every atomic to exist before the threads start, and the layout is private. So
    /// this runs the protocol once to learn which words it touches.
    pub fn new(fault: Option<Fault>) -> Self {
        let recorder = Recorder::default();
        let timeline = Timeline::new(&recorder);
        for slot in 0..SLOTS {
            let _ = (timeline.enter(slot), timeline.pin(slot, Offset(16), false));
        }
        let _ = (timeline.try_lock(), timeline.moment());
        timeline.forget_reader(Owner::SERVER);
        let offsets = recorder.0.into_inner().into_keys();
        Self {
            words: Rc::new(offsets.map(|it| (it, AtomicU64::new(0))).collect()),
            owner: Owner::SERVER,
            fault,
        }
    }

    /// The same words, as another process has them.
    pub fn for_owner(&self, owner: Owner) -> Self {
        Self {
            owner,
            ..self.clone()
        }
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }
}

impl Words for Memory {
    fn load(&self, offset: Offset, order: Ordering) -> u64 {
        self.words[&offset].load(order)
    }

    fn store(&self, offset: Offset, value: u64, order: Ordering) {
        let relaxed = self.has(Fault::RelaxedStores);
        self.words[&offset].store(value, if relaxed { Relaxed } else { order });
        if order == SeqCst {
            fence(SeqCst);
        }
    }

    fn replace(&self, offset: Offset, old: u64, new: u64, order: Ordering) -> bool {
        let result = self.words[&offset].compare_exchange(old, new, order, Relaxed);
        if result.is_ok() && order == SeqCst {
            fence(SeqCst);
        }
        result.is_ok()
    }

    fn fence(&self) {
        if !self.has(Fault::NoFenceInHorizon) {
            fence(SeqCst);
        }
    }

    fn owner(&self) -> Owner {
        self.owner
    }
}

#[derive(Default)]
struct Recorder(RefCell<BTreeMap<Offset, u64>>);

impl Words for Recorder {
    fn load(&self, offset: Offset, _: Ordering) -> u64 {
        *self.0.borrow_mut().entry(offset).or_default()
    }

    fn store(&self, offset: Offset, value: u64, _: Ordering) {
        self.0.borrow_mut().insert(offset, value);
    }

    fn replace(&self, offset: Offset, old: u64, new: u64, order: Ordering) -> bool {
        let matches = self.load(offset, order) == old;
        if matches {
            self.store(offset, new, order);
        }
        matches
    }

    fn fence(&self) {}
}
