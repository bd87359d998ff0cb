//! The shared mapping, and all the `unsafe` code that touches it.
//!
//! No access leaves the mapping, whatever offset is asked for. Words are atomics. Byte slices are
//! plain memory that the commit protocol keeps still while they are borrowed; a process that breaks
//! the protocol can change their contents but never their bounds, so callers must not assume that
//! bytes which they have checked once (as UTF-8, say) stay that way.

#[cfg(feature = "crash-points")]
pub mod crash_points;
mod glance;
mod lifeline;
mod matching;
mod protection;
mod region;
mod streaming;
mod window;

use std::{
    io,
    num::NonZeroU32,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    ptr,
    sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering},
    time::Duration,
};

use rustix::{
    fs::{self, MemfdFlags, SealFlags},
    mm::{self, Advice, ProtFlags},
    thread::futex,
    time::{ClockId, Timespec, clock_gettime},
};

pub(crate) use self::matching::matching_words;
pub use self::{
    glance::Glance,
    lifeline::Lifeline,
    protection::{Access, Protection},
    window::Canvas,
};
use self::{region::Region, window::Window};
use crate::{
    Offset,
    layout::{HUGE_PAGE_BYTES, LINE_BYTES, PAGE_BYTES},
};

/// With its size fixed, no access to the file can raise `SIGBUS`, and no client can outgrow it.
const SEALS: SealFlags = SealFlags::SHRINK
    .union(SealFlags::GROW)
    .union(SealFlags::SEAL);

pub(crate) struct Mapping {
    /// Writable, and a multiple of the size of a huge page. The library also reads through it, since
    /// going back and forth between two addresses of one cache line is slow.
    region: Region,
    /// Kept outside the file, where no other process can clear it.
    corrupt: AtomicBool,
    /// The bits of the protection key that closes the region, if there is one.
    key_bits: u32,
    /// What a client's application sees.
    window: Option<Window>,
    file: Option<OwnedFd>,
    /// What an access out of range touches instead.
    sink: [AtomicU64; 8],
}

impl Mapping {
    /// Maps a new file of zeros.
    pub fn create(length: usize) -> io::Result<Self> {
        let length = length.next_multiple_of(HUGE_PAGE_BYTES);
        let file = fs::memfd_create("hither", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&file, length as u64)?;
        fs::fcntl_add_seals(&file, SEALS)?;
        let region = Region::map(file.as_fd(), 0, length, ProtFlags::READ | ProtFlags::WRITE)?;
        Ok(Self::new(region, 0, None, file))
    }

