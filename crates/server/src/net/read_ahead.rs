//! Input that is taken off a socket while its output is stuck.
//!
//! Many clients send a whole pipeline before they read any reply. If the server only waited for
//! them to read, each side would wait for the other. What is held here is bounded, paid for, and
//! never more than half of the room that its tenant has.

use std::{collections::VecDeque, sync::Arc};

use hither_limits::{KIB, connections::READ_AHEAD_BYTES};
use hither_store::{Account, Charge, Urgency, dispose};

const CHUNK_BYTES: usize = 64 * KIB;
/// So many are freed on the worker.
const FEW_CHUNKS: usize = 8;

struct Chunk {
    bytes: Vec<u8>,
    taken: usize,
    _charge: Charge,
}

#[derive(Default)]
pub(super) struct ReadAhead {
    chunks: VecDeque<Chunk>,
    /// Without one, nothing is read ahead.
    payer: Option<Arc<Account>>,
}

impl ReadAhead {
    #[inline]
    pub fn set_payer(&mut self, payer: Option<&Arc<Account>>) {
        if self.payer.as_ref().map(Arc::as_ptr) != payer.map(Arc::as_ptr) {
            self.payer = payer.cloned();
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Where further input goes, if there may be any. It has spare capacity, and must not grow.
    pub fn room(&mut self) -> Option<&mut Vec<u8>> {
        let is_full = |last: &Chunk| last.bytes.len() == last.bytes.capacity();
        if self.chunks.back().is_none_or(is_full) {
            let (payer, held_bytes) = (self.payer.as_ref()?, (self.chunks.len() + 1) * CHUNK_BYTES);
            if held_bytes > READ_AHEAD_BYTES.min(payer.room_bytes(Urgency::Data)) {
                return None;
            }
            let mut charge = Charge::new(payer.clone());
            charge.resize(CHUNK_BYTES).ok()?;
            self.chunks.push_back(Chunk {
                bytes: Vec::with_capacity(CHUNK_BYTES),
                taken: 0,
                _charge: charge,
            });
        }
        self.chunks.back_mut().map(|last| &mut last.bytes)
    }

    /// Gives back room that nothing came for.
    pub fn trim(&mut self) {
        self.chunks.pop_back_if(|last| last.bytes.is_empty());
    }

    /// Moves the oldest bytes into `buffer`, and returns how many.
    pub fn take(&mut self, buffer: &mut [u8]) -> usize {
        let Some(first) = self.chunks.front_mut() else {
            return 0;
        };
        let count = buffer.len().min(first.bytes.len() - first.taken);
        buffer[..count].copy_from_slice(&first.bytes[first.taken..][..count]);
        first.taken += count;
        if first.taken == first.bytes.len() {
            self.chunks.pop_front();
        }
        if self.chunks.is_empty() {
            self.chunks.shrink_to_fit();
        }
        count
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        if self.chunks.len() > FEW_CHUNKS {
            dispose(std::mem::take(&mut self.chunks));
        }
    }
}
