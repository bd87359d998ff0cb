//! Scratch lists of any length. They are charged to the tenant, and neither growing nor freeing one
//! holds up a worker.

use std::ops::{Deref, DerefMut};

use hither_limits::commands::UNCHARGED_BYTES;
use hither_store::{Charge, Transaction};

use crate::{
    Error, Outcome,
    work::{STRIDE_BYTES, copy_ns},
};

/// No command has more than this many piles at once.
const PILES: usize = 8;

pub(crate) struct Pile<T: Send + 'static> {
    items: Vec<T>,
    charge: Option<Charge>,
}

impl<T: Send + 'static> Pile<T> {
    pub fn new() -> Self {
        Self {
            items: Vec::new(),
            charge: None,
        }
    }

    /// An empty pile with room for `capacity` items.
    pub fn with_capacity(transaction: &Transaction, capacity: usize) -> Result<Self, Error> {
        let mut pile = Self::new();
        pile.reserve(transaction, capacity)?;
        Ok(pile)
    }

    #[inline]
    pub fn push(&mut self, transaction: &Transaction, item: T) -> Outcome {
        if self.items.len() == self.items.capacity() {
            self.reserve(transaction, (self.len() + self.len() / 2).max(8))?;
        }
        self.items.push(item);
        Ok(())
    }

    /// It need not yield, because the server's allocator grows a large buffer without copying it.
    fn reserve(&mut self, transaction: &Transaction, capacity: usize) -> Outcome {
        let bytes = capacity.saturating_mul(size_of::<T>());
        if bytes > UNCHARGED_BYTES / PILES {
            let account = transaction.store().account();
            let charge = self
                .charge
                .get_or_insert_with(|| Charge::new(account.clone()));
            charge.resize(bytes).map_err(hither_store::Error::from)?;
        }
        self.items.reserve_exact(capacity - self.len());
        Ok(())
    }
}

impl<T: Copy + Send + 'static> Pile<T> {
    /// `length` copies of `item`.
    pub async fn filled(
        transaction: &mut Transaction,
        item: T,
        length: usize,
    ) -> Result<Self, Error> {
        let mut pile = Self::with_capacity(transaction, length)?;
        while pile.len() < length {
            let added = (length - pile.len()).min(STRIDE_BYTES / size_of::<T>());
            pile.items.extend(std::iter::repeat_n(item, added));
            transaction.pace(copy_ns(added * size_of::<T>())).await;
        }
        Ok(pile)
    }
}

impl<T: Send + 'static> Deref for Pile<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Send + 'static> DerefMut for Pile<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<T: Send + 'static> Drop for Pile<T> {
    fn drop(&mut self) {
        if self.items.capacity() * size_of::<T>() > UNCHARGED_BYTES {
            hither_store::dispose((std::mem::take(&mut self.items), self.charge.take()));
        }
    }
}
