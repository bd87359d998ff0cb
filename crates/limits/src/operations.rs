//! Settings and the server's log.

use crate::KIB;

/// One value of `CONFIG SET`.
pub const SETTING_BYTES: usize = 4 * KIB;
/// The message of a line of the server's log, and each of its fields. The rest is cut off.
pub const LOG_FIELD_BYTES: usize = 2 * KIB;
/// Lines of one kind that are logged in a burst. Further ones are counted and left out.
pub const LOG_BURST_LINES: u32 = 100;
/// How often one more line of a kind may be logged after a burst, in milliseconds.
pub const LOG_REFILL_MS: u64 = 10_000;
/// Lines that wait for a blocked standard error. Further ones are counted and left out.
pub const LOG_QUEUE_LINES: usize = 1024;
