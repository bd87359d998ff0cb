//! A full check of one collection: its counts, its order and the bounds of its nodes.

use std::ops::RangeInclusive;

use super::{
    Collection,
    branch::{FANOUT, Order},
    leaf,
    node::{Block, Nodes},
    packed, score,
    split::LEAF_ITEMS,
    tree::{MOST_HEIGHT, Tree},
};

struct Walk<'a> {
    nodes: Nodes<'a>,
    blocks: Vec<Block>,
    item_bytes: u64,
    /// The key and the member of the last item in a tree of scores.
    last: Option<(u64, &'a [u8])>,
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fault.to_owned())
}

impl Collection {
    /// Checks a stored collection, and returns the nodes that it owns.
    pub(crate) fn audit(&self, nodes: Nodes<'_>) -> Result<Vec<Block>, String> {
        if self.is_packed() {
            let is_sound = packed::is_sound(self.kind, nodes.bytes(self.main.root));
            return require(is_sound, "a packed collection is malformed").map(|()| Vec::new());
        }
        let mut walk = Walk {
            nodes,
            blocks: Vec::new(),
            item_bytes: 0,
            last: None,
        };
        let second = self.has_two_trees().then_some(self.by_member);
        for tree in std::iter::once(self.main).chain(second) {
            require(
                usize::from(tree.height) <= MOST_HEIGHT,
                "a tree is too high",
            )?;
            walk.node(tree, 0..=u64::MAX)?;
        }
        require(walk.item_bytes == self.item_bytes, "a tree's size is wrong")?;
        Ok(walk.blocks)
    }
}

impl Walk<'_> {
    fn node(&mut self, tree: Tree, keys: RangeInclusive<u64>) -> Result<(), String> {
        let block = tree.root.block(tree.height == 0);
        self.blocks.push(block.ok_or("a tree links to no node")?);
        let most_blocks = self.nodes.arena().capacity_bytes() / 64;
        require(self.blocks.len() < most_blocks, "a tree has a node twice")?;
        let Some(height) = tree.height.checked_sub(1) else {
            return self.leaf(tree, keys);
        };
        let branch = tree.branch(self.nodes, tree.root);
        require(
            (1..=FANOUT).contains(&branch.len()),
            "a branch has too few or too many links",
        )?;
        require(
            branch.count_before(branch.len()) == tree.count as usize,
            "a branch's count is wrong",
        )?;
        for index in 0..branch.len() {
            let bound = |index, outer: u64| match tree.order != Order::Position
                && (1..branch.len()).contains(&index)
            {
                true => branch.key(index),
                false => outer,
            };
            let (low, high) = (bound(index, *keys.start()), bound(index + 1, *keys.end()));
            require(
                keys.contains(&low) && keys.contains(&high),
                "a link's key is out of order",
            )?;
            let (root, count) = (branch.child(index), branch.count(index));
            self.node(
                Tree {
                    root,
                    count,
                    height,
                    ..tree
                },
                low..=high,
            )?;
        }
        Ok(())
    }

    fn leaf(&mut self, tree: Tree, keys: RangeInclusive<u64>) -> Result<(), String> {
        let (bytes, count) = (self.nodes.bytes(tree.root), tree.count as usize);
        let counts = [leaf::count(bytes), leaf::spans(bytes).count()];
        require(
            counts == [count; 2] && (1..=LEAF_ITEMS).contains(&count),
            "a leaf's count is wrong",
        )?;
        for span in leaf::spans(bytes) {
            require(
                !span.is_external || count == 1,
                "a large value shares its leaf",
            )?;
            self.item_bytes = self
                .item_bytes
                .wrapping_add(span.weight_bytes(bytes) as u64);
            let key = match tree.order {
                Order::Position => continue,
                Order::Hash => self.nodes.hash(span.member(bytes)),
                Order::Score => score::key(score::decode(span.value(bytes))),
            };
            require(keys.contains(&key), "an item is in the wrong leaf")?;
            if tree.order == Order::Score {
                let item = Some((key, span.member(bytes)));
                require(
                    std::mem::replace(&mut self.last, item) < item,
                    "scores are out of order",
                )?;
            }
        }
        Ok(())
    }
}
