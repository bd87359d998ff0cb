//! The shared mapping, and all the `unsafe` code that touches it.
//!
//! No access leaves the mapping, whatever offset is asked for. Words are atomics. Byte slices are
//! plain memory that the commit protocol keeps still while they are borrowed; a process that breaks
//! the protocol can change their contents but never their bounds, so callers must not assume that
//! bytes which they have checked once (as UTF-8, say) stay that way.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
    ptr::{self, NonNull},
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
};

use rustix::{
    fs::{self, MemfdFlags, SealFlags},
    mm::{self, Advice, MapFlags, ProtFlags},
};

use crate::{
    Offset,
    layout::{HUGE_PAGE_BYTES, LINE_BYTES, PAGE_BYTES},
};

pub(crate) struct Mapping {
    base: NonNull<u8>,
    /// A multiple of the size of a huge page.
    length: usize,
    /// Kept outside the file, where no other process can clear it.
    corrupt: AtomicBool,
    /// What an access out of range touches instead.
    sink: [AtomicU64; 8],
}

// SAFETY: the mapping belongs to no thread, and every method is written for concurrent use.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Maps a new file of zeros, whose size is sealed so that no access can raise `SIGBUS`.
    pub fn create(length: usize) -> io::Result<Self> {
        let length = length.next_multiple_of(HUGE_PAGE_BYTES);
        let file = fs::memfd_create("hither", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&file, length as u64)?;
        fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok(Self {
            base: map_aligned(&file, length)?,
            length,
            corrupt: AtomicBool::new(false),
            sink: Default::default(),
        })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline]
    pub fn is_corrupt(&self) -> bool {
        self.corrupt.load(Ordering::Relaxed)
    }

    #[cold]
    pub fn mark_corrupt(&self) {
        self.corrupt.store(true, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn word(&self, offset: Offset) -> &AtomicU64 {
        if offset.0 >= self.length as u64 {
            return &self.sink()[0];
        }
        // SAFETY: the position is below the length and both are multiples of 8, so the word is
        // aligned and inside the mapping, which lives as long as `self`.
        unsafe { self.base.add(offset.0 as usize & !7).cast().as_ref() }
    }

    /// The cache line that holds `offset`.
    #[inline(always)]
    pub fn line(&self, offset: Offset) -> &[AtomicU64; 8] {
        if offset.0 >= self.length as u64 {
            return self.sink();
        }
        let start = offset.0 as usize & !(LINE_BYTES - 1);
        // SAFETY: as in `word`, with multiples of 64.
        unsafe { self.base.add(start).cast().as_ref() }
    }

    #[inline(always)]
    pub fn bytes(&self, offset: Offset, length: usize) -> &[u8] {
        match self.range(offset, length) {
            // SAFETY: the range is inside the mapping, and any bit pattern is a valid `u8`.
            Some(start) => unsafe { std::slice::from_raw_parts(start, length) },
            None => &[],
        }
    }

    /// Writes to a range that no reader can reach yet.
    #[inline(always)]
    pub fn write(&self, offset: Offset, bytes: &[u8]) {
        if let Some(start) = self.range(offset, bytes.len()) {
            // SAFETY: the range is inside the mapping, and `copy` allows the two to overlap.
            unsafe { ptr::copy(bytes.as_ptr(), start, bytes.len()) }
        }
    }

    /// Zeroes a range that no reader can reach yet.
    pub fn zero(&self, offset: Offset, length: usize) {
        if let Some(start) = self.range(offset, length) {
            // SAFETY: the range is inside the mapping.
            unsafe { start.write_bytes(0, length) }
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, offset: Offset) {
        let address = self.base.as_ptr().wrapping_add(offset.0 as usize);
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

    /// Gives the pages of a free range back to the kernel. They read as zeros afterwards.
    pub fn punch(&self, offset: Offset, length: usize) -> io::Result<()> {
        let start = self
            .range(offset, length)
            .ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: the range is inside the mapping and stays mapped; only its contents change.
        Ok(unsafe { mm::madvise(start.cast(), length, Advice::LinuxRemove) }?)
    }

    /// Backs an aligned range with one huge page, keeping its contents.
    pub fn collapse(&self, offset: Offset) -> io::Result<()> {
        /// `MADV_COLLAPSE`, which Linux has had since 6.1.
        const COLLAPSE: libc::c_int = 25;
        let start = self
            .range(offset, HUGE_PAGE_BYTES)
            .ok_or(io::ErrorKind::InvalidInput)?;
        // The kernel refuses a range without any page, and reading a hole makes one.
        std::hint::black_box(self.word(offset).load(Ordering::Relaxed));
        // SAFETY: the range is inside the mapping, and this advice changes no contents.
        match unsafe { libc::madvise(start.cast(), HUGE_PAGE_BYTES, COLLAPSE) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// How many small pages of the huge page at `offset` have memory behind them.
    pub fn resident_pages(&self, offset: Offset) -> usize {
        let mut pages = [0u8; HUGE_PAGE_BYTES / PAGE_BYTES];
        if let Some(start) = self.range(offset, HUGE_PAGE_BYTES) {
            // SAFETY: the range is mapped, and `pages` has a byte for each page of 4 KiB or more.
            unsafe { libc::mincore(start.cast(), HUGE_PAGE_BYTES, pages.as_mut_ptr()) };
        }
        pages.iter().filter(|&&page| page & 1 == 1).count()
    }

    #[inline(always)]
    fn range(&self, offset: Offset, length: usize) -> Option<*mut u8> {
        if offset.0.saturating_add(length as u64) > self.length as u64 {
            self.mark_corrupt();
            return None;
        }
        Some(self.base.as_ptr().wrapping_add(offset.0 as usize))
    }

    #[cold]
    fn sink(&self) -> &[AtomicU64; 8] {
        self.mark_corrupt();
        &self.sink
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `create` mapped, and nothing borrows from it any more.
        let _ = unsafe { mm::munmap(self.base.as_ptr().cast(), self.length) };
    }
}

/// Maps `file` at a multiple of the huge page size, without which it cannot get huge pages.
fn map_aligned(file: &OwnedFd, length: usize) -> io::Result<NonNull<u8>> {
    let span = length + HUGE_PAGE_BYTES;
    let reserve = MapFlags::PRIVATE | MapFlags::NORESERVE;
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the kernel chooses the reservation's address, and every later call stays inside it.
    unsafe {
        let start = mm::mmap_anonymous(ptr::null_mut(), span, ProtFlags::empty(), reserve)?;
        let before = start.addr().next_multiple_of(HUGE_PAGE_BYTES) - start.addr();
        let base = start.byte_add(before);
        let shared = MapFlags::SHARED | MapFlags::FIXED;
        if let Err(error) = mm::mmap(base, length, access, shared, file.as_fd(), 0) {
            let _ = mm::munmap(start, span);
            return Err(error.into());
        }
        if before > 0 {
            let _ = mm::munmap(start, before);
        }
        let _ = mm::munmap(base.byte_add(length), HUGE_PAGE_BYTES - before);
        // A core dump would read, and so allocate, every hole of the file.
        let _ = mm::madvise(base, length, Advice::LinuxDontDump);
        NonNull::new(base.cast()).ok_or(io::ErrorKind::AddrNotAvailable.into())
    }
}
