//! Resizing the index a segment at a time. Each change publishes a copy and retires the original.

use hither_arena::{OutOfMemory, PUBLISHED_WORDS, Step, Urgency};

use super::Writer;
use crate::{
    feed::{self, Change},
    index::{Directory, Hash, Segment, Slot},
    keyspace::Keyspace,
    record::Record,
};

/// The buckets that leave `slots` about three quarters full.
fn buckets_for(slots: usize) -> usize {
    slots.div_ceil(6)
}

impl Writer<'_> {
    /// Makes more room in the segment of `hash`. Small steps keep the index close to full.
    pub(super) fn grow(
        &mut self,
        keyspace: Keyspace,
        hash: Hash,
        urgency: Urgency,
    ) -> Result<(), OutOfMemory> {
        let directory = keyspace.directory(self.arena);
        let segment = directory.segment(self.arena, hash);
        let slots: Vec<Slot> = segment.slots(self.arena).map(|(_, slot)| slot).collect();
        let larger = match segment.buckets() {
            buckets @ ..32 => buckets * 2,
            buckets => buckets + buckets / 8,
        };
        match Segment::arrange(&slots, larger) {
            Some(table) => self.replace(directory, hash, &[table], urgency),
            None => self.split(keyspace, hash, &slots, urgency),
        }
    }

    /// Makes the segment of `hash` smaller if it is mostly empty, or moves it out of a sparse slab.
    pub fn tighten(&mut self, directory: Directory, hash: Hash) -> Result<(), OutOfMemory> {
        let segment = directory.segment(self.arena, hash);
        let slots: Vec<Slot> = segment.slots(self.arena).map(|(_, slot)| slot).collect();
        if buckets_for(slots.len()).max(1) * 2 <= segment.buckets()
            && let Some(table) = Segment::arrange(&slots, buckets_for(slots.len()))
        {
            return self.replace(directory, hash, &[table], Urgency::Essential);
        }
        let mut step = self.arena.step(&mut self.hold.lock);
        if let Some(fresh) = step.allocate_denser(segment.offset(), segment.bytes()) {
            step.fill_bytes(
                fresh,
                0,
                self.arena.bytes(segment.offset(), segment.bytes()),
            );
            swap(
                &mut step,
                directory,
                hash,
                &[segment.moved_to(fresh.offset())],
            )?;
        }
        step.finish();
        Ok(())
    }

    fn split(
        &mut self,
        keyspace: Keyspace,
        hash: Hash,
        slots: &[Slot],
        urgency: Urgency,
    ) -> Result<(), OutOfMemory> {
        let arena = self.arena;
        let depth = keyspace.directory(arena).segment(arena, hash).depth();
        if depth >= Directory::DEEPEST {
            return Err(OutOfMemory);
        }
        if depth >= keyspace.directory(arena).depth() {
            self.double_directory(keyspace, urgency)?;
        }
        // A slot lacks the top bits of its hash, so the keys are read, a few ahead of the hashing.
        const AHEAD: usize = 16;
        let mut halves = [Vec::new(), Vec::new()];
        for (index, &slot) in slots.iter().enumerate() {
            if let Some(ahead) = slots.get(index + AHEAD) {
                arena.prefetch(ahead.record() + 16);
                arena.prefetch(ahead.record() + 56);
            }
            let hash = Record::at(arena, slot.record()).hash(self.store);
            halves[(hash.0 << depth >> 63) as usize].push(slot);
        }
        let [Some(low), Some(high)] =
            halves.map(|half| Segment::arrange(&half, buckets_for(half.len()).min(128)))
        else {
            return Err(OutOfMemory);
        };
        self.replace(keyspace.directory(arena), hash, &[low, high], urgency)
    }

    /// Replaces the segment of `hash` with one table, or with two that each take half of its keys.
    fn replace(
        &mut self,
        directory: Directory,
        hash: Hash,
        tables: &[Vec<Slot>],
        urgency: Urgency,
    ) -> Result<(), OutOfMemory> {
        let depth = directory.segment(self.arena, hash).depth() + tables.len().ilog2();
        let mut step = self.arena.step(&mut self.hold.lock);
        let create = |table: &Vec<Slot>| Segment::create(&mut step, table, depth, urgency);
        let segments = tables.iter().map(create).collect::<Result<Vec<_>, _>>()?;
        swap(&mut step, directory, hash, &segments)?;
        step.finish();
        Ok(())
    }

    fn double_directory(
        &mut self,
        keyspace: Keyspace,
        urgency: Urgency,
    ) -> Result<(), OutOfMemory> {
        let arena = self.arena;
        let old = keyspace.directory(arena);
        // Only a corrupt depth or keys chosen to collide get here, and copying would take long.
        if old.bytes() > arena.capacity_bytes() / 256 {
            return Err(OutOfMemory);
        }
        let mut step = arena.step(&mut self.hold.lock);
        let word = |index| arena.load(old.offset().word(index / 2));
        let new = Directory::create(&mut step, old.depth() + 1, urgency, word)?;
        feed::append(
            &mut step,
            Change::Retire {
                block: old.offset(),
                bytes: old.bytes(),
            },
        )?;
        step.publish(keyspace.directory_word(), 1, new.0);
        step.finish();
        Ok(())
    }
}

/// Shares the directory entries of the segment of `hash` out among `segments`, and retires it.
fn swap(
    step: &mut Step<'_>,
    directory: Directory,
    hash: Hash,
    segments: &[Segment],
) -> Result<(), OutOfMemory> {
    let old = directory.segment(step.arena(), hash);
    feed::append(
        step,
        Change::Retire {
            block: old.offset(),
            bytes: old.bytes(),
        },
    )?;
    let entries = directory.entries_of(old, hash);
    // Only keys chosen to collide make one segment so much shallower than the directory.
    if entries.end - entries.start > PUBLISHED_WORDS {
        return Err(OutOfMemory);
    }
    let each = (entries.end - entries.start) / segments.len() as u64;
    for (index, segment) in (0..).zip(segments) {
        step.publish(
            directory.offset().word(entries.start + index * each),
            each,
            segment.0,
        );
    }
    Ok(())
}
