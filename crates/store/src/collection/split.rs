//! Splitting nodes that have outgrown their bounds.

use std::ops::Range;

use super::{
    branch::{Branch, FANOUT, Link, Order},
    editor::{self, Editor, End, Route},
    leaf::{self, Span},
    node::Node,
    score,
    tree::{MOST_HEIGHT, Tree},
};

/// The most items in a leaf of a tree.
pub(crate) const LEAF_ITEMS: usize = 64;

/// An item of a leaf that is being split, with its key.
type Keyed = (u64, Span);

impl Editor<'_> {
    /// Splits the leaf at the end of `route` if it must, and then each branch that this overfills.
    #[inline]
    pub(super) fn split(
        &mut self,
        tree: &mut Tree,
        route: &Route,
        has_extent: bool,
        end: Option<End>,
    ) -> Option<()> {
        let bytes = self.drafts.bytes(route.drafts[0]);
        let count = leaf::count(bytes);
        let overflows = has_extent || bytes.len() > tree.order.leaf_bytes() || count > LEAF_ITEMS;
        match overflows && count > 1 {
            true => self.split_upwards(tree, route, end),
            false => Some(()),
        }
    }

    /// Makes a proper tree of a packed collection's leaf, which is a draft.
    pub(super) fn split_root(&mut self, tree: &mut Tree) -> Option<()> {
        let route = Route {
            drafts: [self.draft(tree.root, true); MOST_HEIGHT + 1],
            links: [0; MOST_HEIGHT],
        };
        self.split(tree, &route, true, None)
    }

    #[inline(never)]
    fn split_upwards(&mut self, tree: &mut Tree, route: &Route, end: Option<End>) -> Option<()> {
        // What grows at one end leaves full nodes behind it, where halving would leave half-empty ones.
        let end = end.filter(|&end| tree.order != Order::Hash && self.is_at(tree, route, end));
        let (order, stride) = (tree.order, tree.order.link_bytes());
        let mut parts = self.split_leaf(order, route.drafts[0], end)?;
        for level in 0..usize::from(tree.height) {
            let (parent, index) = (route.drafts[level + 1], usize::from(route.links[level]));
            parts[0].key = tree.branch(self.nodes(), Node::Draft(parent)).key(index);
            let links = encode(&parts, order);
            let count = self.drafts.change(parent, |draft| {
                draft.changed_links = 0..2 * FANOUT;
                let place = index * stride..(index + 1) * stride;
                editor::replace(&mut draft.bytes, place, &links)?;
                Some(draft.bytes.len() / stride)
            })??;
            if count <= FANOUT {
                return Some(());
            }
            parts = self.split_branch(order, parent, end)?;
        }
        tree.root = Node::Draft(self.create_branch(&encode(&parts, order))?);
        tree.height += 1;
        (usize::from(tree.height) <= MOST_HEIGHT).then_some(())
    }

    fn is_at(&self, tree: &Tree, route: &Route, end: End) -> bool {
        (0..usize::from(tree.height)).all(|level| {
            let branch = tree.branch(self.nodes(), Node::Draft(route.drafts[level + 1]));
            match end {
                End::Front => route.links[level] == 0,
                End::Back => usize::from(route.links[level]) + 1 == branch.len(),
            }
        })
    }

    /// Returns a link to each of at least one part. The draft itself becomes the first.
    fn split_leaf(&mut self, order: Order, draft: u32, end: Option<End>) -> Option<Vec<Link>> {
        let whole = self
            .drafts
            .change(draft, |it| std::mem::take(&mut it.bytes))?;
        let key = |span: Span| match order {
            Order::Position => 0,
            Order::Hash => self.nodes().hash(span.member(&whole)),
            Order::Score => score::key(score::decode(span.value(&whole))),
        };
        let mut items: Vec<Keyed> = leaf::spans(&whole).map(|it| (key(it), it)).collect();
        if order == Order::Hash {
            items.sort_unstable_by_key(|&(key, _)| key);
        }
        let ranges = match (end, items.len()) {
            (_, 0 | 1) => return None,
            (Some(End::Front), count) => vec![0..1, 1..count],
            (Some(End::Back), count) => vec![0..count - 1, count - 1..count],
            (None, _) => even_parts(&items, order.leaf_bytes()),
        };
        let mut links = Vec::with_capacity(ranges.len());
        for range in ranges {
            let part = &items[range];
            let index = match links.is_empty() {
                true => draft,
                false => self.drafts.create(&[]),
            };
            self.drafts.change(index, |it| {
                let length: usize = part.iter().map(|(_, span)| span.range().len()).sum();
                it.bytes.reserve_exact(1 + length);
                it.bytes.push(part.len() as u8);
                for (_, span) in part {
                    it.bytes.extend_from_slice(&whole[span.range()]);
                }
            })?;
            links.push(Link {
                child: Node::Draft(index),
                count: part.len() as u32,
                key: part[0].0,
            });
        }
        Some(links)
    }

    fn split_branch(&mut self, order: Order, draft: u32, end: Option<End>) -> Option<Vec<Link>> {
        let count = self.drafts.bytes(draft).len() / order.link_bytes();
        let kept = match end {
            Some(End::Front) => count - FANOUT,
            Some(End::Back) => FANOUT,
            None => count / 2,
        };
        let cut = |bytes: &mut Vec<u8>| bytes.split_off(kept * order.link_bytes());
        let rest = self.drafts.change(draft, |it| cut(&mut it.bytes))?;
        let second = self.create_branch(&rest)?;
        let link = |index| {
            let bytes = self.drafts.bytes(index);
            let branch = Branch { bytes, order };
            Link {
                child: Node::Draft(index),
                count: branch.count_before(branch.len()) as u32,
                key: branch.key(0),
            }
        };
        Some(vec![link(draft), link(second)])
    }

    fn create_branch(&mut self, links: &[u8]) -> Option<u32> {
        let index = self.drafts.create(links);
        self.drafts
            .change(index, |draft| draft.changed_links = 0..2 * FANOUT)?;
        Some(index)
    }
}

fn encode(links: &[Link], order: Order) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(links.len() * order.link_bytes());
    links.iter().for_each(|link| link.write(order, &mut bytes));
    bytes
}

/// Cuts items into parts of about one size, each of which fits a leaf.
fn even_parts(items: &[Keyed], leaf_bytes: usize) -> Vec<Range<usize>> {
    let weight = |span: &Span| match span.is_external {
        true => leaf_bytes,
        false => span.range().len().max(leaf_bytes / LEAF_ITEMS),
    };
    let total: usize = items.iter().map(|(_, span)| weight(span)).sum();
    let target = total.div_ceil(total.div_ceil(leaf_bytes).max(2));
    let (mut parts, mut start, mut filled) = (Vec::new(), 0, 0);
    for (index, (_, span)) in items.iter().enumerate() {
        if filled > 0 && (filled >= target || filled + weight(span) >= leaf_bytes) {
            parts.push(start..index);
            (start, filled) = (index, 0);
        }
        filled += weight(span);
    }
    parts.push(start..items.len());
    parts
}
