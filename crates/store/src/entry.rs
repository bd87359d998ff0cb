//! A value as one transaction sees it.

use std::ops::Range;

use hither_arena::{Extent, Offset};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A string of any bytes.
    String,
    /// Fields, each with a value.
    Hash,
    /// Distinct members.
    Set,
    /// Distinct members in the order of their scores.
    SortedSet,
    /// Elements in the order in which they were put.
    List,
}

/// What sort of collection a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Form {
    pub kind: Kind,
    pub is_tree: bool,
}

/// Where a value's bytes lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In a record, after its key.
    Inline(Offset),
    Extent(Extent),
    /// In the transaction's own write set.
    Buffered(usize),
    /// In one of the transaction's drafts, from some byte on.
    Draft(u32, u32),
    /// A collection in a record: packed, or as the descriptor of a tree.
    Stored(Form, Offset),
    /// One of the collections that the transaction has saved.
    Saved(Form, usize),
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
        match self.place {
            Place::Stored(form, _) | Place::Saved(form, _) => form.kind,
            _ => Kind::String,
        }
    }

    /// Whether it is a large collection, whose length and bytes mean nothing.
    #[inline]
    pub fn is_tree(self) -> bool {
        matches!(self.place, Place::Stored(form, _) | Place::Saved(form, _) if form.is_tree)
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
