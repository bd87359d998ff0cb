//! Distinct random positions in constant memory, however many are drawn.
//!
//! A Feistel network with a random key permutes the numbers below a power of four. Feeding a number
//! through until it lands below the length permutes the positions.

/// On fewer bits, so few rounds would visibly favour some orders.
const LEAST_HALF_BITS: u32 = 3;
const ROUNDS: u64 = 8;

/// The positions below a length, in one random order.
pub(super) struct Shuffle {
    length: u64,
    half_bits: u32,
    key: u64,
}

impl Shuffle {
    pub fn new(length: usize) -> Self {
        let bits = usize::BITS - length.leading_zeros();
        Self {
            length: length as u64,
            half_bits: bits.div_ceil(2).max(LEAST_HALF_BITS),
            key: fastrand::u64(..),
        }
    }

    /// The position that comes after `index` others. The index must be below the length.
    pub fn position(&self, index: usize) -> usize {
        let mut number = self.permute(index as u64);
        while number >= self.length {
            number = self.permute(number);
        }
        number as usize
    }

    fn permute(&self, number: u64) -> u64 {
        let mask = (1 << self.half_bits) - 1;
        let (mut left, mut right) = (number >> self.half_bits, number & mask);
        for round in 0..ROUNDS {
            let noise = mix(self.key ^ (round << 32 | right));
            (left, right) = (right, left ^ (noise >> (u64::BITS - self.half_bits)));
        }
        left << self.half_bits | right
    }
}

/// The finalizer of SplitMix64, under which neighbouring numbers give unrelated ones.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn every_position_comes_once() {
        for length in [1, 2, 63, 64, 65, 1000] {
            let shuffle = Shuffle::new(length);
            let mut positions: Vec<_> = (0..length).map(|index| shuffle.position(index)).collect();
            positions.sort_unstable();
            assert!(positions.into_iter().eq(0..length));
        }
    }

    #[test]
    fn every_ordered_pair_is_as_likely_as_any_other() {
        fastrand::seed(1);
        for length in [3, 20] {
            let (pairs, mut seen) = (length * (length - 1), HashMap::<_, usize>::new());
            for _ in 0..pairs * 400 {
                let shuffle = Shuffle::new(length);
                *seen
                    .entry([0, 1].map(|index| shuffle.position(index)))
                    .or_default() += 1;
            }
            assert_eq!(seen.len(), pairs);
            assert!(
                seen.values().all(|count| (310..490).contains(count)),
                "{seen:?}"
            );
        }
    }
}
