//! A large value that is kept alive by itself, holding back nothing else.

use std::sync::Arc;

use hither_arena::Extent;

use crate::Store;

/// The bytes of a large value, which stay as they are whatever happens to its key.
pub struct Pin {
    store: Arc<Store>,
    pub(crate) extent: Extent,
    length: usize,
}

impl Pin {
    /// Pins an extent that the caller's snapshot or another pin keeps alive.
    pub(crate) fn new(store: Arc<Store>, extent: Extent, length: usize) -> Self {
        store.arena.pin(extent);
        Self::adopt(store, extent, length)
    }

    /// Takes over the pin that a new extent starts with.
    pub(crate) fn adopt(store: Arc<Store>, extent: Extent, length: usize) -> Self {
        Self {
            store,
            extent,
            length,
        }
    }
}

impl AsRef<[u8]> for Pin {
    fn as_ref(&self) -> &[u8] {
        self.store.arena.bytes(self.extent.0, self.length)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if self.store.arena.unpin(self.extent) {
            self.store.announce_change();
        }
    }
}
