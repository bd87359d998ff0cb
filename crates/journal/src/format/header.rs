//! The first bytes of every file. Their layout is the same in every version of the format.

use super::VERSION;
use crate::Error;

pub(crate) const HEADER_BYTES: usize = 48;
const MAGIC: &[u8; 7] = b"HITHER\n";
const CHECKED_BYTES: usize = HEADER_BYTES - 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Log = b'L' as isize,
    Snapshot = b'S' as isize,
    Backup = b'B' as isize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub kind: FileKind,
    /// Goes into each frame's checksum, so that no value that a tenant stores can pass for a frame.
    pub salt: u32,
    pub number: u64,
    /// For a log, where the frames of the log before it end.
    pub previous_bytes: u64,
    pub created_ms: u64,
}

impl Header {
    pub fn new(kind: FileKind, number: u64, previous_bytes: u64) -> Self {
        Self {
            kind,
            salt: fastrand::u32(..),
            number,
            previous_bytes,
            created_ms: hither_store::Clock::System.now_ms(),
        }
    }

    pub fn encode(self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.push(self.kind as u8);
        for word in [VERSION, self.salt] {
            bytes.extend(word.to_le_bytes());
        }
        for word in [self.number, self.previous_bytes, self.created_ms] {
            bytes.extend(word.to_le_bytes());
        }
        bytes.resize(CHECKED_BYTES, 0);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8; HEADER_BYTES], kind: FileKind, file: &str) -> Result<Self, Error> {
        let short = |at: usize| u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]));
        let long = |at: usize| u64::from_le_bytes(std::array::from_fn(|index| bytes[at + index]));
        let (file, version) = (file.to_owned(), short(8));
        let reason = match () {
            () if !bytes.starts_with(MAGIC) => "it is not one of Hither's files",
            // Whoever has mixed up releases needs to hear that first, whatever else is wrong.
            () if version > VERSION => return Err(Error::Newer { file, version }),
            () if short(CHECKED_BYTES) != crc32fast::hash(&bytes[..CHECKED_BYTES]) => {
                "the file's header fails its checksum"
            }
            () if bytes[MAGIC.len()] != kind as u8 => "it is another kind of Hither's files",
            () => {
                return Ok(Self {
                    kind,
                    salt: short(12),
                    number: long(16),
                    previous_bytes: long(24),
                    created_ms: long(32),
                });
            }
        };
        Err(Error::Damaged {
            file,
            offset: 0,
            reason,
        })
    }
}