    /// Maps a server's file twice: hidden and under the key for the library, read-only for the application.
    pub fn attach(file: OwnedFd) -> io::Result<Self> {
        let length = fs::fstat(&file)?.st_size as usize;
        let is_whole = length > 0 && length.is_multiple_of(HUGE_PAGE_BYTES);
        if !(fs::fcntl_get_seals(&file)?.contains(SEALS) && is_whole) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "the file is not an arena",
            ));
        }
        let (region, window) = (
            Region::hide(file.as_fd(), length)?,
            Window::map(file.as_fd(), length)?,
        );
        let key_bits = protection::protect(&region)?;
        Ok(Self::new(region, key_bits, Some(window), file))
    }

    fn new(region: Region, key_bits: u32, window: Option<Window>, file: OwnedFd) -> Self {
        assert!(region.length >= HUGE_PAGE_BYTES);
        Self {
            region,
            corrupt: AtomicBool::new(false),
            key_bits,
            window,
            file: Some(file),
            sink: Default::default(),
        }
    }

    pub fn file(&self) -> Option<BorrowedFd<'_>> {
        self.file.as_ref().map(AsFd::as_fd)
    }

    pub fn close_file(&mut self) {
        self.file = None;
    }

    /// Whether this process is a child of the client that attached, where any access would fault.
    #[inline(always)]
    pub fn is_inherited(&self) -> bool {
        self.window
            .as_ref()
            .is_some_and(|window| window.fork_mark.is_inherited())
    }

    #[inline(always)]
    pub fn access(&self, open: bool) -> Access {
        Access::set(self.key_bits, open)
    }

    #[inline(always)]
    pub fn exposed(&self, offset: Offset, length: usize) -> &[u8] {
        self.window.as_ref().map_or_else(
            || self.bytes(offset, length),
            |window| window.bytes(offset, length),
        )
    }

    pub fn canvas(&self, offset: Offset, length: usize) -> io::Result<Canvas> {
        match (self.file(), &self.window, self.range(offset, length)) {
            (Some(file), Some(window), Some(_)) => Canvas::map(file, offset, length, window),
            _ => Err(io::ErrorKind::InvalidInput.into()),
        }
    }

    /// Changes a word. All changes go through here, or through `store_in_order`, `write`, `stream` and `zero`.
    #[inline(always)]
    pub fn update<T>(&self, offset: Offset, change: impl FnOnce(&AtomicU64) -> T) -> T {
        let result = change(self.word(offset));
        changed();
        result
    }

    /// Sets words one after another. Finding them all first keeps loads out from between the stores.
    #[inline(always)]
    pub fn store_in_order<const N: usize>(&self, stores: [(Offset, u64); N]) {
        let mut words = [&self.sink[0]; N];
        for (word, (offset, _)) in words.iter_mut().zip(stores) {
            *word = self.word(offset);
        }
        for (word, (_, value)) in words.into_iter().zip(stores) {
            word.store(value, Ordering::Release);
            changed();
        }
    }

    /// Sleeps while the low half of a word is `expected`, until a wake for one of `classes`.
    pub fn futex_wait(&self, offset: Offset, expected: u32, classes: u32, limit: Duration) {
        let until = Timespec::try_from(limit)
            .ok()
            .and_then(|it| clock_gettime(ClockId::Monotonic).checked_add(it));
        if let Some(classes) = NonZeroU32::new(classes) {
            let _ = futex::wait_bitset(
                self.futex(offset),
                futex::Flags::empty(),
                expected,
                until.as_ref(),
                classes,
            );
        }
    }

    pub fn futex_wake(&self, offset: Offset, classes: u32) {
        if let Some(classes) = NonZeroU32::new(classes) {
            let _ = futex::wake_bitset(
                self.futex(offset),
                futex::Flags::empty(),
                i32::MAX as u32,
                classes,
            );
        }
    }

    fn futex(&self, offset: Offset) -> &AtomicU32 {
        const { assert!(cfg!(target_endian = "little")) };
        // SAFETY: this is the aligned low half of a live word, and only the kernel reads it as such.
        unsafe { &*ptr::from_ref(self.word(offset)).cast() }
    }

    /// Knowing its least value, the compiler drops the checks of the header's fixed offsets.
    #[inline(always)]
    pub fn len(&self) -> usize {
        // SAFETY: `new` has checked this, and the length never changes.
        unsafe { std::hint::assert_unchecked(self.region.length >= HUGE_PAGE_BYTES) };
        self.region.length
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
        if offset.0 >= self.len() as u64 {
            return &self.sink()[0];
        }
        // SAFETY: the position is below the length and both are multiples of 8, so the word is
        // aligned and inside the mapping, which lives as long as `self`.
        unsafe {
            self.region
                .start
                .add(offset.0 as usize & !7)
                .cast()
                .as_ref()
        }
    }

    /// The cache line that holds `offset`.
    #[inline(always)]
    pub fn line(&self, offset: Offset) -> &[AtomicU64; 8] {
        if offset.0 >= self.len() as u64 {
            return self.sink();
        }
        let start = offset.0 as usize & !(LINE_BYTES - 1);
        // SAFETY: as in `word`, with multiples of 64.
        unsafe { self.region.start.add(start).cast().as_ref() }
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
            unsafe { ptr::copy(bytes.as_ptr(), start, bytes.len()) };
            changed();
        }
    }

    /// The same past the caches, for a part of something that would not fit them.
    pub fn stream(&self, offset: Offset, bytes: &[u8]) {
        if let Some(start) = self.range(offset, bytes.len()) {
            // SAFETY: the range is inside the mapping.
            unsafe { streaming::copy(bytes, start) };
            changed();
        }
    }

    /// Zeroes a range that no reader can reach yet.
    pub fn zero(&self, offset: Offset, length: usize) {
        if let Some(start) = self.range(offset, length) {
            // SAFETY: the range is inside the mapping.
            unsafe { start.write_bytes(0, length) };
            changed();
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
        if offset.0.saturating_add(length as u64) > self.len() as u64 {
            self.mark_corrupt();
            return None;
        }
        Some(self.region.start.as_ptr().wrapping_add(offset.0 as usize))
    }

    #[cold]
    fn sink(&self) -> &[AtomicU64; 8] {
        self.mark_corrupt();
        &self.sink
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.is_inherited() {
            self.region.disown();
        }
    }
}

#[inline(always)]
fn changed() {
    #[cfg(feature = "crash-points")]
    crash_points::reach();
}
