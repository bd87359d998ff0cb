//! A strictly serializable transaction, reused for one attempt after another.
//!
//! An attempt runs from [`Transaction::begin`] to `commit`, `retry` or `abort`. The snapshot and the
//! writer lock outlast it until [`Transaction::release`], so that a batch of requests pays for each
//! once. That is sound as long as every request of the batch arrived before its first `begin`.

mod admission;
mod apply;
mod collections;
mod commit;
mod holding;
mod lock;
mod messages;
mod prefetch;
mod read;
mod read_many;
mod read_set;
mod recovery;
mod scan;
mod travel;
mod write;
mod write_set;

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use hither_arena::{Charge, Moment, ReaderSlot, Version};
use hither_limits::{KEYSPACES, KIB, SNAPSHOT_AGE_MS};

pub use self::{prefetch::Lookahead, travel::Written, write::BUFFERED_BYTES, write_set::Savepoint};
use self::{read_set::ReadSet, scan::Trail, write_set::WriteSet};
use crate::{
    Error, Eviction, Store,
    entry::NEVER,
    index::Directory,
    keyspace::Keyspace,
    pace::{Grace, Pacer, Patience, yield_now},
    root::{self, EARLIEST_MS, WRITTEN},
    writer::Hold,
};

/// Read and write sets are charged in steps of this size. The first comes with the connection.
const CHARGE_STEP_BYTES: usize = 16 * KIB;

/// No clock reads later than this, so arithmetic on a time from a corrupt arena cannot overflow.
const LATEST_MS: u64 = 1 << 60;

thread_local! {
    /// A thread that keeps to one reader slot keeps that slot's cache line to itself.
    static PREFERRED_SLOT: Cell<usize> = const { Cell::new(0) };
}

/// Whether an attempt may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It keeps no read set, and no other transaction can conflict with it.
    ReadOnly,
    /// Its reads are checked when it commits.
    ReadWrite,
}

/// What transactions have done, over all their attempts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// Keys that were looked up and found.
    pub hits: u64,
    /// Keys that were looked up and absent.
    pub misses: u64,
    /// Keys that were put or deleted by a commit.
    pub writes: u64,
    /// Attempts that had to run again because of a conflict.
    pub conflicts: u64,
}

impl Activity {
    /// Keys that were looked up.
    #[inline]
    pub fn reads(self) -> u64 {
        self.hits + self.misses
    }
}

/// One connection's way into a [`Store`].
pub struct Transaction {
    pub(crate) store: Arc<Store>,
    slot: Option<ReaderSlot>,
    hold: Option<Hold>,
    moment: Moment,
    /// A commit after the snapshot's that unsent replies may show.
    shown: Version,
    /// The time of day when the snapshot was taken.
    now_ms: u64,
    /// Whether the next attempt may use this snapshot as it is.
    current: bool,
    /// Why the attempt cannot be trusted, as when a read gave up on finding its version.
    doubt: Option<Error>,
    /// Set when a large reply found the table of pins full.
    lacks_pin: AtomicBool,
    /// Whether the attempt has read anything, which ties it to its snapshot.
    has_read: bool,
    keyspace: usize,
    /// The selected keyspace's index, as of the snapshot.
    directory: Directory,
    /// What reads stamp on records, if the tenant evicts.
    stamp: Option<u64>,
    mode: Mode,
    reads: ReadSet,
    writes: WriteSet,
    trail: Trail,
    charge: Charge,
    pacer: Pacer,
    trouble: commit::Trouble,
    /// The rounds of the current request for room that only waited for the journal.
    pub(crate) excused_rounds: u32,
    activity: Activity,
}

