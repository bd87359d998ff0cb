//! Replies of any size. A large stored value is sent from where it lies, anything else that is
//! large is copied in strides, and a reply that grows is charged to the tenant before it does.

use std::ops::Range;

use hither_limits::commands::UNCHARGED_BYTES;
use hither_resp::Writer;
use hither_store::{Charge, Entry, Pin, Transaction};

use crate::{
    Error,
    work::{STRIDE_BYTES, copy_ns},
};

/// Below this size, copying a value is cheaper than pinning it.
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

    /// Writes a stored value, or nil, as one part of a longer reply.
    #[inline]
    pub async fn entry(
        &mut self,
        transaction: &mut Transaction,
        entry: Option<Entry>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        match entry {
            Some(entry) if entry.len() > LONGEST_PLAIN_BYTES => {
                Box::pin(self.long_range(transaction, entry, 0..entry.len(), out)).await?;
            }
            Some(entry) => {
                out.bulk(transaction.bytes(entry));
                transaction.pace(copy_ns(entry.len())).await;
            }
            None => out.null(),
        }
        self.cover(transaction, out, 0)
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

    async fn long_range(
        &mut self,
        transaction: &mut Transaction,
        entry: Entry,
        range: Range<usize>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        if let Some(pin) = transaction.pin(entry) {
            out.bulk_attached(Box::new(PinnedRange { pin, range }));
            return Ok(());
        }
        self.cover(transaction, out, range.len())?;
        out.begin_bulk(range.len());
        for start in range.clone().step_by(STRIDE_BYTES) {
            let end = range.end.min(start + STRIDE_BYTES);
            out.raw(&transaction.bytes(entry)[start..end]);
            transaction.pace(copy_ns(end - start)).await;
        }
        out.end_bulk();
        Ok(())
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
#[inline]
pub async fn reply_entry(
    transaction: &mut Transaction,
    entry: Option<Entry>,
    out: &mut Writer,
) -> Result<(), Error> {
    match entry {
        Some(entry) if entry.len() <= LONGEST_PLAIN_BYTES => out.bulk(transaction.bytes(entry)),
        Some(entry) => Box::pin(reply_long(transaction, entry, 0..entry.len(), out)).await?,
        None => out.null(),
    }
    Ok(())
}

/// Replies with part of a stored string.
///
/// # Panics
/// If `range` does not lie within the value.
#[inline]
pub async fn reply_range(
    transaction: &mut Transaction,
    entry: Entry,
    range: Range<usize>,
    out: &mut Writer,
) -> Result<(), Error> {
    if range.len() > LONGEST_PLAIN_BYTES {
        return Box::pin(reply_long(transaction, entry, range, out)).await;
    }
    out.bulk(&transaction.bytes(entry)[range]);
    Ok(())
}

async fn reply_long(
    transaction: &mut Transaction,
    entry: Entry,
    range: Range<usize>,
    out: &mut Writer,
) -> Result<(), Error> {
    Budget::new(out)
        .long_range(transaction, entry, range, out)
        .await
}
