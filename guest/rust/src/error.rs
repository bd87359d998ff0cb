//! The error that a function returns to its caller.

use std::fmt::Display;

/// The result of a function or of one of its steps.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error reply. Anything that can be displayed converts into one, so `?` works on any error.
///
/// Text that starts with a code in capitals, such as `LIMIT try later`, is sent as it is. Other
/// text gets the code `ERR`.
#[derive(Debug)]
pub struct Error(Box<str>);

impl Error {
    /// The text of the error.
    pub fn message(&self) -> &str {
        &self.0
    }
}

impl<Cause: Display> From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(cause.to_string().into())
    }
}
