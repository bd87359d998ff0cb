//! A full check of the allocator's books, for tests and for recovery.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Arena, Extent, Offset, WriterLock,
    classes::Class,
    layout::{
        BINS, FIRST_PAGE, ORPHANS, PAGE_BYTES, PARTIAL_SLABS, QUICK_LISTS, SLACK_BYTES, TOP,
        USED_PAGES, WARM_PAGES,
    },
    page_list::{Kind, Page, page_of, page_offset},
    pages::bins_of,
    slabs::Slab,
};

/// Everything that the allocator has handed out. The layer above must account for each item.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// Each block with its rounded size.
    pub blocks: BTreeMap<Offset, usize>,
    /// Each extent that records refer to, with the number of references.
    pub extents: BTreeMap<Extent, u64>,
}

/// What walking the pages found, to be compared with the lists and counters.
#[derive(Default)]
struct Found {
    audit: Audit,
    listed: BTreeSet<Page>,
    pages: u64,
    used_pages: u64,
    warm_pages: u64,
    slack_bytes: u64,
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fault.to_owned())
}

impl Arena {
    /// Checks that every page is accounted for exactly once. Takes time in proportion to the arena.
    pub fn audit(&self, _lock: &WriterLock) -> Result<Audit, String> {
        let mut found = Found::default();
        for (first, kind, pages) in self.runs() {
            self.audit_run(&mut found, first, kind, pages)?;
        }
        let free_bins = [Kind::Warm, Kind::Cold]
            .into_iter()
            .flat_map(|kind| (0..BINS).map(move |bin| bins_of(kind).word(1 + bin)));
        let partial = Class::all().map(|class| PARTIAL_SLABS.word(class.index()));
        for head in free_bins.chain(partial).chain([ORPHANS]) {
            for page in self.list(head) {
                require(
                    found.listed.remove(&page),
                    "a list holds a run that it should not",
                )?;
            }
        }
        require(found.listed.is_empty(), "a run is missing from its list")?;
        for class in Class::all() {
            let mut link = self.load(QUICK_LISTS.word(class.index()));
            while link != 0 {
                let bytes = found.audit.blocks.remove(&Offset::unpack(link));
                require(
                    bytes == Some(class.block_bytes()),
                    "a quick list holds a wrong block",
                )?;
                link = self.load(Offset::unpack(link));
            }
        }
        for (block, bytes) in self.held_blocks() {
            let held = found.audit.blocks.remove(&block) == Some(self.block_bytes(block, bytes));
            require(held, "a block that waits for a pin is free")?;
        }
        require(
            FIRST_PAGE + found.pages == self.load(TOP),
            "the runs do not end at the top",
        )?;
        let counted = [found.used_pages, found.warm_pages, found.slack_bytes];
        let booked = [USED_PAGES, WARM_PAGES, SLACK_BYTES].map(|word| self.load(word));
        require(counted == booked, "the counters are wrong")?;
        require(!self.is_corrupt(), "something impossible was read")?;
        Ok(found.audit)
    }

    /// The size of a block that was allocated with at least `bytes`, and in their class if small.
    pub fn block_bytes(&self, block: Offset, bytes: usize) -> usize {
        let run_bytes = || self.tag(page_of(block)).pages() as usize * PAGE_BYTES;
        Class::of(bytes).map_or_else(run_bytes, Class::block_bytes)
    }

    fn audit_run(
        &self,
        found: &mut Found,
        first: Page,
        kind: Kind,
        pages: u64,
    ) -> Result<(), String> {
        let start = page_offset(first);
        found.pages += pages;
        if matches!(kind, Kind::Run | Kind::Extent | Kind::Slab) {
            found.used_pages += pages;
        }
        match kind {
            Kind::Slab => {
                return self.audit_slab(found, self.slab(first).ok_or("a slab has no class")?);
            }
            Kind::Invalid | Kind::SlabRest => return Err("a run has no tag".to_owned()),
            Kind::Run => drop(
                found
                    .audit
                    .blocks
                    .insert(start, pages as usize * PAGE_BYTES),
            ),
            Kind::Extent if self.references(Extent(start)) > 0 => {
                found
                    .audit
                    .extents
                    .insert(Extent(start), self.references(Extent(start)));
            }
            Kind::Warm | Kind::Cold | Kind::Extent | Kind::Surplus => {
                found.listed.insert(first);
            }
        }
        found.warm_pages += if kind == Kind::Warm { pages } else { 0 };
        require(
            self.tag(first + pages - 1).0 == self.tag(first).0,
            "a run's two tags differ",
        )
    }

    fn audit_slab(&self, found: &mut Found, slab: Slab) -> Result<(), String> {
        let mut used: BTreeSet<u64> = (0..slab.touched).collect();
        let mut link = slab.free;
        while link != 0 {
            require(used.remove(&(link - 1)), "a slab's free list is broken")?;
            link = self.load(slab.block(link - 1));
        }
        let (blocks, bytes) = (slab.class.slab_blocks(), slab.class.block_bytes());
        require(used.len() as u64 == slab.used, "a slab's count is wrong")?;
        require(
            slab.used > 0 && slab.touched <= blocks,
            "a slab is empty or overfull",
        )?;
        if slab.used < blocks {
            found.listed.insert(slab.page);
        }
        found.slack_bytes += (blocks - slab.used) * bytes as u64;
        found
            .audit
            .blocks
            .extend(used.iter().map(|&index| (slab.block(index), bytes)));
        Ok(())
    }
}
