//! The bounds on single commands.

use crate::{KIB, MIB};

/// The reply and scratch memory that one command may hold without charge, so that ordinary reads
/// work at the quota.
pub const UNCHARGED_BYTES: usize = 256 * KIB;
/// How much of a client's word an error repeats.
pub const QUOTED_BYTES: usize = 128;
/// The text of a score, a timeout or a number for `INCRBYFLOAT`.
pub const FLOAT_BYTES: usize = 5 * KIB - 1;
/// The product of the lengths, each plus one, of the two values of `LCS`.
pub const LCS_CELLS: usize = 128 * MIB;
