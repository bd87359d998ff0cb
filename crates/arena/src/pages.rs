//! Runs of pages. A freed run joins its free neighbours, so it can serve any size later.
//!
//! Free runs are warm or cold, and each sort is binned by length. Warm runs are used first, since
//! a cold one costs a fault for each page.

use crate::{
    Arena, Offset, OutOfMemory, Step, Urgency, WriterLock,
    layout::{
        BINS, COLD_BINS, COLD_TAKES, FIRST_PAGE, PAGE_BYTES, TOP, USED_PAGES, WARM_BINS, WARM_PAGES,
    },
    page_list::{Kind, Page, page_of, page_offset},
};

/// The runs of a bin differ in length, so a few are tried before a longer run is split.
const RUNS_TRIED: usize = 32;

/// One bin for each length up to 8, then two for each power of two.
fn bin_of(pages: u64) -> u64 {
    match pages {
        ..=8 => pages.saturating_sub(1),
        _ => {
            let power = u64::from(pages.ilog2());
            (8 + (power - 3) * 2 + (pages >> (power - 1) & 1)).min(BINS - 1)
        }
    }
}

pub(crate) fn bins_of(kind: Kind) -> Offset {
    if kind == Kind::Warm {
        WARM_BINS
    } else {
        COLD_BINS
    }
}

pub(crate) fn pages_for(bytes: usize) -> u64 {
    bytes.div_ceil(PAGE_BYTES) as u64
}

impl Arena {
    fn find_free(&self, kind: Kind, pages: u64) -> Option<Page> {
        let (bins, bin) = (bins_of(kind), bin_of(pages));
        let mut same_bin = self.list(bins.word(1 + bin)).take(RUNS_TRIED);
        same_bin
            .find(|&run| self.tag(run).pages() >= pages)
            .or_else(|| {
                let longer = self.load(bins) >> bin >> 1;
                (longer != 0)
                    .then(|| self.page_at(bins.word(2 + bin + u64::from(longer.trailing_zeros()))))
            })
    }

    /// One of the longest free runs of a sort.
    pub(crate) fn longest_free(&self, kind: Kind) -> Option<Page> {
        let bins = bins_of(kind);
        let bin = self.load(bins).checked_ilog2()?;
        Some(self.page_at(bins.word(1 + u64::from(bin))))
    }

    /// Joins one cold run with its warm neighbours, for a request that neither sort could serve
    /// alone. Returns whether there was any.
    pub fn join_free_runs(&self, lock: &mut WriterLock) -> bool {
        let Some(run) = self.longest_free(Kind::Cold) else {
            return false;
        };
        let mut step = self.step(lock);
        let pages = step.unlist(run, Kind::Cold);
        step.release_pages(run, pages, Kind::Warm);
        step.finish();
        true
    }
}

impl Step<'_> {
    pub(crate) fn allocate_run(
        &mut self,
        bytes: usize,
        urgency: Urgency,
    ) -> Result<Offset, OutOfMemory> {
        let first = self.allocate_pages(pages_for(bytes), urgency)?;
        self.tag_run(first, pages_for(bytes), Kind::Run);
        Ok(page_offset(first))
    }

    pub(crate) fn free_run(&mut self, offset: Offset) {
        let first = page_of(offset);
        match self.arena.tag(first) {
            tag if tag.kind() == Kind::Run => self.free_pages(first, tag.pages()),
            _ => self.arena.mark_corrupt(),
        }
    }

    /// The caller tags the run.
    pub(crate) fn allocate_pages(
        &mut self,
        pages: u64,
        urgency: Urgency,
    ) -> Result<Page, OutOfMemory> {
        let used_pages = self.arena.load(USED_PAGES).saturating_add(pages);
        self.arena.admit(used_pages, urgency)?;
        let Some(first) = self
            .take_listed(Kind::Warm, pages)
            .or_else(|| self.take_cold(pages))
        else {
            self.arena.settle();
            return Err(OutOfMemory);
        };
        self.set(USED_PAGES, used_pages);
        Ok(first)
    }

    pub(crate) fn free_pages(&mut self, first: Page, pages: u64) {
        self.add(USED_PAGES, -(pages as i64));
        self.release_pages(first, pages, Kind::Warm);
        self.arena.settle();
    }

    fn take_listed(&mut self, kind: Kind, pages: u64) -> Option<Page> {
        let run = self.arena.find_free(kind, pages)?;
        let rest = self.unlist(run, kind).checked_sub(pages)?;
        if rest > 0 {
            self.enlist(run + pages, rest, kind);
        }
        Some(run)
    }

    fn take_cold(&mut self, pages: u64) -> Option<Page> {
        self.arena
            .hint(COLD_TAKES, self.arena.load(COLD_TAKES).wrapping_add(1));
        self.take_listed(Kind::Cold, pages)
            .or_else(|| self.take_top(pages))
    }

    /// Takes pages from above the top, starting with the warm run that ends there, if any.
    fn take_top(&mut self, pages: u64) -> Option<Page> {
        let top = self.arena.page_at(TOP);
        let first = self.free_run_before(top, Kind::Warm).unwrap_or(top);
        if pages > self.arena.end_page.saturating_sub(first) {
            return None;
        }
        if first < top {
            let rest = self.unlist(first, Kind::Warm).saturating_sub(pages);
            if rest > 0 {
                self.enlist(first + pages, rest, Kind::Warm);
            }
        }
        self.set(TOP, top.max(first + pages));
        Some(first)
    }

    /// Makes a run free, joined with its neighbours of the same sort.
    pub(crate) fn release_pages(&mut self, mut first: Page, pages: u64, kind: Kind) {
        let top = self.arena.page_at(TOP);
        let mut end = first + pages;
        if let Some(before) = self.free_run_before(first, kind) {
            self.unlist(before, kind);
            first = before;
        }
        if end < top && self.arena.tag(end).kind() == kind {
            end += self.unlist(end, kind);
        }
        if kind == Kind::Cold && end == top {
            self.set(TOP, first);
        } else {
            self.enlist(first, end - first, kind);
        }
    }

    fn free_run_before(&self, page: Page, kind: Kind) -> Option<Page> {
        let tag = (page > FIRST_PAGE).then(|| self.arena.tag(page - 1))?;
        page.checked_sub(tag.pages()).filter(|_| tag.kind() == kind)
    }

    pub(crate) fn enlist(&mut self, first: Page, pages: u64, kind: Kind) {
        let (bins, bin) = (bins_of(kind), bin_of(pages));
        self.tag_run(first, pages, kind);
        self.push_page(bins.word(1 + bin), first);
        self.set(bins, self.arena.load(bins) | 1 << bin);
        if kind == Kind::Warm {
            self.add(WARM_PAGES, pages as i64);
        }
    }

    /// Takes a free run out of its bin, and returns its length.
    pub(crate) fn unlist(&mut self, first: Page, kind: Kind) -> u64 {
        let tag = self.arena.tag(first);
        if tag.kind() != kind || first < FIRST_PAGE {
            self.arena.mark_corrupt();
        }
        let (bins, bin) = (bins_of(kind), bin_of(tag.pages()));
        self.unlink_page(bins.word(1 + bin), first);
        if self.arena.load(bins.word(1 + bin)) == 0 {
            self.set(bins, self.arena.load(bins) & !(1 << bin));
        }
        if kind == Kind::Warm {
            self.add(WARM_PAGES, -(tag.pages() as i64));
        }
        tag.pages()
    }
}
