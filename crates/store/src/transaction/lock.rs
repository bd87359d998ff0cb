//! Taking the writer lock without ever blocking on it.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use hither_arena::Owner;

use super::Transaction;
use crate::{
    Error, Store,
    pace::{Patience, yield_now},
    writer::{Abandoning, Hold, Writer},
};

/// A few microseconds: about what another worker needs for the rest of its batch.
const SPINS: usize = 128;

impl Transaction {
    /// Gives the writer lock back, if this transaction has it. Anything that may take long, or is
    /// not ours to bound, comes after this.
    #[inline]
    pub fn unlock(&mut self) {
        if self.hold.is_some() {
            self.give_lock_back();
        }
    }

    fn give_lock_back(&mut self) {
        let Some(mut hold) = self.hold.take() else {
            return;
        };
        // A commit is in progress here only if its task was dropped midway.
        if Writer::new(&self.store, &mut hold).is_pending() {
            return crate::dispose(Unfinished(self.store.clone(), Some(hold)));
        }
        unlock(&self.store, hold);
    }

    /// The writer, if this transaction has the lock or gets it within microseconds.
    #[inline(always)]
    pub(crate) fn try_lock(&mut self) -> Option<Writer<'_>> {
        if self.hold.is_none() {
            self.hold = self.contend();
        }
        Some(Writer::new(&self.store, self.hold.as_mut()?))
    }

    /// The writer, once the lock is free and the gate is open.
    pub(crate) async fn lock(&mut self) -> Result<Writer<'_>, Error> {
        let mut patience = Patience::default();
        while self.try_lock().is_none() {
            if self.has_moved() {
                return Err(Error::Conflict);
            }
            if patience.is_worn_out() && self.is_locked_elsewhere() {
                return Err(Error::Busy);
            }
            patience.wait().await;
            self.note_pause();
            self.verdict()?;
        }
        self.try_lock().ok_or(Error::Conflict)
    }

    /// Takes the writer lock if it is free, even while the gate is closed.
    pub(crate) fn try_lock_past_gate(&mut self) -> bool {
        if let Some(lock) = self.store.arena.timeline().try_lock() {
            self.store.locked_here.store(true, Relaxed);
            self.hold = Some(Hold::new(&self.store.arena, lock));
        }
        self.hold.is_some()
    }

    /// Takes the writer lock, and keeps it until [`Self::unlock`].
    pub async fn keep_lock(&mut self) -> Result<(), Error> {
        self.lock().await.map(drop)
    }

    /// Like [`Self::pace`], for a commit that must keep the lock. Only its own tenant's writers wait.
    #[inline]
    pub(super) async fn pace_locked(&mut self, work_ns: usize) {
        if self.pacer.is_due(work_ns) {
            self.current = false;
            yield_now().await;
        }
    }

    /// The server believes only itself, since a client can write anything into the header.
    pub(super) fn has_moved(&self) -> bool {
        match self.store.arena.process() {
            Owner::SERVER => self.store.successor().is_some(),
            _ => self.store.arena.is_retired(),
        }
    }

    /// Whether a client has the lock, or has made it seem that this process does.
    fn is_locked_elsewhere(&self) -> bool {
        match self.store.arena.timeline().lock_owner() {
            Some(Owner::SERVER) if self.store.arena.process() != Owner::SERVER => false,
            Some(_) => (0..SPINS).all(|_| {
                std::hint::spin_loop();
                !self.store.locked_here.load(Relaxed)
                    && self.store.arena.timeline().lock_owner().is_some()
            }),
            None => false,
        }
    }

    #[inline]
    fn contend(&self) -> Option<Hold> {
        let timeline = self.store.arena.timeline();
        let barred = || {
            self.has_moved()
                || timeline.gate_blocks(self.trouble.gate, || self.store.clock.now_ms())
        };
        if barred() {
            return None;
        }
        let lock = (0..SPINS).find_map(|_| {
            timeline.try_lock().or_else(|| {
                std::hint::spin_loop();
                None
            })
        })?;
        // The last holder may have closed the gate, or moved the data.
        if barred() {
            timeline.unlock(lock);
            return None;
        }
        self.store.locked_here.store(true, Relaxed);
        Some(Hold::new(&self.store.arena, lock))
    }
}

#[inline]
fn unlock(store: &Store, hold: Hold) {
    store.locked_here.store(false, Relaxed);
    let timeline = store.arena.timeline();
    // The server takes the lock from a client that it is shutting out, and then keeps it.
    if store.arena.process() != Owner::SERVER
        && timeline.lock_owner() != Some(store.arena.process())
    {
        return;
    }
    timeline.unlock(hold.lock);
    if hold.written_classes != 0 {
        store.announce_writes(hold.written_classes);
    }
    if hold.changed {
        store.announce_commit();
        store.announce_change();
    }
}

/// A commit that was given up midway. Taking it back may take long, and happens on drop.
struct Unfinished(Arc<Store>, Option<Hold>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(mut hold) = self.1.take() {
            Writer::new(&self.0, &mut hold).abandon(&mut Abandoning::default(), usize::MAX);
            unlock(&self.0, hold);
        }
    }
}
