//! What an attached client's application holds: views, buffers that it fills, and ephemeral values.

use hither_arena::{Ephemeral, Extent, Urgency};

use super::Transaction;
use crate::{Entry, Error, Pin, entry::Place, pace::Patience, writer::ephemeral_name};

impl Transaction {
    /// The bytes of a value, as the application may be shown them.
    #[inline(always)]
    pub fn exposed(&self, entry: Entry) -> &[u8] {
        match entry.place {
            Place::Inline(offset) | Place::Extent(Extent(offset)) => {
                self.store.arena.exposed(offset, entry.length)
            }
            _ => self.bytes(entry),
        }
    }

    /// Pins a committed value of any size. See [`Self::confirm`] if it turns out to be ephemeral.
    #[inline]
    pub fn view(&self, entry: Entry) -> Result<Pin, Error> {
        match entry.place {
            Place::Inline(offset) => Pin::new(&self.store, offset, entry.length, false),
            Place::Extent(extent) => Pin::new(&self.store, extent.0, entry.length, true),
            _ => Err(Error::ReadOnly),
        }
    }

    /// Whether a new pin counts as a holder. It does not if the last one left before it was seen,
    /// and then the key has been deleted since this snapshot.
    pub async fn confirm(&mut self, pin: &Pin) -> Result<bool, Error> {
        let mut patience = Patience::default();
        while pin.ephemeral() == Some(Ephemeral::InDoubt) {
            if patience.is_worn_out() {
                return Err(Error::Busy);
            }
            patience.wait().await;
        }
        Ok(pin.ephemeral() != Some(Ephemeral::Gone))
    }

    /// Allocates a value that no key refers to, for the caller to fill and then [`Self::put_reserved`].
    pub async fn reserve(&mut self, length: usize) -> Result<Pin, Error> {
        self.allocate(length, length).await
    }

    /// Sets `key` to a value from [`Self::reserve`], which must be this store's.
    pub fn put_reserved(
        &mut self,
        key: &[u8],
        pin: &Pin,
        deadline_ms: Option<u64>,
        ephemeral: bool,
    ) -> Result<(), Error> {
        self.admit(key, 0)?;
        let extent = Extent(pin.offset);
        if ephemeral {
            let name = ephemeral_name(self.keyspace, self.store.hash(key));
            self.store
                .arena
                .set_ephemeral(extent, Ephemeral::Held, name);
        }
        self.push_put(
            key,
            Place::Extent(extent),
            pin.length,
            deadline_ms,
            Urgency::Data,
        );
        Ok(())
    }

    /// Drops a pin of this store's, outside any attempt, and deletes its key if it was the last holder.
    pub async fn release_ephemeral(&mut self, pin: &mut Pin) -> Result<(), Error> {
        let index = pin.slot.as_ref().map(|slot| slot.index());
        let mut writer = self.lock().await?;
        writer.drop_holders(&[Extent(pin.offset)], |other| Some(other.index) == index)?;
        // Under the lock, or two holders that leave together could each count on the other.
        pin.unpin();
        writer.reclaim_if_due();
        Ok(())
    }
}
