//! The nodes that an attempt has changed, in its own memory until it commits.
//!
//! A draft is changed in place. Under a savepoint it is copied aside first, once, and the copy goes
//! when the savepoint does. So many commands on one collection need little more memory than one.

use std::ops::Range;

use hither_limits::KIB;

use super::{
    Collection,
    branch::{self, Order},
    changes::Changes,
    node::{Node, Nodes},
};
use crate::Store;

/// Room for the item that a node is usually copied for.
const SPARE_BYTES: usize = 64;
/// What a draft costs beside its bytes.
const OVERHEAD_BYTES: usize = 64 + SPARE_BYTES;
/// Buffers that stay for the next attempt: enough for a write to both trees of a sorted set.
const KEPT_BUFFERS: usize = 12;
const KEPT_BUFFER_BYTES: usize = 2 * KIB + 512;
/// More copies than this are freed off the worker.
const COPIES_FREED_HERE: usize = 256;

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    pub bytes: Vec<u8>,
    /// In a branch, only these links can lead to drafts.
    pub changed_links: Range<usize>,
    /// The savepoint under which it was made or last copied aside.
    epoch: u64,
}

/// The drafts' part of a savepoint.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    drafts: usize,
    copies: usize,
    saved: usize,
    outer_epoch: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Drafts {
    /// Those from `used` on are spare buffers.
    drafts: Vec<Draft>,
    used: usize,
    /// Drafts as they were before a savepoint.
    copies: Vec<(u32, Draft)>,
    /// Names the innermost savepoint, or is 0.
    epoch: u64,
    last_epoch: u64,
    /// The collections that keys were set to.
    saved: Vec<Collection>,
    /// What has been done to each tree that was there before.
    pub changes: Vec<Changes>,
    spare_changes: Changes,
    /// The item that is being inserted.
    pub item: Vec<u8>,
    held_bytes: usize,
}

impl Drafts {
    #[inline(always)]
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Counts memory that is held beside the drafts themselves, until the attempt ends.
    #[inline]
    pub fn hold(&mut self, bytes: usize) {
        self.held_bytes += bytes;
    }

