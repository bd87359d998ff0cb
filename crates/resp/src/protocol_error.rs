//! What can be wrong with a client's bytes, in Valkey's words where it has any.

use hither_limits as limits;

/// Input that is not RESP. The connection cannot go on, since the next request's start is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ProtocolError {
    #[error("invalid multibulk length")]
    ArgumentCount,
    #[error("invalid bulk length")]
    ArgumentLength,
    #[error("expected '$', got '{}'", char::from(*.0))]
    NotBulk(u8),
    #[error("invalid CRLF in request")]
    LineEnd,
    #[error("too big inline request")]
    LongInline,
    #[error("unbalanced quotes in request")]
    UnbalancedQuotes,
    #[error("this port speaks RESP, not HTTP")]
    Http,
    #[error("request is larger than {} bytes", limits::REQUEST_BYTES)]
    LongRequest,
    #[error("unauthenticated multibulk length")]
    AnonymousArgumentCount,
    #[error("unauthenticated bulk length")]
    AnonymousArgumentLength,
}
