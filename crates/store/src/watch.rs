//! Noticing that a key has changed between two transactions.
//!
//! A key that exists has a version to compare. One that is absent leaves no trace of having been
//! made and deleted again, so this process notes the writes to absent keys that are watched.
//! Attached clients note theirs for a [`Lookout`].

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use hither_arena::Version;

use crate::{Store, index::Hash, lookout::Lookout};

/// For each keyspace and hash: how many watch it, and its last write.
type Watched = BTreeMap<(usize, u64), (usize, Version)>;

#[derive(Debug, Default)]
pub(crate) struct Absences {
    count: AtomicUsize,
    watched: Mutex<Watched>,
}

impl Absences {
    #[inline(always)]
    pub fn note_write(&self, keyspace: usize, hash: Hash, version: Version) {
        if self.count.load(Relaxed) > 0 {
            self.note(keyspace, hash, version);
        }
    }

    #[cold]
    fn note(&self, keyspace: usize, hash: Hash, version: Version) {
        if let Some((_, written)) = self.watched().get_mut(&(keyspace, hash.0)) {
            *written = version;
        }
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One watcher's entry in [`Absences`].
#[derive(Debug)]
pub(crate) struct Absence {
    absences: Arc<Absences>,
    name: (usize, u64),
    since: Version,
    lookout: Option<Lookout>,
}

impl Absence {
    pub fn new(store: &Arc<Store>, keyspace: usize, hash: Hash, since: Version) -> Self {
        let (absences, name) = (store.absences().clone(), (keyspace, hash.0));
        absences.watched().entry(name).or_default().0 += 1;
        absences.count.fetch_add(1, Relaxed);
        Self {
            absences,
            name,
            since,
            lookout: Lookout::new(store, keyspace, hash),
        }
    }

    pub fn is_unbroken(&self, store: &Store) -> bool {
        !Lookout::may_have_seen(self.lookout.as_ref(), store, self.since)
            && self
                .absences
                .watched()
                .get(&self.name)
                .is_none_or(|&(_, written)| written <= self.since)
    }
}

impl Drop for Absence {
    fn drop(&mut self) {
        self.absences.count.fetch_sub(1, Relaxed);
        let mut watched = self.absences.watched();
        if let Some((watchers, _)) = watched.get_mut(&self.name) {
            *watchers -= 1;
            if *watchers == 0 {
                watched.remove(&self.name);
            }
        }
    }
}

#[derive(Debug)]
pub(crate) enum Seen {
    Live(Version),
    Absent(Absence),
}

/// What a key was when it was watched.
#[derive(Debug)]
pub struct Watch {
    pub(crate) keyspace: usize,
    pub(crate) key: Box<[u8]>,
    pub(crate) seen: Seen,
}

impl Watch {
    /// Whether the key did not exist.
    pub fn is_on_absence(&self) -> bool {
        matches!(self.seen, Seen::Absent(..))
    }
    /// About the memory that a watch on `key` holds.
    pub fn cost_bytes(key: &[u8]) -> usize {
        2 * size_of::<Self>() + key.len()
    }
}
