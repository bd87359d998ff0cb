//! Copying with stores that go past the caches. An ordinary store first reads the line that it
//! overwrites, which is a third of the traffic of a copy that does not fit them.

use std::ptr;

/// Other threads see the bytes in the same order with later stores as after an ordinary copy.
///
/// # Safety
/// `destination` must be writable for the length of `source`.
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn copy(source: &[u8], destination: *mut u8) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    use crate::layout::LINE_BYTES;

    let head_bytes = destination.align_offset(LINE_BYTES).min(source.len());
    let (lines, tail) = source[head_bytes..].as_chunks::<LINE_BYTES>();
    // SAFETY: the three parts make up the range that the caller has promised, and the lines' part of
    // it is aligned. The fence comes before any other access to it.
    unsafe {
        let mut place = destination.add(head_bytes).cast::<__m128i>();
        for line in lines {
            for word in line.as_chunks::<16>().0 {
                _mm_stream_si128(place, _mm_loadu_si128(word.as_ptr().cast()));
                place = place.add(1);
            }
        }
        _mm_sfence();
        ptr::copy(source.as_ptr(), destination, head_bytes);
        ptr::copy(tail.as_ptr(), place.cast(), tail.len());
    }
}

/// # Safety
/// `destination` must be writable for the length of `source`.
#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn copy(source: &[u8], destination: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { ptr::copy(source.as_ptr(), destination, source.len()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_alignment_and_length_copies_just_its_bytes() {
        let source: Vec<u8> = (1..=200).collect();
        for (start, length) in (0..64).flat_map(|start| (0..200).map(move |it| (start, it))) {
            let (mut streamed, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..length].copy_from_slice(&source[1..][..length]);
            // SAFETY: the array has room for the longest copy at the latest start.
            unsafe { super::copy(&source[1..][..length], streamed[start..].as_mut_ptr()) };
            assert_eq!(streamed, expected, "{length} bytes at {start}");
        }
    }
}
