//! The arena itself, as readers see it.

use std::{
    io,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{self, AtomicBool, AtomicUsize, Ordering},
    },
};

use crate::{
    Account, Charge, Offset, OutOfMemory, Owner, Timeline, Urgency, Words, WriterLock,
    layout::{self, DESCRIPTOR_BYTES, FIRST_PAGE, PAGE_BYTES},
    mapping::{Glance, Mapping},
};

/// The header and the first page of the page table, which even an empty arena touches.
const FIXED_BYTES: usize = 3 * PAGE_BYTES;
/// Page numbers have 32 bits.
const LARGEST_CAPACITY_BYTES: usize = PAGE_BYTES << 31;

/// What an arena's memory is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The pages that are handed out, with their bookkeeping. The account pays for these.
    pub used_bytes: usize,
    /// The part of those pages that is free for blocks of one size only.
    pub slack_bytes: usize,
    /// Free pages that have not gone back to the kernel.
    pub warm_bytes: usize,
}

/// One tenant's memory.
pub struct Arena {
    pub(crate) mapping: Mapping,
    /// One past the last page that can be handed out. The page table starts there.
    pub(crate) end_page: u64,
    pub(crate) owner: Owner,
    /// Where this process looks first for a free pin.
    pub(crate) next_pin: AtomicUsize,
    /// Whether this process has retired it, kept where no client can change it.
    pub(crate) retired_here: AtomicBool,
    charge: Mutex<Charge>,
}

impl Arena {
    /// An empty arena. The capacity costs only address space; `account` pays for what is used.
    pub fn create(capacity_bytes: usize, account: Arc<Account>) -> io::Result<Self> {
        let mapping = Mapping::create(capacity_bytes.clamp(1, LARGEST_CAPACITY_BYTES))?;
        let arena = Self::around(mapping, Owner::SERVER, account);
        arena.store(layout::MAGIC, layout::MAGIC_VALUE);
        arena.store(layout::TOP, FIRST_PAGE);
        arena.settle();
        Ok(arena)
    }

    pub(crate) fn around(mapping: Mapping, owner: Owner, account: Arc<Account>) -> Self {
        Self {
            end_page: (mapping.len() / (PAGE_BYTES + DESCRIPTOR_BYTES)) as u64,
            mapping,
            owner,
            // Each process starts on a cache line of its own.
            next_pin: AtomicUsize::new(usize::from(owner.0.saturating_sub(1)) % 32 * 8),
            retired_here: AtomicBool::new(false),
            charge: Mutex::new(Charge::new(account)),
        }
    }

    /// The size of the file.
    pub fn capacity_bytes(&self) -> usize {
        self.mapping.len()
    }

