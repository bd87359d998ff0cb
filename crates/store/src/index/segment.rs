//! A table of up to 128 buckets, each one cache line of eight slots.
//!
//! A key lies in its home bucket or one of the next three, and never moves within a segment, so a
//! reader without a lock cannot miss it.

use hither_arena::{Arena, LARGEST_BLOCK_BYTES, Offset, OutOfMemory, Step, Urgency, rounded_bytes};

use super::{Hash, Slot};
use crate::record::Record;

const BUCKET_BYTES: usize = 64;
const MOST_BUCKETS: usize = LARGEST_BLOCK_BYTES / BUCKET_BYTES;
const PROBED_BUCKETS: usize = 4;
/// Below this depth an index is so small that spare room costs little, so a segment grows as soon
/// as a key would have to leave its home bucket. Nearly every lookup then reads one line.
const ROOMY_DEPTH: u32 = 4;

/// Where a writer may put a key.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Probe {
    /// The key is in this slot, with this newest record.
    Found(Offset, Record),
    Vacant(Offset),
    Full,
}

/// A word of the directory: where a segment lies, its buckets, and how many bits its keys share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Segment(pub u64);

#[inline(always)]
fn home(tag: Slot, buckets: usize) -> usize {
    (tag.rank() as usize * buckets) >> 16
}

#[inline(always)]
fn after(bucket: usize, buckets: usize) -> usize {
    if bucket + 1 < buckets { bucket + 1 } else { 0 }
}

/// A bit for each slot of a bucket that passes `test`. Testing all avoids a mispredicted branch.
#[inline(always)]
fn mask(bucket: &[u64; 8], test: impl Fn(Slot) -> bool) -> u32 {
    bucket
        .iter()
        .rev()
        .fold(0, |mask, &word| mask * 2 + u32::from(test(Slot(word))))
}

impl Segment {
    /// Allocates a segment with the contents of `table`.
    pub fn create(
        step: &mut Step<'_>,
        table: &[Slot],
        depth: u32,
        urgency: Urgency,
    ) -> Result<Self, OutOfMemory> {
        let fresh = step.allocate(size_of_val(table), urgency)?;
        for (index, slot) in (0..).zip(table) {
            step.fill_word(fresh, index, slot.0);
        }
        let buckets = table.len() as u64 / 8;
        Ok(Self(
            u64::from(depth) << 48 | buckets << Offset::PACKED_BITS | fresh.offset().pack(),
        ))
    }

    /// Arranges `slots` in the smallest table of at least `buckets` that takes them, if any does.
    pub fn arrange(slots: &[Slot], buckets: usize) -> Option<Vec<Slot>> {
        let mut buckets = buckets.max(1);
        while buckets <= MOST_BUCKETS {
            buckets = rounded_bytes(buckets * BUCKET_BYTES) / BUCKET_BYTES;
            if let Some(table) = try_arrange(slots, buckets) {
                return Some(table);
            }
            buckets += 1;
        }
        None
    }

    /// The same segment at another place.
    pub fn moved_to(self, offset: Offset) -> Self {
        Self(self.0 >> Offset::PACKED_BITS << Offset::PACKED_BITS | offset.pack())
    }

    #[inline(always)]
    pub fn offset(self) -> Offset {
        Offset::unpack(self.0)
    }

    #[inline(always)]
    pub fn buckets(self) -> usize {
        ((self.0 >> Offset::PACKED_BITS) as u8).into()
    }

    pub fn bytes(self) -> usize {
        self.buckets() * BUCKET_BYTES
    }

    pub fn depth(self) -> u32 {
        ((self.0 >> 48) as u8).into()
    }

    #[inline(always)]
    fn bucket(self, index: usize) -> Offset {
        self.offset() + index * BUCKET_BYTES
    }

    #[inline(always)]
    pub fn home_bucket(self, hash: Hash) -> Offset {
        self.bucket(home(Slot::tag_of(hash), self.buckets()))
    }

    /// The slot of `key` and its newest record.
    #[inline(always)]
    pub fn find(self, arena: &Arena, hash: Hash, key: &[u8]) -> Option<(Offset, Record)> {
        let home = self.home_bucket(hash);
        if let Some((place, slot)) = Slot::tag_of(hash).namesakes(arena, home).next()
            && let Some(record) = record_of(arena, slot, key)
        {
            return Some((place, record));
        }
        self.find_further(arena, hash, key)
    }

