//! The words of an arena's header from which the store finds everything else.

use hither_arena::{Arena, Offset, ROOT, ROOT_WORDS};
use hither_limits::KEYSPACES;

use crate::record::STAMP_MASK;

/// The current keyspace of each number, or null before its first write.
pub(crate) const fn keyspace(number: usize) -> Offset {
    ROOT.word((number % KEYSPACES) as u64)
}

// Every reader loads these, and they seldom change.
pub(crate) const SEED: Offset = ROOT.word(KEYSPACES as u64);
/// No key has a deadline before this.
pub(crate) const EARLIEST_MS: Offset = SEED.word(1);
pub(crate) const EVICTION: Offset = SEED.word(2);
/// Whether the upkeep has been told of a change and has not started on it yet.
pub(crate) const UNTIDY: Offset = SEED.word(3);
/// Changes whenever the tenant's libraries do, so that attached clients notice a redeploy.
pub(crate) const DEPLOYMENT: Offset = SEED.word(7);
/// Whether there is a journal, and whether writers wait for it.
pub(crate) const JOURNAL: Offset = SEED.word(4);
/// Whether the journal lets writes commit.
pub(crate) const ADMISSION: Offset = SEED.word(5);
/// Whether the journal wants to be told of the next commit.
pub(crate) const JOURNAL_SLEEPS: Offset = SEED.word(6);

// These change with every commit.
/// The oldest item of the feed.
pub(crate) const FEED_HEAD: Offset = SEED.word(8);
/// Where the next item of the feed goes.
pub(crate) const FEED_TAIL: Offset = FEED_HEAD.word(1);
/// Roughly the bytes that were replaced since the last attempt to reclaim.
pub(crate) const BACKLOG: Offset = FEED_HEAD.word(2);
/// Counts the records written, which is the clock by which keys grow old for eviction.
pub(crate) const WRITTEN: Offset = FEED_HEAD.word(3);
/// What [`EARLIEST_MS`] becomes when the current expiry sweep ends.
pub(crate) const NEXT_EARLIEST_MS: Offset = FEED_HEAD.word(4);
pub(crate) const SWEEP_PLACE: Offset = FEED_HEAD.word(5);
/// The first of the flushed keyspaces that no reader can reach and that wait to be freed.
pub(crate) const DOOMED: Offset = FEED_HEAD.word(6);
/// The feed is committed at least up to here, which is where recovery starts to look.
pub(crate) const FEED_COMMITTED: Offset = FEED_HEAD.word(7);

/// The first of the trees that no reader can reach and that wait to be freed.
pub(crate) const DOOMED_TREES: Offset = ROOT.word(ROOT_WORDS - 1);

const _: () = assert!(FEED_COMMITTED.0 < ROOT.word(ROOT_WORDS).0);

/// The stamp of a record that is used when [`WRITTEN`] has this value.
#[inline(always)]
pub(crate) fn stamp(written: u64) -> u64 {
    (written / 16) & STAMP_MASK
}

/// Lowers a bound on deadlines. A bound that is too low only costs a look, so it needs no log.
#[inline]
pub(crate) fn lower(arena: &Arena, bound: Offset, deadline_ms: u64) {
    if deadline_ms < arena.load(bound) {
        arena.hint(bound, deadline_ms);
    }
}
