//! Changing a tree: the nodes on the way to a leaf become drafts, and the leaf is spliced.
//!
//! Every method gives up with `None` on meeting something that only corruption can produce.

use std::ops::Range;

use super::{
    branch::{self, Branch},
    changes::Changes,
    drafts::Drafts,
    leaf::{self, FIRST_ITEM, Span},
    node::{Node, Nodes},
    tree::{MOST_HEIGHT, Path, Tree},
};
use crate::Store;

/// One change to a leaf.
pub(crate) struct Splice<'a> {
    pub path: Path,
    /// The bytes that go, and the number of items in them.
    pub removed: (Range<usize>, usize),
    /// One item, or nothing.
    pub inserted: &'a [u8],
}

impl<'a> Splice<'a> {
    #[inline]
    pub fn insert(path: Path, position: usize, item: &'a [u8]) -> Self {
        Self {
            path,
            removed: (position..position, 0),
            inserted: item,
        }
    }

    /// Puts `item`, which may be empty, in the place of the one at `span`.
    #[inline]
    pub fn replace(path: Path, span: Span, item: &'a [u8]) -> Self {
        Self {
            path,
            removed: (span.range(), 1),
            inserted: item,
        }
    }
}

/// The drafts on the way to a leaf: the leaf, then the branches from the lowest.
pub(super) struct Route {
    pub drafts: [u32; MOST_HEIGHT + 1],
    pub links: [u8; MOST_HEIGHT],
}

/// The end of a whole tree at which an item was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Front,
    Back,
}

pub(crate) struct Editor<'a> {
    pub store: &'a Store,
    pub drafts: &'a mut Drafts,
    /// Where to note the stored nodes that the collection stops using, if it has any of its own.
    pub changes: Option<usize>,
}

impl Editor<'_> {
    #[inline(always)]
    pub fn nodes(&self) -> Nodes<'_> {
        Nodes {
            store: self.store,
            drafts: self.drafts,
        }
    }

    /// Changes a tree that may have any shape, and keeps its nodes within their bounds.
    #[inline]
    pub fn splice(&mut self, tree: &mut Tree, splice: Splice<'_>) -> Option<()> {
        let before = self.nodes().bytes(splice.path.leaf);
        let has_extent = leaf::extent(before).is_some() || splice.inserted.first() == Some(&0);
        let end = match splice.removed {
            (Range { start, .. }, 0) if start >= before.len() => Some(End::Back),
            (Range { start, .. }, 0) if start == FIRST_ITEM => Some(End::Front),
            _ => None,
        };
        let shrinks = splice.inserted.is_empty();
        let route = self.splice_leaf(tree, splice)?;
        match shrinks {
            true => self.join(tree, &route),
            false => self.split(tree, &route, has_extent, end),
        }
    }

    /// Changes one leaf and the counts above it, whatever size that leaves it.
    #[inline]
    pub(super) fn splice_leaf(&mut self, tree: &mut Tree, splice: Splice<'_>) -> Option<Route> {
        let (range, removed) = splice.removed;
        let added = i32::from(!splice.inserted.is_empty()) - removed as i32;
        let route = self.draft_path(tree, splice.path, added)?;
        self.drafts.change(route.drafts[0], |draft| {
            let bytes = &mut draft.bytes;
            if bytes.is_empty() {
                bytes.push(0);
            }
            bytes[0] = u8::try_from(i32::from(bytes[0]) + added).ok()?;
            replace(bytes, range.start.max(1)..range.end.max(1), splice.inserted)
        })??;
        Some(route)
    }

    #[inline(always)]
    fn draft_path(&mut self, tree: &mut Tree, path: Path, added: i32) -> Option<Route> {
        let (order, height) = (tree.order, usize::from(tree.height));
        let mut route = Route {
            drafts: [0; MOST_HEIGHT + 1],
            links: path.links,
        };
        *route.drafts.get_mut(height)? = self.draft(tree.root, height == 0);
        tree.root = Node::Draft(route.drafts[height]);
        tree.count = tree.count.checked_add_signed(added)?;
        for level in (0..height).rev() {
            let (parent, index) = (route.drafts[level + 1], usize::from(path.links[level]));
            let bytes = self.drafts.bytes(parent);
            let link = Branch { bytes, order }.link(index);
            let child = self.draft(link.child, level == 0);
            let count = link.count.checked_add_signed(added)?;
            self.drafts.change(parent, |draft| {
                branch::set_child(&mut draft.bytes, order, index, Node::Draft(child));
                branch::set_count(&mut draft.bytes, order, index, count);
                let links = &mut draft.changed_links;
                *links = match links.start == links.end {
                    true => index..index + 1,
                    false => links.start.min(index)..links.end.max(index + 1),
                };
            })?;
            route.drafts[level] = child;
        }
        Some(route)
    }

    /// The draft that takes a node's place, which is the node itself if it is one.
    #[inline(always)]
    pub(super) fn draft(&mut self, node: Node, is_leaf: bool) -> u32 {
        match node {
            Node::Draft(index) => index,
            Node::Stored { offset, length } => {
                self.give_up(node, is_leaf);
                let bytes = self.store.arena.bytes(offset, length as usize);
                self.drafts.create(bytes)
            }
        }
    }

    /// Notes that the tree no longer uses a node.
    #[inline(always)]
    pub(super) fn give_up(&mut self, node: Node, is_leaf: bool) {
        if let Node::Draft(index) = node {
            self.drafts.discard(index);
        } else if let Some((changes, block)) = self.changes.zip(node.block(is_leaf)) {
            Changes::note_unused(self.drafts, changes, block);
        }
    }
}

/// Puts `new` in the place of a range of `bytes`.
#[inline]
pub(super) fn replace(bytes: &mut Vec<u8>, range: Range<usize>, new: &[u8]) -> Option<()> {
    let (length, old) = (bytes.len(), bytes.get(range.clone())?.len());
    if new.len() != old {
        // Doubling would waste up to half of every draft of a large new tree.
        if bytes.capacity() < length + new.len() {
            bytes.reserve_exact(new.len() + length / 4);
        }
        bytes.extend_from_slice(new.get(old..).unwrap_or_default());
        bytes.copy_within(range.end..length, range.start + new.len());
        bytes.truncate(length + new.len() - old);
    }
    bytes[range.start..range.start + new.len()].copy_from_slice(new);
    Some(())
}
