//! Cleaning up after an attached client that has gone, at whichever instruction it went.

use std::sync::atomic::Ordering::Relaxed;

use hither_arena::{Extent, Owner};

use super::Transaction;
use crate::{Error, writer::Hold};

/// So many values share one look at the pins, and are deleted without a yield.
const HOLDERS_AT_ONCE: usize = 128;

impl Transaction {
    /// Repairs what `dead` was doing, and takes back its lock, snapshots and pins, outside any
    /// attempt. After an error it can be called again.
    pub async fn recover_from(&mut self, dead: Owner) -> Result<(), Error> {
        self.release();
        let store = self.store.clone();
        if store.is_corrupt() {
            return Err(Error::Corrupt);
        }
        let timeline = store.arena.timeline();
        timeline.forget_reader(dead);
        self.take_lock_from(dead).await;
        let held = timeline
            .pins()
            .filter(|pin| pin.owner == dead && pin.is_extent);
        let extents: Vec<_> = held.map(|pin| Extent(pin.offset)).collect();
        let result = self.drop_holders(extents, |owner| owner == dead).await;
        if result.is_ok() {
            timeline.forget_pins(dead);
        }
        self.release();
        // It may have died between a commit and the calls that tell others of it.
        store.arena.wake_clients(u32::MAX);
        store.pass_on(u32::MAX);
        result
    }

    /// If `dead` has the writer lock, this transaction has it afterwards, with nothing half done.
    pub(crate) async fn take_lock_from(&mut self, dead: Owner) -> bool {
        let Some(lock) = self.store.arena.timeline().take_lock_from(dead) else {
            return false;
        };
        self.store.locked_here.store(true, Relaxed);
        self.hold = Some(Hold::inherit(&self.store.arena, lock));
        self.abandon().await;
        true
    }

    /// Deletes the keys of those ephemeral `extents` whose holders all belong to `gone` processes.
    pub(crate) async fn drop_holders(
        &mut self,
        extents: Vec<Extent>,
        gone: impl Fn(Owner) -> bool,
    ) -> Result<(), Error> {
        for extents in extents.chunks(HOLDERS_AT_ONCE) {
            if extents
                .iter()
                .any(|&extent| self.store.arena.ephemeral(extent).is_some())
            {
                (self.lock().await?).drop_holders(extents, |pin| gone(pin.owner))?;
                let pin_slots = self.store.arena.timeline().pin_slots();
                self.pace(pin_slots + 300 * extents.len()).await;
            }
            self.pace(50 * extents.len()).await;
        }
        Ok(())
    }
}
