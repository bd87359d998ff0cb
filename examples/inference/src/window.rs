//! A stored model, of which only the part that is being read is in the sandbox.
//!
//! A prediction visits a few nodes of each tree, so it costs the same however large the forest is.

use hither::Value;

use crate::model::Source;

/// The least that is copied at a time. It holds a small model whole, and a node's nearer descendants.
const WINDOW_BYTES: usize = 1024;

pub struct Window {
    value: Value,
    buffer: Vec<u8>,
    /// Where in the value the buffer's bytes start.
    start: usize,
}

impl Window {
    pub fn new(value: Value) -> Self {
        Self {
            value,
            buffer: Vec::new(),
            start: 0,
        }
    }

    #[inline(never)]
    fn slide(&mut self, offset: usize, length: usize) -> Option<&[u8]> {
        let left = self.value.len().checked_sub(offset)?;
        self.buffer.resize(length.max(WINDOW_BYTES).min(left), 0);
        self.start = offset;
        self.value.read(offset, &mut self.buffer).get(..length)
    }
}

impl Source for Window {
    #[inline(always)]
    fn bytes(&mut self, offset: usize, length: usize) -> Option<&[u8]> {
        let start = offset.wrapping_sub(self.start);
        match start <= self.buffer.len() && length <= self.buffer.len() - start {
            true => Some(&self.buffer[start..][..length]),
            false => self.slide(offset, length),
        }
    }
}
