//! A value as one transaction sees it.

use std::ops::Range;

use hither_arena::{Extent, Offset};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A string of any bytes.
    String,
}

/// Where a value's bytes lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In a record, after its key.
    Inline(Offset),
    Extent(Extent),
    /// In the transaction's own write set.
    Buffered(usize),
}

/// A handle to a value, which copies nothing. It is valid until the attempt that got it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(crate) place: Place,
    pub(crate) length: usize,
    /// [`NEVER`] if there is none.
    pub(crate) deadline_ms: u64,
}

/// The deadline of a key that does not expire.
pub(crate) const NEVER: u64 = u64::MAX;

impl Entry {
    /// The value's type.
    #[inline]
    pub fn kind(self) -> Kind {
        Kind::String
    }

    /// The value's length in bytes.
    #[inline]
    pub fn len(self) -> usize {
        self.length
    }

    /// Whether the value has no bytes.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// The last millisecond in which the key lives, if it expires.
    #[inline]
    pub fn deadline_ms(self) -> Option<u64> {
        Some(self.deadline_ms).filter(|&deadline_ms| deadline_ms != NEVER)
    }
}

/// A part of a value that is being put together.
#[derive(Clone, Debug)]
pub enum Piece<'a> {
    /// These bytes.
    Bytes(&'a [u8]),
    /// A range of another value, which must lie within it.
    Stored(Entry, Range<usize>),
    /// This many zeros.
    Zeros(usize),
}

impl Piece<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Stored(_, range) => range.len(),
            Self::Zeros(length) => *length,
        }
    }
}
