//! Where the journal has a say in a transaction: a slow disk delays writes, and a failed one refuses them.

use std::sync::atomic::{Ordering::SeqCst, fence};

use hither_arena::{Extent, Moment, Version};

use super::Transaction;
use crate::{Admission, Call, Error, Pin, pace::Patience, root::ADMISSION};

impl Transaction {
    /// The last commit that this transaction has shown, its own included.
    #[inline]
    pub fn seen_version(&self) -> u64 {
        self.moment.version.max(self.shown).0
    }

    /// Counts a commit as shown that its latest snapshot may not have.
    pub fn note_shown(&mut self, version: u64) {
        self.shown = self.shown.max(Version(version));
    }

    /// For when all that it has shown has been sent.
    #[inline]
    pub fn forget_shown(&mut self) {
        self.shown = Version(0);
    }

    /// Fills a part of a value from [`Self::reserve`].
    pub fn fill_reserved(&self, pin: &Pin, position: usize, bytes: &[u8]) {
        assert!(position + bytes.len() <= pin.length);
        (self.store.arena).fill_extent(Extent(pin.offset), position, bytes);
    }

    #[inline(always)]
    pub(super) fn is_admitted(&self) -> bool {
        self.store.arena.load(ADMISSION) == Admission::Open as u64
    }

    pub(super) async fn await_admission(&mut self) -> Result<(), Error> {
        let mut patience = Patience::default();
        while !self.is_admitted() {
            match self.store.admission() {
                Admission::Open => break,
                Admission::Refused => return Err(Error::Unsaved),
                Admission::Delayed if self.has_moved() => return Err(Error::Conflict),
                Admission::Delayed => {}
            }
            self.unlock();
            patience.wait().await;
            self.note_pause();
            self.verdict()?;
        }
        Ok(())
    }

    /// Waits until the journal has let go of every commit so far.
    pub(crate) async fn outwait_journal(&mut self) {
        let (version, mut patience) = (self.store.arena.timeline().version(), Patience::default());
        let is_behind = |it: &Self| {
            let is_current = it.store.successor().is_none() && !it.store.is_corrupt();
            is_current && it.store.released().is_some_and(|it| it < version)
        };
        if is_behind(self) {
            self.unlock();
            self.store.call_journal(Call::Urgent);
        }
        while is_behind(self) {
            patience.wait().await;
        }
    }

    /// Whether snapshots stop short of commits that a failed disk has not taken.
    #[inline(always)]
    pub(super) fn is_limited(&self) -> bool {
        self.store.read_limit.load(SeqCst) != u64::MAX
    }

    /// Steps back from `moment` to the last commit that is on disk.
    #[cold]
    pub(super) fn limited(&mut self, moment: Moment) -> Option<Moment> {
        // Replies from a later state may be waiting to be sent, and must not pass for saved.
        self.note_shown(self.moment.version.0);
        let limit = self.store.read_limit.load(SeqCst);
        let version = moment.version.min(Version(limit));
        // The journal's slot keeps that state for as long as the limit stands, and then this one does.
        (self.store.arena.timeline()).advance(self.slot.as_ref()?, version);
        fence(SeqCst);
        (self.store.read_limit.load(SeqCst) == limit).then_some(Moment { version, ..moment })
    }
}
