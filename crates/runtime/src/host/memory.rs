//! A guest's linear memory. Every range that a guest names is checked here.

use std::{ops::Range, ptr::NonNull};

use hither_limits::{KIB, functions::FUNCTION_TEXT_BYTES};

use super::PIECE_BYTES;
use crate::Failure;

const PAGE_BYTES: usize = 4 * KIB;
/// Memory below this is left to fault when the guest touches it, so small guests stay small.
const LAZY_BYTES: usize = 512 * KIB;
/// A pointer and a length in the guest's memory.
pub const SPAN_BYTES: usize = 8;

const OUTSIDE: Failure = Failure::Misuse("passed a range that is outside its memory");

/// Where one of the guest's spans says that its bytes lie.
#[inline(always)]
pub fn span_range(span: [u8; SPAN_BYTES]) -> Range<usize> {
    let span = u64::from_le_bytes(span);
    let start = span as u32 as usize;
    start..start + (span >> 32) as usize
}

/// Keeping the address halves the cost of a host call, against asking Wasmtime each time.
pub struct Memory {
    base: NonNull<u8>,
    length: usize,
    /// The length when new pages were last touched.
    touched: usize,
}

// SAFETY: It stands for memory that its store owns, and lends it out only through `self`.
unsafe impl Send for Memory {}
// SAFETY: As above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn empty() -> Self {
        Self {
            base: NonNull::dangling(),
            length: 0,
            touched: 0,
        }
    }

    /// # Safety
    /// From now on, whenever this value is read or written through, the guest must not be running,
    /// and `length` bytes at `base` must be its memory.
    pub unsafe fn set(&mut self, base: NonNull<u8>, length: usize) {
        (self.base, self.length) = (base, length);
    }

    /// # Safety
    /// As for [`Self::set`], with the same base.
    pub unsafe fn set_length(&mut self, length: usize) {
        self.length = length;
    }

    pub fn length(&self) -> usize {
        self.length
    }

    #[inline]
    pub fn all(&self) -> &[u8] {
        // SAFETY: Promised to `set`.
        unsafe { std::slice::from_raw_parts(self.base.as_ptr(), self.length) }
    }

    #[inline]
    pub fn all_mut(&mut self) -> &mut [u8] {
        // SAFETY: Promised to `set`.
        unsafe { std::slice::from_raw_parts_mut(self.base.as_ptr(), self.length) }
    }

    /// The range of `count` items at `start`. An empty range may start anywhere.
    #[inline]
    pub fn array(
        &self,
        start: u32,
        count: u32,
        item_bytes: usize,
    ) -> Result<Range<usize>, Failure> {
        let range = start as usize..start as usize + count as usize * item_bytes;
        match range.end <= self.length {
            true => Ok(range),
            false if range.is_empty() => Ok(0..0),
            false => Err(OUTSIDE),
        }
    }

    #[inline]
    pub fn range(&self, start: u32, length: u32) -> Result<Range<usize>, Failure> {
        self.array(start, length, 1)
    }

    #[inline]
    pub fn bytes(&self, start: u32, length: u32) -> Result<&[u8], Failure> {
        Ok(&self.all()[self.range(start, length)?])
    }

    /// Copies into a range that has been checked. For a number or two, calling `memcpy` would cost more
    /// than the copy.
    #[inline(always)]
    pub fn write(&mut self, start: usize, bytes: &[u8]) {
        #[inline(always)]
        fn copy_ends<const N: usize>(to: &mut [u8], from: &[u8]) {
            let last = from.len() - N;
            to[..N].copy_from_slice(&from[..N]);
            to[last..][..N].copy_from_slice(&from[last..][..N]);
        }
        let destination = &mut self.all_mut()[start..][..bytes.len()];
        match bytes.len() {
            1..4 => [0, bytes.len() / 2, bytes.len() - 1]
                .into_iter()
                .for_each(|it| destination[it] = bytes[it]),
            4..8 => copy_ends::<4>(destination, bytes),
            8..=16 => copy_ends::<8>(destination, bytes),
            _ => destination.copy_from_slice(bytes),
        }
    }

    /// The range that one of the guest's spans points to.
    #[inline]
    pub fn span(&self, span: [u8; SPAN_BYTES]) -> Result<Range<usize>, Failure> {
        let range = span_range(span);
        self.range(range.start as u32, range.len() as u32)
    }

    /// The text of an error or a panic, cut short and made UTF-8 where need be.
    pub fn message(&self, start: u32, length: u32) -> Result<String, Failure> {
        let text = self.bytes(start, length.min(FUNCTION_TEXT_BYTES as u32))?;
        Ok(String::from_utf8_lossy(text).into_owned())
    }

    pub fn has_grown(&self) -> bool {
        self.touched < self.length
    }

    /// Faults in a few new pages, and returns whether any are left. A guest could otherwise take
    /// thousands of faults, at a microsecond each, on one tank of fuel.
    pub fn touch_new_pages(&mut self) -> bool {
        let start = self.touched.max(LAZY_BYTES).min(self.length);
        let end = self.length.min(start + PIECE_BYTES);
        for byte in self.all_mut()[start..end].iter_mut().step_by(PAGE_BYTES) {
            // SAFETY: The pointer comes from a reference.
            unsafe { std::ptr::write_volatile(byte, *byte) };
        }
        self.touched = end;
        self.has_grown()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_of_any_length_changes_its_range_and_no_more() {
        for length in 0..20 {
            let (mut bytes, mut memory) = ([0; 24], Memory::empty());
            let source = Vec::from_iter(1..=length);
            // SAFETY: `bytes` is not used again until `memory` has been.
            unsafe { memory.set(NonNull::from(&mut bytes).cast(), 24) };
            memory.write(2, &source);
            assert_eq!(
                bytes[..],
                [&[0; 2], &source[..], &[0; 22][source.len()..]].concat()
            );
        }
    }
}
