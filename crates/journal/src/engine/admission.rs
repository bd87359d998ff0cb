//! Whose writes wait because the disk is slow, and when all are refused because it fails.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use hither_limits::journal::{COPY_LAG_MS, SYNC_LAG_MS};
use hither_store::Admission;

use super::{Journal, Ledger, Policy};
use crate::files::LogError;

/// Who is stuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    /// The log itself, until a restart.
    Log,
    Copier,
    /// The thread with this tenant's large commit.
    Streamer(u64),
}

impl Journal {
    /// Why writes are refused, if they are.
    #[inline]
    pub fn fault(&self) -> Option<String> {
        let first = || self.faults.lock().values().next().cloned();
        self.has_fault.load(SeqCst).then(first)?
    }

    pub(super) fn is_stuck(&self, culprit: Culprit) -> bool {
        self.has_fault.load(SeqCst) && self.faults.lock().contains_key(&culprit)
    }

    pub(super) fn set_fault(&self, culprit: Culprit, error: &LogError) {
        let (culprit, error, until) = match error {
            LogError::Passing(error) => (culprit, error, "the disk takes them again"),
            LogError::Lasting(error) => (Culprit::Log, error, "the server is restarted"),
        };
        let mut faults = self.faults.lock();
        if faults.contains_key(&culprit) {
            return;
        }
        tracing::error!("{error}; writes are refused until {until}");
        faults.insert(culprit, error.to_string());
        self.has_fault.store(true, SeqCst);
        drop(faults);
        self.admit_all();
        self.catalog_synced.wake_all();
    }

    pub(super) fn clear_fault(&self, culprit: Culprit) {
        if !self.has_fault.load(SeqCst) {
            return;
        }
        let mut faults = self.faults.lock();
        if faults.remove(&culprit).is_some() && faults.is_empty() {
            tracing::info!("the disk takes writes again");
            self.has_fault.store(false, SeqCst);
            drop(faults);
            self.admit_all();
        }
    }

    fn admit_all(&self) {
        let mut delayed = self.delayed.lock();
        delayed.clear();
        for ledger in self.all_ledgers() {
            self.admit(&ledger, false);
            ledger.synced.wake_all();
        }
    }

    pub(super) fn admit_newcomer(&self, ledger: &Ledger) {
        let _delayed = self.delayed.lock();
        self.admit(ledger, false);
    }

    /// The caller holds `delayed`, so that an older verdict never follows a newer.
    fn admit(&self, ledger: &Ledger, is_delayed: bool) {
        let admission = match (self.has_fault.load(SeqCst), is_delayed) {
            (true, _) => Admission::Refused,
            (false, true) => Admission::Delayed,
            (false, false) => Admission::Open,
        };
        ledger
            .store()
            .inspect(|store| store.set_admission(admission));
    }

    /// Delays the writes of the tenants that the disk is too far behind, and lets the others go on.
    pub(crate) fn regulate(&self) {
        let mut delayed = self.delayed.lock();
        let agenda = self.agenda.lock();
        let oldest = agenda
            .syncing_since
            .into_iter()
            .chain(agenda.unsynced_since)
            .min();
        let active: Vec<Arc<Ledger>> = agenda.active.values().cloned().collect();
        drop(agenda);
        let is_late = oldest.is_some_and(|it| it.elapsed() > Duration::from_millis(SYNC_LAG_MS));
        let all_wait = (is_late && self.policy() == Policy::EverySecond) || self.is_log_overgrown();
        let must_wait = |ledger: &Ledger| {
            // Under `always` each writer waits for its own commit anyway.
            let lags = self.policy() != Policy::Always
                && ledger.is_active.load(SeqCst)
                && ledger.behind_since.lock().elapsed() > Duration::from_millis(COPY_LAG_MS);
            all_wait || lags
        };
        for (_, ledger) in delayed.extract_if(.., |_, ledger| !must_wait(ledger)) {
            self.admit(&ledger, false);
        }
        for ledger in active.into_iter().filter(|ledger| must_wait(ledger)) {
            if delayed.insert(ledger.id, ledger.clone()).is_none() {
                self.delays.fetch_add(1, SeqCst);
                self.admit(&ledger, true);
            }
        }
    }

    /// Lets writers go on without waiting for the next tick.
    pub(super) fn relent(&self) {
        if !self.delayed.lock().is_empty() {
            self.regulate();
        }
    }
}
