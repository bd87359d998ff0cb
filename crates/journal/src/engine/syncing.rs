//! From the log onto the disk, and telling those who wait for that.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use hither_store::Call;

use super::{Journal, Ledger, Policy, Unsaved, admission::Culprit};
use crate::Error;

/// How often a thread looks again at a commit that another is streaming, or that is being moved.
const POLL: Duration = Duration::from_millis(1);

impl Journal {
    pub(super) fn note_unsynced(&self, ledger: &Arc<Ledger>, since: Instant) {
        let mut agenda = self.agenda.lock();
        if !ledger.is_unsynced.swap(true, SeqCst) {
            agenda.unsynced.push(ledger.clone());
        }
        let oldest = agenda.unsynced_since;
        if oldest.is_none_or(|oldest| since < oldest) {
            agenda.unsynced_since = Some(since);
            self.to_sync.notify_one();
        }
    }

    /// Puts all that has been written on disk, with one sync for all tenants.
    pub(crate) fn sync(&self) -> Result<(), Error> {
        let _syncing = self.syncing.lock();
        let catalog_changes = self.catalog_written.load(SeqCst);
        let mut agenda = self.agenda.lock();
        (agenda.wants_sync, agenda.syncing_since) = (false, agenda.unsynced_since.take());
        let take = |ledger: Arc<Ledger>| {
            ledger.is_unsynced.store(false, SeqCst);
            (ledger.written.load(SeqCst), ledger)
        };
        let marks: Vec<_> = agenda.unsynced.drain(..).map(take).collect();
        drop(agenda);
        let result = self.log.sync();
        self.agenda.lock().syncing_since = None;
        result.inspect_err(|error| self.set_fault(Culprit::Log, error))?;
        self.catalog_synced.raise(catalog_changes);
        for (version, ledger) in marks {
            // A reader that falls back on the released state must see what has been acknowledged.
            if self.policy() == Policy::Always {
                ledger.release(version);
            }
            ledger.synced.raise(version);
        }
        Ok(())
    }

    /// Whether every change to tenants, logins and libraries so far is on disk.
    #[inline]
    pub fn are_catalogs_synced(&self) -> bool {
        self.catalog_synced.level() >= self.catalog_changes.load(SeqCst)
    }

    /// Waits until they are, and hurries them there.
    pub async fn sync_catalogs(&self) -> Result<(), Unsaved> {
        let obstacle = || {
            self.agenda.lock().is_urgent = true;
            self.to_copy.notify_one();
            self.fault().map_or(Ok(()), |fault| Err(Unsaved(fault)))
        };
        (self
            .catalog_synced
            .reach(self.catalog_changes.load(SeqCst), obstacle))
        .await
    }

    /// Copies until the log has a tenant's commits up to `version`. Returns false if it never will.
    pub(super) fn copy_through(
        self: &Arc<Self>,
        ledger: &Arc<Ledger>,
        version: u64,
    ) -> Result<bool, Error> {
        let is_written = || ledger.written.load(SeqCst) >= version;
        while !is_written() {
            let is_sound =
                |store: Arc<hither_store::Store>| !store.is_corrupt() && store.version() >= version;
            if !ledger.store().is_some_and(is_sound) {
                return Ok(false);
            }
            ledger.ring(Call::Changed);
            if !self.copy()? && !is_written() {
                self.fault()
                    .map_or(Ok(()), |fault| Err(Error::Stalled(fault)))?;
                thread::sleep(POLL);
            }
        }
        Ok(true)
    }

    /// Puts every commit and every change of a catalog so far on disk. It blocks.
    pub fn flush(self: &Arc<Self>) -> Result<(), Error> {
        let ledgers = self.all_ledgers();
        let versions: Vec<_> = (ledgers.iter())
            .map(|it| it.store().map_or(0, |store| store.version()))
            .collect();
        let copy_all = || {
            self.copy()?;
            (ledgers.iter().zip(versions))
                .try_for_each(|(it, version)| self.copy_through(it, version).map(drop))
        };
        // What the disk did take is worth a sync even if it took no more.
        let (copied, synced) = (copy_all(), self.sync());
        self.log.attest();
        copied.and(synced)
    }

    /// Prepares for the end of the process: from here on every reply and every attached writer waits
    /// for the disk, and all that has not is put there. It blocks.
    pub fn close(self: &Arc<Self>) -> Result<(), Error> {
        self.is_awaited.store(true, SeqCst);
        for store in self
            .all_ledgers()
            .iter()
            .filter_map(|ledger| ledger.store())
        {
            store.make_writers_wait();
        }
        self.flush().inspect(|()| self.log.drop_zeros())
    }
}
