//! What a child of `fork` must neither use nor drop. It shares its parent's `epoll` instance, so
//! merely dropping a Tokio socket would take that from under the parent.

use std::{mem, process};

pub struct Unforked<T> {
    value: Option<T>,
    process_id: u32,
}

impl<T> Unforked<T> {
    pub const fn empty() -> Self {
        Self {
            value: None,
            process_id: 0,
        }
    }

    /// This process's value, which is `None` at first in each child.
    pub fn get(&mut self) -> &mut Option<T> {
        if mem::replace(&mut self.process_id, process::id()) != self.process_id {
            mem::forget(self.value.take());
        }
        &mut self.value
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        self.get();
    }
}
