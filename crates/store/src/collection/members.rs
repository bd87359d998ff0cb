//! Finding, putting and removing by member: all of a hash or a set, and half of a sorted set.

use hither_limits::collections::MEMBER_BYTES;

use super::{
    Collection, Item, Items, Value,
    changes::Action,
    editing::end_of,
    editor::Splice,
    leaf,
    node::Nodes,
    tree::{Path, Sought, Tree},
};
use crate::{Error, Kind, Transaction};

impl Collection {
    /// The item of `member` in a hash, a set or a sorted set.
    #[inline]
    pub fn find(&self, transaction: &Transaction, member: &[u8]) -> Option<Item> {
        let nodes = transaction.nodes();
        let Sought { path, found } = self.seek(nodes, member)?;
        Some(nodes.item(path.leaf, nodes.bytes(path.leaf), found?))
    }

    /// Starts to bring the leaves of some members into the cache, so that their misses overlap.
    pub fn prefetch<'m>(&self, transaction: &Transaction, members: impl Iterator<Item = &'m [u8]>) {
        /// Longer ones take as long to hash as a miss does.
        const SHORT_BYTES: usize = 256;
        let (nodes, tree) = (transaction.nodes(), self.member_tree());
        // A lower tree is small, and so is in the cache or soon will be.
        if self.kind != Kind::List && tree.height > 1 {
            for member in members.filter(|member| member.len() <= SHORT_BYTES) {
                tree.leaf_for(nodes, nodes.hash(member));
            }
        }
    }

    /// Sets a hash's field, and returns whether it is new.
    #[inline]
    pub fn put(
        &mut self,
        transaction: &mut Transaction,
        field: &[u8],
        value: Value<'_>,
    ) -> Result<bool, Error> {
        debug_assert!(matches!(self.kind, Kind::Hash | Kind::Set));
        let sought = self.seek(transaction.nodes(), field);
        let sought = sought.ok_or(Error::MemberTooLong)?;
        let is_new = sought.found.is_none();
        if is_new {
            self.admit_member()?;
        } else if self.kind == Kind::Set {
            return Ok(false);
        }
        self.edit(transaction, (field, value), |editing, item| {
            editing.note(Action::Put, item);
            editing.splice(sought.put(editing.nodes(), item))
        })?;
        Ok(is_new)
    }

    /// Adds to a set, and returns whether the member is new.
    #[inline]
    pub fn add(&mut self, transaction: &mut Transaction, member: &[u8]) -> Result<bool, Error> {
        self.put(transaction, member, Value::EMPTY)
    }

    /// Removes from a hash, a set or a sorted set, and returns whether the member was there.
    pub fn remove(&mut self, transaction: &mut Transaction, member: &[u8]) -> Result<bool, Error> {
        let Some(Sought {
            path,
            found: Some(span),
        }) = self.seek(transaction.nodes(), member)
        else {
            return Ok(false);
        };
        self.edit(transaction, (member, Value::EMPTY), |editing, item| {
            editing.note(Action::Remove, item);
            if !editing.collection.has_two_trees() {
                return editing.splice(Splice::replace(path, span, &[]));
            }
            editing.remove_scored(member, path, span)?;
            editing.splice_by_member(Splice::replace(path, span, &[]))
        })?;
        Ok(true)
    }

    /// Some items of a hash, a set or a sorted set, and the cursor for the next, which is 0 at the
    /// start and at the end. A member that is there throughout comes at least once.
    pub fn scan(&self, transaction: &Transaction, cursor: u64) -> (Items, u64) {
        let (nodes, tree) = (transaction.nodes(), self.member_tree());
        let (last, bound) = tree.leaf_for(nodes, cursor);
        let (start, next) = tree.surroundings(nodes, last);
        let end = start + leaf::count(nodes.bytes(last.leaf));
        let has_cursor = |path: &Path| {
            let bytes = nodes.bytes(path.leaf);
            leaf::spans(bytes).any(|span| nodes.hash(span.member(bytes)) == cursor)
        };
        let first = tree
            .spills(nodes, (last, bound), cursor)
            .filter(has_cursor)
            .last();
        let start = first.map_or(start, |path| tree.surroundings(nodes, path).0);
        let next = next.filter(|&next| next > cursor).unwrap_or(0);
        (Items::new(*tree, start..end), next)
    }

    /// Nothing if no member can be that long.
    #[inline(always)]
    pub(super) fn seek(&self, nodes: Nodes<'_>, member: &[u8]) -> Option<Sought> {
        (member.len() <= MEMBER_BYTES).then(|| self.member_tree().seek(nodes, member))
    }

    #[inline(always)]
    fn member_tree(&self) -> &Tree {
        match self.has_two_trees() {
            true => &self.by_member,
            false => &self.main,
        }
    }
}

impl Sought {
    /// The change that makes `item` the member's.
    #[inline]
    pub(super) fn put<'a>(&self, nodes: Nodes<'_>, item: &'a [u8]) -> Splice<'a> {
        match self.found {
            Some(span) => Splice::replace(self.path, span, item),
            None => Splice::insert(self.path, end_of(nodes.bytes(self.path.leaf)), item),
        }
    }
}