    /// The clock, the locks and the reader table.
    #[inline]
    pub fn timeline(&self) -> Timeline<'_, Self> {
        Timeline::new(self)
    }

    /// The word at `offset`.
    #[inline(always)]
    pub fn load(&self, offset: Offset) -> u64 {
        self.mapping.word(offset).load(Ordering::Acquire)
    }

    /// The eight words of the cache line that holds `offset`.
    #[inline(always)]
    pub fn load_line(&self, offset: Offset) -> [u64; 8] {
        let line = self.mapping.line(offset);
        std::array::from_fn(|index| line[index].load(Ordering::Acquire))
    }

    /// The words of the cache line at `offset` whose top bits, from `shift` on, are those of `wanted`, with
    /// their indexes. `shift` is at least 32.
    #[inline(always)]
    pub fn matches_in_line(
        &self,
        offset: Offset,
        wanted: u64,
        shift: u32,
    ) -> impl Iterator<Item = (u64, u64)> {
        let line = self.mapping.line(offset);
        let mut mask = crate::mapping::matching_words(line, wanted, shift);
        std::iter::from_fn(move || {
            while mask != 0 {
                let index = mask.trailing_zeros() as usize % 8;
                mask &= mask - 1;
                // It may have changed since.
                let word = line[index].load(Ordering::Acquire);
                if (word ^ wanted) >> shift == 0 {
                    return Some((index as u64, word));
                }
            }
            None
        })
    }

    /// The bytes at `offset`, or none if they are out of range.
    #[inline(always)]
    pub fn bytes(&self, offset: Offset, length: usize) -> &[u8] {
        self.mapping.bytes(offset, length)
    }

    /// Whether a range lies within the file. If not, the arena is corrupt.
    #[inline(always)]
    pub fn contains(&self, offset: Offset, length: usize) -> bool {
        self.bytes(offset, length).len() == length
    }

    /// Starts to bring the line at `offset` into the cache.
    #[inline(always)]
    pub fn prefetch(&self, offset: Offset) {
        self.glance().prefetch(offset);
    }

    /// A faster way to read, for a tight loop.
    #[inline(always)]
    pub fn glance(&self) -> Glance<'_> {
        self.mapping.glance()
    }

    /// Sets a word without logging it. That suits only hints: words for which the old value and
    /// the new are both correct, whenever the process dies.
    #[inline(always)]
    pub fn hint(&self, offset: Offset, value: u64) {
        self.store(offset, value);
    }

    /// Sets a flag that processes share, and returns whether it was set before. It is ordered with
    /// everything else that is sequentially consistent.
    #[inline]
    pub fn swap_flag(&self, offset: Offset, set: bool) -> bool {
        (set && self.mapping.word(offset).load(Ordering::SeqCst) != 0)
            || self
                .mapping
                .update(offset, |word| word.swap(set.into(), Ordering::SeqCst))
                != 0
    }

    /// Shows readers something by changing one word, which needs no log.
    #[inline(always)]
    pub fn link(&self, _lock: &mut WriterLock, offset: Offset, value: u64) {
        self.store(offset, value);
    }

    /// Whether anything impossible has been read. Nothing read since can be trusted.
    #[inline]
    pub fn is_corrupt(&self) -> bool {
        self.mapping.is_corrupt()
    }

    /// Reports that something impossible has been read.
    pub fn mark_corrupt(&self) {
        self.mapping.mark_corrupt();
    }

    /// What the memory is doing.
    pub fn usage(&self) -> Usage {
        let bytes = |offset, unit| self.load(offset).saturating_mul(unit) as usize;
        Usage {
            used_bytes: self.cost_bytes(self.load(layout::USED_PAGES)),
            slack_bytes: bytes(layout::SLACK_BYTES, 1).min(self.capacity_bytes()),
            warm_bytes: bytes(layout::WARM_PAGES, PAGE_BYTES as u64).min(self.capacity_bytes()),
        }
    }

    /// Makes another account pay for this arena from now on.
    pub fn charge_to(&self, account: Arc<Account>, urgency: Urgency) -> Result<(), OutOfMemory> {
        let mut charge = Charge::new(account);
        charge.resize_as(self.usage().used_bytes, urgency)?;
        *self.charge() = charge;
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn store(&self, offset: Offset, value: u64) {
        Words::store(self, offset, value, Ordering::Release);
    }

    /// Pays for `used_pages` in all. The last thirty-second of the file is the reserve that lets
    /// deletes, expiry and repair proceed.
    pub(crate) fn admit(&self, used_pages: u64, urgency: Urgency) -> Result<(), OutOfMemory> {
        let pages = self.end_page - FIRST_PAGE;
        let over_limit = || {
            self.owner != Owner::SERVER
                && self.cost_bytes(used_pages) as u64 > self.load(layout::CLIENT_LIMIT_BYTES)
        };
        if urgency != Urgency::Essential && (used_pages > pages - pages / 32 || over_limit()) {
            return Err(OutOfMemory);
        }
        self.charge()
            .resize_as(self.cost_bytes(used_pages), urgency)
    }

    /// Makes the charge match the pages in use.
    pub(crate) fn settle(&self) {
        self.charge().force(self.usage().used_bytes);
    }

    fn charge(&self) -> MutexGuard<'_, Charge> {
        self.charge.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cost_bytes(&self, pages: u64) -> usize {
        FIXED_BYTES + pages.min(self.end_page) as usize * (PAGE_BYTES + DESCRIPTOR_BYTES)
    }
}

impl Words for Arena {
    #[inline(always)]
    fn load(&self, offset: Offset, order: Ordering) -> u64 {
        self.mapping.word(offset).load(order)
    }

    #[inline(always)]
    fn store(&self, offset: Offset, value: u64, order: Ordering) {
        self.mapping.update(offset, |word| word.store(value, order));
    }

    #[inline(always)]
    fn replace(&self, offset: Offset, old: u64, new: u64, order: Ordering) -> bool {
        self.mapping.update(offset, |word| {
            word.compare_exchange(old, new, order, Ordering::Relaxed)
                .is_ok()
        })
    }

    #[inline(always)]
    fn owner(&self) -> Owner {
        self.owner
    }

    #[inline(always)]
    fn fence(&self) {
        atomic::fence(Ordering::SeqCst);
    }
}
