//! A ring that this process shares with the kernel. One side produces and the other consumes, and
//! each publishes its count with a release store.

use std::{
    io,
    marker::PhantomData,
    os::fd::OwnedFd,
    ptr,
    sync::atomic::{
        AtomicU32,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous, munmap};

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// Memory that is unmapped on drop.
pub struct Mapping {
    pub start: *mut u8,
    pub bytes: usize,
}

// SAFETY: it only owns an address range. Whoever reads or writes there says why that is sound.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn anonymous(bytes: usize) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start =
            unsafe { mmap_anonymous(ptr::null_mut(), bytes, READ_WRITE, MapFlags::PRIVATE) };
        let start = start?.cast();
        Ok(Self { start, bytes })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and every borrow of it has ended.
        let _ = unsafe { munmap(self.start.cast(), self.bytes) };
    }
}

/// Its owner either pushes and publishes, or pops and releases.
pub struct Ring<Entry> {
    mapping: Mapping,
    layout: libc::xdp_ring_offset,
    capacity: u32,
    /// This side's count, which may be ahead of what it has told the kernel.
    own: u32,
    entry: PhantomData<Entry>,
}

impl<Entry: Copy> Ring<Entry> {
    /// # Safety
    /// `socket` must have a ring at `position` with this layout and `capacity` entries of this
    /// type, a power of two, and it must be mapped only once.
    pub unsafe fn map(
        socket: &OwnedFd,
        position: u64,
        layout: libc::xdp_ring_offset,
        capacity: u32,
    ) -> io::Result<Self> {
        let bytes = layout.desc as usize + capacity as usize * size_of::<Entry>();
        let flags = MapFlags::SHARED | MapFlags::POPULATE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { mmap(ptr::null_mut(), bytes, READ_WRITE, flags, socket, position) };
        let start = start?.cast();
        Ok(Self {
            mapping: Mapping { start, bytes },
            layout,
            capacity,
            own: 0,
            entry: PhantomData,
        })
    }

    #[inline]
    fn word(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: the layout's offsets are those of aligned words inside the mapping.
        unsafe { AtomicU32::from_ptr(self.mapping.start.add(offset as usize).cast()) }
    }

    /// The place of the entry that lies so far beyond this side's count.
    #[inline]
    fn place(&self, ahead: u32) -> *mut Entry {
        let index = (self.own.wrapping_add(ahead) & (self.capacity - 1)) as usize;
        let entries = self.mapping.start.wrapping_add(self.layout.desc as usize);
        entries.cast::<Entry>().wrapping_add(index)
    }

    #[inline]
    fn advance(&mut self) -> *mut Entry {
        let place = self.place(0);
        self.own = self.own.wrapping_add(1);
        place
    }

    /// Whether the kernel does nothing about this ring until it gets a system call.
    #[inline]
    pub fn needs_wakeup(&self) -> bool {
        self.word(self.layout.flags).load(Relaxed) & libc::XDP_RING_NEED_WAKEUP != 0
    }

    /// For a producer: the entries that the kernel has yet to take.
    #[inline]
    pub fn untaken(&self) -> u32 {
        (self.own).wrapping_sub(self.word(self.layout.consumer).load(Acquire))
    }

    /// # Safety
    /// The ring must have room.
    #[inline]
    pub unsafe fn push(&mut self, entry: Entry) {
        // SAFETY: the place is inside the ring, and the kernel reads it only once it is published.
        unsafe { self.advance().write(entry) };
    }

    #[inline]
    pub fn publish(&self) {
        self.word(self.layout.producer).store(self.own, Release);
    }

    /// For a consumer: the entries that wait.
    #[inline]
    pub fn available(&self) -> u32 {
        (self.word(self.layout.producer).load(Acquire)).wrapping_sub(self.own)
    }

    /// For a consumer: up to `most` of the entries that wait, which stay in the ring.
    #[inline]
    pub fn peek(&self, most: u32) -> impl Iterator<Item = Entry> {
        // SAFETY: the kernel has published these entries, and none is released while `self` is borrowed.
        (0..self.available().min(most)).map(move |ahead| unsafe { self.place(ahead).read() })
    }

    /// Takes up to `most` entries, and returns how many.
    #[inline]
    pub fn consume(&mut self, most: u32, mut visit: impl FnMut(Entry)) -> u32 {
        let count = self.available().min(most);
        for _ in 0..count {
            // SAFETY: the kernel has published this entry, and leaves it alone until the store below.
            visit(unsafe { self.advance().read() });
        }
        if count > 0 {
            self.word(self.layout.consumer).store(self.own, Release);
        }
        count
    }
}