    /// Keeps the loops of a whole search out of every lookup.
    #[inline(never)]
    fn find_further(self, arena: &Arena, hash: Hash, key: &[u8]) -> Option<(Offset, Record)> {
        self.search(arena, hash, |place, slot| {
            Some((place, record_of(arena, slot, key)?))
        })
    }

    #[inline(always)]
    pub fn probe(self, arena: &Arena, hash: Hash, key: &[u8]) -> Probe {
        match self.find(arena, hash, key) {
            Some((place, record)) => Probe::Found(place, record),
            None if self.depth() < ROOMY_DEPTH => self.vacancy_within(1, arena, hash),
            None => self.any_vacancy(arena, hash),
        }
    }

    /// A place for a key that is not here, however far from its home.
    pub fn any_vacancy(self, arena: &Arena, hash: Hash) -> Probe {
        self.vacancy_within(PROBED_BUCKETS, arena, hash)
    }

    fn vacancy_within(self, buckets: usize, arena: &Arena, hash: Hash) -> Probe {
        let mut index = home(Slot::tag_of(hash), self.buckets());
        for _ in 0..buckets {
            let free = mask(&arena.load_line(self.bucket(index)), Slot::is_free);
            if free != 0 {
                return Probe::Vacant(self.bucket(index).word(free.trailing_zeros().into()));
            }
            index = after(index, self.buckets());
        }
        Probe::Full
    }

    /// Offers `accept` each slot with the tag of `hash`.
    #[inline(always)]
    pub fn search<T>(
        self,
        arena: &Arena,
        hash: Hash,
        accept: impl Fn(Offset, Slot) -> Option<T>,
    ) -> Option<T> {
        let tag = Slot::tag_of(hash);
        let mut index = home(tag, self.buckets());
        for _ in 0..PROBED_BUCKETS {
            for (place, slot) in tag.namesakes(arena, self.bucket(index)) {
                if let found @ Some(_) = accept(place, slot) {
                    return found;
                }
            }
            if arena.load_line(self.bucket(index)).contains(&Slot::EMPTY.0) {
                break;
            }
            index = after(index, self.buckets());
        }
        None
    }

    /// What the slot at `place` becomes when its key leaves.
    pub fn vacancy(arena: &Arena, place: Offset) -> Slot {
        match arena.load_line(place).contains(&Slot::EMPTY.0) {
            true => Slot::EMPTY,
            false => Slot::VACATED,
        }
    }

    /// Each slot in use, with its place.
    pub fn slots(self, arena: &Arena) -> impl Iterator<Item = (Offset, Slot)> {
        (0..self.buckets() as u64 * 8)
            .map(move |index| self.offset().word(index))
            .map(|place| (place, Slot(arena.load(place))))
            .filter(|(_, slot)| !slot.is_free())
    }
}

/// The record of `slot`, if it is for `key`.
#[inline(always)]
fn record_of(arena: &Arena, slot: Slot, key: &[u8]) -> Option<Record> {
    // The key and the value would otherwise miss the cache after the header has.
    arena.prefetch(slot.record() + 56);
    arena.prefetch(slot.record() + 120);
    let record = Record::at(arena, slot.record());
    same_key(record.key(arena), key).then_some(record)
}

fn try_arrange(slots: &[Slot], buckets: usize) -> Option<Vec<Slot>> {
    let mut table = vec![Slot::EMPTY; buckets * 8];
    let mut filled = [0; MOST_BUCKETS];
    for &slot in slots {
        let nearby =
            std::iter::successors(Some(home(slot, buckets)), |&it| Some(after(it, buckets)));
        let bucket = nearby
            .take(PROBED_BUCKETS)
            .find(|&bucket| filled[bucket] < 8)?;
        table[bucket * 8 + filled[bucket]] = slot;
        filled[bucket] += 1;
    }
    Some(table)
}

/// Compares keys of common lengths as two overlapping words, which is faster than calling `memcmp`.
#[inline(always)]
pub(crate) fn same_key(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        (left.first_chunk::<N>() == right.first_chunk())
            & (left.last_chunk::<N>() == right.last_chunk())
    }
    left.len() == right.len()
        && match left.len() {
            4..8 => same_ends::<4>(left, right),
            8..16 => same_ends::<8>(left, right),
            16..=32 => same_ends::<16>(left, right),
            _ => left == right,
        }
}
