//! The mappings that an attached client hands to its application.

use std::{
    io,
    os::fd::BorrowedFd,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use rustix::mm::{Advice, ProtFlags};

use super::region::Region;
use crate::Offset;

/// Tells the process that made it from any child: the kernel zeroes its page in a `fork`.
pub(super) struct ForkMark(Region);

impl ForkMark {
    pub fn new() -> io::Result<Arc<Self>> {
        let mark = Self(Region::page()?);
        mark.0.advise(Advice::LinuxWipeOnFork)?;
        mark.flag().store(true, Relaxed);
        Ok(Arc::new(mark))
    }

    #[inline(always)]
    pub fn is_inherited(&self) -> bool {
        !self.flag().load(Relaxed)
    }

    #[inline(always)]
    fn flag(&self) -> &AtomicBool {
        // SAFETY: the page is this value's own, and its first byte is only ever 0 or 1.
        unsafe { self.0.start.cast().as_ref() }
    }
}

/// The whole arena, read-only. A child of `fork` inherits it.
pub(super) struct Window {
    region: Region,
    pub fork_mark: Arc<ForkMark>,
}

impl Window {
    pub fn map(file: BorrowedFd<'_>, length: usize) -> io::Result<Self> {
        Ok(Self {
            region: Region::map(file, 0, length, ProtFlags::READ)?,
            fork_mark: ForkMark::new()?,
        })
    }

    #[inline(always)]
    pub fn bytes(&self, offset: Offset, length: usize) -> &[u8] {
        if offset.0.saturating_add(length as u64) > self.region.length as u64 {
            return &[];
        }
        // SAFETY: the range is inside the mapping, which lives as long as `self`.
        unsafe {
            std::slice::from_raw_parts(self.region.start.as_ptr().add(offset.0 as usize), length)
        }
    }
}

/// A writable mapping of one extent's pages and nothing else. A child of `fork` does not get it.
pub struct Canvas {
    region: Region,
    length: usize,
    fork_mark: Arc<ForkMark>,
}

impl Canvas {
    pub(super) fn map(
        file: BorrowedFd<'_>,
        offset: Offset,
        length: usize,
        window: &Window,
    ) -> io::Result<Self> {
        let region = Region::map(
            file,
            offset.0,
            length.max(1),
            ProtFlags::READ | ProtFlags::WRITE,
        )?;
        region.advise(Advice::LinuxDontFork)?;
        // One call is much cheaper than a fault for each page. Kernels before 5.14 lack it.
        if length <= 256 << 20 {
            let _ = region.advise(Advice::LinuxPopulateWrite);
        }
        Ok(Self {
            region,
            length,
            fork_mark: window.fork_mark.clone(),
        })
    }

    /// The bytes, unless this process is a child of the one that mapped them.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the range is mapped in the process that made it, for as long as `self` lives.
        let bytes =
            || unsafe { std::slice::from_raw_parts(self.region.start.as_ptr(), self.length) };
        (!self.fork_mark.is_inherited()).then(bytes)
    }

    /// The same, for writing.
    pub fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: as above, and no record refers to the extent until this mapping is gone.
        let bytes =
            || unsafe { std::slice::from_raw_parts_mut(self.region.start.as_ptr(), self.length) };
        (!self.fork_mark.is_inherited()).then(bytes)
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        if self.fork_mark.is_inherited() {
            self.region.disown();
        }
    }
}
