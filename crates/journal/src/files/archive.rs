//! Writing a file that counts only once it is complete: a snapshot or a backup.

use std::sync::Arc;

use hither_limits::KIB;

use super::Stream;
use crate::{
    Catalog, Error, File,
    format::{Encoder, Flags, Frame, Header, Outline, Spill, stamp_frames, write_catalog},
};

/// Small tenants share a write.
const WRITE_BYTES: usize = 128 * KIB;

/// Told the size of the file after each write. It may wait, or give the file up.
pub(crate) type Pause<'a> = &'a mut dyn FnMut(u64) -> Result<(), Error>;

pub(crate) struct Archive {
    out: Output,
    /// Whole frames that have yet to be written.
    buffer: Vec<u8>,
}

struct Output {
    file: Arc<dyn File>,
    path: String,
    salt: u32,
    size: u64,
}

impl Output {
    fn write(&mut self, frames: &mut [u8], pause: Pause<'_>) -> Result<(), Error> {
        stamp_frames(frames, self.salt, self.size, 0);
        (self.file.write_at(self.size, frames)).map_err(Error::io("write", &self.path))?;
        self.size += frames.len() as u64;
        pause(self.size)
    }
}

impl Archive {
    pub fn begin(file: Arc<dyn File>, path: String, header: Header) -> Result<Self, Error> {
        let bytes = header.encode();
        file.write_at(0, &bytes)
            .map_err(Error::io("write", &path))?;
        Ok(Self {
            out: Output {
                file,
                path,
                salt: header.salt,
                size: bytes.len() as u64,
            },
            buffer: Vec::new(),
        })
    }

    /// Lets `write` make one group, which it finishes or abandons.
    pub fn group<T>(
        &mut self,
        (tenant, flags): (u64, Flags),
        pause: Pause<'_>,
        write: impl FnOnce(Encoder<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let spill: Spill<'_> = &mut |frames| self.out.write(frames, pause);
        let result = write(Encoder::streaming(&mut self.buffer, spill, tenant, flags))?;
        self.drain(WRITE_BYTES, pause).map(|()| result)
    }

    pub fn catalog(
        &mut self,
        tenant: u64,
        catalog: &Catalog,
        pause: Pause<'_>,
    ) -> Result<(), Error> {
        self.group((tenant, Flags::CATALOG), pause, |mut encoder| {
            // Only the file can halt this, and `finish` says so.
            let _ = write_catalog(&mut encoder, &Outline::default(), Some(catalog));
            encoder.finish(None)
        })
    }

    /// Copies frames from other files.
    pub fn copy(
        &mut self,
        tenant: u64,
        mut stream: Stream<'_>,
        pause: Pause<'_>,
    ) -> Result<(), Error> {
        while let Some((span, payload)) = stream.frame()? {
            let frame = Frame {
                checksum: span.checksum,
                length: span.length,
                flags: span.flags,
                tenant,
                synced_bytes: 0,
            };
            self.buffer.extend(frame.encode());
            self.buffer.extend_from_slice(payload);
            self.drain(WRITE_BYTES, pause)?;
        }
        Ok(())
    }

    /// Closes the file and returns its size. Syncing is left to the caller.
    pub fn finish(mut self) -> Result<u64, Error> {
        self.buffer.extend(Frame::empty(Flags::LAST));
        self.drain(0, &mut |_| Ok(())).map(|()| self.out.size)
    }

    fn drain(&mut self, least_bytes: usize, pause: Pause<'_>) -> Result<(), Error> {
        if self.buffer.len() >= least_bytes {
            self.out.write(&mut self.buffer, pause)?;
            self.buffer.clear();
        }
        Ok(())
    }
}
