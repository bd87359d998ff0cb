//! A position in an arena.

use std::ops::Add;

/// A distance in bytes from the start of an arena. Arithmetic wraps, because an offset may have
/// been read from corrupt memory; the mapping checks it on use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(pub u64);

impl Offset {
    /// No block starts here, so it stands for none.
    pub const NULL: Self = Self(0);
    /// The width of [`Self::pack`]'s result, which bounds an arena at 8 TiB.
    pub const PACKED_BITS: u32 = 40;

    /// Whether this is [`Self::NULL`].
    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The position `index` words further on.
    #[inline]
    pub const fn word(self, index: u64) -> Self {
        Self(self.0.wrapping_add(index.wrapping_mul(8)))
    }

    /// The offset of a block, which is a multiple of 8, in the low bits of a word.
    #[inline]
    pub const fn pack(self) -> u64 {
        (self.0 >> 3) & ((1 << Self::PACKED_BITS) - 1)
    }

    /// The offset packed in the low bits of `word`.
    #[inline]
    pub const fn unpack(word: u64) -> Self {
        Self((word & ((1 << Self::PACKED_BITS) - 1)) << 3)
    }
}

impl Add<usize> for Offset {
    type Output = Self;

    #[inline]
    fn add(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }
}
