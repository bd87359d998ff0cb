//! Finding the way down a counted B+tree: by rank, by the hash of a member, or by score.

use super::{
    branch::{Branch, Order},
    leaf::{self, FIRST_ITEM, Span},
    node::{Node, Nodes},
    score,
};
use crate::index::same_key;

/// The most levels of branches. Far fewer hold the most members that a collection may have.
pub(crate) const MOST_HEIGHT: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tree {
    pub root: Node,
    pub count: u32,
    /// The levels of branches, so 0 if the root is a leaf.
    pub height: u8,
    pub order: Order,
}

/// The way to a leaf.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Path {
    /// The link that was taken at each level, from the lowest.
    pub links: [u8; MOST_HEIGHT],
    pub leaf: Node,
}

/// Where a member is, or would go.
pub(crate) struct Sought {
    pub path: Path,
    pub found: Option<Span>,
}

/// A place between two items.
pub(crate) struct Gap {
    pub path: Path,
    /// The item before it, if that is in the same leaf.
    pub after: Option<Span>,
    /// The number of items before it.
    pub rank: usize,
}

/// A place in the order of a sorted set. A member's flag says that the place is just after it.
#[derive(Clone, Copy)]
pub(crate) enum Bound<'a> {
    /// Before the scores with this key.
    Below(u64),
    /// At a member, where all scores are equal.
    Member(&'a [u8], bool),
    /// At a member with a score.
    Item(u64, &'a [u8], bool),
}

impl Bound<'_> {
    /// Whether it lies after an item with `key`, unless that depends on the item's member.
    #[inline(always)]
    fn follows_key(self, key: u64) -> Option<bool> {
        match self {
            Self::Below(own) => Some(key < own),
            Self::Member(..) => None,
            Self::Item(own, ..) => (key != own).then_some(key < own),
        }
    }

    #[inline(always)]
    fn follows_member(self, member: &[u8]) -> bool {
        match self {
            Self::Below(_) => false,
            Self::Member(own, true) | Self::Item(_, own, true) => member <= own,
            Self::Member(own, false) | Self::Item(_, own, false) => member < own,
        }
    }
}

impl Tree {
    pub const fn empty(order: Order) -> Self {
        Self {
            root: Node::EMPTY,
            count: 0,
            height: 0,
            order,
        }
    }

