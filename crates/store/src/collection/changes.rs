//! What an attempt has done to a stored tree: the nodes that it no longer uses, and for the journal
//! the edits themselves, so that a small change to a large collection is logged small.
//!
//! An edit is an item as a leaf has it, then its code, an index and a count. A commit stores edits
//! in blocks that start with their number, and that follow a leaf's rule about extents.

use hither_arena::Offset;

use super::{
    Item,
    drafts::Drafts,
    leaf::{self, FIRST_ITEM, Span},
    node::{Block, Node},
};
use crate::Transaction;

const TRAILER_BYTES: usize = 9;
/// A block of edits ends with the first that goes beyond this.
const BLOCK_BYTES: usize = 4096;

/// One change to a large collection.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// A member was added to a hash, a set or a sorted set, or given another value or score.
    Put(Item),
    /// The item's member was removed from one.
    Remove(Item),
    /// An element was inserted into a list.
    Insert {
        /// The index that it got.
        index: usize,
        /// The element is its value.
        item: Item,
    },
    /// An element of a list was replaced.
    Replace {
        /// Which one.
        index: usize,
        /// The new element is its value.
        item: Item,
    },
    /// Elements were removed from a list.
    RemoveRange {
        /// The first of them.
        index: usize,
        /// How many.
        count: usize,
    },
}

/// An edit without its item.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Put,
    Remove,
    Insert(usize),
    Replace(usize),
    RemoveRange(usize, usize),
}

#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub unused: Vec<Block>,
    /// None if nobody will read them.
    pub edits: Option<Vec<u8>>,
    /// The large values that edits have named, rewound ones too.
    pub external_bytes: usize,
}

/// How much of one [`Changes`] belongs to a collection. What lies beyond was rewound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    pub index: usize,
    pub unused: usize,
    pub edit_bytes: usize,
}

impl Changes {
    /// Gets ready to note more, and returns the index of the changes.
    #[inline]
    pub(super) fn resume(drafts: &mut Drafts, from: Option<Progress>, is_journaled: bool) -> usize {
        let Some(progress) = from else {
            return drafts.start_changes(is_journaled);
        };
        let changes = &mut drafts.changes[progress.index];
        changes.unused.truncate(progress.unused);
        if let Some(edits) = &mut changes.edits {
            edits.truncate(progress.edit_bytes);
        }
        progress.index
    }

    #[inline]
    pub(super) fn progress(drafts: &Drafts, index: usize) -> Progress {
        let changes = &drafts.changes[index];
        Progress {
            index,
            unused: changes.unused.len(),
            edit_bytes: changes.edits.as_ref().map_or(0, Vec::len),
        }
    }

    #[inline]
    pub(super) fn note_unused(drafts: &mut Drafts, index: usize, block: Block) {
        drafts.hold(size_of::<Block>());
        drafts.changes[index].unused.push(block);
    }

    #[inline]
    pub(super) fn note_edit(drafts: &mut Drafts, index: usize, action: Action, item: &[u8]) {
        let changes = &mut drafts.changes[index];
        let Some(edits) = &mut changes.edits else {
            return;
        };
        let external = Span::at(item, 0).and_then(|span| span.reference(item));
        changes.external_bytes = changes
            .external_bytes
            .saturating_add(external.map_or(0, |it| it.1));
        let (code, first, count) = match action {
            Action::Put => (0, 0, 0),
            Action::Remove => (1, 0, 0),
            Action::Insert(index) => (2, index, 0),
            Action::Replace(index) => (3, index, 0),
            Action::RemoveRange(index, count) => (4, index, count),
        };
        edits.extend_from_slice(item);
        edits.push(code);
        edits.extend_from_slice(&(first as u32).to_le_bytes());
        edits.extend_from_slice(&(count as u32).to_le_bytes());
        drafts.hold(item.len() + TRAILER_BYTES);
    }

    /// The number and the bytes of those first `edits` that make one block.
    pub fn next_block(edits: &[u8]) -> (u8, &[u8]) {
        let (mut count, mut end) = (0, 0);
        while let Some(span) = Span::at(edits, end).filter(|it| count == 0 || !it.is_external) {
            (count, end) = (count + 1, span.end + TRAILER_BYTES);
            if span.is_external || count == u8::MAX || end >= BLOCK_BYTES {
                break;
            }
        }
        (count, edits.get(..end).unwrap_or(edits))
    }
}

/// The edits in one block of the change feed.
#[derive(Clone, Copy, Debug)]
pub struct Edits {
    block: Node,
    position: usize,
    left: usize,
}

impl Edits {
    /// The block must stay allocated while they are read.
    pub(crate) fn new(transaction: &Transaction, offset: Offset, bytes: usize) -> Self {
        let nodes = transaction.nodes();
        let length = nodes.arena().block_bytes(offset, bytes) as u32;
        let block = Node::Stored { offset, length };
        Self {
            block,
            position: FIRST_ITEM,
            left: leaf::count(nodes.bytes(block)),
        }
    }

    /// The next edit.
    pub fn next(&mut self, transaction: &Transaction) -> Option<Edit> {
        self.left = self.left.checked_sub(1)?;
        let nodes = transaction.nodes();
        let bytes = nodes.bytes(self.block);
        let span = nodes.require(Span::at(bytes, self.position))?;
        let trailer = bytes.get(span.end..).and_then(<[u8]>::first_chunk);
        let &[code, a, b, c, d, e, f, g, h] = nodes.require(trailer)?;
        self.position = span.end + TRAILER_BYTES;
        let item = nodes.item(self.block, bytes, span);
        let [index, count] = [[a, b, c, d], [e, f, g, h]].map(|it| u32::from_le_bytes(it) as usize);
        nodes.require(match code {
            0 => Some(Edit::Put(item)),
            1 => Some(Edit::Remove(item)),
            2 => Some(Edit::Insert { index, item }),
            3 => Some(Edit::Replace { index, item }),
            4 => Some(Edit::RemoveRange { index, count }),
            _ => None,
        })
    }
}
