//! Bounds on hashes, sets, sorted sets and lists.

use crate::KIB;

// Collections.

/// A field of a hash, or a member of a set or a sorted set.
pub const MEMBER_BYTES: usize = 64 * KIB - 1;
/// Members of one collection.
pub const MEMBERS: usize = 4_294_967_295;
/// Members of a packed collection. One with more becomes a tree.
pub const PACKED_MEMBERS: usize = 128;
/// A packed collection, with two bytes or so for each member. A larger one becomes a tree.
pub const PACKED_BYTES: usize = 2 * KIB;
