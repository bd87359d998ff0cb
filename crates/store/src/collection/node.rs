//! Naming a node of a tree, and finding its bytes.

use hither_arena::{Arena, Extent, Offset, Pinned, Step};

use super::{
    Item,
    drafts::Drafts,
    leaf::{self, Span},
};
use crate::{
    Entry, Store,
    entry::{NEVER, Place},
};

const DRAFT: u64 = 1 << 63;
/// Room for the longest member with the longest value that a leaf holds itself. No link can claim
/// more, which bounds the work on a corrupt one.
pub(crate) const LONGEST_NODE_BYTES: usize = (1 << 17) - 1;
const LINE_BYTES: usize = 64;
/// What lies further into a node is one large item, which a search does not read.
const PREFETCHED_BYTES: usize = 1536;

/// A leaf or a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    /// In the arena, where it never changes.
    Stored { offset: Offset, length: u32 },
    /// In the transaction's own memory.
    Draft(u32),
}

impl Node {
    /// The leaf of a collection without members.
    pub const EMPTY: Self = Self::Stored {
        offset: Offset::NULL,
        length: 0,
    };

    /// As one word. A stored node must be a block of its own.
    #[inline(always)]
    pub fn pack(self) -> u64 {
        match self {
            Self::Stored { offset, length } => {
                u64::from(length) << Offset::PACKED_BITS | offset.pack()
            }
            Self::Draft(index) => DRAFT | u64::from(index),
        }
    }

    #[inline(always)]
    pub fn unpack(word: u64) -> Self {
        match word & DRAFT {
            0 => Self::Stored {
                offset: Offset::unpack(word),
                length: (word >> Offset::PACKED_BITS) as u32 & LONGEST_NODE_BYTES as u32,
            },
            _ => Self::Draft(word as u32),
        }
    }

    /// The memory of a stored node.
    #[inline(always)]
    pub fn block(self, is_leaf: bool) -> Option<Block> {
        match self {
            Self::Stored { offset, length } if length > 0 => Some(Block {
                offset,
                bytes: Block::bytes_for(length as usize),
                is_leaf,
            }),
            _ => None,
        }
    }

    /// The bytes of a stored node.
    pub fn stored_bytes(self, arena: &Arena) -> &[u8] {
        match self {
            Self::Stored { offset, length } => arena.bytes(offset, length as usize),
            Self::Draft(_) => &[],
        }
    }

    /// The place of the bytes from `start` on.
    #[inline(always)]
    fn place(self, start: usize) -> Place {
        match self {
            Self::Stored { offset, .. } => Place::Inline(offset + start),
            Self::Draft(index) => Place::Draft(index, start as u32),
        }
    }
}

/// Memory that a tree has allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub offset: Offset,
    pub bytes: usize,
    /// Whether it is laid out like a leaf, and so may refer to an extent.
    pub is_leaf: bool,
}

impl Block {
    /// Leaves grow an item at a time, and few sizes mean few half-empty slabs.
    #[inline(always)]
    pub fn bytes_for(length: usize) -> usize {
        length.next_multiple_of(LINE_BYTES)
    }

    #[inline]
    pub fn extent(self, arena: &Arena) -> Option<Extent> {
        self.is_leaf
            .then(|| leaf::extent(arena.bytes(self.offset, leaf::HEAD_BYTES)))?
    }

    /// Frees a block that no reader can reach. Only its extent can be pinned.
    #[inline]
    pub fn free(self, step: &mut Step<'_>, pinned: &Pinned) {
        if let Some(extent) = self.extent(step.arena()) {
            step.release_extent(extent, pinned);
        }
        step.free(self.offset, self.bytes);
    }
}

/// All the nodes that a transaction can see.
#[derive(Clone, Copy)]
pub(crate) struct Nodes<'a> {
    pub store: &'a Store,
    pub drafts: &'a Drafts,
}

impl<'a> Nodes<'a> {
    #[inline(always)]
    pub fn arena(self) -> &'a Arena {
        &self.store.arena
    }

    #[inline(always)]
    pub fn bytes(self, node: Node) -> &'a [u8] {
        match node {
            Node::Stored { offset, length } => self.arena().bytes(offset, length as usize),
            Node::Draft(index) => self.drafts.bytes(index),
        }
    }

    /// Asks for all of a node's cache lines at once, where a search would miss them one by one.
    #[inline(always)]
    pub fn prefetch(self, node: Node) {
        if let Node::Stored { offset, length } = node {
            for line in (0..PREFETCHED_BYTES.min(length as usize)).step_by(LINE_BYTES) {
                self.arena().prefetch(offset + line);
            }
        }
    }

    /// What orders the members of hashes and sets.
    #[inline(always)]
    pub fn hash(self, member: &[u8]) -> u64 {
        self.store.hash(member).0 >> 32
    }

    /// Passes on something that a sound tree always has.
    #[inline(always)]
    pub fn require<T>(self, found: Option<T>) -> Option<T> {
        if found.is_none() {
            self.arena().mark_corrupt();
        }
        found
    }

    /// The item at `span` of `leaf`, whose bytes are `bytes`.
    #[inline(always)]
    pub fn item(self, leaf: Node, bytes: &[u8], span: Span) -> Item {
        let entry = |place, length| Entry {
            place,
            length,
            deadline_ms: NEVER,
        };
        let within = |start, end: usize| entry(leaf.place(start), end - start);
        let value = match span.reference(bytes) {
            Some((extent, length)) => entry(
                Place::Extent(extent),
                self.arena().bytes(extent.0, length).len(),
            ),
            None => within(span.value_start, span.member_start),
        };
        Item {
            member: within(span.member_start, span.end),
            value,
        }
    }
}