impl Transaction {
    /// A transaction that holds nothing yet, on keyspace 0.
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            charge: Charge::new(store.account().clone()),
            store,
            slot: None,
            hold: None,
            moment: Moment::default(),
            shown: Version(0),
            now_ms: 0,
            current: false,
            doubt: None,
            lacks_pin: AtomicBool::new(false),
            has_read: false,
            keyspace: 0,
            directory: Directory::NONE,
            stamp: None,
            mode: Mode::ReadOnly,
            reads: ReadSet::default(),
            writes: WriteSet::default(),
            trail: Trail::default(),
            pacer: Pacer::default(),
            trouble: commit::Trouble::default(),
            excused_rounds: 0,
            activity: Activity::default(),
        }
    }

    /// The store.
    #[inline]
    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// Starts an attempt. It waits only if every reader slot is taken.
    #[inline]
    pub async fn begin(&mut self, mode: Mode) {
        if !self.try_begin(mode) {
            Box::pin(self.wait_to_begin(mode)).await;
        }
    }

    async fn wait_to_begin(&mut self, mode: Mode) {
        let mut patience = Patience::default();
        while !self.try_begin(mode) {
            self.unlock();
            let timeline = self.store.arena.timeline();
            let foreign = || {
                timeline
                    .readers()
                    .any(|(owner, _)| owner != self.store.arena.process())
            };
            if self.store.arena.is_corrupt() || (patience.is_worn_out() && foreign()) {
                self.doubt = Some(Error::Busy);
                return;
            }
            patience.wait().await;
        }
    }

    /// Starts an attempt, unless every reader slot is taken.
    #[inline(always)]
    pub fn try_begin(&mut self, mode: Mode) -> bool {
        self.mode = mode;
        self.current || self.take_snapshot(true)
    }

    /// The same for a short attempt that never asks for the time, which saves reading the clock
    /// where no key has a deadline.
    #[inline(always)]
    pub fn try_begin_timeless(&mut self, mode: Mode) -> bool {
        self.mode = mode;
        self.take_snapshot(false)
    }

    /// Gives up the attempt, if there is one, and its writes.
    #[inline]
    pub fn abort(&mut self) {
        if self.writer().is_some_and(|writer| writer.is_pending()) {
            self.unlock();
        }
        self.end_attempt();
        self.end_trouble();
    }

    /// Ends a batch: gives up the attempt, the lock and the snapshot.
    #[inline]
    pub fn release(&mut self) {
        self.abort();
        self.let_go();
        self.pacer = Pacer::default();
    }

    /// The selected keyspace.
    #[inline]
    pub fn keyspace(&self) -> usize {
        self.keyspace
    }

    /// Selects one of the [`KEYSPACES`] keyspaces.
    #[inline]
    pub fn select(&mut self, keyspace: usize) {
        if keyspace != self.keyspace {
            self.keyspace = keyspace % KEYSPACES;
            self.find_directory();
        }
    }

    /// Milliseconds since 1970, fixed for the attempt.
    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.now_ms
    }

    /// What has been done since the last [`Self::take_activity`].
    #[inline]
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Forgets what was done after `earlier`, for work that is going to be done again.
    #[inline]
    pub fn rewind_activity(&mut self, earlier: Activity) {
        self.activity = earlier;
    }

    /// Returns what has been done, and starts counting again.
    pub fn take_activity(&mut self) -> Activity {
        std::mem::take(&mut self.activity)
    }

    /// Counts an estimate of work, and yields if the time slice is used up.
    #[inline]
    pub async fn pace(&mut self, work_ns: usize) {
        if self.pacer.is_due(work_ns) {
            self.unlock();
            self.trouble.slow = true;
            self.note_pause();
            yield_now().await;
        }
    }

    /// Counts an estimate of work. If this returns true the slice is used up, and the caller yields.
    #[inline]
    pub fn is_slice_over(&mut self, work_ns: usize) -> bool {
        self.pacer.is_due(work_ns)
    }

    /// Lets the next end of a slice pass without a yield. The caller finishes what it is doing once
    /// [`Self::is_overdue`], and then calls [`Self::end_grace`].
    pub fn grant_grace(&mut self) {
        self.pacer.grace = Grace::Granted;
    }

    /// Whether a yield has been put off.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.pacer.grace == Grace::Used
    }

    /// Returns whether the caller owes a yield.
    pub fn end_grace(&mut self) -> bool {
        std::mem::take(&mut self.pacer.grace) == Grace::Used
    }

    /// For a long attempt to call whenever it yields: says whether it is worth going on with.
    pub fn check(&mut self) -> Result<(), Error> {
        self.trouble.slow = true;
        self.note_pause();
        self.verdict()
    }

    /// For an attempt that never yields, between its steps: gives up the lock, and keeps a gate closed.
    pub fn keep_up(&mut self) -> Result<(), Error> {
        self.unlock();
        if self.trouble.gate.is_some() {
            self.note_pause();
        }
        self.verdict()
    }

    /// Whether what the attempt has read can be trusted, and with it any error that it ended in.
    #[inline(always)]
    pub fn verdict(&self) -> Result<(), Error> {
        if self.store.arena.is_corrupt() {
            return Err(Error::Corrupt);
        }
        if self.lacks_pin.load(Relaxed) {
            return Err(Error::TooManyPins);
        }
        self.doubt.map_or(Ok(()), Err)
    }

    fn note_pause(&mut self) {
        self.current = false;
        let now_ms = self.store.clock.now_ms();
        let timeline = self.store.arena.timeline();
        if let Some(token) = self.trouble.gate {
            timeline.renew_gate(token, now_ms);
        } else if self.slot.is_some() && now_ms.saturating_sub(self.now_ms) > SNAPSHOT_AGE_MS {
            self.doubt = self
                .doubt
                .or((timeline.version() != self.moment.version).then_some(Error::Conflict));
        }
    }

    /// Between two attempts: lets go of the lock and the snapshot, and follows the data if it has moved.
    #[inline]
    pub fn let_go(&mut self) {
        self.unlock();
        if let Some(slot) = self.slot.take() {
            self.store.arena.timeline().leave(slot);
        }
        (self.current, self.doubt, self.directory) = (false, None, Directory::NONE);
        if self.store.successor().is_some() {
            let latest = self.store.latest();
            crate::dispose(std::mem::replace(&mut self.store, latest));
        }
    }

    #[inline]
    fn take_snapshot(&mut self, needs_time: bool) -> bool {
        if self.store.successor().is_some() {
            self.let_go();
        }
        if self.slot.is_none() {
            self.slot = self.store.arena.timeline().enter(PREFERRED_SLOT.get());
            let Some(slot) = &self.slot else { return false };
            PREFERRED_SLOT.set(slot.index());
        }
        self.store.arena.check_header();
        let earliest_ms = self.store.arena.load(EARLIEST_MS);
        if needs_time || earliest_ms != NEVER {
            self.now_ms = self.store.clock.now_ms();
        }
        if earliest_ms < self.now_ms {
            self.try_to_commit_time();
        }
        let Some(moment) = (0..4).find_map(|_| self.store.arena.timeline().moment()) else {
            return false;
        };
        let limited = self.is_limited().then(|| self.limited(moment));
        let Some(moment) = limited.unwrap_or(Some(moment)) else {
            return false;
        };
        let evicts = self.store.eviction() != Eviction::Never;
        self.stamp = evicts.then(|| root::stamp(self.store.arena.load(WRITTEN)));
        self.move_snapshot(moment);
        self.current = true;
        true
    }

    /// A key may be overdue. If the lock is not to be had at once, it lives a moment longer.
    fn try_to_commit_time(&mut self) {
        let (now_ms, held) = (self.now_ms, self.hold.is_some());
        if self
            .store
            .arena
            .timeline()
            .moment()
            .is_some_and(|it| it.time_ms >= now_ms)
        {
            return;
        }
        if let Some(writer) = self.try_lock() {
            writer
                .arena
                .timeline()
                .commit_time(&mut writer.hold.lock, now_ms);
        }
        if !held {
            self.unlock();
        }
    }

    #[inline(always)]
    fn move_snapshot(&mut self, moment: Moment) {
        (self.moment, self.doubt) = (moment, None);
        self.now_ms = self.now_ms.max(moment.time_ms.min(LATEST_MS));
        if let Some(slot) = &self.slot {
            self.store.arena.timeline().advance(slot, moment.version);
        }
        self.find_directory();
    }

    #[inline(always)]
    fn find_directory(&mut self) {
        let keyspace = self.visible_keyspace(self.keyspace);
        self.directory = keyspace.map_or(Directory::NONE, |it| it.directory(&self.store.arena));
    }

    #[inline(always)]
    fn visible_keyspace(&mut self, number: usize) -> Option<Keyspace> {
        self.slot.as_ref()?;
        let found = Keyspace::at(&self.store.arena, number, self.moment.version);
        found
            .inspect_err(|_| self.doubt = Some(Error::Conflict))
            .ok()?
    }

    /// Pays for the read and write sets as they will be with `more_bytes` added.
    #[inline(always)]
    fn pay(&mut self, more_bytes: usize) -> Result<(), Error> {
        let bytes = self.reads.held_bytes() + self.writes.held_bytes() + more_bytes;
        if bytes > self.charge.bytes() + CHARGE_STEP_BYTES {
            self.charge
                .resize(bytes.next_multiple_of(CHARGE_STEP_BYTES))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn end_attempt(&mut self) {
        if self.charge.bytes() > 0 {
            self.shed_sets();
        }
        self.reads.clear();
        self.writes.clear();
        self.trail.clear();
        (self.has_read, *self.lacks_pin.get_mut()) = (false, false);
        self.current &= self.doubt.is_none();
    }

    #[cold]
    fn shed_sets(&mut self) {
        // Staged values go at once, since whoever makes room next is counting on them.
        self.writes.pins.clear();
        let charge = self.charge.take();
        let large = charge.bytes() > 256 * KIB;
        let sets = (
            std::mem::take(&mut self.reads),
            std::mem::take(&mut self.writes),
            charge,
        );
        if large {
            crate::dispose(sets);
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // What a child of `fork` inherits is still its parent's to release.
        if let Some(_open) = self.store.arena.open() {
            self.release();
        }
    }
}
