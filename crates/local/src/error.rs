//! What can go wrong. An operation that fails has written nothing, unless it was interrupted, the
//! server died or its disk failed meanwhile, or only its messages failed.

use std::{io, path::PathBuf};

/// The result of an operation on a [`Store`](crate::Store).
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No server answers on the socket.
    #[error("cannot reach a server at {}: {cause}. Is `hither serve --socket` running there?", .socket.display())]
    Unreachable {
        /// The socket's path.
        socket: PathBuf,
        /// What the kernel said.
        cause: io::Error,
    },
    /// The server refused the login or the attachment, for the reason given.
    #[error("the server refused to attach: {0}")]
    Refused(String),
    /// The server has died or stopped. Views stay readable, and a new attachment is needed for the rest.
    #[error("the server is gone; attach again once it runs")]
    ServerGone,
    /// The connection failed while the server was running a call or publishing, so it may have taken effect.
    #[error("the connection to the server was lost ({0}); the request may have taken effect")]
    Lost(io::Error),
    /// The tenant is full. The text says what holds the space.
    #[error("out of memory: {0}")]
    OutOfMemory(String),
    /// The key did not appear in time.
    #[error("timed out waiting for the key")]
    TimedOut,
    /// A command failed, with this error reply.
    #[error("{0}")]
    Command(String),
    /// Another attached client has held the writer lock for seconds.
    #[error("{}", hither_store::Error::Busy)]
    Busy,
    /// The server shut clients out in the middle of this write, which may or may not have happened.
    #[error("{}", hither_store::Error::Interrupted)]
    Interrupted,
    /// The server's disk has failed, or it has none. The text says whether the write was made.
    #[error("{0}")]
    Unsaved(String),
    /// The tenant's memory has been overwritten.
    #[error("{}", hither_store::Error::Corrupt)]
    Corrupt,
    /// A limit was reached, or an argument cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The attempt at a transaction cannot go on. Return this from the closure, which is then run again.
    #[error("the transaction must start again")]
    Retry,
    /// A transaction has committed, but its messages could not all be published, for the reason given.
    #[error("the transaction has committed, but its messages could not be published: {0}")]
    Unpublished(String),
    /// A system call failed.
    #[error("cannot map the store's memory: {0}")]
    System(#[from] io::Error),
}

impl Error {
    pub(crate) fn from_store(error: hither_store::Error) -> Self {
        match error {
            hither_store::Error::Busy => Self::Busy,
            hither_store::Error::Interrupted => Self::Interrupted,
            hither_store::Error::Corrupt => Self::Corrupt,
            hither_store::Error::Conflict => Self::Retry,
            hither_store::Error::Unsaved => Self::Unsaved(error.to_string()),
            other => Self::Invalid(other.to_string()),
        }
    }
}

/// How an attempt fails. It is small, since every operation's result has room for one.
#[derive(Debug)]
pub(crate) enum Fault {
    /// Another attempt may do better.
    Store(hither_store::Error),
    Final(Box<Error>),
}

impl From<hither_store::Error> for Fault {
    #[inline]
    fn from(error: hither_store::Error) -> Self {
        Self::Store(error)
    }
}

impl From<hither_store::WrongKind> for Fault {
    #[cold]
    fn from(error: hither_store::WrongKind) -> Self {
        hither_commands::Error::from(error).into()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Final(Box::new(error))
    }
}

impl From<hither_commands::Error> for Fault {
    fn from(error: hither_commands::Error) -> Self {
        error
            .store()
            .map_or_else(|| Error::Command(error.to_string()).into(), Self::Store)
    }
}
