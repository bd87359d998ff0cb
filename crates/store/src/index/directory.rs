//! The table from the top bits of a hash to its segment. A second table of the same length follows
//! it, and holds a time before which no key of each entry expires.

use std::ops::Range;

use hither_arena::{Arena, Offset, OutOfMemory, PUBLISHED_WORDS, Step, Urgency};

use super::{Hash, Segment, Slot};
use crate::record::Record;

const PREFIX_BITS: u32 = 30;
const RANK_BITS: u32 = 16;

/// A point in a walk over the index: the top bits of a hash, then a rank within that segment.
/// Segments split but never join, so a walk meets every key that is there throughout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(pub u64);

impl Position {
    pub const END: Self = Self(1 << (PREFIX_BITS + RANK_BITS));

    /// A hash in the segment that this position is in.
    pub fn hash(self) -> Hash {
        Hash(self.0 >> RANK_BITS << (64 - PREFIX_BITS))
    }

    /// The start of the next part, of those that `depth` bits divide the index into.
    pub fn next(self, depth: u32) -> Self {
        let shift = PREFIX_BITS + RANK_BITS - depth.min(PREFIX_BITS);
        Self(((self.0 >> shift) + 1) << shift)
    }

    fn rank(self) -> u64 {
        self.0 % (1 << RANK_BITS)
    }
}

/// Where a directory lies, and how many bits of a hash it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Directory(pub u64);

impl Directory {
    /// Stands for a keyspace that has never been written.
    pub const NONE: Self = Self(0);
    pub const DEEPEST: u32 = PREFIX_BITS;

    /// Allocates a directory whose segments and deadlines are `word(index)`.
    pub fn create(
        step: &mut Step<'_>,
        depth: u32,
        urgency: Urgency,
        word: impl Fn(u64) -> u64,
    ) -> Result<Self, OutOfMemory> {
        let fresh = step.allocate(16 << depth, urgency)?;
        for index in 0..2 << depth {
            step.fill_word(fresh, index, word(index));
        }
        Ok(Self(
            u64::from(depth) << Offset::PACKED_BITS | fresh.offset().pack(),
        ))
    }

    #[inline(always)]
    pub fn offset(self) -> Offset {
        Offset::unpack(self.0)
    }

    #[inline(always)]
    pub fn depth(self) -> u32 {
        (self.0 >> Offset::PACKED_BITS) as u32 % 32
    }

    pub fn bytes(self) -> usize {
        16 << self.depth()
    }

    #[inline(always)]
    pub fn index(self, hash: Hash) -> u64 {
        hash.0 >> 32 >> (32 - self.depth())
    }

    /// Where the segment of `hash` is named.
    #[inline(always)]
    pub fn entry(self, hash: Hash) -> Offset {
        self.offset().word(self.index(hash))
    }

    #[inline(always)]
    pub fn segment(self, arena: &Arena, hash: Hash) -> Segment {
        Segment(arena.load(self.entry(hash)))
    }

    /// The slot of `key` and its newest record.
    #[inline(always)]
    pub fn find(self, arena: &Arena, hash: Hash, key: &[u8]) -> Option<(Offset, Record)> {
        if self == Self::NONE {
            return None;
        }
        self.segment(arena, hash).find(arena, hash, key)
    }

    /// The slot that points to `record`, if one does.
    #[inline]
    pub fn place_of(self, arena: &Arena, hash: Hash, record: Record) -> Option<Offset> {
        self.segment(arena, hash)
            .search(arena, hash, |place, slot| {
                (slot.record() == record.offset).then_some(place)
            })
    }

    /// The entries that share `segment`, which is the segment of `hash`.
    pub fn entries_of(self, segment: Segment, hash: Hash) -> Range<u64> {
        let count = (1 << self.depth().saturating_sub(segment.depth())).min(2 * PUBLISHED_WORDS);
        let first = self.index(hash) / count * count;
        first..first + count
    }

    /// The word before whose time no key of entry `index` expires.
    #[inline]
    pub fn earliest(self, index: u64) -> Offset {
        self.offset().word((1 << self.depth()) + index)
    }

    /// About `wanted` slots from `position` on, whose records are prefetched, and the next position.
    pub fn slice(self, arena: &Arena, position: Position, wanted: usize) -> (Vec<Slot>, Position) {
        if self == Self::NONE || position >= Position::END {
            return (Vec::new(), Position::END);
        }
        Self::slice_of(
            self.segment(arena, position.hash()),
            arena,
            position,
            wanted,
        )
    }

    /// The same, within the segment that `position` is in, or was in before it was replaced.
    pub fn slice_of(
        segment: Segment,
        arena: &Arena,
        position: Position,
        wanted: usize,
    ) -> (Vec<Slot>, Position) {
        let mut slots: Vec<Slot> = segment.slots(arena).map(|(_, slot)| slot).collect();
        let width = ((wanted.min(slots.len()) as u64) << RANK_BITS).checked_div(slots.len() as u64);
        let ranks = position.rank()..position.rank() + width.unwrap_or(1 << RANK_BITS).max(1);
        slots.retain(|slot| ranks.contains(&slot.rank()));
        slots.iter().for_each(|slot| arena.prefetch(slot.record()));
        match ranks.end < 1 << RANK_BITS {
            true => (slots, Position(position.0 - ranks.start + ranks.end)),
            false => (slots, position.next(segment.depth())),
        }
    }
}
