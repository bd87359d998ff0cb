//! The bounds on connections, logins and tenants.

use crate::{KIB, MIB};

/// How long a connection may take to log in, in milliseconds.
pub const LOGIN_MS: u64 = 10_000;
/// How long the reply to a wrong password is delayed, in milliseconds.
pub const WRONG_PASSWORD_DELAY_MS: u64 = 100;
/// Connections that have not logged in. One more closes the oldest.
pub const ANONYMOUS_CONNECTIONS: usize = 4096;
/// What a client may send during a TLS handshake.
pub const HANDSHAKE_BYTES: usize = 16 * KIB;
/// Replies that may wait to be sent before a connection's further requests wait too.
pub const UNSENT_BYTES: usize = 64 * KIB;
/// Requests that are taken in while a connection's replies cannot be sent.
pub const READ_AHEAD_BYTES: usize = 64 * MIB;
/// A request that gets through at the quota, so that a full tenant can read and delete.
pub const ASSURED_REQUEST_BYTES: usize = 64 * KIB;
/// Connection buffers that a tenant may hold beyond its quota, or beyond the server's memory.
pub const OVERDRAFT_BYTES: usize = MIB;
/// The same for all tenants together.
pub const SERVER_OVERDRAFT_BYTES: usize = 32 * MIB;
/// A tenant's overdraft while that of the server is used up.
pub const LEAST_OVERDRAFT_BYTES: usize = 32 * KIB;
/// Buffers with which a connection may wait while its tenant's overdraft is used up.
pub const FRUGAL_BUFFER_BYTES: usize = 16 * KIB;
/// File descriptors that connections leave to the server itself, beside those of its workers.
pub const RESERVED_FILES: usize = 32;
/// Connections that tenants leave to the operator.
pub const OPERATOR_CONNECTIONS: usize = 8;
/// A connection's name, and its library's name and version.
pub const CLIENT_NAME_BYTES: usize = 256;
/// Connections that one `CLIENT` command names by id.
pub const CLIENT_IDS: usize = 1024;
/// Keys that one connection watches.
pub const WATCHED_KEYS: usize = 64 * 1024;

/// Tenants of one server.
pub const TENANTS: usize = 20_000;
/// Further logins of one tenant.
pub const LOGINS: usize = 64;
/// The name of a tenant or a login.
pub const NAME_BYTES: usize = 64;
/// A password.
pub const PASSWORD_BYTES: usize = 512;
/// The smallest `MEMORY`.
pub const LEAST_MEMORY_BYTES: usize = 256 * KIB;
/// The largest `WEIGHT`.
pub const WEIGHT: u32 = 1000;
/// The largest `CPU-LIMIT`, in milliseconds.
pub const CPU_LIMIT_MS: u32 = 3_600_000;
/// Time spent compiling that a tenant need not have earned by its weight, in milliseconds.
pub const COMPILE_CREDIT_MS: u64 = 1000;
/// How long a load waits for its tenant to earn the rest, in milliseconds.
pub const COMPILE_TURN_MS: u64 = 10_000;
/// `MEMORY` where none is given.
pub const DEFAULT_MEMORY_BYTES: usize = 256 * MIB;
/// `CONNECTIONS` where none is given.
pub const DEFAULT_CONNECTIONS: u32 = 1000;
/// `CPU-LIMIT` where none is given, in milliseconds.
pub const DEFAULT_CPU_LIMIT_MS: u32 = 1000;
