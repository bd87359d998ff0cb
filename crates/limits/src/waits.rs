//! The bounds on publishing, subscribing and blocking commands.

use crate::{KIB, MIB};

/// The name of a channel, or a pattern of channels.
pub const CHANNEL_BYTES: usize = 16 * KIB;
/// Channels and patterns that one connection subscribes to.
pub const SUBSCRIPTIONS: usize = 256 * 1024;
/// Messages that wait for one subscriber. One more closes its connection.
pub const INBOX_BYTES: usize = 32 * MIB;
/// How many subscribers with a full inbox fit a tenant's quota, where that makes the inbox smaller.
pub const INBOXES_IN_QUOTA: usize = 8;
/// Deliveries that a tenant may be behind with before `PUBLISH` waits for them.
pub const PENDING_DELIVERIES: usize = 64 * 1024;
/// Keys that one blocking command waits for.
pub const AWAITED_KEYS: usize = 1024;
