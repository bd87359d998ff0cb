//! A file that holds tenants, each as of one commit, and needs no log.

use std::sync::Arc;

use hither_store::Store;

use crate::{
    Catalog, Error, File, Saved, SavedTenant,
    files::Archive,
    format::{FileKind, Flags, Header},
};

/// Writes a backup. Every call blocks.
pub struct BackupWriter {
    archive: Archive,
    tenants: u64,
}

impl BackupWriter {
    /// Starts one in an empty file, which messages call `path`.
    pub fn new(file: Arc<dyn File>, path: String) -> Result<Self, Error> {
        Ok(Self {
            archive: Archive::begin(file, path, Header::new(FileKind::Backup, 0, 0))?,
            tenants: 0,
        })
    }

    /// Adds a live tenant, and returns the number of its keys.
    pub fn add(&mut self, catalog: &Catalog, store: &Arc<Store>) -> Result<u64, Error> {
        let (tenant, pause) = (self.begin_tenant(catalog)?, &mut |_| Ok(()));
        self.archive
            .group((tenant, Flags::NONE), pause, |mut encoder| {
                match store.export(&mut encoder) {
                    Ok(exported) => encoder
                        .finish(Some(exported.version))
                        .map(|()| exported.keys),
                    Err(_) => {
                        (encoder.abandon()).and(Err(Error::Corrupt(catalog.profile.name.clone())))
                    }
                }
            })
    }

    /// Adds a tenant from other files, checking each of its frames.
    pub fn copy(&mut self, saved: &Saved, tenant: &SavedTenant) -> Result<(), Error> {
        let id = self.begin_tenant(&tenant.catalog)?;
        self.archive.copy(id, saved.keys(tenant), &mut |_| Ok(()))
    }

    /// Closes the backup and returns its size. Syncing is left to the caller.
    pub fn finish(self) -> Result<u64, Error> {
        self.archive.finish()
    }

    fn begin_tenant(&mut self, catalog: &Catalog) -> Result<u64, Error> {
        self.tenants += 1;
        (self.archive.catalog(self.tenants, catalog, &mut |_| Ok(()))).map(|()| self.tenants)
    }
}
