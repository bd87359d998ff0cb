//! Rewriting the nodes of a tree that lie in sparse slabs, so that those slabs can empty.

use super::{Collection, Value, leaf, node::Node, tree::Path};
use crate::{Error, Transaction};

/// Leaves that one step looks at, and that it rewrites.
const LEAVES_SEEN: usize = 128;
const LEAVES_MOVED: usize = 24;

impl Collection {
    /// Makes drafts of some such nodes, from item `start` on. A sorted set's items count twice, once
    /// for each tree. Returns whether there were any, and where to go on unless this was the end.
    pub(crate) fn resettle(
        &mut self,
        transaction: &mut Transaction,
        mut start: usize,
    ) -> Result<(bool, Option<usize>), Error> {
        let (count, mut moved) = (self.len(), 0);
        let end = count * (1 + usize::from(self.has_two_trees()));
        for _ in 0..LEAVES_SEEN {
            if start >= end || moved == LEAVES_MOVED {
                break;
            }
            let (nodes, is_main) = (transaction.nodes(), start < count);
            let tree = if is_main { self.main } else { self.by_member };
            let is_sparse = |node: Node| {
                node.block(false)
                    .is_some_and(|it| nodes.arena().is_sparse_block(it.offset, it.bytes))
            };
            let (path, index) = tree.leaf_at(nodes, start % count);
            let mut needs_moving = is_sparse(tree.root);
            tree.descend(nodes, |branch, level| {
                needs_moving |= is_sparse(branch.child(path.links[level].into()));
                path.links[level].into()
            });
            start += leaf::count(nodes.bytes(path.leaf))
                .saturating_sub(index)
                .max(1);
            if needs_moving {
                self.rewrite(transaction, is_main, path)?;
                moved += 1;
            }
        }
        Ok((moved > 0, (start < end).then_some(start)))
    }

    fn rewrite(
        &mut self,
        transaction: &mut Transaction,
        is_main: bool,
        path: Path,
    ) -> Result<(), Error> {
        self.edit(transaction, (&[], Value::EMPTY), |editing, _| {
            editing.touch(is_main, path)
        })
    }
}
