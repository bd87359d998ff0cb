//! Durability. Past these bounds writes wait, and do not fail.

use crate::MIB;

/// How long a commit may go uncopied by the journal before its tenant's writes wait, in milliseconds.
pub const COPY_LAG_MS: u64 = 50;
/// How long a commit may stay off the disk under `--fsync everysec` before all writes wait, in milliseconds.
pub const SYNC_LAG_MS: u64 = 950;
/// What the journal copies of one tenant before the next has a turn. A larger commit is streamed
/// beside the others.
pub const TURN_BYTES: usize = 2 * MIB;
/// Tenants whose large commits are streamed at a time.
pub const STREAMED_COMMITS: usize = 16;
/// The log that may pile up during a snapshot, as a multiple of the size at which one starts or of
/// what it has written, whichever is more.
pub const LOG_OVERRUN: u64 = 3;
/// One piece of a backup on its way to or from a client. A longer one is refused.
pub const TRANSFER_PIECE_BYTES: usize = MIB / 4;
