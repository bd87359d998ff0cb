//! Lookups of many keys, handed to the host in batches so that their cache misses overlap.

use std::mem::MaybeUninit;

use crate::{
    Value,
    abi::{self, Span},
};

/// As many keys as the host looks up at once.
const BATCH: usize = 32;

/// The length of a value and its first `N` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Head<const N: usize> {
    /// The length of the whole value.
    pub length: usize,
    bytes: [u8; N],
}

impl<const N: usize> Head<N> {
    /// The first `N` bytes, unless the value is shorter.
    #[inline]
    pub fn bytes(&self) -> Option<[u8; N]> {
        (self.length >= N).then_some(self.bytes)
    }
}

/// Offers every key to `look_up`, which returns how many of those offered it dealt with.
#[inline]
fn in_batches<'k, K: AsRef<[u8]> + ?Sized + 'k>(
    keys: impl IntoIterator<Item = &'k K>,
    mut look_up: impl FnMut(*const Span, usize) -> usize,
) {
    let mut keys = keys.into_iter();
    let mut spans = [MaybeUninit::uninit(); BATCH];
    loop {
        let mut count = 0;
        for (span, key) in spans.iter_mut().zip(&mut keys) {
            span.write(Span::of(key.as_ref()));
            count += 1;
        }
        let mut done = 0;
        while done < count {
            done += look_up(spans[done].as_ptr(), count - done);
        }
        if count < BATCH {
            return;
        }
    }
}

/// Visits the value of each key in order. It is faster than a `get` of each.
///
/// Keys are looked up ahead of their visits, so a visit may miss what an earlier visit wrote.
#[inline]
pub fn get_each<'k, K: AsRef<[u8]> + ?Sized + 'k>(
    keys: impl IntoIterator<Item = &'k K>,
    mut visit: impl FnMut(Option<Value>),
) {
    let mut values = [MaybeUninit::<i64>::uninit(); BATCH];
    in_batches(keys, |spans, count| {
        // SAFETY: `values` has room for a whole batch.
        let done = unsafe { abi::get_many(spans, count, values.as_mut_ptr().cast()) };
        for value in &values[..done] {
            // SAFETY: The host wrote the first `done`.
            visit(Value::unpack(unsafe { value.assume_init() }));
        }
        done
    });
}

/// Like [`get_each`], but gives each value's length and first `N` bytes. It is the fastest way to
/// read many small records.
#[inline]
pub fn peek_each<'k, const N: usize, K: AsRef<[u8]> + ?Sized + 'k>(
    keys: impl IntoIterator<Item = &'k K>,
    mut visit: impl FnMut(Option<Head<N>>),
) {
    let mut heads = [[0; N]; BATCH];
    let mut lengths = [MaybeUninit::<isize>::uninit(); BATCH];
    in_batches(keys, |spans, count| {
        let (heads_start, lengths_start) = (heads.as_mut_ptr().cast(), lengths.as_mut_ptr().cast());
        // SAFETY: `heads` and `lengths` have room for a whole batch.
        let done = unsafe { abi::get_many_into(spans, count, 0, heads_start, N, lengths_start) };
        for (length, &bytes) in lengths[..done].iter().zip(&heads) {
            // SAFETY: The host wrote the first `done`.
            let length = usize::try_from(unsafe { length.assume_init() }).ok();
            visit(length.map(|length| Head { length, bytes }));
        }
        done
    });
}
