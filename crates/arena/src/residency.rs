//! What memory stands behind the file: giving it back, making it huge, and moving to a larger file.
//!
//! The calls that take long are apart from those that need the lock, so that a worker can hand
//! them to another thread.

use std::ops::Range;

use crate::{
    Arena, Extent, Offset, PinSlot, WriterLock,
    layout::{
        ARMED, COLD_TAKES, DESCRIPTOR_BYTES, FIRST_PAGE, GATE, HUGE_PAGE_BYTES, LOCK, PAGE_BYTES,
        PINS_EVER_USED, PINS_USED, READERS, READERS_USED, RETIRED, TOP,
    },
    page_list::{Kind, Page, page_offset},
};

/// Shorter runs are not worth a system call, and longer ones are taken a part at a time.
const SURPLUS_PAGES: Range<u64> = 16..16 * 1024;
/// Below this size huge pages would cost more memory than they save time.
pub const HUGE_ARENA_BYTES: usize = 16 << 20;
const PAGES_PER_HUGE_PAGE: u64 = (HUGE_PAGE_BYTES / PAGE_BYTES) as u64;

/// A free run that is set aside to go back to the kernel.
#[derive(Debug)]
#[must_use = "the pages cannot be used until `give_back`"]
pub struct Surplus {
    extent: Extent,
    bytes: usize,
    pin: PinSlot,
}

/// Which parts of one arena are known to have huge pages.
#[derive(Debug, Default)]
pub struct HugePages {
    collapsed: Vec<bool>,
    /// The end of what was made resident ahead of use.
    ahead: usize,
    cold_takes: u64,
}

impl Arena {
    /// Sets aside one of the longest warm runs, if any is long enough.
    pub fn take_surplus(&self, lock: &mut WriterLock) -> Option<Surplus> {
        let run = self.longest_free(Kind::Warm)?;
        if self.tag(run).pages() < SURPLUS_PAGES.start {
            return None;
        }
        let mut step = self.step(lock);
        let length = step.unlist(run, Kind::Warm);
        let kept = match length > SURPLUS_PAGES.end + SURPLUS_PAGES.start {
            true => length - SURPLUS_PAGES.end,
            false => 0,
        };
        if kept > 0 {
            step.enlist(run, kept, Kind::Warm);
        }
        let extent = step.make_orphan(run + kept, length - kept, Kind::Surplus);
        let pin = self.pin(extent.0, true)?;
        step.finish();
        let bytes = (length - kept) as usize * PAGE_BYTES;
        Some(Surplus { extent, bytes, pin })
    }

    /// Gives a run back to the kernel, which may take milliseconds. The next sweep of the orphans
    /// makes it available again.
    pub fn give_back(&self, Surplus { extent, bytes, pin }: Surplus, huge: &mut HugePages) {
        let start = extent.0.0 as usize;
        // The memory that was made ready above the top goes too, once the top is coming down.
        let at_top = extent.0 + bytes == page_offset(self.page_at(TOP));
        let _ = self.mapping.punch(extent.0, bytes);
        let end = (start + bytes).div_ceil(HUGE_PAGE_BYTES);
        let split = huge
            .collapsed
            .iter_mut()
            .take(end)
            .skip(start / HUGE_PAGE_BYTES);
        split.for_each(|collapsed| *collapsed = false);
        if at_top {
            huge.ahead = huge.ahead.min(start / HUGE_PAGE_BYTES);
        }
        self.unpin(pin);
    }

    /// A number that changes when the arena has grown into another huge page's worth of the file.
    #[inline]
    pub fn growth_mark(&self) -> u64 {
        self.page_at(TOP) / PAGES_PER_HUGE_PAGE
    }

