//! One tenant's backup on its way in or out. It passes through a nameless file, so that a slow client
//! holds back no memory, and one that stops halfway has changed nothing.

use std::{env, path::Path, sync::Arc};

use hither_commands::Error;
use hither_journal::{BackupWriter, Catalog, File, Loaded, LocalFile, Room, Saved};
use hither_store::Store;

use crate::executor::Background;

/// How messages name the file.
const PATH: &str = "the server's copy of the backup";

pub(crate) struct Transfer {
    file: Option<Arc<LocalFile>>,
    pub size: u64,
    /// Whether the client is sending it.
    pub is_inbound: bool,
    thread: Background,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(format!("ERR {error}"))
}

impl Transfer {
    /// An empty one, in `directory` or else the temporary one.
    pub async fn begin(directory: Option<&Path>, is_inbound: bool) -> Result<Self, Error> {
        let directory = directory.map_or_else(env::temp_dir, Path::to_owned);
        let thread = Background::start("transfer").map_err(failed)?;
        let create = move || {
            tempfile::tempfile_in(&directory).map_err(|error| {
                format!("cannot create a file in {}: {error}", directory.display())
            })
        };
        Ok(Self {
            file: Some(Arc::new(LocalFile(
                thread.run(create).await.map_err(failed)?,
            ))),
            size: 0,
            is_inbound,
            thread,
        })
    }

    async fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(Arc<LocalFile>) -> Result<T, String> + Send + 'static,
    ) -> Result<T, Error> {
        let file = self
            .file
            .clone()
            .ok_or_else(|| failed("the transfer is over"))?;
        self.thread.run(move || work(file)).await.map_err(failed)
    }

    /// Fills it with a tenant, and returns the number of keys.
    pub async fn export(&mut self, catalog: Catalog, store: Arc<Store>) -> Result<u64, Error> {
        let write = move |file: Arc<LocalFile>| {
            let mut writer = BackupWriter::new(file, PATH.to_owned())?;
            Ok::<_, hither_journal::Error>((writer.add(&catalog, &store)?, writer.finish()?))
        };
        let keys;
        (keys, self.size) = self
            .with_file(move |file| write(file).map_err(|it| it.to_string()))
            .await?;
        Ok(keys)
    }

    pub async fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>, Error> {
        self.with_file(move |file| {
            let mut bytes = vec![0; length];
            let result = file.read_at(offset, &mut bytes).map(|()| bytes);
            result.map_err(|error| format!("cannot read {PATH}: {error}"))
        })
        .await
    }

    pub async fn append(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        let (offset, length) = (self.size, bytes.len() as u64);
        let write = move |file: Arc<LocalFile>| {
            (file.write_at(offset, &bytes)).map_err(|error| format!("cannot write {PATH}: {error}"))
        };
        self.with_file(write).await.map(|()| self.size += length)
    }

    /// Reads all of the backup but its keys.
    pub async fn open(&self) -> Result<Arc<Saved>, Error> {
        self.with_file(|file| match Saved::in_backup(file, PATH.to_owned()) {
            Ok(saved) if saved.tenants.len() == 1 => Ok(Arc::new(saved)),
            Ok(saved) => Err(format!(
                "a backup of one tenant is needed, and this has {}",
                saved.tenants.len()
            )),
            Err(error) => Err(error.to_string()),
        })
        .await
    }

    pub async fn load(&self, saved: Arc<Saved>, room: Room) -> Result<Loaded, Error> {
        self.with_file(move |_| {
            saved
                .load(&saved.tenants[0], &room)
                .map_err(|it| it.to_string())
        })
        .await
    }
}

impl Drop for Transfer {
    /// Closing a large file frees its blocks, which takes too long for a worker.
    fn drop(&mut self) {
        let file = self.file.take();
        self.thread.submit(move || drop(file));
    }
}
