//! Estimates of work, with which commands tell the transaction when it is time to look at the clock.
//!
//! They err on the high side: too high only reads the clock sooner.

use hither_limits::{KIB, collections::MEMBER_BYTES, commands::FLOAT_BYTES};
use hither_resp::Args;
use hither_store::Transaction;

/// Looking at one short word.
pub(crate) const WORD_NS: usize = 30;
/// Finding or writing one short key that is not in the cache.
pub(crate) const KEY_NS: usize = 250;
/// Stepping to the next item of a collection.
pub(crate) const ITEM_NS: usize = 30;
/// Finding or changing one short member of a large collection.
pub(crate) const MEMBER_NS: usize = 500;
/// The most that is copied or hashed between two chances to yield.
pub(crate) const STRIDE_BYTES: usize = 16 * KIB;
/// The most keys whose cache misses the store can overlap.
pub(crate) const PREFETCH_KEYS: usize = 32;

/// Copying `bytes` to memory that may be touched for the first time.
#[inline]
pub(crate) fn copy_ns(bytes: usize) -> usize {
    bytes / 2
}

/// Hashing, comparing and copying a member. The store reads none that is too long to store.
#[inline]
pub(crate) fn member_ns(member: &[u8]) -> usize {
    MEMBER_NS + member.len().min(MEMBER_BYTES)
}

/// Putting a value in a collection. The store paces the copy of a large one by itself.
#[inline]
pub(crate) fn value_ns(value: &[u8]) -> usize {
    MEMBER_NS + copy_ns(value.len().min(STRIDE_BYTES))
}

/// Reading a score.
#[inline]
pub(crate) fn number_ns(text: &[u8]) -> usize {
    WORD_NS + 10 * text.len().min(FLOAT_BYTES)
}

/// Walks over the keys of a request, prefetching them in groups and yielding as needed.
pub(crate) struct KeyWalk<'a> {
    words: Args<'a>,
    step: usize,
    prefetched: usize,
}

impl<'a> KeyWalk<'a> {
    /// Every `step`th of `words` is a key.
    #[inline]
    pub fn new(words: Args<'a>, step: usize) -> Self {
        // A lone key has no miss to overlap with.
        let prefetched = usize::from(words.len() <= step);
        Self {
            words,
            step,
            prefetched,
        }
    }

    /// The next key, with the words that follow it.
    #[inline]
    pub async fn next(&mut self, transaction: &mut Transaction) -> Option<Args<'a>> {
        let key = self.words.get(0)?;
        transaction.pace(KEY_NS + copy_ns(key.len())).await;
        if self.prefetched == 0 {
            self.prefetch(transaction);
        }
        self.prefetched -= 1;
        let words = self.words;
        self.words = words.skip(self.step);
        Some(words)
    }

    fn prefetch(&mut self, transaction: &Transaction) {
        let keys = self.words.iter().step_by(self.step);
        self.prefetched = group_length(keys.clone());
        transaction.prefetch(keys.take(self.prefetched));
    }
}

/// How many of the first `keys` to look up together: at least one, and no more than are quickly hashed.
pub(crate) fn group_length<'a>(keys: impl Iterator<Item = &'a [u8]>) -> usize {
    let mut bytes = 0;
    let group = keys.take(PREFETCH_KEYS).take_while(|key| {
        bytes += key.len();
        bytes <= STRIDE_BYTES
    });
    group.count().max(1)
}
