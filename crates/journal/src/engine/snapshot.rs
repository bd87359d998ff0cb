//! Snapshots: one file for all tenants, written while they are in use, after which the older files go.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use hither_limits::{MIB, journal::LOG_OVERRUN};
use hither_store::{Clock, Effect, Sink};
use parking_lot::{Condvar, Mutex};

use super::{Journal, Ledger, Status, admission::Culprit, watermark::Watermark};
use crate::{
    Error, Unsaved,
    files::{Archive, Index, Listing, LogError, Pause, Stream, file_name, unfinished_name},
    format::{FileKind, Flags, Header},
};

/// Syncing as it goes keeps the log's own syncs from queueing behind a whole snapshot.
const SYNC_BYTES: u64 = 16 * MIB as u64;
const NOT_RUNNING: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Snapshots {
    pub state: Mutex<State>,
    pub wanted: Condvar,
    /// Counts the attempts that have ended.
    pub attempts: Watermark,
    /// Held while files are removed, and while they are listed and opened.
    pub files: Mutex<()>,
    /// The size of the newest, and of the one being written.
    pub last_bytes: AtomicU64,
    pub running_bytes: AtomicU64,
    /// The log that the one being written will replace.
    replaced_bytes: AtomicU64,
}

#[derive(Default)]
pub(super) struct State {
    pub is_requested: bool,
    pub is_running: bool,
    pub status: Status,
}

impl Snapshots {
    pub fn after(index: &Index) -> Self {
        let snapshots = Self::default();
        let newest = (index.volumes.first()).filter(|it| it.header.kind == FileKind::Snapshot);
        snapshots
            .last_bytes
            .store(newest.map_or(0, |it| it.size), SeqCst);
        snapshots.replaced_bytes.store(NOT_RUNNING, SeqCst);
        snapshots.state.lock().status.snapshot_seconds = Clock::System.now_ms() / 1000;
        snapshots
    }

    pub fn status(&self) -> Status {
        let state = self.state.lock();
        Status {
            snapshot_bytes: self.last_bytes.load(SeqCst),
            is_snapshotting: state.is_requested || state.is_running,
            ..state.status.clone()
        }
    }
}

impl Journal {
    /// Asks for a snapshot. Returns false if one is under way, which the new one will follow.
    pub fn request_snapshot(&self) -> bool {
        self.next_attempt().1
    }

    /// Waits for a snapshot that starts after this call, and has it made at full speed.
    pub async fn snapshot(&self) -> Result<(), Unsaved> {
        let attempt = self.next_attempt().0;
        (self
            .snapshots
            .attempts
            .reach(attempt, || Ok::<_, Unsaved>(())))
        .await?;
        (self.status().snapshot_failure).map_or(Ok(()), |failure| Err(Unsaved(failure)))
    }

    fn next_attempt(&self) -> (u64, bool) {
        let mut state = self.snapshots.state.lock();
        state.is_requested = true;
        self.snapshots.wanted.notify_one();
        let attempt = self.snapshots.attempts.level() + 1 + u64::from(state.is_running);
        (attempt, !state.is_running)
    }

    /// Changes [`Options::snapshot_after_bytes`](crate::Options), from the next write on.
    pub fn set_snapshot_after(&self, bytes: u64) {
        self.snapshot_after_bytes.store(bytes, SeqCst);
    }

    fn snapshot_threshold_bytes(&self) -> u64 {
        (self.snapshot_after_bytes.load(SeqCst)).max(self.snapshots.last_bytes.load(SeqCst))
    }

    pub(super) fn is_snapshot_due(&self) -> bool {
        self.log.bytes.load(SeqCst) >= self.snapshot_threshold_bytes()
    }

    /// The log that has piled up during this snapshot, over what may before it has to hurry.
    pub(super) fn log_overrun(&self) -> u64 {
        let replaced_bytes = self.snapshots.replaced_bytes.load(SeqCst);
        let allowed_bytes =
            (self.snapshot_threshold_bytes()).max(self.snapshots.running_bytes.load(SeqCst));
        self.log.bytes.load(SeqCst).saturating_sub(replaced_bytes) / allowed_bytes.max(1)
    }

    pub(super) fn is_log_overgrown(&self) -> bool {
        self.log_overrun() >= LOG_OVERRUN
    }

    /// Makes one snapshot, and calls `rest` after each write.
    pub(crate) fn make_snapshot(self: &Arc<Self>, rest: &mut dyn FnMut()) -> Result<(), Error> {
        let written = |ledger: Arc<Ledger>| (ledger.id, ledger.written.load(SeqCst));
        let logged: BTreeMap<_, _> = self.all_ledgers().into_iter().map(written).collect();
        let (number, replaced_bytes) = self.log.rotate().inspect_err(|error| {
            if let LogError::Lasting(_) = error {
                self.set_fault(Culprit::Log, error);
            }
        })?;
        self.snapshots.running_bytes.store(0, SeqCst);
        self.snapshots.replaced_bytes.store(replaced_bytes, SeqCst);
        let result = (self.write_snapshot(number, &logged, rest))
            .and_then(|bytes| self.install(number).map(|()| bytes));
        self.snapshots.replaced_bytes.store(NOT_RUNNING, SeqCst);
        let unfinished = unfinished_name(FileKind::Snapshot, number);
        let bytes = result.inspect_err(|_| drop(self.disk.remove(&unfinished)))?;
        self.snapshots.last_bytes.store(bytes, SeqCst);
        self.log.bytes.fetch_sub(replaced_bytes, SeqCst);
        self.remove_replaced()
    }

