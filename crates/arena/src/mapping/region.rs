//! A range of this process's address space, unmapped on drop.

use std::{
    io,
    os::fd::BorrowedFd,
    ptr::{self, NonNull},
};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::layout::HUGE_PAGE_BYTES;

/// What a hidden mapping has on either side, so that a stray write that runs on ends in a fault.
const GUARD_BYTES: usize = 1 << 30;

pub(super) struct Region {
    pub start: NonNull<u8>,
    pub length: usize,
    /// The reservation around it.
    span: (NonNull<u8>, usize),
}

// SAFETY: a mapping belongs to no thread, and this type never touches the contents.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    /// Maps part of `file` so that its huge pages are aligned in memory too.
    pub fn map(
        file: BorrowedFd<'_>,
        offset: u64,
        length: usize,
        access: ProtFlags,
    ) -> io::Result<Self> {
        Self::place(ptr::null_mut(), 0, file, offset, length, access)
    }

    /// Maps `file` for writing at a random address between guards, and keeps it from children.
    pub fn hide(file: BorrowedFd<'_>, length: usize) -> io::Result<Self> {
        let mut random = [0; 8];
        rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
        // Far from the program, its heap and its libraries. The kernel chooses if this is taken.
        let wish = (1 << 44)
            + usize::from_le_bytes(random) % (1 << 45) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let region = Self::place(
            ptr::without_provenance_mut(wish),
            GUARD_BYTES,
            file,
            0,
            length,
            access,
        )?;
        region.advise(Advice::LinuxDontFork).map(|()| region)
    }

    /// A private page of zeros.
    pub fn page() -> io::Result<Self> {
        let (length, access) = (
            rustix::param::page_size(),
            ProtFlags::READ | ProtFlags::WRITE,
        );
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = non_null(unsafe {
            mm::mmap_anonymous(ptr::null_mut(), length, access, MapFlags::PRIVATE)
        }?)?;
        Ok(Self {
            start,
            length,
            span: (start, length),
        })
    }

    fn place(
        wish: *mut u8,
        guard: usize,
        file: BorrowedFd<'_>,
        offset: u64,
        length: usize,
        access: ProtFlags,
    ) -> io::Result<Self> {
        let span_bytes = length + HUGE_PAGE_BYTES + 2 * guard;
        let reserve = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: without `FIXED` the address is only a wish, so nothing is replaced.
        let span = non_null(unsafe {
            mm::mmap_anonymous(wish.cast(), span_bytes, ProtFlags::empty(), reserve)
        }?)?;
        let before = guard + (offset as usize).wrapping_sub(span.addr().get()) % HUGE_PAGE_BYTES;
        // SAFETY: `before + length` is at most the reservation's length.
        let start = unsafe { span.add(before) };
        let mut region = Self {
            start,
            length,
            span: (span, span_bytes),
        };
        // SAFETY: this replaces only part of the reservation that was just made.
        unsafe {
            mm::mmap(
                start.as_ptr().cast(),
                length,
                access,
                MapFlags::SHARED | MapFlags::FIXED,
                file,
                offset,
            )
        }?;
        if guard == 0 {
            region.trim(before);
        }
        // A core dump would read, and so allocate, every hole of the file.
        region.advise(Advice::LinuxDontDump).map(|()| region)
    }

    /// Gives back the reservation on both sides, each of which counts against the limit on mappings.
    fn trim(&mut self, before: usize) {
        let mapped = self.length.next_multiple_of(rustix::param::page_size());
        let after = (self.span.1 - before).saturating_sub(mapped);
        // SAFETY: both ranges are parts of the reservation outside the mapping. An empty one fails.
        unsafe {
            let _ = mm::munmap(self.span.0.as_ptr().cast(), before);
            let _ = mm::munmap(self.start.as_ptr().wrapping_add(mapped).cast(), after);
        }
        self.span = (self.start, self.length);
    }

    /// Gives advice that changes no contents in this process.
    pub fn advise(&self, advice: Advice) -> io::Result<()> {
        // SAFETY: the range is this region's own.
        Ok(unsafe { mm::madvise(self.start.as_ptr().cast(), self.length, advice) }?)
    }

    /// For a child that did not inherit the mapping: its addresses may be someone else's by now.
    pub fn disown(&mut self) {
        self.span.1 = 0;
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.span.1 > 0 {
            // SAFETY: the range is this region's own, and nothing borrows from it any more.
            let _ = unsafe { mm::munmap(self.span.0.as_ptr().cast(), self.span.1) };
        }
    }
}

fn non_null(address: *mut std::ffi::c_void) -> io::Result<NonNull<u8>> {
    NonNull::new(address.cast()).ok_or(io::ErrorKind::AddrNotAvailable.into())
}
