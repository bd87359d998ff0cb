//! Why a transaction cannot go on.

use hither_arena::OutOfMemory;

/// Why a transaction cannot go on. It leaves no writes, unless it was [`Error::Interrupted`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tenant's quota or the server's memory is used up.
    #[error("out of memory")]
    OutOfMemory,
    /// What the transaction read is out of date, so it must run again.
    #[error("the transaction conflicted with another")]
    Conflict,
    /// A key is too long to store.
    #[error("key is longer than {} bytes", hither_limits::KEY_BYTES)]
    KeyTooLong,
    /// A member of a collection is too long to store.
    #[error(
        "field or member is longer than {} bytes",
        hither_limits::collections::MEMBER_BYTES
    )]
    MemberTooLong,
    /// A collection has all the members that it can.
    #[error(
        "a collection cannot have more than {} members",
        hither_limits::collections::MEMBERS
    )]
    TooManyMembers,
    /// Bytes that were offered as a packed collection are not one.
    #[error("the value is not a packed collection of that kind")]
    Malformed,
    /// A read-only transaction tried to write.
    #[error("a read-only transaction cannot write")]
    ReadOnly,
    /// An attached client has kept the writer lock, or every snapshot, for seconds.
    #[error(
        "an attached client is holding up this tenant, and may be stopped; INFO attach names it"
    )]
    Busy,
    /// The server took the writer lock from this client in mid-commit, to shut clients out.
    #[error(
        "the server took the writer lock from this process; the write may or may not have happened"
    )]
    Interrupted,
    /// The table of pins is full.
    #[error(
        "this tenant holds {} views and large values already",
        hither_limits::PINS
    )]
    TooManyPins,
    /// The journal cannot write to its disk.
    #[error(
        "the server cannot write to its disk, and takes no writes until it can; INFO persistence has the cause"
    )]
    Unsaved,
    /// The arena holds something impossible.
    #[error(
        "this tenant's memory is corrupt; a server with --dir rebuilds it, and otherwise the operator can empty it with TENANT RESET"
    )]
    Corrupt,
}

impl Error {
    /// Whether it concerns only one write, so that the attempt can go on without that.
    pub fn is_about_arguments(self) -> bool {
        matches!(
            self,
            Self::KeyTooLong | Self::MemberTooLong | Self::TooManyMembers | Self::Malformed
        )
    }
}

impl From<OutOfMemory> for Error {
    fn from(OutOfMemory: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}