    /// Gives huge pages to the parts of a large arena that are in use or about to be, which nearly
    /// halves the cost of a cache miss. Each takes about a millisecond, so it does at most `most`,
    /// and returns whether more remain. A kernel that refuses is not asked about that part again.
    pub fn make_huge(&self, huge: &mut HugePages, mut most: usize) -> bool {
        let cold_takes = self.load(COLD_TAKES);
        if self.usage().used_bytes < HUGE_ARENA_BYTES || cold_takes == huge.cold_takes {
            return false;
        }
        let current = self.growth_mark() as usize;
        let end = (current + 2).min((self.end_page / PAGES_PER_HUGE_PAGE) as usize);
        huge.collapsed.resize(end.max(huge.collapsed.len()), false);
        for index in (0..end).rev() {
            let offset = Offset((index * HUGE_PAGE_BYTES) as u64);
            let dense =
                || self.mapping.resident_pages(offset) as u64 * 8 >= PAGES_PER_HUGE_PAGE * 7;
            if huge.collapsed[index] || !(index >= current.max(huge.ahead) || dense()) {
                continue;
            }
            if most == 0 {
                return true;
            }
            most -= 1;
            let _ = self.mapping.collapse(offset);
            huge.collapsed[index] = true;
        }
        (huge.ahead, huge.cold_takes) = (end, cold_takes);
        false
    }

    /// The smallest capacity that [`Self::copy_into`] can copy this arena to.
    pub fn reach_bytes(&self) -> usize {
        (self.page_at(TOP).min(self.end_page) as usize + 1) * (PAGE_BYTES + DESCRIPTOR_BYTES)
    }

    /// Copies everything into `larger`, which is new, so that every offset means the same there.
    /// Readers of this arena carry on meanwhile. Its pins and snapshots stay behind.
    pub fn copy_into(&self, _lock: &WriterLock, larger: &Arena) {
        let copy =
            |from: Offset, to: Offset, bytes| larger.mapping.write(to, self.bytes(from, bytes));
        copy(Offset::NULL, Offset::NULL, READERS.0 as usize);
        for word in [
            LOCK,
            GATE,
            ARMED,
            RETIRED,
            READERS_USED,
            PINS_USED,
            PINS_EVER_USED,
        ] {
            larger.store(word, 0);
        }
        let top = self.page_at(TOP).min(self.end_page);
        copy(
            self.descriptor(0),
            larger.descriptor(0),
            top as usize * DESCRIPTOR_BYTES,
        );
        for (first, kind, pages) in self.runs() {
            let start = page_offset(first);
            let referenced = kind == Kind::Extent && self.references(Extent(start)) > 0;
            if referenced || matches!(kind, Kind::Run | Kind::Slab) {
                copy(start, start, pages as usize * PAGE_BYTES);
            }
        }
        larger.settle();
    }

    /// A copy of everything as it is at this instant, which is what a process that died now would leave.
    #[cfg(feature = "crash-points")]
    pub fn wreck(&self, account: std::sync::Arc<crate::Account>) -> std::io::Result<Arena> {
        use crate::layout::PIN_TABLE;
        let wreck = Arena::create(self.capacity_bytes(), account)?;
        // A step that is being undone may have lowered the top already.
        let top = (self.page_at(TOP) + 32).min(self.end_page) as usize;
        let ranges = [
            (
                Offset::NULL,
                READERS.0 as usize + 64 * self.load(READERS_USED) as usize,
            ),
            (PIN_TABLE, 8 * self.load(PINS_EVER_USED) as usize),
            (
                page_offset(FIRST_PAGE),
                (top - FIRST_PAGE as usize) * PAGE_BYTES,
            ),
            (self.descriptor(0), top * DESCRIPTOR_BYTES),
        ];
        for (start, bytes) in ranges {
            wreck.mapping.write(start, self.bytes(start, bytes));
        }
        Ok(wreck)
    }

    /// Every run below the top, with its kind and its length.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (Page, Kind, u64)> {
        let top = self.page_at(TOP).min(self.end_page);
        let mut next = FIRST_PAGE;
        std::iter::from_fn(move || {
            let first = Some(next).filter(|&first| first < top)?;
            let tag = self.tag(first);
            let slab = self.slab(first).filter(|_| tag.kind() == Kind::Slab);
            let pages = slab.map_or(tag.pages(), |slab| slab.class.slab_pages());
            next += pages.max(1);
            Some((first, tag.kind(), pages))
        })
    }
}
