//! The imports that look up keys and copy values into the guest.

use std::ops::Range;

use hither_limits::KEY_BYTES;

use super::{Host, Outcome, PIECE_BYTES, handles::Source, jobs::Job, memory::SPAN_BYTES};
use crate::{Data, Failure};

/// The estimated cost of a lookup, which may miss the cache.
pub(super) const LOOKUP_NS: usize = 100;
/// The same for one of many.
const OVERLAPPED_LOOKUP_NS: usize = 40;
/// The most keys that one host call looks up.
pub(super) const BATCH: usize = 32;
const ABSENT: i64 = -1;

/// The part of a value of `length` bytes that a guest's offset and capacity select.
#[inline(always)]
pub(super) fn clip(length: usize, offset: u32, capacity: usize) -> Range<usize> {
    let start = length.min(offset as usize);
    start..length.min(start + capacity)
}

/// A range that lies within its value's length. A damaged store may still not have the bytes.
#[inline(always)]
pub(super) fn part(bytes: &[u8], range: Range<usize>) -> Result<&[u8], Failure> {
    bytes
        .get(range)
        .ok_or(Failure::Misuse("read a stored value that is damaged"))
}

impl<D: Data> Host<'_, D> {
    #[inline]
    pub fn get(&mut self, key: u32, key_length: u32) -> Outcome {
        let entry = self.look_up(key, key_length)?;
        self.open(entry)
    }

    #[inline]
    pub fn get_into(
        &mut self,
        key: u32,
        key_length: u32,
        offset: u32,
        destination: u32,
        capacity: u32,
    ) -> Outcome {
        let destination = self.state.memory.range(destination, capacity)?;
        match self.look_up(key, key_length)? {
            Some(entry) => self.copy_in(Source::Stored(entry), offset, destination),
            None => Ok(ABSENT),
        }
    }

    #[inline]
    pub fn get_many(&mut self, keys: u32, count: u32, values: u32) -> Outcome {
        let values = self.state.memory.array(values, count, size_of::<i64>())?;
        let done = self.look_up_many(keys, count, BATCH)?;
        for index in 0..done {
            let value = self.open(self.state.found[index])?;
            self.store(values.start, index, value.to_le_bytes());
        }
        Ok(done as i64)
    }

    #[inline]
    pub fn get_many_into(
        &mut self,
        keys: u32,
        count: u32,
        offset: u32,
        destination: u32,
        capacity: u32,
        lengths: u32,
    ) -> Outcome {
        let (memory, capacity) = (&self.state.memory, capacity as usize);
        let destination = memory.array(destination, count, capacity)?;
        let lengths = memory.array(lengths, count, size_of::<i32>())?;
        // A copy that is left for later is then always the batch's only one.
        let most = match capacity <= PIECE_BYTES / BATCH {
            true => BATCH,
            false => (PIECE_BYTES / capacity).max(1),
        };
        let done = self.look_up_many(keys, count, most)?;
        if capacity == 0 {
            self.store_lengths(lengths, done);
            return Ok(done as i64);
        }
        for index in 0..done {
            let start = destination.start + index * capacity;
            let length = match self.state.found[index] {
                Some(entry) => {
                    self.copy_in(Source::Stored(entry), offset, start..start + capacity)?
                }
                None => ABSENT,
            };
            self.store(lengths.start, index, (length as i32).to_le_bytes());
        }
        Ok(done as i64)
    }

    #[inline]
    pub fn read(&mut self, handle: u32, offset: u32, destination: u32, capacity: u32) -> Outcome {
        let destination = self.state.memory.range(destination, capacity)?;
        self.copy_in(self.state.handles.get(handle)?, offset, destination)
    }

    pub fn deadline(&mut self, handle: u32) -> Outcome {
        Ok(match self.state.handles.get(handle)? {
            Source::Stored(entry) => D::deadline_ms(entry).unwrap_or(0) as i64,
            _ => 0,
        })
    }

    #[inline]
    pub fn release(&mut self, handle: u32) -> Outcome {
        self.state.handles.release(handle).map(|()| 0)
    }

    pub fn now(&mut self) -> Outcome {
        Ok(D::now_ms(self.call().transaction) as i64)
    }

    /// SplitMix64, spelled out because a seed must give the same numbers in every build.
    pub fn random(&mut self) -> Outcome {
        let seed = &mut self.call().seed;
        *seed = seed.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (*seed ^ (*seed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        Ok((mixed ^ (mixed >> 31)) as i64)
    }

    #[inline(always)]
    fn look_up(&mut self, key: u32, key_length: u32) -> Result<Option<D::Entry>, Failure> {
        let (key, key_length) = self.key(key, key_length)?;
        if key_length > KEY_BYTES {
            return Ok(None);
        }
        self.add_work(LOOKUP_NS + key_length / 2);
        let (state, call) = self.parts();
        call.usage.reads += 1;
        D::get(call.transaction, state.unstored(call.inputs, key))
    }

    /// Looks up the first few of `count` keys, at least one if there is one, and returns how many.
    /// What it finds is left in the state.
    #[inline(always)]
    fn look_up_many(&mut self, keys: u32, count: u32, most: usize) -> Result<usize, Failure> {
        let (state, call) = self.parts();
        let memory = &state.memory;
        let spans = memory.all()[memory.array(keys, count, SPAN_BYTES)?]
            .as_chunks()
            .0;
        let (mut keys, mut taken, mut key_bytes) = ([&[][..]; BATCH], 0, 0);
        for (key, &span) in keys.iter_mut().zip(spans).take(most) {
            let range = memory.span(span)?;
            if key_bytes + range.len() > PIECE_BYTES {
                if taken > 0 {
                    break;
                }
                self.state.found[0] = self.look_up(range.start as u32, range.len() as u32)?;
                return Ok(1);
            }
            (taken, key_bytes) = (taken + 1, key_bytes + range.len());
            *key = &memory.all()[range];
        }
        let keys = keys[..taken].iter().copied();
        let mut slots = state.found.iter_mut();
        D::get_many(call.transaction, keys, |entry| {
            if let Some(slot) = slots.next() {
                *slot = entry;
            }
        })?;
        call.usage.reads += taken as u64;
        self.add_work(taken * OVERLAPPED_LOOKUP_NS + key_bytes / 2);
        Ok(taken)
    }

    #[inline(always)]
    fn open(&mut self, entry: Option<D::Entry>) -> Outcome {
        let Some(entry) = entry else {
            return Ok(ABSENT);
        };
        self.state
            .handles
            .open(Source::Stored(entry), D::length(entry))
    }

    /// Writes the lengths of the first `count` values that were found.
    #[inline(always)]
    fn store_lengths(&mut self, lengths: Range<usize>, count: usize) {
        let lengths = self.state.memory.all_mut()[lengths].as_chunks_mut().0;
        for (length, entry) in lengths.iter_mut().zip(&self.state.found[..count]) {
            *length = entry
                .map_or(ABSENT as i32, |entry| D::length(entry) as i32)
                .to_le_bytes();
        }
    }

    /// Writes item `index` of an array whose range has been checked.
    #[inline(always)]
    fn store<const N: usize>(&mut self, array: usize, index: usize, item: [u8; N]) {
        self.state.memory.all_mut()[array + index * N..][..N].copy_from_slice(&item);
    }

    /// Copies from `offset` as much as fits, now or as a job, and returns the whole length.
    #[inline(always)]
    fn copy_in(
        &mut self,
        source: Source<D::Entry>,
        offset: u32,
        destination: Range<usize>,
    ) -> Outcome {
        let length = self.length(source);
        let range = clip(length, offset, destination.len());
        match range.len() {
            0 => {}
            1..=PIECE_BYTES => self.copy_piece_in(source, range, destination.start)?,
            _ => self.defer(Job::CopyIn(source, range, destination.start)),
        }
        Ok(length as i64)
    }

    #[inline(always)]
    pub fn copy_piece_in(
        &mut self,
        source: Source<D::Entry>,
        range: Range<usize>,
        start: usize,
    ) -> Result<(), Failure> {
        self.add_bytes(range.len());
        let (state, call) = self.parts();
        let bytes = match source {
            Source::Stored(entry) => {
                call.usage.read_bytes += range.len() as u64;
                D::bytes(call.transaction, entry)
            }
            Source::Input(index) => call.inputs.at(index),
            Source::Response(start, end) => &state.handles.responses[start..end],
            Source::Guest(..) => unreachable!("no handle names the guest's memory"),
        };
        let piece = part(bytes, range)?;
        state.memory.all_mut()[start..][..piece.len()].copy_from_slice(piece);
        Ok(())
    }
}
