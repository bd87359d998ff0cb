//! A checksummed piece of one tenant's stream. A group of frames, from one that begins to one that
//! ends, counts only as a whole.

pub(crate) const FRAME_HEADER_BYTES: usize = 28;
const LENGTH_BITS: u32 = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(pub u8);

impl Flags {
    pub const NONE: Self = Self(0);
    /// Starts a group, and drops the stream's last one if that has not ended.
    pub const BEGINS: Self = Self(1);
    pub const ENDS: Self = Self(2);
    /// Belongs to the stream of settings and libraries, not to that of keys.
    pub const CATALOG: Self = Self(4);
    /// Closes a snapshot or a backup.
    pub const LAST: Self = Self(8);

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// A frame's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Frame {
    pub checksum: u32,
    pub length: u32,
    pub flags: Flags,
    /// Zero in the file's own frames, which have no payload.
    pub tenant: u64,
    /// How much of the file was known to be on disk when this frame was written.
    pub synced_bytes: u64,
}

impl Frame {
    /// One of the file's own frames, ready for [`stamp_frames`].
    pub fn empty(flags: Flags) -> [u8; FRAME_HEADER_BYTES] {
        let frame = Self {
            flags,
            ..Self::default()
        };
        frame.encode()
    }

    /// The header, without the parts that depend on its place.
    pub fn encode(self) -> [u8; FRAME_HEADER_BYTES] {
        let mut bytes = [0; FRAME_HEADER_BYTES];
        let shape = u32::from(self.flags.0) << LENGTH_BITS | self.length;
        bytes[4..8].copy_from_slice(&self.checksum.to_le_bytes());
        bytes[8..12].copy_from_slice(&shape.to_le_bytes());
        bytes[12..20].copy_from_slice(&self.tenant.to_le_bytes());
        bytes
    }

    /// The header at the start of `bytes`, if one was written for `offset` of the file with `salt`.
    pub fn decode(bytes: &[u8], salt: u32, offset: u64) -> Option<Self> {
        let bytes = bytes.first_chunk::<FRAME_HEADER_BYTES>()?;
        let long = |at: usize| u64::from_le_bytes(std::array::from_fn(|index| bytes[at + index]));
        // Zeros would otherwise pass for a frame at one offset in four billion.
        let is_sound = *bytes != [0; FRAME_HEADER_BYTES]
            && long(0) as u32 == header_checksum(bytes, salt, offset);
        is_sound.then(|| Self {
            checksum: long(4) as u32,
            length: length_of(bytes) as u32,
            flags: Flags(bytes[11]),
            tenant: long(12),
            synced_bytes: long(20),
        })
    }

    pub fn total_bytes(self) -> u64 {
        FRAME_HEADER_BYTES as u64 + u64::from(self.length)
    }
}

fn length_of(header: &[u8; FRAME_HEADER_BYTES]) -> usize {
    u32::from_le_bytes([header[8], header[9], header[10], 0]) as usize
}

fn header_checksum(header: &[u8; FRAME_HEADER_BYTES], salt: u32, offset: u64) -> u32 {
    let mut bytes = [0; 12 + FRAME_HEADER_BYTES - 4];
    bytes[..4].copy_from_slice(&salt.to_le_bytes());
    bytes[4..12].copy_from_slice(&offset.to_le_bytes());
    bytes[12..].copy_from_slice(&header[4..]);
    crc32fast::hash(&bytes)
}

/// Completes the headers of whole frames that are about to be written at `offset`.
pub(crate) fn stamp_frames(frames: &mut [u8], salt: u32, offset: u64, synced_bytes: u64) {
    let mut position = 0;
    while let Some(header) = frames[position..].first_chunk_mut::<FRAME_HEADER_BYTES>() {
        header[20..].copy_from_slice(&synced_bytes.to_le_bytes());
        let checksum = header_checksum(header, salt, offset + position as u64);
        header[..4].copy_from_slice(&checksum.to_le_bytes());
        position += FRAME_HEADER_BYTES + length_of(header);
    }
}
