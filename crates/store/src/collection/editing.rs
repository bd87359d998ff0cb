//! What every change to a collection has in common: its books, and growing from packed to a tree.

use hither_limits::collections::{MEMBER_BYTES, MEMBERS, PACKED_BYTES, PACKED_MEMBERS};

use super::{
    Collection, Stock, Value,
    changes::{Action, Changes},
    editor::{Editor, Splice},
    leaf::{self, Span},
    node::Nodes,
    tree::Path,
};
use crate::{Error, Transaction};

/// A collection while it is being changed.
pub(super) struct Editing<'a> {
    pub collection: &'a mut Collection,
    editor: Editor<'a>,
}

impl Collection {
    /// Runs `change` with the bytes of the item that has `member` and `value`.
    #[inline(always)]
    pub(super) fn edit<T>(
        &mut self,
        transaction: &mut Transaction,
        (member, value): (&[u8], Value<'_>),
        change: impl FnOnce(&mut Editing<'_>, &[u8]) -> Option<T>,
    ) -> Result<T, Error> {
        if member.len() > MEMBER_BYTES {
            return Err(Error::MemberTooLong);
        }
        let mut item = std::mem::take(&mut transaction.editor().drafts.item);
        item.clear();
        value.write_item(transaction, member, &mut item);
        let mut editor = transaction.editor();
        if let Some(stock) = self.stock.filter(|stock| !stock.trunk.is_null()) {
            let is_journaled = editor.store.is_journaled();
            editor.changes = Some(Changes::resume(editor.drafts, stock.changes, is_journaled));
        }
        let mut editing = Editing {
            collection: self,
            editor,
        };
        let result = change(&mut editing, &item).filter(|_| editing.unpack_if_full().is_some());
        let Editing { collection, editor } = editing;
        if let (Some(stock), Some(index)) = (&mut collection.stock, editor.changes) {
            stock.changes = Some(Changes::progress(editor.drafts, index));
        }
        editor.drafts.item = item;
        let result = editor.nodes().require(result).ok_or(Error::Corrupt)?;
        transaction.pay_for_drafts().map(|()| result)
    }

    /// Comes before a change that may add a member.
    #[inline]
    pub(super) fn admit_member(&self) -> Result<(), Error> {
        (self.len() < MEMBERS)
            .then_some(())
            .ok_or(Error::TooManyMembers)
    }
}

impl Editing<'_> {
    #[inline(always)]
    pub fn nodes(&self) -> Nodes<'_> {
        self.editor.nodes()
    }

    /// Changes the items in the kind's own order.
    #[inline]
    pub fn splice(&mut self, splice: Splice<'_>) -> Option<()> {
        self.weigh(&splice);
        let main = &mut self.collection.main;
        match self.collection.stock {
            Some(_) => self.editor.splice(main, splice),
            None => self.editor.splice_leaf(main, splice).map(drop),
        }
    }

    /// Changes a large sorted set's second tree.
    pub fn splice_by_member(&mut self, splice: Splice<'_>) -> Option<()> {
        self.weigh(&splice);
        self.editor.splice(&mut self.collection.by_member, splice)
    }

    /// Makes drafts of a leaf and the branches above it, and changes nothing.
    pub fn touch(&mut self, is_main: bool, path: Path) -> Option<()> {
        let Collection {
            main, by_member, ..
        } = self.collection;
        let tree = if is_main { main } else { by_member };
        self.editor
            .splice_leaf(tree, Splice::insert(path, leaf::FIRST_ITEM, &[]))
            .map(drop)
    }

    /// Tells the journal, if it listens.
    #[inline]
    pub fn note(&mut self, action: Action, item: &[u8]) {
        if let Some(index) = self.editor.changes {
            Changes::note_edit(self.editor.drafts, index, action, item);
        }
    }

    #[inline(always)]
    fn weigh(&mut self, splice: &Splice<'_>) {
        let weight = |items: &[u8]| match items {
            // An item with an extent is alone.
            [0, ..] => Span::at(items, 0).map_or(0, |span| span.weight_bytes(items)),
            _ => items.len(),
        } as u64;
        let removed = self.nodes().bytes(splice.path.leaf);
        let removed = weight(removed.get(splice.removed.0.clone()).unwrap_or_default());
        let total = &mut self.collection.item_bytes;
        *total = total
            .saturating_sub(removed)
            .saturating_add(weight(splice.inserted));
    }

    /// A value in an extent weighs more than a packed collection may, so it too leads to a tree.
    #[inline(always)]
    fn unpack_if_full(&mut self) -> Option<()> {
        let collection = &*self.collection;
        let fits =
            collection.len() <= PACKED_MEMBERS && collection.item_bytes < PACKED_BYTES as u64;
        match collection.stock.is_some() || fits {
            true => Some(()),
            false => self.unpack(),
        }
    }

    #[cold]
    fn unpack(&mut self) -> Option<()> {
        self.collection.stock = Some(Stock::default());
        let main = self.collection.main;
        if self.collection.has_two_trees() {
            let root = self.editor.drafts.duplicate(main.root, self.editor.store);
            let by_member = &mut self.collection.by_member;
            (by_member.root, by_member.count) = (root, main.count);
            self.collection.item_bytes *= 2;
            self.editor.split_root(by_member)?;
        }
        self.editor.split_root(&mut self.collection.main)
    }
}

/// Where an item is added to a leaf whose items have no order.
#[inline]
pub(super) fn end_of(leaf: &[u8]) -> usize {
    leaf.len().max(leaf::FIRST_ITEM)
}
