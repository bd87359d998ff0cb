//! The imports that look up keys and copy values into the guest.

use std::{convert::identity, ops::Range};

use hither_limits::KEY_BYTES;

use super::{
    Host, Outcome, PIECE_BYTES,
    handles::Source,
    jobs::Job,
    memory::{Memory, SPAN_BYTES, span_range},
};
use crate::{Call, Data, Failure};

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

/// Looks up the first few keys of an array of spans, at least one if there is one, and puts what `keep`
/// makes of each into `kept`. Returns how many it did, and the work.
///
/// Inlined into its host call, its loops would be short of registers.
#[inline(never)]
fn look_up_many<D: Data, T>(
    call: &mut Call<'_, D>,
    memory: &Memory,
    spans: Range<usize>,
    kept: &mut [T],
    keep: impl Fn(Option<D::Entry>) -> T,
) -> Result<(usize, usize), Failure> {
    let all = memory.all();
    let spans = all[spans].as_chunks().0;
    let (mut taken, mut key_bytes) = (0, 0);
    for &span in &spans[..kept.len().min(spans.len())] {
        let length = memory.span(span)?.len();
        if key_bytes + length > PIECE_BYTES && taken > 0 {
            break;
        }
        (taken, key_bytes) = (taken + 1, key_bytes + length);
    }
    if key_bytes > KEY_BYTES {
        kept[0] = keep(None);
        return Ok((1, 0));
    }
    let key = move |&span| match all.get(span_range(span)) {
        Some(key) => key,
        // An empty key may start anywhere.
        None => {
            std::hint::cold_path();
            &[]
        }
    };
    let mut slots = kept.iter_mut();
    D::get_many(
        call.transaction,
        spans[..taken].iter().map(key),
        move |entry| {
            if let Some(slot) = slots.next() {
                *slot = keep(entry);
            }
        },
    )?;
    call.usage.reads += taken as u64;
    Ok((taken, taken * OVERLAPPED_LOOKUP_NS + key_bytes / 2))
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
        let done = self.find_many(keys, count, BATCH)?;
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
        if capacity == 0 {
            return self.measure_many(keys, count, lengths);
        }
        let done = self.find_many(keys, count, most)?;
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

    /// Looks up at most `most` of `count` keys, and returns how many. What it finds is left in the state.
    #[inline(always)]
    fn find_many(&mut self, keys: u32, count: u32, most: usize) -> Result<usize, Failure> {
        let (state, call) = self.parts();
        let (spans, found) = (
            state.memory.array(keys, count, SPAN_BYTES)?,
            &mut state.found[..most],
        );
        let (done, work_ns) = look_up_many(call, &state.memory, spans, found, identity)?;
        self.add_work(work_ns);
        Ok(done)
    }

    /// The same for a guest that wants nothing but their lengths.
    #[inline(always)]
    fn measure_many(&mut self, keys: u32, count: u32, destination: Range<usize>) -> Outcome {
        let (state, call) = self.parts();
        let spans = state.memory.array(keys, count, SPAN_BYTES)?;
        let length = |entry: Option<_>| entry.map_or(ABSENT as i32, |it| D::length(it) as i32);
        let mut lengths = [[0; size_of::<i32>()]; BATCH];
        let (done, work_ns) = look_up_many(call, &state.memory, spans, &mut lengths, |entry| {
            length(entry).to_le_bytes()
        })?;
        state
            .memory
            .write(destination.start, lengths[..done].as_flattened());
        self.add_work(work_ns);
        Ok(done as i64)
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

    /// Writes item `index` of an array whose range has been checked.
    #[inline(always)]
    fn store<const N: usize>(&mut self, array: usize, index: usize, item: [u8; N]) {
        self.state.memory.write(array + index * N, &item);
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
        state.memory.write(start, part(bytes, range)?);
        Ok(())
    }
}
