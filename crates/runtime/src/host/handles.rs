//! The numbers by which a guest names bytes that stay with the host.
//!
//! The call's inputs are the first handles, and cost nothing to set up. No handle outlives its call.

use hither_limits::functions::HANDLES;

use crate::Failure;

const UNKNOWN: Failure = Failure::Misuse("used a handle that it does not hold");

/// Where some bytes lie.
#[derive(Clone, Copy)]
pub enum Source<Entry> {
    Stored(Entry),
    /// One of the call's keys and arguments.
    Input(usize),
    /// A range of [`Handles::responses`].
    Response(usize, usize),
    /// A range of the guest's memory. No handle names one.
    Guest(usize, usize),
}

pub struct Handles<Entry> {
    inputs: usize,
    slots: Vec<Option<Source<Entry>>>,
    free: Vec<u32>,
    /// The replies to commands, end to end.
    pub responses: Vec<u8>,
    held_responses: usize,
}

impl<Entry: Copy> Handles<Entry> {
    pub fn new() -> Self {
        Self {
            inputs: 0,
            slots: Vec::new(),
            free: Vec::new(),
            responses: Vec::new(),
            held_responses: 0,
        }
    }

    /// Forgets every handle, in constant time.
    #[inline]
    pub fn reset(&mut self, inputs: usize) {
        self.inputs = inputs;
        self.slots.clear();
        self.free.clear();
        self.responses.clear();
        self.held_responses = 0;
    }

    /// A new handle in the high half, and `length` in the low half.
    #[inline]
    pub fn open(&mut self, source: Source<Entry>, length: usize) -> Result<i64, Failure> {
        let slot = match self.free.pop() {
            Some(slot) => {
                self.slots[slot as usize] = Some(source);
                slot as usize
            }
            None if self.slots.len() == HANDLES => {
                return Err(Failure::Limit(HANDLES, "handles held at a time"));
            }
            None => {
                self.slots.push(Some(source));
                self.slots.len() - 1
            }
        };
        self.held_responses += usize::from(matches!(source, Source::Response(..)));
        Ok((((self.inputs + slot) << 32) | length) as i64)
    }

    #[inline]
    pub fn get(&self, handle: u32) -> Result<Source<Entry>, Failure> {
        match (handle as usize).checked_sub(self.inputs) {
            None => Ok(Source::Input(handle as usize)),
            Some(slot) => self.slots.get(slot).copied().flatten().ok_or(UNKNOWN),
        }
    }

    #[inline]
    pub fn release(&mut self, handle: u32) -> Result<(), Failure> {
        let Some(slot) = (handle as usize).checked_sub(self.inputs) else {
            return Ok(());
        };
        let source = self.slots.get_mut(slot).and_then(Option::take);
        if let Source::Response(start, end) = source.ok_or(UNKNOWN)? {
            self.held_responses -= 1;
            if self.held_responses == 0 {
                self.responses.clear();
            } else if end == self.responses.len() {
                self.responses.truncate(start);
            }
        }
        self.free.push(slot as u32);
        Ok(())
    }

    pub fn held_bytes(&self) -> usize {
        let slot_bytes = size_of::<Option<Source<Entry>>>() + size_of::<u32>();
        self.slots.capacity() * slot_bytes + self.responses.capacity()
    }
}
