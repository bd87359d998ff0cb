//! The page table, and the lists that run through it.
//!
//! Each page has two words apart from the page itself: a tag that says what the page is, and links.
//! Only the first and the last page of a run have valid tags, which is all that a neighbour needs.

use crate::{
    Arena, Offset, Step,
    layout::{DESCRIPTOR_BYTES, PAGE_BYTES},
};

/// The number of a page. Page zero is the header, so it stands for none.
pub(crate) type Page = u64;

const KIND_SHIFT: u32 = 60;

/// What a page is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Invalid,
    /// Free, with memory behind it.
    Warm,
    /// Free, and given back to the kernel.
    Cold,
    /// One large block of metadata.
    Run,
    /// One large value.
    Extent,
    /// Free, and on its way back to the kernel.
    Surplus,
    /// The first page of a slab.
    Slab,
    /// A later page of a slab.
    SlabRest,
}

/// A kind with its details: for a run its length, and for a slab its state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tag(pub u64);

impl Tag {
    pub fn new(kind: Kind, details: u64) -> Self {
        Self((kind as u64) << KIND_SHIFT | details)
    }

    pub fn kind(self) -> Kind {
        use Kind::*;
        [Invalid, Warm, Cold, Run, Extent, Surplus, Slab, SlabRest]
            [(self.0 >> KIND_SHIFT) as usize % 8]
    }

    pub fn pages(self) -> u64 {
        (self.0 as u32).into()
    }
}

pub(crate) fn page_offset(page: Page) -> Offset {
    Offset(page.wrapping_mul(PAGE_BYTES as u64))
}

pub(crate) fn page_of(offset: Offset) -> Page {
    ((offset.0 / PAGE_BYTES as u64) as u32).into()
}

impl Arena {
    pub(crate) fn descriptor(&self, page: Page) -> Offset {
        page_offset(self.end_page) + page as u32 as usize * DESCRIPTOR_BYTES
    }

    pub(crate) fn tag(&self, page: Page) -> Tag {
        Tag(self.load(self.descriptor(page)))
    }

    /// The page named by the word at `offset`.
    pub(crate) fn page_at(&self, offset: Offset) -> Page {
        (self.load(offset) as u32).into()
    }

    pub(crate) fn next_in_list(&self, page: Page) -> Page {
        self.page_at(self.descriptor(page).word(1))
    }

    fn previous_in_list(&self, page: Page) -> Page {
        self.load(self.descriptor(page).word(1)) >> 32
    }

    /// The pages in the list whose head is at `head`.
    pub(crate) fn list(&self, head: Offset) -> impl Iterator<Item = Page> {
        std::iter::successors(Some(self.page_at(head)), |&page| {
            Some(self.next_in_list(page))
        })
        .take_while(|&page| page != 0)
        .take(self.end_page as usize)
    }
}

impl Step<'_> {
    pub(crate) fn set_tag(&mut self, page: Page, tag: Tag) {
        self.set(self.arena.descriptor(page), tag.0);
    }

    pub(crate) fn tag_run(&mut self, first: Page, pages: u64, kind: Kind) {
        self.set_tag(first, Tag::new(kind, pages));
        self.set_tag((first + pages).wrapping_sub(1), Tag::new(kind, pages));
    }

    pub(crate) fn push_page(&mut self, head: Offset, page: Page) {
        let next = self.arena.page_at(head);
        self.set_links(page, 0, next);
        if next != 0 {
            self.set_links(next, page, self.arena.next_in_list(next));
        }
        self.set(head, page);
    }

    pub(crate) fn unlink_page(&mut self, head: Offset, page: Page) {
        let (previous, next) = (
            self.arena.previous_in_list(page),
            self.arena.next_in_list(page),
        );
        match previous {
            0 => self.set(head, next),
            _ => self.set_links(previous, self.arena.previous_in_list(previous), next),
        }
        if next != 0 {
            self.set_links(next, previous, self.arena.next_in_list(next));
        }
    }

    fn set_links(&mut self, page: Page, previous: Page, next: Page) {
        self.set(self.arena.descriptor(page).word(1), previous << 32 | next);
    }
}
