//! All that the journal asks of a file system, so that tests can put a faulty one in its place.

mod local;

use std::{io, sync::Arc};

pub use self::local::{Directory, LocalFile};

/// One directory. A change to its names lasts only once [`Self::sync`] has returned.
pub trait Disk: Send + Sync {
    /// How messages name a file.
    fn path(&self, name: &str) -> String;
    /// The names of its files.
    fn list(&self) -> io::Result<Vec<String>>;
    /// Opens a file that exists.
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>>;
    /// Makes an empty file that only its owner can read, in place of any of that name.
    fn create(&self, name: &str) -> io::Result<Arc<dyn File>>;
    /// Gives a file another name, in one step.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a name. Whoever has the file open can still read it.
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the names last.
    fn sync(&self) -> io::Result<()>;
}

/// One file. A write lasts only once [`Self::sync`] has returned.
pub trait File: Send + Sync {
    /// Its length.
    fn size(&self) -> io::Result<u64>;
    /// Fills `bytes`.
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()>;
    /// Writes all of `bytes`, or after an error any part of them.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Cuts it to `size`.
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Makes its contents last. After an error nothing is known of the writes since the last call.
    fn sync(&self) -> io::Result<()>;
}
