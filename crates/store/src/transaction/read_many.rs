//! Reading many keys at once, in three passes so that their cache misses overlap: the buckets, the
//! records, and then the answers. Each key is hashed once, and its bucket is searched once.

use hither_arena::Offset;

use super::{Mode, Transaction, prefetch::KEYS};
use crate::{
    Entry, Store,
    index::{Hash, Scout},
    record::Record,
};

/// The guess for a key that seems to be absent. It is beyond the end of any arena.
const NOWHERE: Offset = Offset(1 << 62);

impl Transaction {
    /// Gives `found` what [`Self::get`] would return for each key, in order.
    #[inline(always)]
    pub fn get_many<'k>(
        &mut self,
        mut keys: impl Iterator<Item = &'k [u8]> + Clone,
        mut found: impl FnMut(Option<Entry>),
    ) {
        let is_plain = self.mode == Mode::ReadOnly && self.stamp.is_none();
        let mut records = [Offset::NULL; KEYS];
        let count = match self.scout().filter(|_| is_plain) {
            Some(scout) => guess_records(&self.store, scout, keys.clone(), &mut records),
            None => {
                self.prefetch(keys.clone());
                0
            }
        };
        let (mut guesses, version) = (records[..count].iter(), self.moment.version);
        self.activity.hits += count as u64;
        self.has_read |= count > 0;
        'plain: loop {
            let glance = self.store.arena.glance();
            let odd_key = loop {
                let Some((&record, key)) = guesses.next().and_then(|it| Some((it, keys.next()?)))
                else {
                    break 'plain;
                };
                // The snapshot was taken before the bucket was read, so this was the newest record then.
                match Record::plain_entry(glance, record, key, version) {
                    Some(entry) => found(Some(entry)),
                    None => break key,
                }
            };
            self.activity.hits -= 1;
            found(self.get_apart(odd_key));
        }
        for key in keys {
            found(self.get_apart(key));
        }
    }

    /// Keeps the general case out of the loop above.
    #[inline(never)]
    fn get_apart(&mut self, key: &[u8]) -> Option<Entry> {
        self.get(key)
    }
}

/// Finds the likely record of each of the first keys and prefetches its start. Returns how many.
#[inline(always)]
fn guess_records<'k>(
    store: &Store,
    scout: Scout<'_>,
    keys: impl Iterator<Item = &'k [u8]>,
    places: &mut [Offset; KEYS],
) -> usize {
    let (mut hashes, mut count) = ([Hash(0); KEYS], 0);
    for key in keys.take(KEYS) {
        hashes[count] = store.hash_any_key(key);
        places[count] = scout.bucket(hashes[count]);
        count += 1;
    }
    for (place, &hash) in places[..count].iter_mut().zip(&hashes) {
        *place = scout.record(hash, *place).unwrap_or(NOWHERE);
        scout.glance.prefetch(*place);
        scout.glance.prefetch(*place + 48);
    }
    count
}