    fn write_snapshot(
        self: &Arc<Self>,
        number: u64,
        logged: &BTreeMap<u64, u64>,
        rest: &mut dyn FnMut(),
    ) -> Result<u64, Error> {
        let name = unfinished_name(FileKind::Snapshot, number);
        let path = self.disk.path(&name);
        let file = self
            .disk
            .create(&name)
            .map_err(Error::io("create", &path))?;
        let sync = || file.sync().map_err(Error::io("sync", &path));
        let pause: Pause<'_> = &mut |bytes| {
            if self.snapshots.running_bytes.swap(bytes, SeqCst) / SYNC_BYTES < bytes / SYNC_BYTES {
                sync()?;
            }
            rest();
            Ok(())
        };
        let header = Header::new(FileKind::Snapshot, number, 0);
        let (mut archive, mut unsound) = (
            Archive::begin(file.clone(), path.clone(), header)?,
            Vec::new(),
        );
        for ledger in self.all_ledgers() {
            let logged = logged.get(&ledger.id).copied().unwrap_or(0);
            if !self.save_tenant(&mut archive, &ledger, logged, pause)? {
                unsound.push(ledger.id);
            }
        }
        self.carry_over(&mut archive, number, &unsound, pause)?;
        let bytes = archive.finish()?;
        sync()?;
        // Keys of different moments make sense only with the log that spans those moments.
        self.copy()?;
        self.sync().map(|()| bytes)
    }

    /// Returns false if the tenant's memory cannot be trusted.
    fn save_tenant(
        self: &Arc<Self>,
        archive: &mut Archive,
        ledger: &Arc<Ledger>,
        logged: u64,
        pause: Pause<'_>,
    ) -> Result<bool, Error> {
        // The log holds differences, so the snapshot must have a state that the log has seen. It must
        // also say that a tenant was dropped, before the files that have the tenant go.
        let catalog = {
            let batch = &mut *self.batch.lock();
            self.write(batch)?;
            ledger
                .store()
                .map(|_| self.copy_catalog(ledger, batch))
                .transpose()?
        };
        let (Some(Some(catalog)), Some(store)) = (catalog, ledger.store()) else {
            return Ok(true);
        };
        archive.catalog(ledger.id, &catalog, pause)?;
        archive.group((ledger.id, Flags::NONE), pause, |mut encoder| {
            let losses = store.losses();
            // A commit that the log will never have must not get to the disk by this way.
            match store.export_piecemeal(logged, &mut encoder) {
                Ok(exported)
                    if self.copy_through(ledger, exported.version)? && store.losses() == losses =>
                {
                    encoder.finish(Some(exported.version)).map(|()| true)
                }
                _ => {
                    ledger.ring(hither_store::Call::Changed);
                    encoder.abandon().map(|()| false)
                }
            }
        })
    }

    /// Copies all that the older files have of these tenants' keys.
    fn carry_over(
        &self,
        archive: &mut Archive,
        number: u64,
        tenants: &[u64],
        pause: Pause<'_>,
    ) -> Result<(), Error> {
        if tenants.is_empty() {
            return Ok(());
        }
        // The new log's header says where the one before it ends. Its frames are not wanted.
        let mut volumes = Listing::of(&*self.disk)?.open(&*self.disk, number)?;
        (volumes.last_mut().into_iter())
            .for_each(|it| it.size = crate::format::HEADER_BYTES as u64);
        let index = Index::of(volumes, |id| tenants.contains(&id))?;
        for &id in tenants {
            // This ends the group that was abandoned, which frames in the new log could seem to go on with.
            archive.group((id, Flags::NONE), pause, |mut encoder| {
                let _ = encoder.take(Effect::Clear);
                encoder.finish(None)
            })?;
            if let Some(streams) = index.tenants.get(&id) {
                archive.copy(
                    id,
                    Stream::new(&index.volumes, streams.keys.all(), None),
                    pause,
                )?;
            }
        }
        Ok(())
    }

    fn install(&self, number: u64) -> Result<(), Error> {
        let [name, unfinished] =
            [file_name, unfinished_name].map(|name| name(FileKind::Snapshot, number));
        (self
            .disk
            .rename(&unfinished, &name)
            .and_then(|()| self.disk.sync()))
        .map_err(Error::io("create", &self.disk.path(&name)))
    }

    fn remove_replaced(&self) -> Result<(), Error> {
        let _files = self.snapshots.files.lock();
        (Listing::of(&*self.disk)?.replaced.iter()).try_for_each(|name| {
            self.disk
                .remove(name)
                .map_err(Error::io("remove", &self.disk.path(name)))
        })
    }
}
