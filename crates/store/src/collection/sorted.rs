//! The order of a sorted set.

use super::{
    Collection, Value,
    changes::Action,
    editing::Editing,
    editor::Splice,
    leaf::{FIRST_ITEM, Span},
    node::Nodes,
    score,
    tree::{Bound, Gap, Path},
};
use crate::{Error, Kind, Transaction};

impl Collection {
    /// Gives a member a score, which is a number, and returns the one that it had.
    pub fn put_score(
        &mut self,
        transaction: &mut Transaction,
        member: &[u8],
        score: f64,
    ) -> Result<Option<f64>, Error> {
        debug_assert!(self.kind == Kind::SortedSet && !score.is_nan());
        let nodes = transaction.nodes();
        let sought = self.seek(nodes, member).ok_or(Error::MemberTooLong)?;
        let score_at = |span: Span| score::decode(span.value(nodes.bytes(sought.path.leaf)));
        let old = sought.found.map(score_at);
        match old {
            Some(old) if old.to_bits() == score.to_bits() => return Ok(Some(old)),
            Some(_) => {}
            None => self.admit_member()?,
        }
        let (bytes, length) = score::encode(score);
        let value = Value::small(&bytes[..length]).unwrap_or(Value::EMPTY);
        self.edit(transaction, (member, value), |editing, item| {
            editing.note(Action::Put, item);
            if let Some(span) = sought.found {
                editing.remove_scored(member, sought.path, span)?;
            }
            let gap = editing
                .collection
                .gap(editing.nodes(), member, score, false);
            let position = gap.after.map_or(FIRST_ITEM, |span| span.end);
            editing.splice(Splice::insert(gap.path, position, item))?;
            match editing.collection.has_two_trees() {
                true => editing.splice_by_member(sought.put(editing.nodes(), item)),
                false => Some(()),
            }
        })?;
        Ok(old)
    }

    /// The number of items that come before `member` with `score`, whether or not it is there.
    pub fn rank(&self, transaction: &Transaction, member: &[u8], score: f64) -> usize {
        self.gap(transaction.nodes(), member, score, false).rank
    }

    /// The number of scores below `score`, or not above it.
    pub fn count_below(&self, transaction: &Transaction, score: f64, or_equal: bool) -> usize {
        let key = score::key(score).saturating_add(or_equal.into());
        self.main
            .partition(transaction.nodes(), Bound::Below(key))
            .rank
    }

    /// The number of members that sort before `member`, or not after it, if all scores are equal.
    pub fn count_before(&self, transaction: &Transaction, member: &[u8], or_equal: bool) -> usize {
        let bound = Bound::Member(member, or_equal);
        self.main.partition(transaction.nodes(), bound).rank
    }

    /// The gap before a member's place, or the one after it.
    #[inline]
    fn gap(&self, nodes: Nodes<'_>, member: &[u8], score: f64, is_after: bool) -> Gap {
        self.main
            .partition(nodes, Bound::Item(score::key(score), member, is_after))
    }
}

impl Editing<'_> {
    /// Takes a member out of the order of scores, given where it was found by name.
    pub(super) fn remove_scored(&mut self, member: &[u8], path: Path, span: Span) -> Option<()> {
        if self.collection.is_packed() {
            return self.splice(Splice::replace(path, span, &[]));
        }
        let nodes = self.nodes();
        let score = score::decode(span.value(nodes.bytes(path.leaf)));
        let gap = self.collection.gap(nodes, member, score, true);
        self.splice(Splice::replace(gap.path, gap.after?, &[]))
    }
}
