//! The machine's own file system.

use std::{
    fs::{self, DirBuilder, OpenOptions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use super::{Disk, File};
use crate::Error;

/// A server that was just killed keeps its lock until the kernel has freed its memory.
const LOCK_TRIES: usize = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(20);

/// A directory of this machine.
pub struct Directory {
    path: PathBuf,
    handle: fs::File,
    is_ours: bool,
}

impl Directory {
    /// Makes the directory if need be, and keeps other servers out of it until this process ends.
    pub fn claim(path: &Path) -> Result<Self, Error> {
        let shown = path.display().to_string();
        create_lastingly(path).map_err(Error::io("create the directory", &shown))?;
        let mut directory = Self::inspect(path)?;
        for _ in 0..LOCK_TRIES {
            match directory.handle.try_lock() {
                Ok(()) => {
                    directory.is_ours = true;
                    return Ok(directory);
                }
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &shown)(cause)),
            }
        }
        Err(Error::Locked(shown))
    }

    /// Opens a directory for reading, whether or not a server is using it.
    pub fn inspect(path: &Path) -> Result<Self, Error> {
        let opened = fs::read_dir(path).and_then(|_| fs::File::open(path));
        Ok(Self {
            handle: opened.map_err(Error::io("open the directory", &path.display().to_string()))?,
            path: path.to_owned(),
            is_ours: false,
        })
    }
}

/// A new directory is itself a name that a crash could take back, with all that is in it.
fn create_lastingly(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing: Vec<_> = path.ancestors().take_while(|it| !it.exists()).collect();
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&path)?;
    (missing.iter().filter_map(|it| it.parent())).try_for_each(|it| fs::File::open(it)?.sync_all())
}

impl Disk for Directory {
    fn path(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        let mut options = OpenOptions::new();
        let file = options.read(true).write(self.is_ours);
        Ok(Arc::new(LocalFile(file.open(self.path.join(name))?)))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).truncate(true);
        let file = options.mode(0o600).open(self.path.join(name))?;
        Ok(Arc::new(LocalFile(file)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }
}

/// A file of this machine.
pub struct LocalFile(pub fs::File);

impl File for LocalFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(bytes, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }
}
