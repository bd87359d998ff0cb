//! Changing by rank: all of a list, and the rest of a sorted set.

use std::ops::Range;

use super::{Collection, Value, changes::Action, editing::end_of, editor::Splice, leaf};
use crate::{Error, Kind, Transaction};

/// About what one removal takes.
const REMOVAL_NS: usize = 600;

impl Collection {
    /// Inserts into a list, so that the element gets `index`, which is at most the length.
    #[inline]
    pub fn insert(
        &mut self,
        transaction: &mut Transaction,
        index: usize,
        element: Value<'_>,
    ) -> Result<(), Error> {
        debug_assert!(self.kind == Kind::List);
        self.admit_member()?;
        let index = index.min(self.len());
        self.edit(transaction, (&[], element), |editing, item| {
            editing.note(Action::Insert(index), item);
            let nodes = editing.nodes();
            let (path, within) = editing.collection.main.leaf_at(nodes, index);
            let bytes = nodes.bytes(path.leaf);
            let position = match within < leaf::count(bytes) {
                true => leaf::spans(bytes).nth(within)?.start,
                false => end_of(bytes),
            };
            editing.splice(Splice::insert(path, position, item))
        })
    }

    /// Replaces a list's element, if it has one at `index`.
    pub fn replace(
        &mut self,
        transaction: &mut Transaction,
        index: usize,
        element: Value<'_>,
    ) -> Result<(), Error> {
        debug_assert!(self.kind == Kind::List);
        if index >= self.len() {
            return Ok(());
        }
        self.edit(transaction, (&[], element), |editing, item| {
            editing.note(Action::Replace(index), item);
            let (path, span) = editing.collection.main.span_at(editing.nodes(), index)?;
            editing.splice(Splice::replace(path, span, item))
        })
    }

    /// Removes the item of this rank from a collection of any kind, if there is one.
    #[inline]
    pub fn remove_at(&mut self, transaction: &mut Transaction, rank: usize) -> Result<(), Error> {
        self.remove_some(transaction, rank..rank.saturating_add(1))
            .map(drop)
    }

    /// Removes the items that there are of these ranks from a list or a sorted set.
    pub async fn remove_range(
        &mut self,
        transaction: &mut Transaction,
        ranks: Range<usize>,
    ) -> Result<(), Error> {
        let mut ranks = ranks.start..ranks.end.min(self.len());
        if ranks.len() == self.len() {
            // Saving it deletes the key, and the upkeep frees the nodes.
            *self = Self {
                deadline_ms: self.deadline_ms,
                ..Self::new(self.kind)
            };
            return Ok(());
        }
        while !ranks.is_empty() {
            ranks.end -= self.remove_some(transaction, ranks.clone())?;
            transaction.pace(REMOVAL_NS).await;
        }
        Ok(())
    }

    /// Removes from the start of `ranks`, and returns how many. That is at least one, if there is one.
    #[inline]
    fn remove_some(
        &mut self,
        transaction: &mut Transaction,
        ranks: Range<usize>,
    ) -> Result<usize, Error> {
        if ranks.start >= self.len() {
            return Ok(0);
        }
        if self.kind != Kind::List {
            let item = self.at(transaction, ranks.start).ok_or(Error::Corrupt)?;
            let member = item.member(transaction).to_vec();
            let removed = self.remove(transaction, &member)?.then_some(1);
            return transaction.nodes().require(removed).ok_or(Error::Corrupt);
        }
        self.edit(transaction, (&[], Value::EMPTY), |editing, nothing| {
            let nodes = editing.nodes();
            let (path, within) = editing.collection.main.leaf_at(nodes, ranks.start);
            let mut spans = leaf::spans(nodes.bytes(path.leaf))
                .skip(within)
                .take(ranks.len());
            let first = spans.next()?.range();
            let removed = spans.fold((first, 1), |(range, count), it| {
                (range.start..it.end, count + 1)
            });
            let count = removed.1;
            editing.note(Action::RemoveRange(ranks.start, count), nothing);
            editing.splice(Splice {
                path,
                removed,
                inserted: &[],
            })?;
            Some(count)
        })
    }
}
