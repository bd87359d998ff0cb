//! Three stores as a process on the same machine uses them, behind one trait so that all get the same loops.

mod child;
mod hither;
#[allow(unsafe_code)]
mod lmdb;
mod valkey;

use std::{
    hint::black_box,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use hither_launch::{Launch, Server};
use tempfile::TempDir;

pub use child::{Child, serve_parent};

use crate::rig::Rig;

/// The key of the object that is read over and over.
pub const HOT_KEY: &[u8] = b"hot";
pub const SMALL_BYTES: usize = 1024;

/// One process's handle on a store. Each read returns the value's length, if there is a value.
pub trait Handle {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()>;

    /// Looks at the value in the cheapest way that the store has.
    fn read(&mut self, key: &[u8]) -> Result<Option<usize>>;

    /// Takes the value in a form that may be kept, and lets it go.
    fn view(&mut self, key: &[u8]) -> Result<Option<usize>>;

    /// Says whether there was a value.
    fn delete(&mut self, key: &[u8]) -> Result<bool>;

    /// Takes the writer's lock, and never gives it back.
    fn hold_lock(&mut self) -> Result<()>;

    /// Puts an object, and never closes its view of it.
    fn keep_open(&mut self, _key: &[u8], _is_ephemeral: bool) -> Result<()> {
        bail!("only Hither keeps track of open objects")
    }
}

/// Which store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Hither,
    Lmdb,
    Valkey,
}

impl Kind {
    fn open(self, path: &Path) -> Result<Box<dyn Handle>> {
        Ok(match self {
            Self::Hither => Box::new(hither_local::attach(path)?),
            Self::Lmdb => Box::new(lmdb::Lmdb::open(path)?),
            Self::Valkey => Box::new(valkey::connect(path)?),
        })
    }
}

/// A store that exists for one experiment, with a hot object in it, and this process's handle on it.
pub struct Site {
    pub kind: Kind,
    pub handle: Box<dyn Handle>,
    path: PathBuf,
    _keeper: Keeper,
    _directory: TempDir,
}

/// What keeps a store's memory alive.
#[expect(dead_code, reason = "held only to be dropped")]
enum Keeper {
    Server(Server),
    File(std::os::fd::OwnedFd),
}

impl Site {
    pub fn new(rig: &Rig, kind: Kind) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("store");
        let serve = |launch: Launch, flag: &str| {
            launch
                .args([flag])
                .args([&path])
                .start()
                .map(Keeper::Server)
        };
        let keeper = match kind {
            Kind::Hither => serve(
                rig.on_one_core(Launch::hither(&rig.settings.hither)),
                "--socket",
            )?,
            Kind::Lmdb => Keeper::File(lmdb::create_in_memory(&path)?),
            Kind::Valkey => serve(rig.fast_valkey(), "--unixsocket")?,
        };
        let mut handle = kind.open(&path)?;
        handle.put(HOT_KEY, &[7; SMALL_BYTES])?;
        Ok(Self {
            kind,
            handle,
            path,
            _keeper: keeper,
            _directory: directory,
        })
    }

    /// A connection to its server.
    pub fn connect(&self) -> Result<hither_client::Client> {
        valkey::connect(&self.path)
    }

    /// A further attachment, if it is Hither.
    pub fn attach(&self) -> Result<hither_local::Store> {
        Ok(hither_local::attach(&self.path)?)
    }

    /// Hither, LMDB and Valkey.
    pub fn all(rig: &Rig) -> Result<[Self; 3]> {
        Ok([
            Self::new(rig, Kind::Hither)?,
            Self::new(rig, Kind::Lmdb)?,
            Self::new(rig, Kind::Valkey)?,
        ])
    }
}

/// Fails unless a read found a value of this length.
#[inline]
pub fn expect_length(found: Option<usize>, length: usize) -> Result<()> {
    ensure!(
        found == Some(length),
        "read {found:?} bytes in place of {length}"
    );
    Ok(())
}

/// Repeats `operation` for about this long, and returns the nanoseconds that each took.
pub fn repeat(length: Duration, mut operation: impl FnMut() -> Result<()>) -> Result<f64> {
    let (started, mut done) = (Instant::now(), 0_u64);
    loop {
        // Reading the clock costs as much as the fastest operations, so the batches between readings grow.
        let batch = 1 + done / 16;
        (0..batch).try_for_each(|_| black_box(operation()))?;
        done += batch;
        let elapsed = started.elapsed();
        if elapsed >= length {
            return Ok(elapsed.as_nanos() as f64 / done as f64);
        }
    }
}
