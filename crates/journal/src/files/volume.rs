//! A file that is open for reading.

use std::sync::Arc;

use crate::{
    Error, File,
    format::{FRAME_HEADER_BYTES, FileKind, Frame, HEADER_BYTES, Header},
};

pub(crate) struct Volume {
    pub file: Arc<dyn File>,
    pub path: String,
    pub header: Header,
    /// How much of it is to be read.
    pub size: u64,
}

impl Volume {
    pub fn open(file: Arc<dyn File>, path: String, kind: FileKind) -> Result<Self, Error> {
        let size = file.size().map_err(Error::io("read", &path))?;
        let mut bytes = [0; HEADER_BYTES];
        let present = &mut bytes[..size.min(HEADER_BYTES as u64) as usize];
        file.read_at(0, present).map_err(Error::io("read", &path))?;
        let volume = Self {
            header: Header::decode(&bytes, kind, &path)?,
            file,
            path,
            size,
        };
        // The bytes that it lacks may have been zeros, and then the checksum holds.
        match size < HEADER_BYTES as u64 {
            true => Err(volume.damaged(0, "the file ends too soon")),
            false => Ok(volume),
        }
    }

    pub fn damaged(&self, offset: u64, reason: &'static str) -> Error {
        Error::Damaged {
            file: self.path.clone(),
            offset,
            reason,
        }
    }
}

/// The part of one volume that was read last.
#[derive(Default)]
pub(crate) struct Window {
    start: u64,
    length: usize,
    bytes: Vec<u8>,
}

impl Window {
    pub fn forget(&mut self) {
        self.length = 0;
    }

    pub fn holds(&self, offset: u64, length: usize) -> bool {
        offset >= self.start && offset + length as u64 <= self.start + self.length as u64
    }

    /// Up to `length` bytes, fewer only where the volume ends. A read takes in `ahead_bytes` at least.
    pub fn read(
        &mut self,
        volume: &Volume,
        offset: u64,
        length: usize,
        ahead_bytes: usize,
    ) -> Result<&[u8], Error> {
        let left = volume.size.saturating_sub(offset) as usize;
        let length = length.min(left);
        if !self.holds(offset, length) {
            let wanted = length.max(ahead_bytes).min(left);
            self.bytes.resize(wanted.max(self.bytes.len()), 0);
            self.forget();
            (volume.file.read_at(offset, &mut self.bytes[..wanted]))
                .map_err(Error::io("read", &volume.path))?;
            (self.start, self.length) = (offset, wanted);
        }
        Ok(&self.bytes[(offset - self.start) as usize..][..length])
    }

    /// The frame at `offset`, if its header is sound and the volume has room for its payload.
    pub fn frame(
        &mut self,
        volume: &Volume,
        offset: u64,
        ahead_bytes: usize,
    ) -> Result<Option<Frame>, Error> {
        let bytes = self.read(volume, offset, FRAME_HEADER_BYTES, ahead_bytes)?;
        let frame = Frame::decode(bytes, volume.header.salt, offset);
        Ok(frame.filter(|frame| offset + frame.total_bytes() <= volume.size))
    }

    /// The payload of the frame at `offset`, if its checksum holds.
    pub fn payload(
        &mut self,
        volume: &Volume,
        (offset, length, checksum): (u64, u32, u32),
        ahead_bytes: usize,
    ) -> Result<Option<&[u8]>, Error> {
        let start = offset + FRAME_HEADER_BYTES as u64;
        let bytes = self.read(volume, start, length as usize, ahead_bytes)?;
        Ok(Some(bytes).filter(|bytes| crc32fast::hash(bytes) == checksum))
    }
}
