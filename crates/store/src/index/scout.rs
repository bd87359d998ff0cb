//! Going ahead of a lookup, one cache miss at a time, so that the misses of many keys overlap.

use hither_arena::{Arena, Glance, Offset};

use super::{Directory, Hash, Segment, Slot};

/// Guesses where keys lie in one index. It reads no record, so a guess may be another key's.
#[derive(Clone, Copy)]
pub(crate) struct Scout<'a> {
    pub glance: Glance<'a>,
    arena: &'a Arena,
    directory: Directory,
}

impl<'a> Scout<'a> {
    /// There is none for a keyspace that has never been written.
    #[inline(always)]
    pub fn new(arena: &'a Arena, directory: Directory) -> Option<Self> {
        (directory != Directory::NONE).then(|| Self {
            glance: arena.glance(),
            arena,
            directory,
        })
    }

    /// The home bucket of `hash`, which it prefetches.
    #[inline(always)]
    pub fn bucket(self, hash: Hash) -> Offset {
        let segment = self.glance.load(self.directory.entry(hash));
        let bucket = Segment(segment.unwrap_or(0)).home_bucket(hash);
        self.glance.prefetch(bucket);
        bucket
    }

    /// The record that a search for `hash` will most likely end at, given its home bucket.
    #[inline(always)]
    pub fn record(self, hash: Hash, bucket: Offset) -> Option<Offset> {
        match Slot::tag_of(hash).first_namesake(self.glance, bucket) {
            Some(slot) => Some(slot.record()),
            None => record_further(self.arena, self.directory, hash),
        }
    }
}

#[cold]
fn record_further(arena: &Arena, directory: Directory, hash: Hash) -> Option<Offset> {
    let segment = directory.segment(arena, hash);
    segment.search(arena, hash, |_, slot| Some(slot.record()))
}
