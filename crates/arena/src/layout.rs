//! Where things lie in the file: the header, the tables of readers and pins, the pages, and last the page table.
//!
//! The page table comes last so that an offset keeps its meaning in a larger arena. Words that
//! different cores write lie on different cache lines.

use hither_limits::{OPEN_SNAPSHOTS, PINS};

use crate::{Offset, classes::CLASSES};

/// The unit in which an arena's memory is handed out and counted.
pub const PAGE_BYTES: usize = 4096;
pub(crate) const HUGE_PAGE_BYTES: usize = 2 << 20;
pub(crate) const LINE_BYTES: usize = 64;

/// Names the file and the version of its layout.
pub(crate) const MAGIC: Offset = Offset(0);
pub(crate) const MAGIC_VALUE: u64 = u64::from_le_bytes(*b"hither\0\x03");
/// One more than the highest reader slot ever used.
pub(crate) const READERS_USED: Offset = MAGIC.word(1);
/// Set once the data has moved to another arena, or its tenant is gone.
pub(crate) const RETIRED: Offset = MAGIC.word(2);
/// One more than the highest pin in use, or more.
pub(crate) const PINS_USED: Offset = MAGIC.word(3);
pub(crate) const PINS_EVER_USED: Offset = MAGIC.word(4);
/// How large clients may make the arena. The server sets it from the tenant's account.
pub(crate) const CLIENT_LIMIT_BYTES: Offset = MAGIC.word(5);

pub(crate) const CLOCK: Offset = Offset(64);
pub(crate) const TIME: Offset = CLOCK.word(1);

pub(crate) const LOCK: Offset = Offset(128);
pub(crate) const GATE: Offset = LOCK.word(1);
/// The classes of keys that somebody waits for.
pub(crate) const ARMED: Offset = LOCK.word(2);
/// The futex that waiting clients sleep on.
pub(crate) const WAKINGS: Offset = LOCK.word(3);

/// Words that belong to the layer above, which finds its data from them. They start as zero.
pub const ROOT: Offset = Offset(192);
/// The number of words at [`ROOT`].
pub const ROOT_WORDS: u64 = 40;

/// The first page that has never been handed out, or has gone back to the kernel with all above it.
pub(crate) const TOP: Offset = ROOT.word(ROOT_WORDS);
pub(crate) const USED_PAGES: Offset = TOP.word(1);
pub(crate) const WARM_PAGES: Offset = TOP.word(2);
/// Counts the times that pages without memory behind them were handed out.
pub(crate) const COLD_TAKES: Offset = TOP.word(3);
/// The free bytes inside slabs.
pub(crate) const SLACK_BYTES: Offset = TOP.word(4);
pub(crate) const ORPHANS: Offset = TOP.word(5);
pub(crate) const NEXT_ORPHAN: Offset = TOP.word(6);
/// Blocks that only pins keep, and those of them that the current sweep has yet to look at.
pub(crate) const HELD_BLOCKS: Offset = TOP.word(7);
pub(crate) const SWEPT_BLOCKS: Offset = TOP.word(8);

pub(crate) const BINS: u64 = 64;
/// A bitmap of the bins that are not empty, then the head of each bin's list.
pub(crate) const WARM_BINS: Offset = TOP.word(9);
pub(crate) const COLD_BINS: Offset = WARM_BINS.word(1 + BINS);

pub(crate) const QUICK_LISTS: Offset = COLD_BINS.word(1 + BINS);
pub(crate) const PARTIAL_SLABS: Offset = QUICK_LISTS.word(CLASSES as u64);

/// The number of undo entries, or above them the number of publications still to be made.
pub(crate) const LOG_STATE: Offset = PARTIAL_SLABS.word(CLASSES as u64);
pub(crate) const UNDO_LOG: Offset = LOG_STATE.word(1);
/// An allocation or a free logs at most 40 words, and no step makes more than four.
pub(crate) const UNDO_ENTRIES: u64 = 192;
pub(crate) const REDO_LOG: Offset = UNDO_LOG.word(2 * UNDO_ENTRIES);
pub(crate) const REDO_ENTRIES: u64 = 2;
/// The most words that one publication sets.
pub const PUBLISHED_WORDS: u64 = 1 << 12;

pub(crate) const READERS: Offset = Offset(REDO_LOG.word(3 * REDO_ENTRIES).0.next_multiple_of(64));

pub(crate) const PIN_TABLE: Offset = Offset(READERS.0 + (OPEN_SNAPSHOTS * LINE_BYTES) as u64);

/// Cache lines that belong to the layer above. They start as zero, in a copy of the arena too.
pub const LOOKOUTS: Offset = PIN_TABLE.word(PINS as u64);
/// The number of lines at [`LOOKOUTS`].
pub const LOOKOUT_LINES: u64 = 256;

pub(crate) const FIRST_PAGE: u64 = LOOKOUTS
    .word(8 * LOOKOUT_LINES)
    .0
    .div_ceil(PAGE_BYTES as u64);
pub(crate) const DESCRIPTOR_BYTES: usize = 16;
