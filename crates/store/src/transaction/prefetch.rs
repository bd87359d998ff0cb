//! Bringing keys into the cache before they are read, so that their misses overlap. All of it is a hint.

use hither_arena::Offset;
use hither_limits::KEY_BYTES;

use super::Transaction;
use crate::{
    index::{Directory, Hash},
    record::Record,
};

/// About as many cache misses as a core can have in flight.
pub(super) const KEYS: usize = 32;
/// More of 32 records than this would push the first ones out of the nearest cache.
const WHOLE_BYTES: usize = 896;
/// How many requests ahead a record is fetched. Its bucket is fetched twice as early.
const DISTANCE: usize = 6;

/// How far the keys of a batch of requests have been prefetched.
///
/// A core walks only a few page tables at once, and stands still if it is asked for more. So the
/// prefetches are spread among the requests, whose own work then hides them.
#[derive(Default)]
pub struct Lookahead {
    hashes: [Hash; KEYS],
    /// A bit for each request that has a key.
    have_keys: u32,
    buckets: usize,
    records: usize,
}

impl Lookahead {
    /// The most requests in a batch.
    pub const REQUESTS: usize = KEYS;

    /// Prefetches what is due when the request at `index` of `count` is about to run.
    #[inline(always)]
    pub fn advance<'k>(
        &mut self,
        transaction: &Transaction,
        (index, count): (usize, usize),
        key_of: impl Fn(usize) -> Option<&'k [u8]>,
    ) {
        let count = count.min(KEYS);
        if self.records >= count || transaction.directory == Directory::NONE {
            return;
        }
        while self.buckets < count.min(index + 2 * DISTANCE) {
            if let Some(key) = key_of(self.buckets) {
                self.hashes[self.buckets] = transaction.prefetch_bucket(key);
                self.have_keys |= 1 << self.buckets;
            }
            self.buckets += 1;
        }
        while self.records < count.min(index + DISTANCE) {
            if self.have_keys >> self.records & 1 == 1 {
                transaction.prefetch_record(self.hashes[self.records]);
            }
            self.records += 1;
        }
    }

    /// One that has nothing left to do.
    pub fn finished() -> Self {
        Self {
            records: KEYS,
            ..Self::default()
        }
    }
}

impl Transaction {
    /// Prefetches the buckets and then the records of up to 32 keys.
    #[inline]
    pub fn prefetch<'k>(&self, keys: impl IntoIterator<Item = &'k [u8]>) {
        self.prefetch_records(keys, false);
    }

    /// The same, and with `whole` all of each record and not only its start, as a packed collection needs.
    #[inline]
    pub fn prefetch_records<'k>(&self, keys: impl IntoIterator<Item = &'k [u8]>, whole: bool) {
        if self.directory == Directory::NONE {
            return;
        }
        let (mut found, mut count) = ([(Hash(0), None); KEYS], 0);
        for ((hash, _), key) in found.iter_mut().zip(keys) {
            *hash = self.prefetch_bucket(key);
            count += 1;
        }
        for (hash, record) in &mut found[..count] {
            *record = self.prefetch_record(*hash);
        }
        let arena = &self.store.arena;
        for record in found[..count]
            .iter()
            .filter_map(|it| it.1.filter(|_| whole))
        {
            let bytes = Record::at(arena, record).block_bytes().min(WHOLE_BYTES);
            (192..bytes + 48)
                .step_by(64)
                .for_each(|line| arena.prefetch(record + line));
        }
    }

    #[inline(always)]
    fn prefetch_bucket(&self, key: &[u8]) -> Hash {
        let (arena, hash) = (
            &self.store.arena,
            self.store.hash(&key[..key.len().min(KEY_BYTES)]),
        );
        arena.prefetch(self.directory.segment(arena, hash).home_bucket(hash));
        hash
    }

    #[inline(always)]
    fn prefetch_record(&self, hash: Hash) -> Option<Offset> {
        let arena = &self.store.arena;
        let record = self.directory.segment(arena, hash).guess(arena, hash)?;
        [0, 64, 128]
            .into_iter()
            .for_each(|line| arena.prefetch(record + line));
        Some(record)
    }
}