    #[inline(always)]
    pub fn bytes(&self, index: u32) -> &[u8] {
        self.get(index).map_or(&[], |draft| &draft.bytes)
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&Draft> {
        self.drafts.get(..self.used)?.get(index as usize)
    }

    /// A new draft with a copy of `bytes`.
    #[inline]
    pub fn create(&mut self, bytes: &[u8]) -> u32 {
        if self.used == self.drafts.len() {
            self.drafts.push(Draft::default());
        }
        let draft = &mut self.drafts[self.used];
        draft.bytes.clear();
        draft.bytes.reserve_exact(bytes.len() + SPARE_BYTES);
        draft.bytes.extend_from_slice(bytes);
        (draft.changed_links, draft.epoch) = (0..0, self.epoch);
        self.held_bytes += OVERHEAD_BYTES + bytes.len();
        self.used += 1;
        self.used as u32 - 1
    }

    /// A new draft with a copy of any node.
    pub fn duplicate(&mut self, node: Node, store: &Store) -> Node {
        let bytes = Nodes {
            store,
            drafts: self,
        }
        .bytes(node)
        .to_vec();
        Node::Draft(self.create(&bytes))
    }

    /// Changes a draft. Only a corrupt link can name one that does not exist.
    #[inline(always)]
    pub fn change<T>(&mut self, index: u32, change: impl FnOnce(&mut Draft) -> T) -> Option<T> {
        let draft = self.drafts.get_mut(..self.used)?.get_mut(index as usize)?;
        let before = draft.bytes.len();
        if draft.epoch < self.epoch {
            self.copies.push((index, draft.clone()));
            self.held_bytes += OVERHEAD_BYTES + before;
            draft.epoch = self.epoch;
        }
        let result = change(draft);
        // Only the length is charged, so a draft that has shrunk gives its room back.
        let length = draft.bytes.len();
        if length < before && draft.bytes.capacity() > 2 * length + KEPT_BUFFER_BYTES {
            draft.bytes.shrink_to(length + SPARE_BYTES);
        }
        self.held_bytes = self.held_bytes + draft.bytes.len() - before;
        Some(result)
    }

    /// For a commit, after which no savepoint can be returned to.
    #[inline]
    pub fn relink(&mut self, index: u32, order: Order, link: usize, child: Node) {
        branch::set_child(&mut self.drafts[index as usize].bytes, order, link, child);
    }

    /// Gives up a draft that nothing links to any more.
    pub fn discard(&mut self, index: u32) {
        self.change(index, |draft| draft.bytes = Vec::new());
    }

    #[inline]
    pub fn has_savepoint(&self) -> bool {
        self.epoch != 0
    }

    /// Keeps a collection, in the place of a `reused` one if that is given, and returns where.
    #[inline]
    pub fn save(&mut self, collection: Collection, reused: Option<usize>) -> usize {
        if let Some(index) = reused {
            self.saved[index] = collection;
            return index;
        }
        self.held_bytes += size_of::<Collection>();
        self.saved.push(collection);
        self.saved.len() - 1
    }

    #[inline(always)]
    pub fn saved(&self, index: usize) -> Option<&Collection> {
        self.saved.get(index)
    }

    /// Makes an empty list of changes, in buffers that are at hand, and returns its index.
    #[inline]
    pub fn start_changes(&mut self, is_journaled: bool) -> usize {
        let mut changes = std::mem::take(&mut self.spare_changes);
        changes.unused.clear();
        changes.external_bytes = 0;
        changes.edits = is_journaled.then(|| changes.edits.take().unwrap_or_default());
        changes.edits.iter_mut().for_each(Vec::clear);
        self.changes.push(changes);
        self.held_bytes += size_of::<Changes>();
        self.changes.len() - 1
    }

    /// Starts a savepoint, which [`Self::keep`] or [`Self::rewind`] ends.
    #[inline]
    pub fn mark(&mut self) -> Mark {
        self.last_epoch += 1;
        Mark {
            drafts: self.used,
            copies: self.copies.len(),
            saved: self.saved.len(),
            outer_epoch: std::mem::replace(&mut self.epoch, self.last_epoch),
        }
    }

    /// Drops the copies that only this savepoint needed.
    #[inline]
    pub fn keep(&mut self, mark: Mark) {
        self.epoch = mark.outer_epoch;
        if self.copies.len() <= mark.copies {
            return;
        }
        let needless = |(_, copy): &mut (u32, Draft)| copy.epoch >= mark.outer_epoch;
        let dropped: Vec<_> = self.copies.extract_if(mark.copies.., needless).collect();
        for (_, copy) in &dropped {
            self.held_bytes -= OVERHEAD_BYTES + copy.bytes.len();
        }
        if dropped.len() > COPIES_FREED_HERE {
            crate::dispose(dropped);
        }
    }

    /// Takes back up to `most` changes since `mark`, and returns whether it is done.
    pub fn rewind(&mut self, mark: Mark, most: usize) -> bool {
        for _ in 0..most {
            let has_copies = self.copies.len() > mark.copies;
            let gone = if let Some((index, copy)) = self.copies.pop_if(|_| has_copies) {
                std::mem::replace(&mut self.drafts[index as usize], copy)
            } else if self.used > mark.drafts {
                self.used -= 1;
                std::mem::take(&mut self.drafts[self.used])
            } else {
                self.saved.truncate(mark.saved);
                self.epoch = mark.outer_epoch;
                return true;
            };
            self.held_bytes -= OVERHEAD_BYTES + gone.bytes.len();
        }
        false
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.epoch = 0;
        if self.held_bytes > 0 {
            self.clear_used();
        }
    }

    fn clear_used(&mut self) {
        self.drafts.truncate(KEPT_BUFFERS);
        let buffers = self.drafts.iter_mut().take(self.used);
        for buffer in buffers.map(|it| &mut it.bytes).chain([&mut self.item]) {
            if buffer.capacity() > KEPT_BUFFER_BYTES {
                *buffer = Vec::new();
            }
        }
        self.copies.clear();
        self.saved.clear();
        if let Some(changes) = self.changes.pop() {
            self.spare_changes = changes;
        }
        self.changes.clear();
        (self.used, self.held_bytes) = (0, 0);
    }
}
