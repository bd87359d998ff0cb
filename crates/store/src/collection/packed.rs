//! Taking in a packed collection from elsewhere.

use hither_limits::collections::{PACKED_BYTES, PACKED_MEMBERS};

use super::{
    Collection,
    leaf::{self, FIRST_ITEM, Span},
    node::Node,
    score,
};
use crate::{Error, Kind, Transaction};

impl Collection {
    /// The collection that is packed as `bytes`, if some series of commands could have made it.
    pub fn from_packed(
        transaction: &mut Transaction,
        kind: Kind,
        bytes: &[u8],
    ) -> Result<Self, Error> {
        if !is_sound(kind, bytes) {
            return Err(Error::Malformed);
        }
        let mut collection = Self::new(kind);
        collection.main.root = Node::Draft(transaction.editor().drafts.create(bytes));
        collection.main.count = leaf::count(bytes) as u32;
        collection.item_bytes = (bytes.len() - FIRST_ITEM) as u64;
        transaction.pay_for_drafts().map(|()| collection)
    }
}

pub(super) fn is_sound(kind: Kind, bytes: &[u8]) -> bool {
    let count = leaf::count(bytes);
    if bytes.len() > PACKED_BYTES || !(1..=PACKED_MEMBERS).contains(&count) {
        return false;
    }
    let spans: Vec<_> = leaf::spans(bytes).collect();
    let score = |span: &Span| score::decode(span.value(bytes));
    let suits = |span: &Span| match kind {
        Kind::String => false,
        Kind::Hash => true,
        Kind::Set => span.value(bytes).is_empty(),
        Kind::SortedSet => span.value(bytes).len() <= 8 && !score(span).is_nan(),
        Kind::List => span.member(bytes).is_empty(),
    };
    let are_distinct = || {
        let mut members: Vec<_> = spans.iter().map(|span| span.member(bytes)).collect();
        members.sort_unstable();
        members.windows(2).all(|pair| pair[0] != pair[1])
    };
    let rank = |span: &Span| (score::key(score(span)), span.member(bytes));
    spans.len() == count
        && spans[count - 1].end == bytes.len()
        && spans.iter().all(|span| !span.is_external && suits(span))
        && (kind == Kind::List || are_distinct())
        && (kind != Kind::SortedSet || spans.is_sorted_by_key(rank))
}
