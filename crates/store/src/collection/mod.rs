//! Hashes, sets, sorted sets and lists.
//!
//! All four are one counted, copy-on-write B+tree. While a collection is small its only leaf is
//! packed into its record; after that the record holds a [descriptor](descriptor) of nodes that
//! successive versions share. A large sorted set has a second tree, to find a member's score.

mod audit;
mod branch;
mod changes;
mod descriptor;
mod drafts;
mod editing;
mod editor;
mod items;
mod join;
mod leaf;
mod list;
mod members;
mod node;
mod packed;
mod resettling;
mod score;
mod sorted;
mod split;
mod tree;
mod trunk;
mod value;

use hither_arena::{Arena, Offset};
use hither_limits::collections::PACKED_BYTES;

pub(crate) use self::{
    branch::{Branch, Order},
    changes::{Changes, Progress},
    descriptor::Descriptor,
    drafts::{Drafts, Mark},
    editor::Editor,
    node::{Block, LONGEST_NODE_BYTES, Node, Nodes},
    tree::{MOST_HEIGHT, Tree},
    trunk::Trunk,
};
pub use self::{
    changes::{Edit, Edits},
    items::{Item, Items, ItemsReversed},
    value::Value,
};
use crate::{
    Entry, Kind, Transaction,
    entry::{Form, NEVER, Place},
};

/// A key holds another kind of value than was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the key holds another kind of value")]
pub struct WrongKind;

/// A collection as one attempt sees it, and the way to change it.
///
/// Changes are made in place, in nodes that the attempt's earlier writes to the same key may share.
/// So a collection that was changed must be [saved](Transaction::save) under its key, unless the
/// attempt fails or is rewound, and no second handle to that key may be in use meanwhile.
#[derive(Debug)]
pub struct Collection {
    pub(crate) kind: Kind,
    /// The items in the kind's own order.
    pub(crate) main: Tree,
    /// Those of a large sorted set again, by the hashes of their members.
    pub(crate) by_member: Tree,
    /// What only a tree has.
    pub(crate) stock: Option<Stock>,
    /// The size of all items, with their large values.
    pub(crate) item_bytes: u64,
    /// What that was when the attempt first read it.
    pub(crate) first_item_bytes: u64,
    pub(crate) deadline_ms: u64,
}

/// The stored tree that a collection grows from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stock {
    /// Null if the tree is new.
    pub trunk: Offset,
    pub generation: u32,
    /// What the attempt has done to it.
    pub changes: Option<Progress>,
}

impl Collection {
    /// An empty collection. `kind` is not [`Kind::String`].
    #[inline]
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            main: Tree::empty(Order::of(kind)),
            by_member: Tree::empty(Order::Hash),
            stock: None,
            item_bytes: 0,
            first_item_bytes: 0,
            deadline_ms: NEVER,
        }
    }

    /// The collection that `entry` names, unless that is a string.
    #[inline]
    pub fn of(transaction: &Transaction, entry: Entry) -> Option<Self> {
        let nodes = transaction.nodes();
        let collection = match entry.place {
            Place::Stored(form, offset) => Self::stored(nodes.arena(), form, offset, entry.length),
            Place::Saved(_, index) => Self {
                ..*nodes.drafts.saved(index)?
            },
            _ => return None,
        };
        Some(Self {
            deadline_ms: entry.deadline_ms,
            ..collection
        })
    }

    /// The collection whose record has `length` bytes of value at `offset`.
    #[inline]
    pub(crate) fn stored(arena: &Arena, form: Form, offset: Offset, length: usize) -> Self {
        let (bytes, mut collection) = (arena.bytes(offset, length), Self::new(form.kind));
        if form.is_tree {
            Descriptor::read(bytes).open(&mut collection);
        } else {
            collection.main.count = leaf::count(bytes) as u32;
            collection.item_bytes = length.saturating_sub(leaf::FIRST_ITEM) as u64;
            let length = length as u32;
            collection.main.root = Node::Stored { offset, length };
        }
        collection.first_item_bytes = collection.item_bytes;
        if length > PACKED_BYTES || !(1..arena.capacity_bytes() / 2).contains(&collection.len()) {
            arena.mark_corrupt();
            return Self::new(form.kind);
        }
        collection
    }

    /// The kind.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.main.count as usize
    }

    /// Whether there are no members, which is how an absent key reads.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.main.count == 0
    }

    /// Whether it lies within its record. One that has become a tree stays one.
    #[inline]
    pub fn is_packed(&self) -> bool {
        self.stock.is_none()
    }

    /// About the memory that it takes, beside its key.
    pub fn stored_bytes(&self) -> usize {
        let item_bytes = self.item_bytes as usize;
        // Links, and the rounding of nodes.
        item_bytes.saturating_add(self.stock.map_or(0, |_| item_bytes / 12))
    }

    /// The last millisecond in which its key lives, if that expires.
    #[inline]
    pub fn deadline_ms(&self) -> Option<u64> {
        Some(self.deadline_ms).filter(|&deadline_ms| deadline_ms != NEVER)
    }

    /// Sets the deadline that it will be saved with.
    #[inline]
    pub fn set_deadline_ms(&mut self, deadline_ms: Option<u64>) {
        self.deadline_ms = deadline_ms.unwrap_or(NEVER);
    }

    #[inline]
    pub(crate) fn form(&self) -> Form {
        Form {
            kind: self.kind,
            is_tree: self.stock.is_some(),
        }
    }

    #[inline]
    fn has_two_trees(&self) -> bool {
        self.kind == Kind::SortedSet && self.stock.is_some()
    }
}
