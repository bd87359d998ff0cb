//! What can go wrong, told apart by what the caller can do about it. No error holds a password.

use std::{io, time::Duration};

use crate::Value;

/// The result of anything that a client does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a connection or a request failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL cannot be used.
    #[error("invalid URL: {0}")]
    Url(String),
    /// No connection was made, so nothing was sent.
    #[error("cannot connect to {address}: {cause}; check that a server is listening there")]
    Connect {
        /// The host and port, or the socket's path.
        address: String,
        /// What the system reported.
        cause: io::Error,
    },
    /// The certificates cannot be read, or the TLS handshake failed.
    #[error("TLS failed: {0}")]
    Tls(String),
    /// The transport that was asked for is not to be had. The text names the remedy.
    #[error("cannot use datagrams: {0}")]
    Datagrams(String),
    /// The server wants a login, or refused the one that was given.
    #[error("cannot log in; check the user name and the password ({0})")]
    Login(ServerError),
    /// The server answered with an error. The connection is still usable.
    #[error(transparent)]
    Server(#[from] ServerError),
    /// The request was sent, and its reply did not come in time.
    #[error("no reply came within {0:?}; the request may still take effect")]
    Timeout(Duration),
    /// The request timed out while it waited for a connection or for its turn. It is never sent.
    #[error("the request could not be sent within {0:?}, and takes no effect")]
    Unsent(Duration),
    /// The connection failed after the request was sent.
    #[error("the connection was lost ({0}); the request may have taken effect")]
    Lost(io::Error),
    /// The request was not sent, because the connection has ended and is not replaced by itself:
    /// reconnection is off, or a transaction was open on it.
    #[error("an earlier failure ended this connection; reconnect before the next request")]
    Closed,
    /// What arrived is not the Redis protocol, and the connection has been closed.
    #[error("{0}; check that this is the port of a Redis-protocol server")]
    Protocol(String),
    /// The reply is well formed, but not of the type that was asked for.
    #[error("unexpected reply: {0:?}")]
    Unexpected(Value),
    /// The request has no words, so it was not sent: a server would never answer it.
    #[error("a command needs at least its name")]
    EmptyCommand,
    /// The request was not sent, because it would disturb other requests. The text says what to use.
    #[error("{0}")]
    Misuse(&'static str),
}

impl Error {
    /// The code of the server's error reply, such as `OOM`, if that is what this error is.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Login(error) | Self::Server(error) => Some(error.code()),
            _ => None,
        }
    }

    /// Whether the request may or may not have taken effect. Repeat it only if twice does no harm.
    pub fn outcome_is_unknown(&self) -> bool {
        matches!(self, Self::Timeout(_) | Self::Lost(_) | Self::Protocol(_))
    }

    /// A copy for each of the requests that one failure of a connection ends.
    pub(crate) fn duplicate(&self) -> Self {
        let copy = |cause: &io::Error| io::Error::new(cause.kind(), cause.to_string());
        match self {
            Self::Connect { address, cause } => Self::Connect {
                address: address.clone(),
                cause: copy(cause),
            },
            Self::Tls(reason) => Self::Tls(reason.clone()),
            Self::Datagrams(reason) => Self::Datagrams(reason.clone()),
            Self::Login(reply) => Self::Login(reply.clone()),
            Self::Server(reply) => Self::Server(reply.clone()),
            Self::Timeout(limit) => Self::Timeout(*limit),
            Self::Lost(cause) => Self::Lost(copy(cause)),
            Self::Protocol(reason) => Self::Protocol(reason.clone()),
            Self::Closed => Self::Closed,
            other => Self::Lost(io::Error::other(other.to_string())),
        }
    }
}

/// An error reply. It displays as the server wrote it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ServerError(String);

impl ServerError {
    /// The first word, such as `ERR`, `OOM` or `WRONGTYPE`.
    pub fn code(&self) -> &str {
        self.0.split_once(' ').map_or(&self.0, |(code, _)| code)
    }

    /// What follows the code.
    pub fn message(&self) -> &str {
        self.0.split_once(' ').map_or("", |(_, message)| message)
    }

    pub(crate) fn check(reply: Value) -> Result<Value, Self> {
        match reply {
            Value::Error(text) => Err(Self(text)),
            other => Ok(other),
        }
    }
}
