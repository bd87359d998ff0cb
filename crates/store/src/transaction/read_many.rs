//! Reading many keys at once, in three passes so that their cache misses overlap: the buckets, the
//! records, and then the answers. Each key is hashed once, and its bucket is searched once.

use hither_arena::Offset;
use hither_limits::KEY_BYTES;

use super::{Mode, Transaction};
use crate::{
    Entry,
    index::{Directory, Hash, Segment},
    record::Record,
};

const BATCH: usize = 32;

impl Transaction {
    /// Gives `found` what [`Self::get`] would return for each key, in order.
    #[inline(always)]
    pub fn get_many<'k>(
        &mut self,
        mut keys: impl Iterator<Item = &'k [u8]> + Clone,
        mut found: impl FnMut(Option<Entry>),
    ) {
        let is_plain = self.mode == Mode::ReadOnly && self.stamp.is_none();
        if !is_plain || self.directory == Directory::NONE {
            self.prefetch(keys.clone());
            return keys.for_each(|key| found(self.get_apart(key)));
        }
        let mut guesses = [(Hash(0), Segment(0), Offset::NULL); BATCH];
        let count = self.guess_records(keys.clone(), &mut guesses);
        let (moment, mut hits) = (self.moment, 0);
        for (&(.., offset), key) in guesses[..count].iter().zip(&mut keys) {
            let arena = &self.store.arena;
            // The snapshot was taken before the bucket was read, so this was the newest record then.
            if !offset.is_null()
                && let Some(entry) = Record::plain_entry(arena, offset, key, moment.version)
            {
                hits += 1;
                found(Some(entry));
            } else {
                found(self.get_apart(key));
            }
        }
        self.activity.hits += hits;
        self.has_read = true;
        keys.for_each(|key| found(self.get_apart(key)));
    }

    /// Keeps the general case out of the loop above.
    #[inline(never)]
    fn get_apart(&mut self, key: &[u8]) -> Option<Entry> {
        self.get(key)
    }

    /// Finds the likely record of each of the first keys and prefetches it. Returns how many.
    #[inline(always)]
    fn guess_records<'k>(
        &self,
        keys: impl Iterator<Item = &'k [u8]>,
        guesses: &mut [(Hash, Segment, Offset); BATCH],
    ) -> usize {
        let (store, directory, mut count) = (&*self.store, self.directory, 0);
        let arena = &store.arena;
        for ((hash, segment, home), key) in guesses.iter_mut().zip(keys) {
            *hash = store.hash(&key[..key.len().min(KEY_BYTES)]);
            *segment = directory.segment(arena, *hash);
            *home = segment.home_bucket(*hash);
            arena.prefetch(*home);
            count += 1;
        }
        for (hash, segment, place) in &mut guesses[..count] {
            *place = segment
                .guess_from(*place, arena, *hash)
                .unwrap_or(Offset::NULL);
            arena.prefetch(*place);
            arena.prefetch(*place + 48);
        }
        count
    }
}
