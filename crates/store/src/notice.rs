//! What an attached client tells the server over its socket: eight bytes each.

const KIND_SHIFT: u32 = 56;
const ROUND_SHIFT: u32 = 48;

/// A message from an attached client. Only [`Self::NeedsRoom`] and [`Self::NeedsDisk`] are answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// There may be upkeep to do.
    Changed,
    /// Keys were written that the server may be waiting for.
    Written {
        /// Their classes.
        classes: u32,
    },
    /// A write has run out of memory.
    NeedsRoom {
        /// About how much it asked for.
        wanted_bytes: usize,
        /// How often this write has asked, from 1.
        round: u8,
    },
    /// Every commit so far is to be on disk before the answer.
    NeedsDisk,
    /// The client has read something impossible.
    FoundCorrupt,
}

impl Notice {
    /// The bytes to send.
    pub fn encode(self) -> [u8; 8] {
        let word = match self {
            Self::Changed => 0,
            Self::NeedsDisk => 3 << KIND_SHIFT,
            Self::FoundCorrupt => 4 << KIND_SHIFT,
            Self::Written { classes } => (1 << KIND_SHIFT) | u64::from(classes),
            Self::NeedsRoom {
                wanted_bytes,
                round,
            } => {
                (2 << KIND_SHIFT)
                    | (u64::from(round) << ROUND_SHIFT)
                    | (wanted_bytes as u64).min((1 << ROUND_SHIFT) - 1)
            }
        };
        word.to_le_bytes()
    }

    /// The message in any eight bytes.
    pub fn decode(bytes: [u8; 8]) -> Self {
        let word = u64::from_le_bytes(bytes);
        match word >> KIND_SHIFT {
            1 => Self::Written {
                classes: word as u32,
            },
            2 => Self::NeedsRoom {
                wanted_bytes: (word % (1 << ROUND_SHIFT)) as usize,
                round: (word >> ROUND_SHIFT) as u8,
            },
            3 => Self::NeedsDisk,
            4 => Self::FoundCorrupt,
            _ => Self::Changed,
        }
    }
}
