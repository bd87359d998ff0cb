//! The bytes of a branch: a link to each child, end to end.
//!
//! | Bytes | Contents |
//! |---|---|
//! | 8 | The child |
//! | 4 | The number of items below it |
//! | 4, or 12 in a tree of scores | Its key, in the last 4 or 8 |
//!
//! No item below a link has a lower key than the link, and no item before it has a higher one. The
//! first link's key means nothing: that bound comes from above.

use super::node::Node;
use crate::Kind;

/// The most links in a branch.
pub(crate) const FANOUT: usize = 64;

/// How a tree's items are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// As they were inserted. Links have no key.
    Position,
    /// Leaves by the hashes of their members, and the items within a leaf not at all.
    Hash,
    /// By score, and then by member.
    Score,
}

impl Order {
    #[inline(always)]
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::String | Kind::List => Self::Position,
            Kind::Hash | Kind::Set => Self::Hash,
            Kind::SortedSet => Self::Score,
        }
    }
    /// The most that a leaf of several items holds. A write copies a leaf and a search scans one,
    /// so they are small. Lists are not searched, and their memory is mostly leaves.
    #[inline(always)]
    pub fn leaf_bytes(self) -> usize {
        match self {
            Self::Position => 1024,
            Self::Hash | Self::Score => 640,
        }
    }

    #[inline(always)]
    pub fn link_bytes(self) -> usize {
        match self {
            Self::Position | Self::Hash => 16,
            Self::Score => 24,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub child: Node,
    pub count: u32,
    pub key: u64,
}

impl Link {
    pub fn write(self, order: Order, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.child.pack().to_le_bytes());
        out.extend_from_slice(&self.count.to_le_bytes());
        out.extend_from_slice(&(self.key as u32).to_le_bytes());
        if order == Order::Score {
            out.extend_from_slice(&self.key.to_le_bytes());
        }
    }
}

/// Reads a branch. An index beyond its end reads as zeros.
#[derive(Clone, Copy)]
pub(crate) struct Branch<'a> {
    pub bytes: &'a [u8],
    pub order: Order,
}

impl Branch<'_> {
    #[inline(always)]
    pub fn len(self) -> usize {
        match self.order {
            Order::Position | Order::Hash => self.bytes.len() / 16,
            Order::Score => self.bytes.len() / 24,
        }
        .min(2 * FANOUT)
    }

    #[inline(always)]
    pub fn child(self, index: usize) -> Node {
        Node::unpack(u64::from_le_bytes(self.field(index, 0)))
    }

    #[inline(always)]
    pub fn count(self, index: usize) -> u32 {
        u32::from_le_bytes(self.field(index, 8))
    }

    #[inline(always)]
    pub fn key(self, index: usize) -> u64 {
        match self.order {
            Order::Position | Order::Hash => u32::from_le_bytes(self.field(index, 12)).into(),
            Order::Score => u64::from_le_bytes(self.field(index, 16)),
        }
    }

    pub fn link(self, index: usize) -> Link {
        Link {
            child: self.child(index),
            count: self.count(index),
            key: self.key(index),
        }
    }

    /// The number of items below the links before `end`.
    #[inline]
    pub fn count_before(self, end: usize) -> usize {
        (0..end).map(|index| self.count(index) as usize).sum()
    }

    /// The last link for which `holds`, or the first. It must hold for all before that one.
    #[inline(always)]
    pub fn last_where(self, mut holds: impl FnMut(usize) -> bool) -> usize {
        let (mut found, mut span) = (0, self.len());
        while span > 1 {
            let half = span / 2;
            found = std::hint::select_unpredictable(holds(found + half), found + half, found);
            span -= half;
        }
        found
    }

    #[inline(always)]
    fn field<const N: usize>(self, index: usize, position: usize) -> [u8; N] {
        let rest = self.bytes.get(index * self.order.link_bytes() + position..);
        rest.and_then(<[u8]>::first_chunk).map_or([0; N], |it| *it)
    }
}

#[inline(always)]
pub(crate) fn set_child(branch: &mut [u8], order: Order, index: usize, child: Node) {
    set_field(
        branch,
        index * order.link_bytes(),
        child.pack().to_le_bytes(),
    );
}

#[inline(always)]
pub(crate) fn set_count(branch: &mut [u8], order: Order, index: usize, count: u32) {
    set_field(branch, index * order.link_bytes() + 8, count.to_le_bytes());
}

#[inline(always)]
fn set_field<const N: usize>(branch: &mut [u8], position: usize, bytes: [u8; N]) {
    if let Some(field) = branch.get_mut(position..).and_then(<[u8]>::first_chunk_mut) {
        *field = bytes;
    }
}
