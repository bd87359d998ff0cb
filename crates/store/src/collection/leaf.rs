//! The bytes of a leaf, which are also those of a packed collection.
//!
//! A leaf is the number of its items in one byte, and then the items end to end:
//!
//! | Field | Contents |
//! |---|---|
//! | Tag | One more than the value's length, or 0 if the value is in an extent. LEB128 |
//! | Length | The member's length. LEB128 |
//! | Value | Its bytes, or its extent and its length in 8 bytes each |
//! | Member | Its bytes |
//!
//! A set's values and a list's members are empty. An item with an extent is alone in its leaf, so a
//! leaf holds at most one reference.

use std::ops::Range;

use hither_arena::{Extent, Offset};

/// Where the first item starts.
pub(crate) const FIRST_ITEM: usize = 1;
const REFERENCE_BYTES: usize = 16;
/// Enough of a leaf to find its extent.
pub(crate) const HEAD_BYTES: usize = 32;

/// Where one item's parts lie in its leaf.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: usize,
    pub value_start: usize,
    pub member_start: usize,
    pub end: usize,
    pub is_external: bool,
}

impl Span {
    /// The item that starts at `start`, if it ends within `leaf`.
    #[inline(always)]
    pub fn at(leaf: &[u8], start: usize) -> Option<Self> {
        let &[tag, member_bytes] = leaf.get(start..)?.first_chunk()?;
        let span = match (tag.wrapping_sub(1) | member_bytes | tag) < 0x80 {
            true => Self::after_header(start, start + 2, tag.into(), member_bytes.into()),
            false => Self::with_long_header(leaf, start)?,
        };
        (span.end <= leaf.len()).then_some(span)
    }

    #[inline(never)]
    fn with_long_header(leaf: &[u8], start: usize) -> Option<Self> {
        let (tag, next) = read_number(leaf, start)?;
        let (member_bytes, value_start) = read_number(leaf, next)?;
        Some(Self::after_header(start, value_start, tag, member_bytes))
    }

    #[inline(always)]
    fn after_header(start: usize, value_start: usize, tag: usize, member_bytes: usize) -> Self {
        let member_start = value_start + tag.checked_sub(1).unwrap_or(REFERENCE_BYTES);
        Self {
            start,
            value_start,
            member_start,
            end: member_start + member_bytes,
            is_external: tag == 0,
        }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    #[inline(always)]
    pub fn member(self, leaf: &[u8]) -> &[u8] {
        leaf.get(self.member_start..self.end).unwrap_or_default()
    }

    /// The bytes in the value's place, which for a large value only refer to it.
    #[inline(always)]
    pub fn value(self, leaf: &[u8]) -> &[u8] {
        leaf.get(self.value_start..self.member_start)
            .unwrap_or_default()
    }

    /// The extent and the length of a large value.
    #[inline(always)]
    pub fn reference(self, leaf: &[u8]) -> Option<(Extent, usize)> {
        let (&[extent, length], _) = self.is_external.then(|| self.value(leaf))?.as_chunks() else {
            return None;
        };
        Some((
            Extent(Offset(u64::from_le_bytes(extent))),
            u64::from_le_bytes(length) as usize,
        ))
    }

    /// The item's bytes with those of its extent.
    #[inline]
    pub fn weight_bytes(self, leaf: &[u8]) -> usize {
        let apart = self.reference(leaf).map_or(0, |(_, length)| length);
        apart.saturating_add(self.end - self.start)
    }
}

#[inline(always)]
pub(crate) fn count(leaf: &[u8]) -> usize {
    leaf.first().map_or(0, |&count| count.into())
}

/// The items of a leaf, in order.
#[inline(always)]
pub(crate) fn spans(leaf: &[u8]) -> impl Iterator<Item = Span> {
    let mut start = FIRST_ITEM;
    (0..count(leaf)).map_while(move |_| Span::at(leaf, start).inspect(|span| start = span.end))
}

/// The extent that a leaf refers to. Its first [`HEAD_BYTES`] are enough to tell.
#[inline]
pub(crate) fn extent(leaf: &[u8]) -> Option<Extent> {
    let [1, 0, ..] = leaf else { return None };
    let span = Span::with_long_header(leaf, FIRST_ITEM)?;
    span.reference(leaf).map(|(extent, _)| extent)
}

/// Appends an item whose value lies within it.
#[inline]
pub(crate) fn write_item(out: &mut Vec<u8>, member: &[u8], value: &[u8]) {
    write_number(out, value.len() + 1);
    write_number(out, member.len());
    out.extend_from_slice(value);
    out.extend_from_slice(member);
}

/// Appends an item whose value is the first `length` bytes of `extent`.
pub(crate) fn write_external_item(out: &mut Vec<u8>, member: &[u8], extent: Extent, length: usize) {
    write_number(out, 0);
    write_number(out, member.len());
    out.extend_from_slice(&extent.0.0.to_le_bytes());
    out.extend_from_slice(&(length as u64).to_le_bytes());
    out.extend_from_slice(member);
}

#[inline]
fn write_number(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// A number of up to three bytes, and where it ends.
#[inline]
fn read_number(leaf: &[u8], start: usize) -> Option<(usize, usize)> {
    let mut number = 0;
    for (index, &byte) in leaf.get(start..)?.iter().take(3).enumerate() {
        number |= usize::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((number, start + index + 1));
        }
    }
    None
}
