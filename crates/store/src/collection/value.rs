//! A value on its way into a hash or a list.

use hither_limits::KIB;

use super::leaf;
use crate::{Entry, Transaction, entry::Place};

/// A larger value lies in an extent of its own.
const INLINE_VALUE_BYTES: usize = 16 * KIB;

/// A hash's value or a list's element, ready to be put without yielding. See also [`Transaction::value`].
#[derive(Clone, Copy, Debug)]
pub struct Value<'a>(Source<'a>);

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Bytes(&'a [u8]),
    Stored(Entry),
}

impl<'a> Value<'a> {
    /// The empty value.
    pub const EMPTY: Self = Self(Source::Bytes(&[]));

    /// These bytes, unless they are too many to copy without yielding.
    #[inline]
    pub fn small(bytes: &'a [u8]) -> Option<Self> {
        (bytes.len() <= INLINE_VALUE_BYTES).then_some(Self(Source::Bytes(bytes)))
    }

    /// A string or an item's value that this attempt has read. A large one is shared, not copied.
    #[inline]
    pub fn stored(entry: Entry) -> Self {
        Self(Source::Stored(entry))
    }

    /// Appends the item of `member` with this value.
    #[inline]
    pub(super) fn write_item(self, transaction: &Transaction, member: &[u8], out: &mut Vec<u8>) {
        match self.0 {
            Source::Bytes(bytes) => leaf::write_item(out, member, bytes),
            Source::Stored(entry) => match entry.place {
                Place::Extent(extent) if entry.length > INLINE_VALUE_BYTES => {
                    leaf::write_external_item(out, member, extent, entry.length)
                }
                _ => leaf::write_item(out, member, transaction.bytes(entry)),
            },
        }
    }
}
