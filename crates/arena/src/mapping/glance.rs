//! Reading in a tight loop.
//!
//! After each atomic load the compiler has to read a mapping's address and length again. A copy of
//! the two stays in registers.

use std::{
    marker::PhantomData,
    ptr::NonNull,
    sync::atomic::{AtomicU64, Ordering::Acquire},
};

use super::{Mapping, matching_words};
use crate::{Offset, layout::LINE_BYTES};

/// A read-only look at an arena. What is out of range is `None`, and says nothing of corruption, so
/// an offset may be a mere guess.
#[derive(Clone, Copy)]
pub struct Glance<'a> {
    start: NonNull<u8>,
    length: u64,
    mapping: PhantomData<&'a Mapping>,
}

impl Mapping {
    #[inline(always)]
    pub fn glance(&self) -> Glance<'_> {
        Glance {
            start: self.region.start,
            length: self.len() as u64,
            mapping: PhantomData,
        }
    }
}

impl<'a> Glance<'a> {
    /// The `N` words from `offset` on, which is rounded down to a word.
    #[inline(always)]
    pub fn words<const N: usize>(self, offset: Offset) -> Option<&'a [AtomicU64; N]> {
        const { assert!(N <= LINE_BYTES / 8) };
        let position = offset.0 & !7;
        // SAFETY: the words are aligned and end inside the mapping, which is longer than a line.
        (position <= self.length - 8 * N as u64)
            .then(|| unsafe { self.start.add(position as usize).cast().as_ref() })
    }

    /// The word at `offset`.
    #[inline(always)]
    pub fn load(self, offset: Offset) -> Option<u64> {
        self.words::<1>(offset).map(|[word]| word.load(Acquire))
    }

    /// The first of the eight words at `offset` whose top bits, from `shift` on, are those of
    /// `wanted`. `shift` is at least 32.
    #[inline(always)]
    pub fn first_match(self, offset: Offset, wanted: u64, shift: u32) -> Option<u64> {
        let line = self.words::<8>(offset)?;
        let index = matching_words(line, wanted, shift).trailing_zeros();
        // Without a match this is any word, and a match may have changed since.
        Some(line[index as usize % 8].load(Acquire)).filter(|word| (word ^ wanted) >> shift == 0)
    }

    /// The bytes at `offset`.
    #[inline(always)]
    pub fn bytes(self, offset: Offset, length: usize) -> Option<&'a [u8]> {
        let end = offset.0.checked_add(length as u64)?;
        // SAFETY: the range is inside the mapping, and any bit pattern is a valid `u8`.
        (end <= self.length).then(|| unsafe {
            std::slice::from_raw_parts(self.start.as_ptr().add(offset.0 as usize), length)
        })
    }

    /// Starts to bring the line at `offset` into the cache.
    #[inline(always)]
    pub fn prefetch(self, offset: Offset) {
        let address = self.start.as_ptr().wrapping_add(offset.0 as usize);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint that never faults, whatever the address.
        unsafe {
            std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_beyond_the_end_is_read_or_called_corrupt() {
        let mapping = Mapping::create(1).unwrap();
        let (glance, end) = (mapping.glance(), mapping.len() as u64);
        mapping.write(Offset(end - 8), &u64::MAX.to_le_bytes());
        assert_eq!(glance.load(Offset(end - 1)), Some(u64::MAX));
        assert_eq!(glance.first_match(Offset(end - 64), !0, 32), Some(!0));
        assert_eq!(glance.first_match(Offset(end - 64), 1 << 40, 32), None);
        assert_eq!(glance.bytes(Offset(end - 1), 1), Some(&[255][..]));
        for beyond in [end, end + 8, u64::MAX] {
            assert_eq!(glance.load(Offset(beyond)), None);
            assert_eq!(glance.first_match(Offset(beyond - 56), 0, 32), None);
            assert_eq!(glance.bytes(Offset(beyond - 1), 2), None);
        }
        assert!(!mapping.is_corrupt());
    }
}
