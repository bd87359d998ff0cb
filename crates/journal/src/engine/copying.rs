//! From the tenants' feeds into the log: a bounded turn for each, and one write for them all.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use hither_limits::journal::{STREAMED_COMMITS, TURN_BYTES};
use hither_store::{Call, Halt};

use super::{Journal, Ledger, admission::Culprit};
use crate::{
    Catalog, Error,
    files::LogError,
    format::{Encoder, Flags, Frame, Outline, write_catalog},
};

/// How long a writer that the disk has refused waits before it tries again.
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Frames that have yet to be written. They stay here for as long as that fails.
#[derive(Default)]
pub(super) struct Batch {
    frames: Vec<u8>,
    /// Each tenant's last commit in them, and from when on it may have later ones.
    marks: Vec<(Arc<Ledger>, u64, Option<Instant>)>,
}

enum Turn {
    /// There was nothing to copy, or never will be from this arena.
    Idle,
    /// There may soon be more.
    Busy,
    /// There is more now.
    Behind,
    /// The next commit is too large for a turn.
    Large,
}

impl Journal {
    /// Gives each active tenant a turn. Returns whether another round is due at once.
    pub(crate) fn copy(self: &Arc<Self>) -> Result<bool, Error> {
        let batch = &mut *self.batch.lock();
        // With writes refused there may be nothing else by which to find that the disk has room again.
        if batch.frames.is_empty() && self.is_stuck(Culprit::Copier) {
            batch.frames.extend(Frame::empty(Flags::NONE));
        }
        self.write(batch)?;
        let catalog_changes = self.catalog_changes.load(SeqCst);
        let active: Vec<_> = self.agenda.lock().active.values().cloned().collect();
        let mut turns = Vec::with_capacity(active.len());
        for ledger in &active {
            turns.push(self.turn(ledger, batch)?);
            if batch.frames.len() >= TURN_BYTES {
                self.write(batch)?;
            }
        }
        self.write(batch)?;
        self.catalog_written.store(catalog_changes, SeqCst);
        let (mut is_behind, mut is_awaited) = (false, self.catalog_synced.has_waiters());
        for (ledger, turn) in active.iter().zip(turns) {
            match turn {
                Turn::Idle => ledger.rest(self),
                Turn::Busy => {}
                Turn::Behind => is_behind = true,
                Turn::Large => self.start_streaming(ledger),
            }
            is_awaited |= ledger.synced.has_waiters();
        }
        if is_awaited {
            self.agenda.lock().wants_sync = true;
            self.to_sync.notify_one();
        }
        Ok(is_behind)
    }

    fn turn(&self, ledger: &Arc<Ledger>, batch: &mut Batch) -> Result<Turn, Error> {
        let started = Instant::now();
        // A commit may depend on a library that was loaded before it, so the catalog is read later.
        let last = ledger.store().map(|store| store.version());
        if ledger.has_new_catalog.swap(false, SeqCst) {
            let copied = self.copy_catalog(ledger, batch);
            copied.inspect_err(|_| ledger.has_new_catalog.store(true, SeqCst))?;
        }
        if ledger.is_streaming.load(SeqCst) {
            return Ok(Turn::Busy);
        }
        let mut follower = ledger.follower.lock();
        let (Some(follower), Some(last)) = (follower.as_mut(), last) else {
            return Ok(Turn::Idle);
        };
        let mut encoder = Encoder::bounded(&mut batch.frames, ledger.id);
        let copied = follower.copy(last, &mut encoder);
        let reached = (encoder.finish_commits()).filter(|&it| it > ledger.written.load(SeqCst));
        if let Some(version) = reached {
            let caught_up = (copied == Ok(true)).then_some(started);
            batch.marks.push((ledger.clone(), version, caught_up));
        }
        Ok(match (copied, reached) {
            (Err(Halt::Corrupt), _) => {
                ledger.subject.found_corrupt();
                ledger.synced.wake_all();
                Turn::Idle
            }
            (Err(Halt::Refused), None) => Turn::Large,
            (Err(Halt::Refused) | Ok(false), Some(_)) => Turn::Behind,
            (Ok(true), None) => Turn::Idle,
            (Ok(_), _) => Turn::Busy,
        })
    }

