//! The tenants in a directory or a backup, as read without changing a byte.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicU64},
};

use crate::{
    Catalog, Disk, Error, File, Loaded, Room, Tally,
    files::{Index, Listing, Stream, Streams, Volume},
    format::{FileKind, Input, read_catalog},
    replay,
};

/// The end of a log that a crash cut short.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TornTail {
    /// The log's path.
    pub file: String,
    /// Where its last whole frame ends.
    pub offset: u64,
    /// How much follows that.
    pub bytes: u64,
}

/// One tenant in some files.
pub struct SavedTenant {
    /// Its number in them.
    pub id: u64,
    /// Its settings, logins and libraries.
    pub catalog: Catalog,
    /// The size of the records of its keys.
    pub bytes: u64,
}

/// What a directory or a backup holds.
pub struct Saved {
    pub(crate) index: Index,
    /// In the order of their names.
    pub tenants: Vec<SavedTenant>,
    /// Grows by a tenant's `bytes` as its keys are read.
    pub progress_bytes: AtomicU64,
}

impl Saved {
    /// Reads a server's directory.
    pub fn in_directory(disk: &dyn Disk) -> Result<Self, Error> {
        Self::of(Listing::of(disk)?.open(disk, u64::MAX)?, |_| true)
    }

    /// Reads a backup, which messages call `path`.
    pub fn in_backup(file: Arc<dyn File>, path: String) -> Result<Self, Error> {
        Self::of(vec![Volume::open(file, path, FileKind::Backup)?], |_| true)
    }

    pub(crate) fn of(volumes: Vec<Volume>, wanted: impl Fn(u64) -> bool) -> Result<Self, Error> {
        let (index, mut by_name) = (Index::of(volumes, wanted)?, BTreeMap::new());
        for (&id, streams) in &index.tenants {
            let stream = &mut Stream::new(&index.volumes, streams.catalog.whole(), None);
            if let Some(catalog) = read_catalog(&mut Input::new(stream))? {
                // A name is used again only after a drop, even if the log ends before that is noted.
                let (name, bytes) = (catalog.profile.name.clone(), streams.keys.bytes());
                by_name.insert(name, SavedTenant { id, catalog, bytes });
            }
        }
        Ok(Self {
            index,
            tenants: by_name.into_values().collect(),
            progress_bytes: AtomicU64::new(0),
        })
    }

    /// What follows the last whole frame, if anything does.
    pub fn torn_tail(&self) -> Option<&TornTail> {
        self.index.torn_tail.as_ref()
    }

    /// Each file's path and size.
    pub fn files(&self) -> impl Iterator<Item = (&str, u64)> {
        (self.index.volumes.iter()).map(|volume| (&*volume.path, volume.size))
    }

    /// Fills a new store with a tenant's keys.
    pub fn load(&self, tenant: &SavedTenant, room: &Room) -> Result<Loaded, Error> {
        replay::load(tenant, room, || self.keys(tenant))
    }

    /// Reads every record of a tenant's keys, and keeps none.
    pub fn verify(&self, tenant: &SavedTenant) -> Result<Tally, Error> {
        replay::verify(&mut Input::new(&mut self.keys(tenant)))
    }

    pub(crate) fn streams(&self, tenant: &SavedTenant) -> &Streams {
        &self.index.tenants[&tenant.id]
    }

    pub(crate) fn keys(&self, tenant: &SavedTenant) -> Stream<'_> {
        let spans = self.streams(tenant).keys.whole();
        Stream::new(&self.index.volumes, spans, Some(&self.progress_bytes))
    }
}
