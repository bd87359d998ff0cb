//! What all versions of one tree share, and how the tree is freed in the end.
//!
//! A commit that changes a tree notes in the feed which nodes it leaves behind. The rest belong to
//! the newest record, whichever key that has. When that record is freed the tree is doomed, and the
//! upkeep frees it a node at a time.

use hither_arena::{Arena, Offset, Pinned, Step};

use super::{
    Descriptor,
    branch::{Branch, FANOUT, Order},
    node::{Block, Node},
    tree::MOST_HEIGHT,
};
use crate::root::DOOMED_TREES;

/// The newest record's generation, above the number of records that are not yet freed.
const STATE: u64 = 0;
// The rest have a meaning once it is doomed.
const NEXT_DOOMED: u64 = 1;
const ROOTS: u64 = 2;
/// The heights of both trees, and whether the first is one of scores.
const SHAPE: u64 = 4;
/// How many children are gone of the branch that is being freed at each level, and how many trees.
const FREED: u64 = 5;

const ONE_MORE_RECORD: i64 = 1 << 32 | 1;
const LEVEL_BITS: usize = 7;
const TREES_SHIFT: usize = LEVEL_BITS * MOST_HEIGHT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Trunk(pub Offset);

impl Trunk {
    pub const BYTES: usize = 64;

    /// The newest record's generation.
    #[inline]
    pub fn generation(self, arena: &Arena) -> u32 {
        (arena.load(self.0.word(STATE)) >> 32) as u32
    }

    /// The records that are not yet freed, and one more while it is doomed.
    pub fn holders(self, arena: &Arena) -> u32 {
        arena.load(self.0.word(STATE)) as u32
    }

    /// Counts a new record, which is the newest.
    #[inline]
    pub fn add_record(self, step: &mut Step<'_>) {
        step.add(self.0.word(STATE), ONE_MORE_RECORD);
    }

    /// Undoes [`Self::add_record`].
    pub fn take_back_record(self, step: &mut Step<'_>) {
        step.add(self.0.word(STATE), -ONE_MORE_RECORD);
    }

    /// For a record that is being freed.
    #[inline]
    pub fn release_record(step: &mut Step<'_>, record: Descriptor, order: Order) {
        let (arena, trunk) = (step.arena(), record.trunk);
        if record.generation != trunk.generation(arena) {
            return trunk.drop_holder(step);
        }
        let [(main, height), (second, second_height)] = record.roots;
        let shape = [height, second_height, u8::from(order == Order::Score), 0];
        step.set(trunk.0.word(ROOTS), main.pack());
        step.set(trunk.0.word(ROOTS + 1), second.pack());
        step.set(trunk.0.word(SHAPE), u32::from_le_bytes(shape).into());
        step.set(trunk.0.word(NEXT_DOOMED), arena.load(DOOMED_TREES));
        step.set(DOOMED_TREES, trunk.0.0);
    }

    fn drop_holder(self, step: &mut Step<'_>) {
        match self.holders(step.arena()) {
            0 => step.arena().mark_corrupt(),
            1 => step.free(self.0, Self::BYTES),
            _ => step.add(self.0.word(STATE), -1),
        }
    }

    /// The trees that wait to be freed.
    pub fn doomed(arena: &Arena) -> impl Iterator<Item = Self> {
        let named_by = |word| Some(Self(Offset(arena.load(word)))).filter(|it| !it.0.is_null());
        std::iter::successors(named_by(DOOMED_TREES), move |trunk| {
            named_by(trunk.0.word(NEXT_DOOMED))
        })
    }

    /// Frees the next node of the first doomed tree, which this is, or in the end the trunk.
    pub fn free_next(self, step: &mut Step<'_>, pinned: &Pinned) {
        let arena = step.arena();
        match self.next_to_free(arena, arena.load(self.0.word(FREED))) {
            Some((block, freed)) => {
                step.set(self.0.word(FREED), freed);
                block.free(step, pinned);
            }
            None => {
                step.set(DOOMED_TREES, arena.load(self.0.word(NEXT_DOOMED)));
                self.drop_holder(step);
            }
        }
    }

    /// The nodes of a doomed tree that are not yet freed.
    pub fn remains(self, arena: &Arena) -> impl Iterator<Item = Block> {
        let first = self.next_to_free(arena, arena.load(self.0.word(FREED)));
        std::iter::successors(first, move |&(_, freed)| self.next_to_free(arena, freed))
            .map(|(block, _)| block)
    }

    /// The first node without children left, and what `freed` becomes without it.
    fn next_to_free(self, arena: &Arena, freed: u64) -> Option<(Block, u64)> {
        let (tree, shape) = (freed >> TREES_SHIFT, arena.load(self.0.word(SHAPE)));
        let [height, second_height, has_scores, _] = (shape as u32).to_le_bytes();
        let (height, order) = match (tree, has_scores) {
            (0, 0) => (height, Order::Position),
            (0, _) => (height, Order::Score),
            (1, 1) => (second_height, Order::Hash),
            _ => return None,
        };
        let height = MOST_HEIGHT.min(height.into());
        let (mut node, mut level) = (Node::unpack(arena.load(self.0.word(ROOTS + tree))), height);
        while level > 0 {
            let bytes = node.stored_bytes(arena);
            let branch = Branch { bytes, order };
            let gone = (freed >> (LEVEL_BITS * (level - 1))) as usize % (1 << LEVEL_BITS);
            if gone >= branch.len().min(FANOUT) {
                break;
            }
            if let Some(next) = branch.child(gone + 1).block(true).filter(|_| level == 1) {
                arena.prefetch(next.offset);
            }
            (node, level) = (branch.child(gone), level - 1);
        }
        let Some(block) = node.block(level == 0) else {
            arena.mark_corrupt();
            return None;
        };
        let shift = if level == height {
            TREES_SHIFT
        } else {
            LEVEL_BITS * level
        };
        Some((block, ((freed >> shift) + 1) << shift))
    }
}
