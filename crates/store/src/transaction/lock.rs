//! Taking the writer lock without ever blocking on it.

use super::Transaction;
use crate::{
    Error,
    pace::{Patience, yield_now},
    writer::{Hold, Writer},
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
        let mut writer = Writer::new(&self.store, &mut hold);
        if writer.is_pending() {
            writer.abandon(&mut None, usize::MAX);
        }
        self.store.arena.timeline().unlock(hold.lock);
        if hold.changed {
            self.store.announce_change();
        }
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
            if self.store.successor().is_some() {
                return Err(Error::Conflict);
            }
            patience.wait().await;
            self.note_pause();
            self.verdict()?;
        }
        self.try_lock().ok_or(Error::Conflict)
    }

    /// Like [`Self::pace`], for a commit that must keep the lock. Only its own tenant's writers wait.
    #[inline]
    pub(super) async fn pace_locked(&mut self, work_ns: usize) {
        if self.pacer.is_due(work_ns) {
            self.current = false;
            yield_now().await;
        }
    }

    fn contend(&self) -> Option<Hold> {
        let timeline = self.store.arena.timeline();
        let barred = || {
            self.store.successor().is_some()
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
        Some(Hold::new(&self.store.arena, lock))
    }
}
