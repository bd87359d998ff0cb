//! The journal's account of one tenant.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Instant,
};

use hither_store::{Call, Follower, Store};
use parking_lot::Mutex;

use super::{Journal, Policy, Unsaved, watermark::Watermark};
use crate::{Catalog, format::Outline};

/// What the journal asks of a tenant's owner. The calls come from the journal's threads.
pub trait Subject: Send + Sync {
    /// The tenant's settings and libraries as they are now, unless it has been dropped.
    fn catalog(&self) -> Option<Catalog>;
    /// Its arena is corrupt, and nothing more will be copied from it.
    fn found_corrupt(&self);
}

/// One tenant's place in the journal.
pub struct Ledger {
    pub(super) id: u64,
    pub(super) journal: Weak<Journal>,
    pub(super) subject: Box<dyn Subject>,
    /// Both go with the tenant, so that the journal does not keep its memory.
    store: Mutex<Option<Arc<Store>>>,
    pub(super) follower: Mutex<Option<Follower>>,
    /// What the log says of its catalog, and whether that may be out of date.
    pub(super) outline: Mutex<Outline>,
    pub(super) has_new_catalog: AtomicBool,
    /// The last commit that is in the log, and the last that is on disk.
    pub(super) written: AtomicU64,
    pub(super) synced: Watermark,
    /// Whether it is on the agenda's lists, and whether a thread of its own has its follower.
    pub(super) is_active: AtomicBool,
    pub(super) is_unsynced: AtomicBool,
    pub(super) is_streaming: AtomicBool,
    /// No commit that has yet to be written is older.
    pub(super) behind_since: Mutex<Instant>,
}

impl Ledger {
    pub(super) fn new(
        journal: &Arc<Journal>,
        id: u64,
        (outline, version): (Outline, u64),
        store: &Arc<Store>,
        subject: Box<dyn Subject>,
    ) -> Arc<Self> {
        let ledger = Arc::new_cyclic(|ledger: &Weak<Self>| {
            let ledger = ledger.clone();
            let bell = move |call| ledger.upgrade().map_or((), |ledger| ledger.ring(call));
            Self {
                id,
                journal: Arc::downgrade(journal),
                subject,
                follower: Mutex::new(Some(store.follow(version, journal.is_awaited(), bell))),
                store: Mutex::new(Some(store.clone())),
                outline: Mutex::new(outline),
                has_new_catalog: AtomicBool::new(false),
                written: AtomicU64::new(store.version()),
                synced: Watermark::default(),
                is_active: AtomicBool::new(false),
                is_unsynced: AtomicBool::new(false),
                is_streaming: AtomicBool::new(false),
                behind_since: Mutex::new(Instant::now()),
            }
        });
        ledger.synced.raise(store.version());
        ledger
    }

    /// Notes a change to what [`Subject::catalog`] returns, after it has been made.
    pub fn catalog_changed(self: &Arc<Self>) {
        self.has_new_catalog.store(true, SeqCst);
        self.ring(Call::Changed);
        if let Some(journal) = self.journal.upgrade() {
            journal.catalog_changes.fetch_add(1, SeqCst);
        }
    }

    /// Whether the commits up to `version` are on disk.
    #[inline]
    pub fn is_synced(&self, version: u64) -> bool {
        self.synced.level() >= version
    }

    /// Waits until the commits up to `version` are on disk, and hurries them there. `losses` is what
    /// [`Store::losses`] said before they were made.
    pub async fn sync(self: &Arc<Self>, version: u64, losses: u64) -> Result<(), Unsaved> {
        let gone = || Unsaved("the tenant has been dropped".to_owned());
        let (journal, store) = self.journal.upgrade().zip(self.store()).ok_or_else(gone)?;
        // A write to an arena that has since been emptied is as lasting as that emptying. A clock
        // that a client has overwritten says nothing about that.
        let clock = store.version();
        let version = match store.is_corrupt() || clock < self.written.load(SeqCst) {
            true => version,
            false => version.min(clock.max(self.synced.level() + 1)),
        };
        drop(store);
        let lost =
            || Unsaved("the tenant's memory was corrupt, and is rebuilt from the disk".to_owned());
        let obstacle = || {
            let store = self.store().ok_or_else(gone)?;
            let is_stranded = store.is_corrupt() && self.written.load(SeqCst) < version;
            if is_stranded || store.losses() != losses {
                return Err(lost());
            }
            store.call_journal(Call::Urgent);
            journal.fault().map_or(Ok(()), |fault| Err(Unsaved(fault)))
        };
        self.synced.reach(version, obstacle).await?;
        match self.store().is_none_or(|store| store.losses() == losses) {
            true => Ok(()),
            false => Err(lost()),
        }
    }

    pub(super) fn store(&self) -> Option<Arc<Store>> {
        let mut store = self.store.lock();
        *store = store.as_ref().map(Store::latest);
        store.clone()
    }

    /// Puts it on the agenda.
    pub(super) fn ring(self: &Arc<Self>, call: Call) {
        let Some(journal) = self.journal.upgrade() else {
            return;
        };
        if call == Call::Changed && self.is_active.load(SeqCst) {
            return;
        }
        let mut agenda = journal.agenda.lock();
        let (was_idle, was_urgent) = (agenda.active.is_empty(), agenda.is_urgent);
        if !self.is_active.swap(true, SeqCst) {
            *self.behind_since.lock() = Instant::now();
            agenda.active.insert(self.id, self.clone());
        }
        agenda.is_urgent |= call == Call::Urgent;
        let is_news = was_idle || agenda.is_urgent != was_urgent;
        drop(agenda);
        if is_news {
            journal.to_copy.notify_one();
        }
        if was_idle {
            journal.to_watch.notify_one();
        }
    }

    /// Takes it off the agenda until its next commit.
    pub(super) fn rest(self: &Arc<Self>, journal: &Journal) {
        let mut agenda = journal.agenda.lock();
        self.is_active.store(false, SeqCst);
        agenda.active.remove(&self.id);
        drop(agenda);
        let has_commits = self.store().is_some_and(|store| {
            store.set_journal_sleeps(true);
            !store.is_corrupt() && store.version() != self.written.load(SeqCst)
        });
        if has_commits || self.has_new_catalog.load(SeqCst) {
            self.ring(Call::Changed);
        }
    }

    /// The log now has its commits up to `version`, of which the oldest was made at `since`.
    pub(super) fn note_written(self: &Arc<Self>, journal: &Journal, version: u64, since: Instant) {
        self.written.fetch_max(version, SeqCst);
        journal.note_unsynced(self, since);
        // Under `always` readers may have to fall back on the last state that is on disk.
        if journal.policy() != Policy::Always {
            self.release(version);
        }
    }

    pub(super) fn release(&self, version: u64) {
        self.store().inspect(|store| store.release_through(version));
    }

    /// Lets go of a tenant that has been dropped.
    pub(super) fn close(&self, journal: &Journal) {
        journal.ledgers.lock().remove(&self.id);
        drop(self.store.lock().take());
        if let Some(mut follower) = self.follower.try_lock() {
            *follower = None;
        }
        self.synced.wake_all();
    }
}
