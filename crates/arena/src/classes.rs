//! The sizes of small blocks: steps of 8 bytes up to 256 and of 16 up to 1 KiB, then sizes that divide
//! a slab well.

use crate::layout::PAGE_BYTES;

/// Anything larger takes whole pages.
pub const LARGEST_BLOCK_BYTES: usize = 8192;
const SMALLEST_BLOCK_BYTES: usize = 32;
const LARGEST_SLAB_BYTES: usize = 8 * PAGE_BYTES;
pub(crate) const CLASSES: usize = 102;

const fn size_after(bytes: usize) -> usize {
    if bytes < 256 {
        return bytes + 8;
    }
    if bytes < 1024 {
        return bytes + 16;
    }
    let blocks = LARGEST_SLAB_BYTES / (bytes + 64);
    LARGEST_SLAB_BYTES / blocks / 64 * 64
}

const SIZES: [u16; CLASSES] = {
    let mut sizes = [SMALLEST_BLOCK_BYTES as u16; CLASSES];
    let mut class = 1;
    while class < CLASSES {
        sizes[class] = size_after(sizes[class - 1] as usize) as u16;
        class += 1;
    }
    assert!(sizes[CLASSES - 1] as usize == LARGEST_BLOCK_BYTES);
    sizes
};

/// The pages and the blocks of a slab. Few blocks keep a small tenant small, but little may be left over at
/// the end. The pages are a power of two, so that a larger slab that is freed leaves no useless remainder.
static SLABS: [(u8, u8); CLASSES] = {
    let mut slabs = [(0, 0); CLASSES];
    let mut class = 0;
    while class < CLASSES {
        let block_bytes = SIZES[class] as usize;
        let mut bytes = PAGE_BYTES;
        while (bytes < LARGEST_SLAB_BYTES && bytes < 24 * block_bytes)
            || (bytes < LARGEST_SLAB_BYTES / 2 && bytes % block_bytes > bytes / 64)
        {
            bytes *= 2;
        }
        assert!(bytes / block_bytes <= u8::MAX as usize);
        slabs[class] = ((bytes / PAGE_BYTES) as u8, (bytes / block_bytes) as u8);
        class += 1;
    }
    slabs
};

/// The class for each size in units of 8 bytes.
static BY_SIZE: [u8; LARGEST_BLOCK_BYTES / 8 + 1] = {
    let mut classes = [0; LARGEST_BLOCK_BYTES / 8 + 1];
    let mut units = 1;
    while units < classes.len() {
        let below = classes[units - 1];
        classes[units] = below + (units * 8 > SIZES[below as usize] as usize) as u8;
        units += 1;
    }
    classes
};

/// The bytes that an allocation of `bytes` really has.
pub fn rounded_bytes(bytes: usize) -> usize {
    Class::of(bytes).map_or_else(|| bytes.next_multiple_of(PAGE_BYTES), Class::block_bytes)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(u8);

impl Class {
    #[inline]
    pub fn of(bytes: usize) -> Option<Self> {
        BY_SIZE.get(bytes.div_ceil(8)).copied().map(Self)
    }

    pub fn from_index(index: u64) -> Option<Self> {
        (index < CLASSES as u64).then_some(Self(index as u8))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..CLASSES as u8).map(Self)
    }

    #[inline]
    pub fn index(self) -> u64 {
        self.0.into()
    }

    #[inline]
    pub fn block_bytes(self) -> usize {
        SIZES[usize::from(self.0)].into()
    }

    pub fn slab_pages(self) -> u64 {
        SLABS[usize::from(self.0)].0.into()
    }

    pub fn slab_blocks(self) -> u64 {
        SLABS[usize::from(self.0)].1.into()
    }
}
