//! One word of a segment: a tag (23 bits), whether the key expires (1 bit), and its newest record.

use hither_arena::{Arena, Glance, Offset};

use crate::record::Record;

const TAG_SHIFT: u32 = Offset::PACKED_BITS + 1;
const EXPIRES: u64 = 1 << Offset::PACKED_BITS;

/// A key's hash under its tenant's seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hash(pub u64);

impl Hash {
    /// Bits that neither the directory nor the tag uses.
    pub const SPARE_SHIFT: u32 = 64 - TAG_SHIFT;

    /// The key's bit among the 32 classes that waiters name.
    #[inline(always)]
    pub fn class(self) -> u32 {
        1 << ((self.0 >> Self::SPARE_SHIFT) % 32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(pub u64);

impl Slot {
    /// A bucket with such a slot has never overflowed, so a search ends there.
    pub const EMPTY: Self = Self(0);
    /// Free, in a bucket that may have overflowed.
    pub const VACATED: Self = Self(1);

    /// The tag of `hash` alone. It is never zero, so it matches no free slot.
    #[inline(always)]
    pub fn tag_of(hash: Hash) -> Self {
        Self((hash.0 | 1) << TAG_SHIFT)
    }

    /// This tag, pointing to `record`.
    #[inline(always)]
    pub fn pointing_to(self, record: Record) -> Self {
        let expires = if record.expires() { EXPIRES } else { 0 };
        Self(self.0 >> TAG_SHIFT << TAG_SHIFT | expires | record.offset.pack())
    }

    pub fn same_tag(self, other: Self) -> bool {
        (self.0 ^ other.0) >> TAG_SHIFT == 0
    }

    /// The slots of a bucket that have this one's tag, with their places.
    #[inline(always)]
    pub fn namesakes(self, arena: &Arena, bucket: Offset) -> impl Iterator<Item = (Offset, Self)> {
        let matches = arena.matches_in_line(bucket, self.0, TAG_SHIFT);
        matches.map(move |(index, word)| (bucket.word(index), Self(word)))
    }

    /// The first of those.
    #[inline(always)]
    pub fn first_namesake(self, glance: Glance<'_>, bucket: Offset) -> Option<Self> {
        glance.first_match(bucket, self.0, TAG_SHIFT).map(Self)
    }

    /// The top of the tag, which places the slot in a segment of any size.
    #[inline(always)]
    pub fn rank(self) -> u64 {
        self.0 >> 48
    }

    #[inline(always)]
    pub fn is_free(self) -> bool {
        self.0 <= Self::VACATED.0
    }

    #[inline]
    pub fn expires(self) -> bool {
        self.0 & EXPIRES != 0
    }

    #[inline(always)]
    pub fn record(self) -> Offset {
        Offset::unpack(self.0)
    }
}
