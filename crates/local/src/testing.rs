//! For Hither's own tests and benchmarks, with no stable API: ways to stop in the worst places.

use hither_store::Transaction;

use crate::{Result, Store, store::READ};

/// Takes the writer lock and never gives it back.
pub fn hold_lock(store: &Store) -> Result<()> {
    store.0.run(READ, |lane| {
        let mut holder = Transaction::new(lane.attachment.store.clone());
        lane.attachment.drive(holder.keep_lock())??;
        std::mem::forget(holder);
        Ok(())
    })
}

/// Calls `inside` from within the library, with the protection key open.
pub fn inside_library(store: &Store, mut inside: impl FnMut()) -> Result<()> {
    store.0.run(READ, |_| {
        inside();
        Ok(())
    })
}
