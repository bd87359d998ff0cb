//! Reading items by rank, forwards and backwards.

use std::ops::Range;

use super::{
    Collection,
    leaf::{self, FIRST_ITEM, Span},
    node::Node,
    score,
    tree::Tree,
};
use crate::{Entry, Transaction};

/// One member of a collection. It is valid until that collection is next changed.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub(super) member: Entry,
    pub(super) value: Entry,
}

impl Item {
    /// A hash's field, or the member of a set or a sorted set.
    #[inline(always)]
    pub fn member(self, transaction: &Transaction) -> &[u8] {
        transaction.bytes(self.member)
    }

    /// A hash's value, or a list's element.
    #[inline(always)]
    pub fn value(self, transaction: &Transaction) -> &[u8] {
        transaction.bytes(self.value)
    }

    /// The same as a handle, through which a large one can be pinned or shared.
    #[inline(always)]
    pub fn value_entry(self) -> Entry {
        self.value
    }

    /// A sorted set's score.
    #[inline(always)]
    pub fn score(self, transaction: &Transaction) -> f64 {
        score::decode(self.value(transaction))
    }
}

/// Items from the first to the last. It borrows nothing, so its user can yield in between.
#[derive(Clone, Debug)]
pub struct Items {
    tree: Tree,
    ranks: Range<usize>,
    leaf: Node,
    position: usize,
    left_in_leaf: usize,
}

impl Items {
    #[inline]
    pub(super) fn new(tree: Tree, ranks: Range<usize>) -> Self {
        Self {
            tree,
            ranks: ranks.start..ranks.end.min(tree.count as usize),
            leaf: Node::EMPTY,
            position: FIRST_ITEM,
            left_in_leaf: 0,
        }
    }

    /// How many are left.
    #[inline]
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    /// Whether none is left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    /// The next item.
    #[inline(always)]
    pub fn next(&mut self, transaction: &Transaction) -> Option<Item> {
        let (rank, nodes) = (self.ranks.next()?, transaction.nodes());
        if self.left_in_leaf == 0 {
            self.find_leaf(transaction, rank)?;
        }
        let bytes = nodes.bytes(self.leaf);
        let span = nodes.require(Span::at(bytes, self.position))?;
        (self.position, self.left_in_leaf) = (span.end, self.left_in_leaf - 1);
        Some(nodes.item(self.leaf, bytes, span))
    }

    fn find_leaf(&mut self, transaction: &Transaction, rank: usize) -> Option<()> {
        let nodes = transaction.nodes();
        let (path, index) = self.tree.leaf_at(nodes, rank);
        let bytes = nodes.bytes(path.leaf);
        let span = nodes.require(leaf::spans(bytes).nth(index))?;
        (self.leaf, self.position) = (path.leaf, span.start);
        self.left_in_leaf = leaf::count(bytes).saturating_sub(index).max(1);
        Some(())
    }
}

/// Items from the last to the first.
#[derive(Clone, Debug)]
pub struct ItemsReversed {
    tree: Tree,
    ranks: Range<usize>,
    leaf: Node,
    /// Where the leaf's items start, up to the next one. Only a leaf of one item is longer than this can say.
    starts: [u16; 128],
    left_in_leaf: usize,
}

impl ItemsReversed {
    /// How many are left.
    #[inline]
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    /// Whether none is left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    /// The next item.
    #[inline]
    pub fn next(&mut self, transaction: &Transaction) -> Option<Item> {
        let (rank, nodes) = (self.ranks.next_back()?, transaction.nodes());
        if self.left_in_leaf == 0 {
            let (path, index) = self.tree.leaf_at(nodes, rank);
            let spans = leaf::spans(nodes.bytes(path.leaf)).take(index + 1);
            for (start, span) in self.starts.iter_mut().zip(spans) {
                (*start, self.left_in_leaf) = (span.start as u16, self.left_in_leaf + 1);
            }
            self.leaf = path.leaf;
        }
        self.left_in_leaf = nodes.require(self.left_in_leaf.checked_sub(1))?;
        let bytes = nodes.bytes(self.leaf);
        let span = nodes.require(Span::at(bytes, self.starts[self.left_in_leaf].into()))?;
        Some(nodes.item(self.leaf, bytes, span))
    }
}

impl Collection {
    /// The item of this rank. Hashes and sets have some fixed order too: while packed, that of insertion.
    #[inline]
    pub fn at(&self, transaction: &Transaction, rank: usize) -> Option<Item> {
        let nodes = transaction.nodes();
        let (path, span) = (rank < self.len()).then(|| self.main.span_at(nodes, rank))??;
        Some(nodes.item(path.leaf, nodes.bytes(path.leaf), span))
    }

    /// The items that there are of these ranks.
    #[inline]
    pub fn items(&self, ranks: Range<usize>) -> Items {
        Items::new(self.main, ranks)
    }

    /// The same, from the last.
    #[inline]
    pub fn items_reversed(&self, ranks: Range<usize>) -> ItemsReversed {
        ItemsReversed {
            tree: self.main,
            ranks: ranks.start..ranks.end.min(self.len()),
            leaf: Node::EMPTY,
            starts: [0; 128],
            left_in_leaf: 0,
        }
    }
}
