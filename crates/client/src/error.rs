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
    /// The server wants a login, or refused the one that was given.
    #[error("cannot log in; check the user name and the password ({0})")]
    Login(ServerError),
    /// The server answered with an error. The connection is still usable.
    #[error(transparent)]
    Server(#[from] ServerError),
    /// The server stayed silent for too long. Call [`Client::reconnect`](crate::Client::reconnect).
    #[error("the server was silent for {0:?}; the request may still take effect")]
    Timeout(Duration),
    /// The connection failed. Call [`Client::reconnect`](crate::Client::reconnect).
    #[error("the connection was lost ({0}); the request may have taken effect")]
    Lost(io::Error),
    /// An earlier failure ended the connection, so this request was not sent.
    #[error("an earlier failure ended this connection; reconnect before the next request")]
    Closed,
    /// What arrived is not the Redis protocol, and the connection has been closed.
    #[error("{0}; check that this is the port of a Redis-protocol server")]
    Protocol(String),
    /// The reply is well formed, but not of the type that this command has.
    #[error("unexpected reply: {0:?}")]
    Unexpected(Value),
    /// The request has no words, so it was not sent: a server would never answer it.
    #[error("a command needs at least its name")]
    EmptyCommand,
}

impl Error {
    /// The code of the server's error reply, such as `OOM`, if that is what this error is.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Login(error) | Self::Server(error) => Some(error.code()),
            _ => None,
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
