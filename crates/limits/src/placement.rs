//! The bounds on calls that clients finish.

use crate::{KIB, MIB};

/// A value that travels to a client. A call that reads a larger one runs on the server.
pub const TRAVELLING_VALUE_BYTES: usize = MIB;
/// Keys that a call reads on a client, and keys that it writes there. With more it runs on the server.
pub const TRAVELLING_KEYS: usize = 16 * 1024;
/// What a call reads and writes on a client. With more it runs on the server.
pub const TRAVELLING_BYTES: usize = 64 * MIB;
/// Keys in one fetch, and keys that are handed back with a call. A client fetches any others.
pub const FETCHED_KEYS: usize = 1024;
/// Keys and values that are handed back with a call.
pub const SHIPPED_BYTES: usize = 256 * KIB;
/// Attempts at one call on a client, after which it runs on the server.
pub const CLIENT_ATTEMPTS: usize = 3;
/// Libraries that a client keeps compiled.
pub const CLIENT_LIBRARIES: usize = 64;
/// The memory of one library's idle instances on a client, beyond the first.
pub const CLIENT_IDLE_BYTES: usize = 128 * MIB;
