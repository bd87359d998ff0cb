//! Comparing the eight words of a cache line with one value, without a branch.

use std::sync::atomic::AtomicU64;

/// A bit for each word whose top bits, from `shift` on, are those of `wanted`. `shift` is at least 32.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn matching_words(line: &[AtomicU64; 8], wanted: u64, shift: u32) -> u32 {
    use std::arch::{asm, x86_64::*};

    let (first, second): (__m128i, __m128i);
    // SAFETY: the loads lie within the line, and each byte of them is a relaxed atomic load, which Rust
    // has no other way to write for a vector. Every x86-64 processor has SSE2.
    unsafe {
        asm!(
            "movups {first}, [{line}]",
            "movups {other}, [{line} + 16]",
            "shufps {first}, {other}, 0xdd",
            "movups {second}, [{line} + 32]",
            "movups {other}, [{line} + 48]",
            "shufps {second}, {other}, 0xdd",
            line = in(reg) line,
            first = out(xmm_reg) first,
            second = out(xmm_reg) second,
            other = out(xmm_reg) _,
            options(readonly, nostack, preserves_flags),
        );
        let (count, wanted) = (
            _mm_cvtsi32_si128(shift as i32 - 32),
            _mm_set1_epi32((wanted >> shift) as i32),
        );
        let compare = |tops| _mm_cmpeq_epi32(_mm_srl_epi32(tops, count), wanted);
        let halves = _mm_packs_epi32(compare(first), compare(second));
        _mm_movemask_epi8(_mm_packs_epi16(halves, _mm_setzero_si128())) as u32
    }
}

/// A bit for each word whose top bits, from `shift` on, are those of `wanted`.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn matching_words(line: &[AtomicU64; 8], wanted: u64, shift: u32) -> u32 {
    let matches =
        |word: &AtomicU64| (word.load(std::sync::atomic::Ordering::Acquire) ^ wanted) >> shift == 0;
    line.iter()
        .rev()
        .fold(0, |mask, word| mask * 2 + u32::from(matches(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_has_its_own_bit_and_only_its_top_counts() {
        const WANTED: u64 = 0xfedc_ba98_7654_3210;
        for (mask, shift) in (0..256).flat_map(|mask| [(mask, 32), (mask, 41), (mask, 63)]) {
            let line = std::array::from_fn(|index| match mask >> index & 1 {
                1 => AtomicU64::new(WANTED ^ ((1 << shift) - 1)),
                _ => AtomicU64::new(WANTED ^ (1 << shift)),
            });
            assert_eq!(matching_words(&line, WANTED, shift), mask);
        }
    }
}
