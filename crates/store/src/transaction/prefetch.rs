//! Bringing keys into the cache before they are read, so that their misses overlap. All of it is a hint.

use hither_arena::Offset;

use super::Transaction;
use crate::{
    index::{Hash, Scout},
    record::Record,
};

/// About as many cache misses as a core can have in flight.
pub(super) const KEYS: usize = 32;
/// How much of a record is fetched before its length is known.
const START_BYTES: usize = 160;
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
    /// The hash of each key, and its home bucket.
    homes: [(Hash, Offset); KEYS],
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
        let Some(scout) = transaction.scout().filter(|_| self.records < count) else {
            return;
        };
        while self.buckets < count.min(index + 2 * DISTANCE) {
            if let Some(key) = key_of(self.buckets) {
                let hash = transaction.store.hash_any_key(key);
                self.homes[self.buckets] = (hash, scout.bucket(hash));
                self.have_keys |= 1 << self.buckets;
            }
            self.buckets += 1;
        }
        while self.records < count.min(index + DISTANCE) {
            if self.have_keys >> self.records & 1 == 1 {
                prefetch_record(scout, self.homes[self.records]);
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
        let Some(scout) = self.scout() else {
            return;
        };
        let (mut places, mut count) = ([(Hash(0), Offset::NULL); KEYS], 0);
        for (place, key) in places.iter_mut().zip(keys) {
            let hash = self.store.hash_any_key(key);
            (*place, count) = ((hash, scout.bucket(hash)), count + 1);
        }
        for place in &mut places[..count] {
            place.1 = prefetch_record(scout, *place).unwrap_or(Offset::NULL);
        }
        let records = places[..count].iter().map(|place| place.1);
        for record in records.filter(|record| whole && !record.is_null()) {
            let bytes = Record::at(&self.store.arena, record).block_bytes();
            (192..bytes.min(WHOLE_BYTES) + 56)
                .step_by(64)
                .for_each(|line| scout.glance.prefetch(record + line));
        }
    }

    #[inline(always)]
    pub(super) fn scout(&self) -> Option<Scout<'_>> {
        Scout::new(&self.store.arena, self.directory)
    }
}

#[inline(always)]
fn prefetch_record(scout: Scout<'_>, (hash, bucket): (Hash, Offset)) -> Option<Offset> {
    let record = scout.record(hash, bucket)?;
    for line in [0, 64, 128, START_BYTES - 1] {
        scout.glance.prefetch(record + line);
    }
    Some(record)
}
