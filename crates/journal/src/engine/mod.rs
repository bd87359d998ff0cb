//! Keeping a running server's tenants on disk.
//!
//! The feed in each arena is the only queue, so a slow disk holds memory that is its tenant's own.
//! Each step here is a plain blocking method. `threads` repeats them, and tests call them in an order
//! of their own.

mod admission;
mod copying;
mod ledger;
mod rebuilding;
mod snapshot;
mod syncing;
mod threads;
mod watermark;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::Instant,
};

use hither_store::Store;
use parking_lot::{Condvar, Mutex};

pub use self::ledger::{Ledger, Subject};
use self::{copying::Batch, snapshot::Snapshots, watermark::Watermark};
use crate::{
    Disk, Error, Saved, SavedTenant,
    files::{Listing, Log},
    format::Outline,
};

/// When the log is synced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Before any reply that shows a write.
    Always,
    /// Within a second of each write.
    EverySecond,
    /// When the kernel chooses, or somebody asks.
    Never,
}

/// How a journal runs.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// When the log is synced.
    pub policy: Policy,
    /// A snapshot starts once the log is this large, and as large as the last snapshot.
    pub snapshot_after_bytes: u64,
}

/// A write that was waited for has not reached the disk, and may or may not later.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsaved(pub String);

/// How a journal is doing.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// Why writes are refused, if they are.
    pub fault: Option<String>,
    /// The size of the log since the newest snapshot.
    pub log_bytes: u64,
    /// How often the log has been synced.
    pub syncs: u64,
    /// How often a tenant's writes were made to wait.
    pub delays: u64,
    /// The size of the newest snapshot.
    pub snapshot_bytes: u64,
    /// When it was finished, or else when the journal started, in seconds since 1970.
    pub snapshot_seconds: u64,
    /// The snapshots that this run has finished.
    pub snapshots: u64,
    /// Whether one is being written or has been asked for.
    pub is_snapshotting: bool,
    /// Why the last one failed, if it did.
    pub snapshot_failure: Option<String>,
}

/// What the journal's threads have to do.
#[derive(Default)]
struct Agenda {
    /// The tenants that may have something to copy.
    active: BTreeMap<u64, Arc<Ledger>>,
    /// Whether somebody waits for the next round, or for the next sync.
    is_urgent: bool,
    wants_sync: bool,
    /// The tenants with frames that have been written since the last sync began.
    unsynced: Vec<Arc<Ledger>>,
    /// When the oldest commit in those frames was made, and in those that are being synced now.
    unsynced_since: Option<Instant>,
    syncing_since: Option<Instant>,
}

/// The log and the snapshots of one server.
pub struct Journal {
    disk: Arc<dyn Disk>,
    policy: Policy,
    snapshot_after_bytes: AtomicU64,
    log: Log,
    ledgers: Mutex<BTreeMap<u64, Arc<Ledger>>>,
    last_tenant: AtomicU64,
    agenda: Mutex<Agenda>,
    /// Wake the threads that copy, sync and watch.
    to_copy: Condvar,
    to_sync: Condvar,
    to_watch: Condvar,
    /// Held for a round of copying, and for a sync with the telling of it.
    batch: Mutex<Batch>,
    syncing: Mutex<()>,
    /// Changes to any tenant's catalog: those made, those written and those on disk.
    catalog_changes: AtomicU64,
    catalog_written: AtomicU64,
    catalog_synced: Watermark,
    /// What each writer that is stuck has been told by the kernel.
    faults: Mutex<BTreeMap<admission::Culprit, String>>,
    has_fault: AtomicBool,
    /// The tenants whose writes are being delayed.
    delayed: Mutex<BTreeMap<u64, Arc<Ledger>>>,
    delays: AtomicU64,
    /// Whether replies wait for the disk.
    is_awaited: AtomicBool,
    has_threads: AtomicBool,
    streams: AtomicUsize,
    snapshots: Snapshots,
}

impl Journal {
    /// Takes over a directory that `saved` was read from, once all of that has proved sound. This is
    /// the first change to it. [`Self::resume`] must follow for each tenant, and then [`Self::start`].
    pub fn open(disk: Arc<dyn Disk>, saved: &Saved, options: Options) -> Result<Arc<Self>, Error> {
        let log = Log::resume(disk.clone(), &saved.index, options.policy == Policy::Always)?;
        let listing = Listing::of(&*disk)?;
        for name in listing.replaced.iter().chain(&listing.unfinished) {
            (disk.remove(name)).map_err(Error::io("remove", &disk.path(name)))?;
        }
        log.attest();
        Ok(Arc::new(Self {
            disk,
            policy: options.policy,
            snapshot_after_bytes: AtomicU64::new(options.snapshot_after_bytes),
            log,
            ledgers: Mutex::default(),
            last_tenant: AtomicU64::new(saved.index.last_tenant),
            agenda: Mutex::default(),
            to_copy: Condvar::new(),
            to_sync: Condvar::new(),
            to_watch: Condvar::new(),
            batch: Mutex::default(),
            syncing: Mutex::default(),
            catalog_changes: AtomicU64::new(0),
            catalog_written: AtomicU64::new(0),
            catalog_synced: Watermark::default(),
            faults: Mutex::default(),
            has_fault: AtomicBool::new(false),
            delayed: Mutex::default(),
            delays: AtomicU64::new(0),
            is_awaited: AtomicBool::new(options.policy == Policy::Always),
            has_threads: AtomicBool::new(false),
            streams: AtomicUsize::new(0),
            snapshots: Snapshots::after(&saved.index),
        }))
    }

    /// Goes on with a tenant whose `store`, which nobody uses yet, was loaded up to `version`.
    pub fn resume(
        self: &Arc<Self>,
        (tenant, version): (&SavedTenant, u64),
        store: &Arc<Store>,
        subject: impl Subject + 'static,
    ) -> Arc<Ledger> {
        let logged = (Outline::of(&tenant.catalog), version);
        self.enrol(tenant.id, logged, store, Box::new(subject))
    }

    /// Takes in a new tenant, whose `store` is empty and not in use yet.
    pub fn add(
        self: &Arc<Self>,
        store: &Arc<Store>,
        subject: impl Subject + 'static,
    ) -> Arc<Ledger> {
        let id = self.last_tenant.fetch_add(1, SeqCst) + 1;
        let ledger = self.enrol(id, (Outline::default(), 0), store, Box::new(subject));
        ledger.catalog_changed();
        ledger
    }

    fn enrol(
        self: &Arc<Self>,
        id: u64,
        logged: (Outline, u64),
        store: &Arc<Store>,
        subject: Box<dyn Subject>,
    ) -> Arc<Ledger> {
        let ledger = Ledger::new(self, id, logged, store, subject);
        self.ledgers.lock().insert(id, ledger.clone());
        self.admit_newcomer(&ledger);
        ledger
    }

    /// When the log is synced.
    pub fn policy(&self) -> Policy {
        self.policy
    }

    /// Whether a reply must wait until what it shows is on disk.
    #[inline]
    pub fn is_awaited(&self) -> bool {
        self.is_awaited.load(SeqCst)
    }

    /// How it is doing.
    pub fn status(&self) -> Status {
        Status {
            fault: self.fault(),
            log_bytes: self.log.bytes.load(SeqCst),
            syncs: self.log.syncs.load(SeqCst),
            delays: self.delays.load(SeqCst),
            ..self.snapshots.status()
        }
    }

    fn all_ledgers(&self) -> Vec<Arc<Ledger>> {
        self.ledgers.lock().values().cloned().collect()
    }
}
