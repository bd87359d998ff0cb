//! The change feed: a queue in the arena of everything that commits did, in their order.
//!
//! An item names a new record, which holds the key, the value and an absolute deadline, and stays
//! readable until the item of the write that replaces it is reclaimed. Items with a version above
//! the clock belong to the commit in progress, which is how they are found if it has to be undone.

use hither_arena::{Arena, Offset, OutOfMemory, Step, Urgency, Version};

use crate::{
    collection::Block,
    root::{FEED_COMMITTED, FEED_HEAD, FEED_TAIL},
};

/// Chunks are aligned to their size. The last item's place holds the link to the next chunk.
pub(crate) const CHUNK_BYTES: usize = 512;
const ITEM_BYTES: usize = 16;
const FIRST_NODE_KIND: u64 = 16;

/// What happened, and so what becomes free once no snapshot is older.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A record was linked in a keyspace. Frees the one that it replaced.
    Write { keyspace: usize, record: Offset },
    /// A keyspace was replaced by the `empty` one. Frees the one that it replaced.
    Flush { keyspace: usize, empty: Offset },
    /// A block of the index, or a record that was moved or buried, left the readers' reach.
    Retire { block: Offset, bytes: usize },
    /// A write was taken back. Frees its record.
    UndoWrite { record: Offset },
    /// A flush was taken back. Frees its empty keyspace.
    UndoFlush { empty: Offset },
    /// Something happened to a block of a tree.
    Node(Fate, Block),
}

/// What a commit did with a block of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It was added to the tree.
    Grown,
    /// The tree stopped using it. Frees it.
    Pruned,
    /// It holds edits that made the tree of the next write. Frees it.
    Edits,
    /// It was allocated by a commit that was taken back. Frees it.
    Shed,
    /// It was pruned by a commit that was taken back.
    Kept,
}

impl Fate {
    #[inline(always)]
    pub fn frees(self) -> bool {
        matches!(self, Self::Pruned | Self::Edits | Self::Shed)
    }

    /// What it becomes when its commit is taken back.
    pub fn undone(self) -> Self {
        match self {
            Self::Grown | Self::Edits | Self::Shed => Self::Shed,
            Self::Pruned | Self::Kept => Self::Kept,
        }
    }
}

impl Change {
    #[inline(always)]
    pub fn encode(self) -> u64 {
        let (kind, detail, offset) = match self {
            Self::Write { keyspace, record } => (0, keyspace, record),
            Self::Flush { keyspace, empty } => (1, keyspace, empty),
            // The allocator knows the size of any block too large to note here.
            Self::Retire { block, bytes } => (2, bytes.min(u16::MAX.into()), block),
            Self::UndoWrite { record } => (3, 0, record),
            Self::UndoFlush { empty } => (4, 0, empty),
            Self::Node(fate, block) => (
                FIRST_NODE_KIND + 2 * fate as u64 + u64::from(block.is_leaf),
                block.bytes.min(u16::MAX.into()),
                block.offset,
            ),
        };
        kind << 56 | (detail as u64) << Offset::PACKED_BITS | offset.pack()
    }

    #[inline(always)]
    fn decode(word: u64) -> Self {
        let (detail, offset) = (
            usize::from((word >> Offset::PACKED_BITS) as u16),
            Offset::unpack(word),
        );
        match word >> 56 {
            0 => Self::Write {
                keyspace: detail,
                record: offset,
            },
            1 => Self::Flush {
                keyspace: detail,
                empty: offset,
            },
            2 => Self::Retire {
                block: offset,
                bytes: detail,
            },
            3 => Self::UndoWrite { record: offset },
            4..FIRST_NODE_KIND => Self::UndoFlush { empty: offset },
            kind => {
                let fate = match (kind - FIRST_NODE_KIND) / 2 {
                    0 => Fate::Grown,
                    1 => Fate::Pruned,
                    2 => Fate::Edits,
                    3 => Fate::Shed,
                    _ => Fate::Kept,
                };
                Self::Node(
                    fate,
                    Block {
                        offset,
                        bytes: detail,
                        is_leaf: kind % 2 == 1,
                    },
                )
            }
        }
    }
}

/// A place in the feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cursor(pub Offset);

impl Cursor {
    #[inline(always)]
    pub fn head(arena: &Arena) -> Self {
        Self(Offset(arena.load(FEED_HEAD)))
    }

    #[inline(always)]
    pub fn tail(arena: &Arena) -> Self {
        Self(Offset(arena.load(FEED_TAIL)))
    }

    /// The item here, unless this is the tail.
    #[inline(always)]
    pub fn item(self, arena: &Arena) -> Option<(Version, Change)> {
        let load = || {
            (
                Version(arena.load(self.0.word(1))),
                Change::decode(arena.load(self.0)),
            )
        };
        (self != Self::tail(arena)).then(load)
    }

    #[inline(always)]
    pub fn next(self, arena: &Arena) -> Self {
        let next = self.0 + ITEM_BYTES;
        Self(if self.ends_chunk() {
            Offset(arena.load(next))
        } else {
            next
        })
    }

    /// Every item from here to the tail.
    pub fn items(self, arena: &Arena) -> impl Iterator<Item = (Self, Version, Change)> {
        std::iter::successors(Some(self), |cursor| Some(cursor.next(arena)))
            .map_while(|cursor| {
                cursor
                    .item(arena)
                    .map(|(version, change)| (cursor, version, change))
            })
            .take(arena.capacity_bytes() / ITEM_BYTES)
    }

    pub fn chunk(self) -> Offset {
        Offset(self.0.0 / CHUNK_BYTES as u64 * CHUNK_BYTES as u64)
    }

    #[inline(always)]
    fn ends_chunk(self) -> bool {
        self.0.0 as usize % CHUNK_BYTES == CHUNK_BYTES - 2 * ITEM_BYTES
    }
}

pub(crate) fn create(step: &mut Step<'_>) -> Result<(), OutOfMemory> {
    let chunk = step.allocate(CHUNK_BYTES, Urgency::Essential)?.offset();
    step.set(FEED_HEAD, chunk.0);
    step.set(FEED_TAIL, chunk.0);
    step.set(FEED_COMMITTED, chunk.0);
    Ok(())
}

/// Adds an item to the commit in progress.
#[inline(always)]
pub(crate) fn append(step: &mut Step<'_>, change: Change) -> Result<(), OutOfMemory> {
    let arena = step.arena();
    let tail = Cursor::tail(arena);
    // Nothing reads at or beyond the tail, so these words need no log.
    arena.hint(tail.0, change.encode());
    arena.hint(tail.0.word(1), arena.timeline().version().next().0);
    if tail.ends_chunk() {
        let chunk = step.allocate(CHUNK_BYTES, Urgency::Essential)?;
        arena.hint(tail.0 + ITEM_BYTES, chunk.offset().0);
    }
    step.set(FEED_TAIL, tail.next(arena).0.0);
    Ok(())
}

/// Drops the oldest item, which is at `head`.
#[inline(always)]
pub(crate) fn pop(step: &mut Step<'_>, head: Cursor) {
    step.set(FEED_HEAD, head.next(step.arena()).0.0);
    if head.ends_chunk() {
        step.free(head.chunk(), CHUNK_BYTES);
    }
}