    #[inline(always)]
    pub fn branch<'a>(&self, nodes: Nodes<'a>, node: Node) -> Branch<'a> {
        Branch {
            bytes: nodes.bytes(node),
            order: self.order,
        }
    }

    /// Goes down by the link that `choose` picks from each branch, given its level.
    #[inline(always)]
    pub fn descend(
        &self,
        nodes: Nodes<'_>,
        mut choose: impl FnMut(Branch<'_>, usize) -> usize,
    ) -> Path {
        let mut path = Path {
            links: [0; MOST_HEIGHT],
            leaf: self.root,
        };
        for level in (0..MOST_HEIGHT.min(self.height.into())).rev() {
            let branch = self.branch(nodes, path.leaf);
            let index = choose(branch, level);
            (path.links[level], path.leaf) = (index as u8, branch.child(index));
            // The levels above are small enough to stay in the cache.
            if level < 2 {
                nodes.prefetch(path.leaf);
            }
        }
        path
    }

    /// The leaf that holds the item of this rank, and the item's index there. The rank after the
    /// last leads to the end of the last leaf.
    #[inline]
    pub fn leaf_at(&self, nodes: Nodes<'_>, mut rank: usize) -> (Path, usize) {
        let mut total = self.count as usize;
        let path = self.descend(nodes, |branch, _| {
            let count = |index| branch.count(index) as usize;
            let last = branch.len().saturating_sub(1);
            // Counting from the nearer end makes both ends of a list cheap.
            let (mut index, mut first) = (0, 0);
            if 2 * rank < total {
                while index < last && first + count(index) <= rank {
                    (first, index) = (first + count(index), index + 1);
                }
            } else {
                (index, first) = (last, total.saturating_sub(count(last)));
                while index > 0 && first > rank {
                    (first, index) = (first.saturating_sub(count(index - 1)), index - 1);
                }
            }
            (rank, total) = (rank.saturating_sub(first), count(index));
            index
        });
        (path, rank)
    }

    /// The item of this rank, which must be below the count.
    #[inline]
    pub fn span_at(&self, nodes: Nodes<'_>, rank: usize) -> Option<(Path, Span)> {
        let (path, index) = self.leaf_at(nodes, rank);
        let span = leaf::spans(nodes.bytes(path.leaf)).nth(index);
        Some((path, nodes.require(span)?))
    }

    /// The last leaf whose key is not above `hash`, and that key.
    #[inline(always)]
    pub fn leaf_for(&self, nodes: Nodes<'_>, hash: u64) -> (Path, Option<u64>) {
        let mut bound = None;
        let path = self.descend(nodes, |branch, _| {
            let index = branch.last_where(|index| branch.key(index) <= hash);
            bound = (index > 0).then(|| branch.key(index)).or(bound);
            index
        });
        (path, bound)
    }

    /// The leaf before the one at `path`, and its key.
    pub fn leaf_before(&self, nodes: Nodes<'_>, path: Path) -> Option<(Path, Option<u64>)> {
        let turn = path.links.iter().position(|&index| index > 0)?;
        let mut bound = None;
        let before = self.descend(nodes, |branch, level| {
            let index = match level < turn {
                true => branch.len().saturating_sub(1),
                false => usize::from(path.links[level]) - usize::from(level == turn),
            };
            bound = (index > 0).then(|| branch.key(index)).or(bound);
            index
        });
        Some((before, bound))
    }

    /// The leaves before the one at `path` that members with `hash` can have spilled into.
    pub fn spills(
        &self,
        nodes: Nodes<'_>,
        start: (Path, Option<u64>),
        hash: u64,
    ) -> impl Iterator<Item = Path> {
        /// That many members with one hash do not come about by chance.
        const MOST_SPILLS: usize = 16;
        let before = move |&(path, bound): &(Path, Option<u64>)| {
            self.leaf_before(nodes, (bound == Some(hash)).then_some(path)?)
        };
        std::iter::successors(before(&start), before)
            .map(|(path, _)| path)
            .take(MOST_SPILLS)
    }

    /// Looks for a member in a tree that is ordered by hash, or that is one leaf.
    #[inline]
    pub fn seek(&self, nodes: Nodes<'_>, member: &[u8]) -> Sought {
        let search = |path: Path| {
            let bytes = nodes.bytes(path.leaf);
            let found = leaf::spans(bytes).find(|span| same_key(span.member(bytes), member));
            Sought { path, found }
        };
        let hash = if self.height > 0 {
            nodes.hash(member)
        } else {
            0
        };
        let (path, bound) = self.leaf_for(nodes, hash);
        let sought = search(path);
        if sought.found.is_some() || bound != Some(hash) {
            return sought;
        }
        let mut earlier = self.spills(nodes, (path, bound), hash).map(search);
        earlier.find(|it| it.found.is_some()).unwrap_or(sought)
    }

    /// The rank of the first item of the leaf at `path`, and the key of the leaf after it.
    pub fn surroundings(&self, nodes: Nodes<'_>, path: Path) -> (usize, Option<u64>) {
        let (mut rank, mut next) = (0, None);
        self.descend(nodes, |branch, level| {
            let index = usize::from(path.links[level]);
            rank += branch.count_before(index);
            next = (index + 1 < branch.len())
                .then(|| branch.key(index + 1))
                .or(next);
            index
        });
        (rank, next)
    }

    /// In a tree of scores, the gap after the items that come before `bound`.
    #[inline]
    pub fn partition(&self, nodes: Nodes<'_>, bound: Bound<'_>) -> Gap {
        let comes_first = |bytes: &[u8], span: Span| {
            let key = score::key(score::decode(span.value(bytes)));
            bound
                .follows_key(key)
                .unwrap_or_else(|| bound.follows_member(span.member(bytes)))
        };
        let starts_first = |child, level| {
            let leaf = (0..level).fold(child, |node, _| self.branch(nodes, node).child(0));
            let bytes = nodes.bytes(leaf);
            Span::at(bytes, FIRST_ITEM).is_some_and(|span| comes_first(bytes, span))
        };
        let mut rank = 0;
        let path = self.descend(nodes, |branch, level| {
            let index = branch.last_where(|index| {
                let by_key = bound.follows_key(branch.key(index));
                by_key.unwrap_or_else(|| starts_first(branch.child(index), level))
            });
            rank += branch.count_before(index);
            index
        });
        let (bytes, mut after) = (nodes.bytes(path.leaf), None);
        for span in leaf::spans(bytes).take_while(|&span| comes_first(bytes, span)) {
            (after, rank) = (Some(span), rank + 1);
        }
        Gap {
            path,
            after,
            rank: rank.min(self.count as usize),
        }
    }
}
