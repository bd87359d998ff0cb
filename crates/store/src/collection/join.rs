//! Removing empty nodes, and joining small ones to a neighbour.

use super::{
    branch::{self, Branch, FANOUT, Link, Order},
    editor::{self, Editor, Route},
    leaf::{self, FIRST_ITEM},
    node::Node,
    split::LEAF_ITEMS,
    tree::Tree,
};

impl Editor<'_> {
    /// Tidies up from the leaf at the end of `route`, which has lost items.
    #[inline]
    pub(super) fn join(&mut self, tree: &mut Tree, route: &Route) -> Option<()> {
        for level in 0..usize::from(tree.height) {
            if !self.dissolve(tree.order, route, level)? {
                return Some(());
            }
        }
        while tree.height > 0 {
            let root = tree.branch(self.nodes(), tree.root);
            if root.len() > 1 {
                break;
            }
            let child = root.child(0);
            self.give_up(tree.root, false);
            (tree.root, tree.height) = (child, tree.height - 1);
        }
        Some(())
    }

    /// Takes a link out of the parent of the node at `level`, if that node is empty or small enough
    /// to join a neighbour. Returns whether it did.
    fn dissolve(&mut self, order: Order, route: &Route, level: usize) -> Option<bool> {
        let (parent, index) = (route.drafts[level + 1], usize::from(route.links[level]));
        let (own, is_leaf) = (route.drafts[level], level == 0);
        let most_bytes = match is_leaf {
            true => order.leaf_bytes(),
            false => FANOUT * order.link_bytes(),
        };
        let own_bytes = self.drafts.bytes(own).len();
        if own_bytes <= FIRST_ITEM {
            self.drafts.discard(own);
            return self.remove_link(order, parent, index).map(|()| true);
        }
        if own_bytes > most_bytes / 4 {
            return Some(false);
        }
        let bytes = self.drafts.bytes(parent);
        let branch = Branch { bytes, order };
        // Room is left so that the next insertion does not split them again.
        let fit = |&first: &usize| {
            let links = [first, first + 1].map(|index| branch.link(index));
            let [left, right] = links.map(|link| self.nodes().bytes(link.child));
            let items = links[0].count.saturating_add(links[1].count) as usize;
            let leaves_fit = || {
                items <= LEAF_ITEMS * 3 / 4 && leaf::extent(left).or(leaf::extent(right)).is_none()
            };
            left.len() + right.len() <= most_bytes * 3 / 4 && (!is_leaf || leaves_fit())
        };
        let mut pairs = index.saturating_sub(1)..branch.len().saturating_sub(1).min(index + 1);
        let Some(first) = pairs.find(fit) else {
            return Some(false);
        };
        let [left, right] = [first, first + 1].map(|index| branch.link(index));
        let joined = self.concatenate(order, left.child, right, is_leaf)?;
        let count = left.count.checked_add(right.count)?;
        self.drafts.change(parent, |draft| {
            branch::set_child(&mut draft.bytes, order, first, Node::Draft(joined));
            branch::set_count(&mut draft.bytes, order, first, count);
        })?;
        self.remove_link(order, parent, first + 1).map(|()| true)
    }

    fn concatenate(&mut self, order: Order, left: Node, right: Link, is_leaf: bool) -> Option<u32> {
        let bytes = self.nodes().bytes(right.child);
        let mut added = Vec::with_capacity(bytes.len());
        if is_leaf {
            added.extend_from_slice(bytes.get(FIRST_ITEM..)?);
        } else {
            // The first link is first no longer, so it needs a true key.
            let first = Branch { bytes, order }.link(0);
            let key = right.key;
            Link { key, ..first }.write(order, &mut added);
            added.extend_from_slice(bytes.get(order.link_bytes()..)?);
        }
        self.give_up(right.child, is_leaf);
        let joined = self.draft(left, is_leaf);
        self.drafts.change(joined, |draft| {
            draft.bytes.extend_from_slice(&added);
            draft.changed_links = 0..2 * FANOUT;
            if is_leaf {
                let count = draft.bytes.first_mut()?;
                *count = count.checked_add(right.count as u8)?;
            }
            Some(joined)
        })?
    }

    fn remove_link(&mut self, order: Order, parent: u32, index: usize) -> Option<()> {
        let stride = order.link_bytes();
        self.drafts.change(parent, |draft| {
            draft.changed_links = 0..2 * FANOUT;
            editor::replace(&mut draft.bytes, index * stride..(index + 1) * stride, &[])
        })?
    }
}
