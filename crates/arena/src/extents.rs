//! Large values. Each has whole pages to itself, apart from all metadata, and is shared rather than
//! copied.
//!
//! Records hold references. An extent without one is an orphan: it is being filled, or only pins
//! keep it. A sweep frees it once no pin is left, so dropping a pin never needs the lock.

use std::sync::atomic::{
    AtomicU64,
    Ordering::{AcqRel, Relaxed, SeqCst},
};

use crate::{
    Arena, Offset, OutOfMemory, Pinned, Step, Urgency, WriterLock,
    layout::{NEXT_ORPHAN, ORPHANS, PAGE_BYTES},
    page_list::{Kind, Page, page_of, page_offset},
    pages::pages_for,
};

/// The counters live in the descriptors of the pages after the first, so there must be enough.
const FEWEST_PAGES: u64 = 3;
const REFERENCES: u64 = 2;
/// Zero, or the state of an ephemeral value above the name of its key.
const EPHEMERAL: u64 = 3;
const STATE_SHIFT: u32 = 62;
/// How many bytes have been given a meaning. Only those after them may still be written.
const CLAIMED: u64 = 5;

/// The place of a large value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent(pub Offset);

/// Where a value that goes with its last holder stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ephemeral {
    /// It has holders.
    Held = 1,
    /// A holder that has the writer lock is finding out whether it is the last.
    InDoubt = 2,
    /// Its key has been deleted.
    Gone = 3,
}

impl Extent {
    fn page(self) -> Page {
        page_of(self.0)
    }
}

impl Arena {
    pub(crate) fn counter(&self, extent: Extent, counter: u64) -> Offset {
        self.descriptor(extent.page()).word(counter)
    }

    /// How many records refer to an extent.
    pub fn references(&self, extent: Extent) -> u64 {
        self.load(self.counter(extent, REFERENCES))
    }

    /// The state of an ephemeral value, and the 62 bits that name its key.
    #[inline]
    pub fn ephemeral(&self, extent: Extent) -> Option<(Ephemeral, u64)> {
        let word = self
            .mapping
            .word(self.counter(extent, EPHEMERAL))
            .load(SeqCst);
        let states = [
            None,
            Some(Ephemeral::Held),
            Some(Ephemeral::InDoubt),
            Some(Ephemeral::Gone),
        ];
        Some((
            states[(word >> STATE_SHIFT) as usize]?,
            word % (1 << STATE_SHIFT),
        ))
    }

    /// Sets what [`Self::ephemeral`] returns. A holder pins and then reads the state, and the last
    /// one sets the state and then reads the pins, so one of them sees the other.
    pub fn set_ephemeral(&self, extent: Extent, state: Ephemeral, name: u64) {
        let word = ((state as u64) << STATE_SHIFT) | (name % (1 << STATE_SHIFT));
        self.mapping
            .update(self.counter(extent, EPHEMERAL), |it| it.store(word, SeqCst));
    }

    /// The pages of an extent, in bytes.
    pub fn extent_bytes(&self, extent: Extent) -> usize {
        self.tag(extent.page()).pages() as usize * PAGE_BYTES
    }

    /// Claims the right to write the bytes `from..to`, which succeeds for one caller if the value
    /// ends at `from` and there is room. Readers of the shorter value are not disturbed.
    pub fn claim_tail(&self, extent: Extent, from: usize, to: usize) -> bool {
        let claim =
            |word: &AtomicU64| word.compare_exchange(from as u64, to as u64, AcqRel, Relaxed);
        to <= self.extent_bytes(extent)
            && self.ephemeral(extent).is_none()
            && self
                .mapping
                .update(self.counter(extent, CLAIMED), claim)
                .is_ok()
    }

    /// Writes into a claimed range of a pinned extent.
    pub fn fill_extent(&self, extent: Extent, position: usize, bytes: &[u8]) {
        self.mapping.write(extent.0 + position, bytes);
    }

    /// The same past the caches.
    pub fn stream_to_extent(&self, extent: Extent, position: usize, bytes: &[u8]) {
        self.mapping.stream(extent.0 + position, bytes);
    }

    /// Zeroes a claimed range of a pinned extent.
    pub fn zero_extent(&self, extent: Extent, position: usize, length: usize) {
        self.mapping.zero(extent.0 + position, length);
    }

    /// Returns whether it reached the last orphan.
    pub(crate) fn sweep_extents(
        &self,
        lock: &mut WriterLock,
        pinned: &Pinned,
        most: usize,
    ) -> bool {
        let mut page = match self.page_at(NEXT_ORPHAN) {
            0 => self.page_at(ORPHANS),
            page => page,
        };
        for _ in 0..most {
            if page == 0 {
                break;
            }
            let next = self.next_in_list(page);
            let mut step = self.step(lock);
            step.set(NEXT_ORPHAN, next);
            if !pinned.covers(page_offset(page), 1) {
                step.unlink_page(ORPHANS, page);
                step.free_extent(page);
            }
            step.finish();
            page = next;
        }
        page == 0
    }
}

impl Step<'_> {
    /// Allocates an orphan with `length` bytes claimed, which has room to grow to `capacity`. A caller
    /// that pins it can fill it without the lock.
    pub fn allocate_extent(
        &mut self,
        length: usize,
        capacity: usize,
        urgency: Urgency,
    ) -> Result<Extent, OutOfMemory> {
        let pages = pages_for(capacity.max(length)).max(FEWEST_PAGES);
        let first = self.allocate_pages(pages, urgency)?;
        let extent = self.make_orphan(first, pages, Kind::Extent);
        self.set(self.arena.counter(extent, CLAIMED), length as u64);
        Ok(extent)
    }

    /// Allocates an orphan that holds a copy of `bytes`.
    pub fn copy_to_extent(
        &mut self,
        bytes: &[u8],
        urgency: Urgency,
    ) -> Result<Extent, OutOfMemory> {
        let extent = self.allocate_extent(bytes.len(), 0, urgency)?;
        self.arena.fill_extent(extent, 0, bytes);
        Ok(extent)
    }

    pub(crate) fn make_orphan(&mut self, first: Page, pages: u64, kind: Kind) -> Extent {
        let extent = Extent(page_offset(first));
        self.tag_run(first, pages, kind);
        self.set(self.arena.counter(extent, REFERENCES), 0);
        self.set(self.arena.counter(extent, EPHEMERAL), 0);
        self.push_page(ORPHANS, first);
        extent
    }

    /// Adds a record's reference.
    pub fn share_extent(&mut self, extent: Extent) {
        if self.arena.references(extent) == 0 {
            if self.arena.page_at(NEXT_ORPHAN) == extent.page() {
                self.set(NEXT_ORPHAN, self.arena.next_in_list(extent.page()));
            }
            self.unlink_page(ORPHANS, extent.page());
        }
        self.add(self.arena.counter(extent, REFERENCES), 1);
    }

    /// Drops the reference of a record that no snapshot can reach.
    pub fn release_extent(&mut self, extent: Extent, pinned: &Pinned) {
        self.add(self.arena.counter(extent, REFERENCES), -1);
        match (self.arena.references(extent), pinned.covers(extent.0, 1)) {
            (0, false) => self.free_extent(extent.page()),
            (0, true) => self.push_page(ORPHANS, extent.page()),
            _ => {}
        }
    }

    fn free_extent(&mut self, first: Page) {
        let tag = self.arena.tag(first);
        match tag.kind() {
            Kind::Extent => self.free_pages(first, tag.pages()),
            Kind::Surplus => self.release_pages(first, tag.pages(), Kind::Cold),
            _ => self.arena.mark_corrupt(),
        }
    }
}
