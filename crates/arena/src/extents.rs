//! Large values. Each has whole pages to itself, apart from all metadata, and is shared rather than
//! copied.
//!
//! Records hold references, which change under the writer lock. Pins change without it, and keep
//! an extent alive for a reply or while it is filled. An extent with pins but no reference is an
//! orphan, and is freed by a later sweep, so dropping a pin never needs the lock.

use std::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};

use crate::{
    Arena, Offset, OutOfMemory, Step, Urgency, WriterLock,
    layout::{NEXT_ORPHAN, ORPHANS, PAGE_BYTES},
    page_list::{Kind, Page, page_of, page_offset},
    pages::pages_for,
};

/// The counters live in the descriptors of the pages after the first, so there must be enough.
const FEWEST_PAGES: u64 = 3;
const REFERENCES: u64 = 2;
pub(crate) const PINS: u64 = 3;
/// How many bytes have been given a meaning. Only those after them may still be written.
const CLAIMED: u64 = 5;

/// The place of a large value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent(pub Offset);

impl Extent {
    fn page(self) -> Page {
        page_of(self.0)
    }
}

impl Arena {
    pub(crate) fn counter(&self, extent: Extent, counter: u64) -> Offset {
        self.descriptor(extent.page()).word(counter)
    }

    pub(crate) fn references(&self, extent: Extent) -> u64 {
        self.load(self.counter(extent, REFERENCES))
    }

    /// Keeps an extent alive. The caller's snapshot, or another pin, must be keeping it alive now.
    pub fn pin(&self, extent: Extent) {
        self.mapping
            .word(self.counter(extent, PINS))
            .fetch_add(1, Relaxed);
    }

    /// Drops a pin, and says whether a sweep of the orphans may now find something to free.
    pub fn unpin(&self, extent: Extent) -> bool {
        self.mapping
            .word(self.counter(extent, PINS))
            .fetch_sub(1, SeqCst)
            == 1
            && self.has_orphans()
    }

    /// Whether any extent is kept by pins alone, or by nothing.
    #[inline]
    pub fn has_orphans(&self) -> bool {
        self.load(ORPHANS) != 0
    }

    /// Claims the right to write the bytes `from..to`, which succeeds for one caller if the value
    /// ends at `from` and there is room. Readers of the shorter value are not disturbed.
    pub fn claim_tail(&self, extent: Extent, from: usize, to: usize) -> bool {
        let claimed = self.mapping.word(self.counter(extent, CLAIMED));
        to as u64 <= self.tag(extent.page()).pages() * PAGE_BYTES as u64
            && claimed
                .compare_exchange(from as u64, to as u64, AcqRel, Relaxed)
                .is_ok()
    }

    /// Writes into a claimed range of a pinned extent.
    pub fn fill_extent(&self, extent: Extent, position: usize, bytes: &[u8]) {
        self.mapping.write(extent.0 + position, bytes);
    }

    /// Zeroes a claimed range of a pinned extent.
    pub fn zero_extent(&self, extent: Extent, position: usize, length: usize) {
        self.mapping.zero(extent.0 + position, length);
    }

    /// Looks at up to `most` orphans, carrying on from the last sweep, and frees those without pins.
    /// Returns whether it reached the last one.
    pub fn sweep_orphans(&self, lock: &mut WriterLock, most: usize) -> bool {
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
            if self.load(self.counter(Extent(page_offset(page)), PINS)) == 0 {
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
    /// Allocates an orphan with one pin and `length` bytes claimed, which has room to grow to
    /// `capacity`. The caller fills it without the lock.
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

    /// Allocates an orphan without a pin that holds a copy of `bytes`.
    pub fn copy_to_extent(
        &mut self,
        bytes: &[u8],
        urgency: Urgency,
    ) -> Result<Extent, OutOfMemory> {
        let extent = self.allocate_extent(bytes.len(), 0, urgency)?;
        self.arena.fill_extent(extent, 0, bytes);
        self.set(self.arena.counter(extent, PINS), 0);
        Ok(extent)
    }

    pub(crate) fn make_orphan(&mut self, first: Page, pages: u64, kind: Kind) -> Extent {
        let extent = Extent(page_offset(first));
        self.tag_run(first, pages, kind);
        self.set(self.arena.counter(extent, REFERENCES), 0);
        self.set(self.arena.counter(extent, PINS), 1);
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
    pub fn release_extent(&mut self, extent: Extent) {
        self.add(self.arena.counter(extent, REFERENCES), -1);
        match (
            self.arena.references(extent),
            self.arena.load(self.arena.counter(extent, PINS)),
        ) {
            (0, 0) => self.free_extent(extent.page()),
            (0, _) => self.push_page(ORPHANS, extent.page()),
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
