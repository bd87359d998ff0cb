//! A score as an item's value: the bits of the double, highest first, without the zero bytes at the
//! end. A small whole number takes two or three bytes.

/// The bytes of a score, of which the first so many count.
#[inline]
pub(crate) fn encode(score: f64) -> ([u8; 8], usize) {
    let bits = score.to_bits();
    (bits.to_be_bytes(), 8 - bits.trailing_zeros() as usize / 8)
}

#[inline(always)]
pub(crate) fn decode(value: &[u8]) -> f64 {
    let bits = value.first_chunk().map_or_else(
        || {
            // Two reads that may overlap take the place of a loop, whose end is hard to predict.
            let (length, ends) = (value.len(), value.first_chunk().zip(value.last_chunk()));
            let at = |index: usize| {
                value
                    .get(index)
                    .map_or(0, |&byte| u64::from(byte) << (56 - 8 * index))
            };
            match ends
                .map(|(&first, &last)| [first, last].map(|it| u64::from(u32::from_be_bytes(it))))
            {
                Some([first, last]) => first << 32 | last << (64 - 8 * length),
                None => at(0) | at(1) | at(2),
            }
        },
        |&bytes| u64::from_be_bytes(bytes),
    );
    f64::from_bits(bits)
}

/// A number that orders as the scores do, with both zeros alike.
#[inline(always)]
pub(crate) fn key(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}
