//! Small blocks, cut from slabs that hold one size each. An empty slab becomes free pages again.
//!
//! In front of the slabs each size has a short list of the blocks freed last. Overwriting a key
//! takes a block from it and soon puts one back, both still in the cache.

use crate::{
    Arena, Offset, OutOfMemory, Step, Urgency, WriterLock,
    classes::Class,
    layout::{PARTIAL_SLABS, QUICK_LISTS, SLACK_BYTES},
    page_list::{Kind, Page, Tag, page_of, page_offset},
};

const QUICK_BLOCKS: u64 = 128;
const QUICK_BYTES: u64 = 32 * 1024;

/// The state of a slab, as its first page's tag holds it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slab {
    pub page: Page,
    pub class: Class,
    /// The blocks that are handed out or in the quick list.
    pub used: u64,
    /// The blocks from this one on have never been handed out, so their pages may be untouched.
    pub touched: u64,
    /// One more than the first block of the free list, whose links are the blocks' first words.
    pub free: u64,
}

impl Slab {
    pub fn block(self, index: u64) -> Offset {
        page_offset(self.page) + index as usize * self.class.block_bytes()
    }

    fn tag(self) -> Tag {
        let fields = [self.class.index(), self.used, self.touched, self.free];
        Tag::new(
            Kind::Slab,
            fields
                .iter()
                .fold(0, |word, field| word << 8 | field & 0xff),
        )
    }
}

impl Arena {
    /// The slab that `page` belongs to.
    pub(crate) fn slab(&self, mut page: Page) -> Option<Slab> {
        if self.tag(page).kind() == Kind::SlabRest {
            page = page.checked_sub(self.tag(page).pages())?;
        }
        let tag = Some(self.tag(page)).filter(|tag| tag.kind() == Kind::Slab)?;
        let [class, used, touched, free] = (tag.0 as u32).to_be_bytes().map(u64::from);
        Some(Slab {
            page,
            class: Class::from_index(class)?,
            used,
            touched,
            free,
        })
    }

    /// Whether the block's slab has much free room, and is not the one being filled.
    pub(crate) fn is_sparse(&self, block: Offset, class: Class) -> bool {
        let filling = self.page_at(PARTIAL_SLABS.word(class.index()));
        self.slab(page_of(block))
            .is_some_and(|slab| slab.page != filling && slab.used * 16 < class.slab_blocks() * 15)
    }

    /// The same for a block that was allocated with `bytes`, which need not be in a slab.
    pub fn is_sparse_block(&self, block: Offset, bytes: usize) -> bool {
        Class::of(bytes).is_some_and(|class| self.is_sparse(block, class))
    }

    /// Returns up to `most` blocks from the quick lists to their slabs, which may empty those.
    /// Returns how many it moved.
    pub fn drain_quick_lists(&self, lock: &mut WriterLock, most: usize) -> usize {
        let mut moved = 0;
        for class in Class::all() {
            while moved < most && self.load(QUICK_LISTS.word(class.index())) != 0 {
                let mut step = self.step(lock);
                if let Some(block) = step.pop_quick(class) {
                    step.free_to_slab(block, class);
                }
                step.finish();
                moved += 1;
            }
        }
        moved
    }
}

impl Step<'_> {
    #[inline]
    pub(crate) fn allocate_block(
        &mut self,
        class: Class,
        urgency: Urgency,
    ) -> Result<Offset, OutOfMemory> {
        match self.pop_quick(class) {
            Some(block) => Ok(block),
            None => self.allocate_from_slab(class, urgency),
        }
    }

    #[inline]
    pub(crate) fn free_block(&mut self, block: Offset, class: Class) {
        let list = QUICK_LISTS.word(class.index());
        let head = self.arena.load(list);
        let count = (head >> Offset::PACKED_BITS) + 1;
        if count > QUICK_BLOCKS || count * class.block_bytes() as u64 > QUICK_BYTES {
            return self.free_to_slab(block, class);
        }
        self.set(block, head);
        self.set(list, count << Offset::PACKED_BITS | block.pack());
    }

    #[inline]
    fn pop_quick(&mut self, class: Class) -> Option<Offset> {
        let list = QUICK_LISTS.word(class.index());
        let head = Some(self.arena.load(list)).filter(|&head| head != 0)?;
        let block = Offset::unpack(head);
        let next = self.take_link(block);
        self.set(list, next);
        Some(block)
    }

    /// Reads a free block's link, and logs it before the block's new owner overwrites it.
    #[inline]
    fn take_link(&mut self, block: Offset) -> u64 {
        let link = self.arena.load(block);
        self.set(block, 0);
        link
    }

    pub(crate) fn allocate_from_slab(
        &mut self,
        class: Class,
        urgency: Urgency,
    ) -> Result<Offset, OutOfMemory> {
        let partial = PARTIAL_SLABS.word(class.index());
        let mut slab = match self.arena.page_at(partial) {
            0 => self.new_slab(class, urgency)?,
            page => self.checked_slab(page, class).ok_or(OutOfMemory)?,
        };
        let block = slab.block(slab.free.checked_sub(1).unwrap_or(slab.touched));
        match slab.free {
            0 => slab.touched += 1,
            _ => slab.free = self.take_link(block),
        }
        slab.used += 1;
        self.set_tag(slab.page, slab.tag());
        self.add(SLACK_BYTES, -(class.block_bytes() as i64));
        if slab.used >= class.slab_blocks() {
            self.unlink_page(partial, slab.page);
        }
        Ok(block)
    }

    fn new_slab(&mut self, class: Class, urgency: Urgency) -> Result<Slab, OutOfMemory> {
        let page = self.allocate_pages(class.slab_pages(), urgency)?;
        for distance in 1..class.slab_pages() {
            self.set_tag(page + distance, Tag::new(Kind::SlabRest, distance));
        }
        self.push_page(PARTIAL_SLABS.word(class.index()), page);
        self.add(
            SLACK_BYTES,
            class.slab_blocks() as i64 * class.block_bytes() as i64,
        );
        Ok(Slab {
            page,
            class,
            used: 0,
            touched: 0,
            free: 0,
        })
    }

    fn free_to_slab(&mut self, block: Offset, class: Class) {
        let partial = PARTIAL_SLABS.word(class.index());
        let Some(mut slab) = self.checked_slab(page_of(block), class) else {
            return;
        };
        let block_bytes = class.block_bytes() as u64;
        if slab.used <= 1 {
            self.unlink_page(partial, slab.page);
            self.add(
                SLACK_BYTES,
                -(((class.slab_blocks() - 1) * block_bytes) as i64),
            );
            return self.free_pages(slab.page, class.slab_pages());
        }
        if slab.used == class.slab_blocks() {
            self.push_page(partial, slab.page);
        }
        self.set(block, slab.free);
        slab.free = block.0.wrapping_sub(slab.block(0).0) / block_bytes + 1;
        slab.used -= 1;
        self.set_tag(slab.page, slab.tag());
        self.add(SLACK_BYTES, block_bytes as i64);
    }

    fn checked_slab(&self, page: Page, class: Class) -> Option<Slab> {
        let slab = self.arena.slab(page).filter(|slab| slab.class == class);
        if slab.is_none() {
            self.arena.mark_corrupt();
        }
        slab
    }
}
