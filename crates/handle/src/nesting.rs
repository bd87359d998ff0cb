//! Notices a body that uses its store where it should use its transaction.
//!
//! Such a read would not be part of the transaction, and such a write would make it conflict for ever.

use std::{cell::Cell, ptr};

use crate::{Error, Result};

thread_local! {
    /// The store whose transaction this thread has entered last.
    static ENTERED: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

/// Lasts as long as a transaction.
pub struct Entered(*const ());

impl Entered {
    pub fn new<T>(store: &T) -> Self {
        Self(ENTERED.replace(ptr::from_ref(store).cast()))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        ENTERED.set(self.0);
    }
}

#[inline]
pub fn check<T: ?Sized>(store: &T) -> Result<()> {
    if ENTERED.get() == ptr::from_ref(store).cast() {
        return Err(Error::invalid(
            "a store was used inside its own transaction; use the handle that the body was given",
        ));
    }
    Ok(())
}
