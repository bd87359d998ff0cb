//! Writing one group of one stream into frames. A checksum is taken of the copy, never of the arena.

use hither_limits::{KIB, journal::TURN_BYTES};
use hither_store::{Effect, Halt, Sink};

use super::{FRAME_HEADER_BYTES, Flags, Frame, record};
use crate::Error;

/// A streamed frame is sent once it has this much, at a rest if one comes soon.
const FRAME_BYTES: usize = 128 * KIB;
const LARGEST_FRAME_BYTES: usize = 4 * FRAME_BYTES;

/// Takes whole frames away to a file.
pub(crate) type Spill<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<(), Error>;

pub(crate) struct Encoder<'a> {
    buffer: &'a mut Vec<u8>,
    /// Without one, the group is a single frame, which refuses to grow beyond a turn.
    spill: Option<Spill<'a>>,
    tenant: u64,
    flags: Flags,
    /// Where the open frame's payload starts, and the length at which the frame is full.
    start: usize,
    limit: usize,
    /// The buffer's length after the last whole commit, and that commit.
    committed: (usize, Option<u64>),
    failure: Option<Error>,
}

impl<'a> Encoder<'a> {
    /// A group that is one frame, after those in `buffer`.
    pub fn bounded(buffer: &'a mut Vec<u8>, tenant: u64) -> Self {
        Self::new(buffer, None, tenant, Flags::NONE)
    }

    /// A group of any size. Frames that are already in `buffer` go with its first.
    pub fn streaming(buffer: &'a mut Vec<u8>, spill: Spill<'a>, tenant: u64, flags: Flags) -> Self {
        Self::new(buffer, Some(spill), tenant, flags)
    }

    fn new(buffer: &'a mut Vec<u8>, spill: Option<Spill<'a>>, tenant: u64, flags: Flags) -> Self {
        buffer.extend([0; FRAME_HEADER_BYTES]);
        let start = buffer.len();
        let room = (spill.as_ref()).map_or(TURN_BYTES, |_| LARGEST_FRAME_BYTES);
        Self {
            buffer,
            spill,
            tenant,
            flags: flags.with(Flags::BEGINS),
            start,
            limit: start + room,
            committed: (start, None),
            failure: None,
        }
    }

    #[inline(always)]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.buffer.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.buffer.push(number as u8);
    }

    #[inline(always)]
    pub fn raw(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        if self.buffer.len() + bytes.len() > self.limit {
            return self.raw_in_pieces(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        self.number(bytes.len() as u64);
        self.raw(bytes)
    }

    #[cold]
    fn raw_in_pieces(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        self.send()?;
        for piece in bytes.chunks(LARGEST_FRAME_BYTES) {
            if self.buffer.len() + piece.len() > self.limit {
                self.send()?;
            }
            self.buffer.extend_from_slice(piece);
        }
        Ok(())
    }

    /// Spills the open frame and starts another.
    fn send(&mut self) -> Result<(), Halt> {
        if self.spill.is_none() || self.failure.is_some() {
            return Err(Halt::Refused);
        }
        self.close_frame(self.flags);
        self.failure = (self.spill.as_mut()).and_then(|spill| spill(self.buffer).err());
        self.buffer.clear();
        self.buffer.extend([0; FRAME_HEADER_BYTES]);
        self.flags = self.flags.without(Flags::BEGINS);
        (self.start, self.limit) = (FRAME_HEADER_BYTES, FRAME_HEADER_BYTES + LARGEST_FRAME_BYTES);
        self.failure.as_ref().map_or(Ok(()), |_| Err(Halt::Refused))
    }

    fn close_frame(&mut self, flags: Flags) {
        let (header, payload) = self.buffer.split_at_mut(self.start);
        let frame = Frame {
            checksum: crc32fast::hash(payload),
            length: payload.len() as u32,
            flags,
            tenant: self.tenant,
            synced_bytes: 0,
        };
        header[self.start - FRAME_HEADER_BYTES..].copy_from_slice(&frame.encode());
    }

    fn is_empty(&self) -> bool {
        self.flags.has(Flags::BEGINS) && self.buffer.len() == self.start
    }

    /// Ends a bounded group after its last whole commit, and returns that commit.
    pub fn finish_commits(mut self) -> Option<u64> {
        let (length, version) = self.committed;
        self.buffer.truncate(length);
        match version {
            Some(version) if !self.is_empty() => {
                record::write_version(&mut self, version);
                self.close_frame(self.flags.with(Flags::ENDS));
            }
            _ => self.buffer.truncate(self.start - FRAME_HEADER_BYTES),
        }
        version
    }

    /// The last whole commit of a streamed group.
    pub fn last_commit(&self) -> Option<u64> {
        self.committed.1
    }

    /// Ends a streamed group, whose last frame stays in the buffer. For keys, `version` is the last
    /// commit that they show.
    pub fn finish(mut self, version: Option<u64>) -> Result<(), Error> {
        if self.failure.is_some() {
            return self.abandon();
        }
        if let Some(version) = version {
            record::write_version(&mut self, version);
        }
        self.close_frame(self.flags.with(Flags::ENDS));
        Ok(())
    }

    /// Leaves a streamed group without an end. Fails if it was the file that halted it.
    pub fn abandon(self) -> Result<(), Error> {
        self.buffer.truncate(self.start - FRAME_HEADER_BYTES);
        self.failure.map_or(Ok(()), Err)
    }
}

impl Sink for Encoder<'_> {
    #[inline(always)]
    fn take(&mut self, effect: Effect<'_>) -> Result<(), Halt> {
        // Effects without bytes of their own could otherwise grow a frame without bound.
        self.raw(&[])?;
        record::write(self, effect)
    }

    #[inline(always)]
    fn commit(&mut self, version: u64) -> bool {
        self.committed = (self.buffer.len(), Some(version));
        match self.spill {
            Some(_) => self.is_empty(),
            None => self.buffer.len() - self.start < TURN_BYTES / 2,
        }
    }

    fn rest(&mut self) -> Result<(), Halt> {
        match self.spill.is_some() && self.buffer.len() - self.start >= FRAME_BYTES {
            true => self.send(),
            false => Ok(()),
        }
    }
}
