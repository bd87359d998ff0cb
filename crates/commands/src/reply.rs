//! Replies of any size. A large stored value is sent from where it lies, anything else that is
//! large is copied in strides, and a reply that grows is charged to the tenant as it does.

use std::ops::Range;

use hither_limits::commands::UNCHARGED_BYTES;
use hither_resp::Writer;
use hither_store::{Charge, Entry, Pin, Transaction};

use crate::{
    Error, Outcome,
    work::{STRIDE_BYTES, copy_ns},
};

/// Up to this size, copying a value is cheaper than pinning it.
const LONGEST_PLAIN_BYTES: usize = STRIDE_BYTES;

/// The memory that one command holds for its reply and its scratch work.
///
/// The first few bytes are free, so that reads go on working at the quota. The charge ends with the
/// budget: a finished reply is the connection's to account for.
pub struct Budget {
    start_bytes: usize,
    covered_bytes: usize,
    charge: Option<Charge>,
}

impl Budget {
    /// Counts what is written to `out` from now on.
    #[inline]
    pub fn new(out: &Writer) -> Self {
        Self {
            start_bytes: out.held_bytes(),
            covered_bytes: UNCHARGED_BYTES,
            charge: None,
        }
    }

    /// Makes sure that the tenant can afford the reply so far and `more_bytes` besides.
    #[inline]
    pub fn cover(
        &mut self,
        transaction: &Transaction,
        out: &Writer,
        more_bytes: usize,
    ) -> Result<(), Error> {
        let needed_bytes = out.held_bytes().saturating_sub(self.start_bytes) + more_bytes;
        if needed_bytes <= self.covered_bytes {
            return Ok(());
        }
        self.grow(transaction, needed_bytes.next_multiple_of(STRIDE_BYTES))
    }

    /// Like [`Self::cover`], for an amount that a client has named. One that is more than the whole
    /// quota gets an error that does not make the server evict keys and try again.
    pub(crate) fn expect(
        &mut self,
        transaction: &Transaction,
        out: &Writer,
        more_bytes: usize,
    ) -> Result<(), Error> {
        if more_bytes
            > transaction
                .store()
                .account()
                .quota_bytes()
                .max(UNCHARGED_BYTES)
        {
            return Err(Error::new(
                Error::from(hither_store::Error::OutOfMemory).text(),
            ));
        }
        self.cover(transaction, out, more_bytes)
    }

    #[cold]
    fn grow(&mut self, transaction: &Transaction, bytes: usize) -> Result<(), Error> {
        let account = transaction.store().account();
        let charge = self
            .charge
            .get_or_insert_with(|| Charge::new(account.clone()));
        charge
            .resize(bytes)
            .map_err(|_| hither_store::Error::OutOfMemory)?;
        self.covered_bytes = bytes;
        Ok(())
    }

    /// Writes a string as one part of a longer reply.
    pub async fn bulk(
        &mut self,
        transaction: &mut Transaction,
        bytes: &[u8],
        out: &mut Writer,
    ) -> Result<(), Error> {
        self.cover(transaction, out, bytes.len())?;
        out.begin_bulk(bytes.len());
        for stride in bytes.chunks(STRIDE_BYTES) {
            out.raw(stride);
            transaction.pace(copy_ns(stride.len())).await;
        }
        out.end_bulk();
        Ok(())
    }
}

/// Follows a reply that is written piece by piece: charges for its memory and paces its copying.
pub(crate) struct Meter {
    pub budget: Budget,
    counted_bytes: usize,
}

impl Meter {
    #[inline]
    pub fn new(out: &Writer) -> Self {
        Self {
            budget: Budget::new(out),
            counted_bytes: out.held_bytes(),
        }
    }

    /// Accounts for what has been written since the last call, and for `work_ns` besides.
    #[inline]
    pub async fn count(
        &mut self,
        transaction: &mut Transaction,
        work_ns: usize,
        out: &Writer,
    ) -> Outcome {
        self.budget.cover(transaction, out, 0)?;
        let bytes = out.held_bytes() - std::mem::replace(&mut self.counted_bytes, out.held_bytes());
        transaction.pace(work_ns + copy_ns(bytes)).await;
        Ok(transaction.verdict()?)
    }
}

struct PinnedRange {
    pin: Pin,
    range: Range<usize>,
}

impl AsRef<[u8]> for PinnedRange {
    fn as_ref(&self) -> &[u8] {
        &self.pin.as_ref()[self.range.clone()]
    }
}

/// Replies with a stored string, or with nil.
#[inline(always)]
pub fn reply_entry(transaction: &Transaction, entry: Option<Entry>, out: &mut Writer) {
    match entry {
        Some(entry) if entry.len() <= LONGEST_PLAIN_BYTES => out.bulk(transaction.bytes(entry)),
        Some(entry) => reply_range(transaction, entry, 0..entry.len(), out),
        None => out.null(),
    }
}

/// Replies with part of a stored string. It has no need to yield, because the store can pin any
/// value that is too long to copy in one go.
///
/// # Panics
/// If `range` does not lie within the value.
pub fn reply_range(transaction: &Transaction, entry: Entry, range: Range<usize>, out: &mut Writer) {
    if range.len() > LONGEST_PLAIN_BYTES
        && let Some(pin) = transaction.pin(entry)
    {
        return out.bulk_attached(Box::new(PinnedRange { pin, range }));
    }
    out.bulk(&transaction.bytes(entry)[range]);
}