    /// Logs how the tenant's catalog has changed, and returns it unless the tenant is gone.
    pub(super) fn copy_catalog(
        &self,
        ledger: &Arc<Ledger>,
        batch: &mut Batch,
    ) -> Result<Option<Catalog>, Error> {
        let (catalog, mut outline) = (ledger.subject.catalog(), ledger.outline.lock());
        // A write that fails leaves a group without an end, and the next attempt begins another.
        let (mut frames, mut spill) = (Vec::new(), |frames: &mut [u8]| {
            self.append(Culprit::Copier, frames)
        });
        let mut encoder = Encoder::streaming(&mut frames, &mut spill, ledger.id, Flags::CATALOG);
        let _ = write_catalog(&mut encoder, &outline, catalog.as_ref());
        encoder.finish(None)?;
        batch.frames.append(&mut frames);
        batch.marks.push((ledger.clone(), 0, None));
        match &catalog {
            Some(catalog) => *outline = Outline::of(catalog),
            None => ledger.close(self),
        }
        Ok(catalog)
    }

    pub(super) fn write(&self, batch: &mut Batch) -> Result<(), Error> {
        if !batch.frames.is_empty() {
            self.append(Culprit::Copier, &mut batch.frames)?;
            batch.frames.clear();
        }
        for (ledger, version, caught_up) in batch.marks.drain(..) {
            let since = *ledger.behind_since.lock();
            ledger.note_written(self, version, since);
            *ledger.behind_since.lock() = caught_up.unwrap_or(since);
        }
        Ok(())
    }

    fn append(&self, culprit: Culprit, frames: &mut [u8]) -> Result<(), Error> {
        let result = self.log.append(frames);
        match &result {
            Ok(()) => self.clear_fault(culprit),
            Err(error) => self.set_fault(culprit, error),
        }
        Ok(result?)
    }

    /// Gives a large commit a thread, so that other tenants' frames go into the log between its own.
    fn start_streaming(self: &Arc<Self>, ledger: &Arc<Ledger>) {
        if self.streams.load(SeqCst) >= STREAMED_COMMITS {
            return;
        }
        self.streams.fetch_add(1, SeqCst);
        ledger.is_streaming.store(true, SeqCst);
        let (journal, own) = (self.clone(), ledger.clone());
        let spawn = || {
            thread::Builder::new()
                .name("stream".to_owned())
                .spawn(move || journal.stream(&own, true))
        };
        if !self.has_threads.load(SeqCst) || spawn().is_err() {
            self.stream(ledger, false);
        }
    }

    fn stream(&self, ledger: &Arc<Ledger>, is_patient: bool) {
        let culprit = Culprit::Streamer(ledger.id);
        let mut append = |frames: &mut [u8]| loop {
            match self.log.append(frames) {
                Err(error @ LogError::Passing(_)) if is_patient && ledger.store().is_some() => {
                    self.set_fault(culprit, &error);
                    thread::sleep(RETRY_PAUSE);
                }
                result => {
                    self.clear_fault(culprit);
                    let result = result.inspect_err(|error| self.set_fault(Culprit::Copier, error));
                    return result.map_err(Error::from);
                }
            }
        };
        let (mut follower, mut frames) = (ledger.follower.lock(), Vec::new());
        if let Some(follower) = follower.as_mut() {
            let since = *ledger.behind_since.lock();
            let mut encoder = Encoder::streaming(&mut frames, &mut append, ledger.id, Flags::NONE);
            let before = follower.clone();
            // One that fails is left without an end, and the next turn finds out why.
            let version = follower
                .copy(u64::MAX, &mut encoder)
                .ok()
                .and(encoder.last_commit());
            match version.filter(|_| encoder.finish(version).is_ok()) {
                Some(version) if append(&mut frames).is_ok() => {
                    ledger.note_written(self, version, since)
                }
                _ => *follower = before,
            }
        }
        if ledger.store().is_none() {
            *follower = None;
        }
        drop(follower);
        ledger.is_streaming.store(false, SeqCst);
        self.streams.fetch_sub(1, SeqCst);
        ledger.ring(Call::Urgent);
    }
}
