//! Applying a tenant's records to a new store.
//!
//! A snapshot shows each key as of some moment after its log began, so the log repeats part of what
//! the snapshot has. A whole value may be set twice without harm. An edit may not: it is skipped if
//! its key was saved at that commit or later, or is not there to be edited, since a later record
//! then replaces or removes the key.

mod collections;
mod strings;
mod verify;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use hither_limits::{KEYSPACES, MIB};
use hither_store::{Account, Loading, Mode, Pool, Store, Transaction, block_on};

pub use self::verify::Tally;
pub(crate) use self::verify::verify;
use crate::{
    Error, SavedTenant,
    files::Stream,
    format::{Input, Name, Record},
};

/// A tenant of this size is worth a second thread.
const LARGE_BYTES: u64 = 16 * MIB as u64;

/// The memory that a tenant is loaded into.
pub struct Room {
    /// What pays until the store is a tenant's. No quota applies, since the data was once accepted.
    pub pool: Arc<Pool>,
    /// The size of the arena. More is used if the data needs it.
    pub capacity_bytes: usize,
}

/// A tenant's keys, in memory.
pub struct Loaded {
    /// The store.
    pub loading: Loading,
    /// The last commit that the records name.
    pub version: u64,
}

enum Failure {
    Files(Error),
    Memory,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Files(error)
    }
}

pub(crate) fn load<'a>(
    tenant: &SavedTenant,
    room: &Room,
    stream: impl Fn() -> Stream<'a>,
) -> Result<Loaded, Error> {
    let name = &tenant.catalog.profile.name;
    let ample_bytes = 2 * room.pool.limit_bytes();
    let attempt = |capacity_bytes| {
        let account = Account::new(room.pool.clone(), usize::MAX);
        let loading =
            Loading::new(capacity_bytes, account).map_err(Error::io("map memory for", name))?;
        let run = || Replay::new(loading.store()).run(&mut Input::new(&mut stream()));
        let version = match tenant.bytes >= LARGE_BYTES {
            true => with_huge_pages(loading.store(), run)?,
            false => run()?,
        };
        Ok(Loaded { loading, version })
    };
    let loaded = match attempt(room.capacity_bytes) {
        // A snapshot's keys are from different moments, and together may be more than ever were.
        Err(Failure::Memory) if ample_bytes > room.capacity_bytes => {
            attempt(ample_bytes).and_then(|mut loaded| {
                let resized = loaded.loading.resize(room.capacity_bytes);
                resized.map(|()| loaded).map_err(|_| Failure::Memory)
            })
        }
        loaded => loaded,
    };
    loaded.map_err(|failure| match failure {
        Failure::Files(error) => error,
        Failure::Memory => Error::NoMemory(name.clone()),
    })
}

/// Has another core get the arena's pages ready, just ahead of `fill`.
fn with_huge_pages<T>(store: &Store, fill: impl FnOnce() -> T) -> T {
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let _ = thread::Builder::new().spawn_scoped(scope, || {
            while !is_done.load(Relaxed) {
                if !store.make_huge() {
                    thread::sleep(Duration::from_micros(500));
                }
            }
        });
        let _done = Done(&is_done);
        fill()
    })
}

struct Replay {
    transaction: Transaction,
    /// For each keyspace, the keys whose edits up to some commit are in their values already.
    saved: [HashMap<Vec<u8>, u64>; KEYSPACES],
    /// A key that had each large value, by its length and checksum.
    large_values: HashMap<(usize, u32), Name>,
    version: u64,
}

impl Replay {
    fn new(store: &Arc<Store>) -> Self {
        Self {
            transaction: Transaction::new(store.clone()),
            saved: Default::default(),
            large_values: HashMap::new(),
            version: 0,
        }
    }

    fn run(mut self, input: &mut Input<'_>) -> Result<u64, Failure> {
        while !input.is_at_end()? {
            if !self.put_small_strings(input)? {
                self.apply(Record::read(input)?, input)?;
            }
        }
        Ok(self.version)
    }

    fn apply(&mut self, record: Record, input: &mut Input<'_>) -> Result<(), Failure> {
        match record {
            Record::String {
                name,
                deadline_ms,
                length,
            } => self.put_string(name, deadline_ms, length, input),
            Record::Delete((keyspace, key)) => {
                self.forget_saved(keyspace, &key);
                self.transact(keyspace, |transaction| transaction.delete(&key))
            }
            Record::Flush(keyspace) => self.flush(keyspace),
            Record::Clear => (0..KEYSPACES).try_for_each(|keyspace| self.flush(keyspace)),
            Record::Collection {
                name,
                deadline_ms,
                kind,
                edited_in,
            } => self.put_collection(&name, (kind, deadline_ms), edited_in, input),
            Record::Append {
                name,
                deadline_ms,
                version,
                kept_bytes,
                length,
            } => {
                let bytes = input.exactly(length)?;
                match self.has_edits(&name, version) {
                    true => Ok(()),
                    false => self.append(&name, deadline_ms, kept_bytes, &bytes),
                }
            }
            Record::Saved((keyspace, key), version) => {
                self.saved[keyspace].insert(key, version);
                Ok(())
            }
            Record::Version(version) => {
                self.version = self.version.max(version);
                Ok(())
            }
        }
    }

    fn flush(&mut self, keyspace: usize) -> Result<(), Failure> {
        self.saved[keyspace].clear();
        self.transact(keyspace, Transaction::flush)?;
        // No upkeep runs yet, and a log may fill and flush a keyspace many times.
        block_on(self.transaction.tidy(false)).map_or(Err(Failure::Memory), |_| Ok(()))
    }

    fn has_edits(&self, (keyspace, key): &Name, version: u64) -> bool {
        (self.saved[*keyspace].get(key)).is_some_and(|&saved| saved >= version)
    }

    /// From a record that replaces a key on, the log has that key's whole story.
    #[inline(always)]
    fn forget_saved(&mut self, keyspace: usize, key: &[u8]) {
        if !self.saved[keyspace].is_empty() {
            self.saved[keyspace].remove(key);
        }
    }

    /// Commits what `body` does. The lock is kept from one call to the next, since nobody else wants it.
    #[inline(always)]
    fn transact<T>(
        &mut self,
        keyspace: usize,
        mut body: impl FnMut(&mut Transaction) -> Result<T, hither_store::Error>,
    ) -> Result<T, Failure> {
        let transaction = &mut self.transaction;
        loop {
            if !transaction.try_begin(Mode::ReadWrite) {
                return Err(Failure::Memory);
            }
            transaction.select(keyspace);
            let result = body(transaction).and_then(|value| {
                let committed = transaction.try_commit();
                (committed.unwrap_or_else(|| block_on(transaction.commit()))).map(|()| value)
            });
            match result {
                Ok(value) => return Ok(value),
                Err(error) if block_on(transaction.retry(error)) => {}
                Err(_) => return Err(Failure::Memory),
            }
        }
    }
}
