//! Internal to Hither, with no stable API: every bound on what a client can make the server do.
//!
//! `docs/limits.md` gives the same table to users, and a test keeps the two in step.

#![forbid(unsafe_code)]

pub mod collections;
pub mod commands;
pub mod connections;
pub mod datagrams;
pub mod functions;
pub mod journal;
pub mod monitoring;
pub mod operations;
pub mod placement;
pub mod waits;

/// Bytes in a kibibyte.
pub const KIB: usize = 1 << 10;
/// Bytes in a mebibyte.
pub const MIB: usize = 1 << 20;
/// Bytes in a gibibyte.
pub const GIB: usize = 1 << 30;

// Requests.

/// One argument of a request, and a string that a command builds.
pub const ARGUMENT_BYTES: usize = 512 * MIB;
/// Arguments in one request.
pub const REQUEST_ARGUMENTS: usize = 1 << 22;
/// One whole request.
pub const REQUEST_BYTES: usize = GIB;
/// An inline request.
pub const INLINE_REQUEST_BYTES: usize = 64 * KIB;
/// One whole request before login.
pub const ANONYMOUS_REQUEST_BYTES: usize = 2 * KIB;
/// Arguments in one request before login.
pub const ANONYMOUS_REQUEST_ARGUMENTS: usize = 10;
/// How deeply a reply may nest.
pub const REPLY_DEPTH: usize = 64;

// Data.

/// A key.
pub const KEY_BYTES: usize = 64 * KIB - 1;
/// Numbered keyspaces of one tenant.
pub const KEYSPACES: usize = 16;
/// Snapshots that one tenant has open at a time. A further reader waits for one to close.
pub const OPEN_SNAPSHOTS: usize = 1024;
/// Views, unsealed buffers and large replies that one tenant holds at a time.
pub const PINS: usize = 64 * 1024;
/// Clients that are attached to one tenant.
pub const ATTACHED_CLIENTS: usize = 512;
/// How long a write waits for an attached client that holds the writer lock, in milliseconds.
pub const LOCK_WAIT_MS: u64 = 5000;
/// The age at which a snapshot that holds back other writes starts again, in milliseconds.
pub const SNAPSHOT_AGE_MS: u64 = 10_000;
/// Newer versions of one key that a read passes before its snapshot counts as too old.
pub const VERSIONS_PASSED: usize = 1024;
/// Reads that a transaction checks one by one. With more, any concurrent write is a conflict.
pub const TRACKED_READS: usize = 16 * 1024;
