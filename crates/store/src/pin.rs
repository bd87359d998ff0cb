//! A value that is kept alive by itself, holding back nothing else.

use std::sync::Arc;

use hither_arena::{Canvas, Ephemeral, Extent, Offset, PinSlot};

use crate::{Error, Store};

/// The bytes of a value, which stay as they are whatever happens to its key.
pub struct Pin {
    pub(crate) store: Arc<Store>,
    pub(crate) offset: Offset,
    pub(crate) length: usize,
    pub(crate) is_extent: bool,
    /// An empty value needs none, nor does one that shares another pin.
    pub(crate) slot: Option<PinSlot>,
    /// A second slot would not do: a sweep could pass it before it is taken, and the first after it is left.
    _shared: Option<Arc<Pin>>,
}

impl Pin {
    /// Pins a value that the caller's snapshot or lock keeps alive.
    #[inline]
    pub(crate) fn new(
        store: &Arc<Store>,
        offset: Offset,
        length: usize,
        is_extent: bool,
    ) -> Result<Self, Error> {
        let pin = || store.arena.pin(offset, is_extent).ok_or(Error::TooManyPins);
        let slot = (length > 0 || is_extent).then(pin).transpose()?;
        let mut pin = Self::unprotected(store, offset, length);
        (pin.is_extent, pin.slot) = (is_extent, slot);
        Ok(pin)
    }

    /// The first `length` bytes of the same extent.
    pub(crate) fn share(self: &Arc<Self>, length: usize) -> Self {
        let mut pin = Self::unprotected(&self.store, self.offset, length);
        pin._shared = Some(self.clone());
        pin
    }

    /// A handle that keeps nothing alive.
    #[inline]
    pub(crate) fn unprotected(store: &Arc<Store>, offset: Offset, length: usize) -> Self {
        Self {
            store: store.clone(),
            offset,
            length,
            is_extent: false,
            slot: None,
            _shared: None,
        }
    }

    /// The store that it points into.
    #[inline]
    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// Whether its key goes with its last holder, so that it is for
    /// [`Transaction::release_ephemeral`](crate::Transaction::release_ephemeral) to drop.
    #[inline]
    pub fn is_ephemeral(&self) -> bool {
        self.is_extent
            && self
                .store
                .arena
                .open()
                .is_some_and(|_open| self.ephemeral().is_some())
    }

    /// Maps a pin from [`Transaction::reserve`](crate::Transaction::reserve) for writing.
    pub fn canvas(&self) -> std::io::Result<Canvas> {
        self.store.arena.canvas(Extent(self.offset), self.length)
    }

    /// Leaves the value pinned until this process detaches.
    pub fn leak(&mut self) {
        self.slot = None;
    }

    pub(crate) fn ephemeral(&self) -> Option<Ephemeral> {
        self.is_extent
            .then(|| Some(self.store.arena.ephemeral(Extent(self.offset))?.0))?
    }

    #[inline]
    pub(crate) fn unpin(&mut self) {
        // What a child of `fork` inherits is still its parent's pin.
        if let Some(slot) = self.slot.take()
            && let Some(_open) = self.store.arena.open()
            && self.store.arena.unpin(slot)
        {
            self.store.announce_change();
        }
    }
}

impl AsRef<[u8]> for Pin {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.store.arena.exposed(self.offset, self.length)
    }
}

impl Drop for Pin {
    #[inline]
    fn drop(&mut self) {
        self.unpin();
    }
}
