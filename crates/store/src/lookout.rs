//! How attached clients tell the server that they have created a key which it is watching.
//!
//! The arena has a table of places, each with a key's name and the version of its last creation. A
//! key belongs to one cache line of that table. The line's last place stands for any key, and serves
//! those that find the others taken, so a crowded line errs towards saying that a key was created.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use hither_arena::{Arena, LOOKOUT_LINES, LOOKOUTS, Offset, Version};

use crate::{Store, index::Hash};

const PLACES_IN_LINE: u64 = 4;
const FREE: u64 = 0;
const ANY_KEY: u64 = 2;

/// How many watchers each place has. The server keeps this to itself.
#[derive(Debug, Default)]
pub(crate) struct Lookouts(Mutex<BTreeMap<u64, usize>>);

impl Lookouts {
    fn counts(&self) -> MutexGuard<'_, BTreeMap<u64, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A key's name, which is odd, and its line's places.
#[inline(always)]
fn locate(keyspace: usize, hash: Hash) -> (u64, impl Iterator<Item = Offset> + Clone) {
    let line = LOOKOUTS.word((hash.0 >> 8) % LOOKOUT_LINES * 2 * PLACES_IN_LINE);
    (
        (hash.0 ^ ((keyspace as u64) << 1)) | 1,
        (0..PLACES_IN_LINE).map(move |index| line.word(2 * index)),
    )
}

/// For an attached client that is creating a key.
#[inline]
pub(crate) fn note_creation(arena: &Arena, keyspace: usize, hash: Hash, version: Version) {
    let (name, places) = locate(keyspace, hash);
    for place in places {
        if [name, ANY_KEY].contains(&arena.load(place)) {
            arena.hint(place.word(1), version.0);
        }
    }
}

/// One watcher's hold on a place.
#[derive(Debug)]
pub(crate) struct Lookout {
    store: Weak<Store>,
    place: Offset,
}

impl Lookout {
    /// There is no need of one unless clients can attach to `store`.
    pub fn new(store: &Arc<Store>, keyspace: usize, hash: Hash) -> Option<Self> {
        store.file()?;
        let (arena, mut counts) = (&store.arena, store.lookouts.counts());
        let (name, places) = locate(keyspace, hash);
        let mut own = places.clone().take(PLACES_IN_LINE as usize - 1);
        let shared = own.clone().find(|&place| arena.load(place) == name);
        let (place, name) =
            match shared.or_else(|| own.find(|place| !counts.contains_key(&place.0))) {
                Some(place) => (place, name),
                None => (places.last()?, ANY_KEY),
            };
        let count = counts.entry(place.0).or_default();
        if *count == 0 {
            arena.hint(place.word(1), 0);
            arena.hint(place, name);
        }
        *count += 1;
        Some(Self {
            store: Arc::downgrade(store),
            place,
        })
    }

    /// Whether a client may have created the key in `store` after `since`. It may have if the data has
    /// moved, since nobody was looking out in the new arena.
    pub fn may_have_seen(lookout: Option<&Self>, store: &Store, since: Version) -> bool {
        match lookout {
            Some(it) if std::ptr::eq(it.store.as_ptr(), store) => {
                store.arena.load(it.place.word(1)) > since.0
            }
            Some(_) => true,
            None => store.file().is_some(),
        }
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        let Some(store) = self.store.upgrade() else {
            return;
        };
        let mut counts = store.lookouts.counts();
        let left = counts.remove(&self.place.0).map_or(0, |count| count - 1);
        match left {
            0 => store.arena.hint(self.place, FREE),
            _ => drop(counts.insert(self.place.0, left)),
        }
        drop(counts);
        // The last owner of an arena that was left would have to unmap it.
        if store.successor().is_some() {
            crate::dispose(store);
        }
    }
}
