//! The errors of both clients, sorted by what the caller can do about them.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The result of anything that a handle does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure. Java's `HitherException.Kind` has them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An argument cannot be used, or this handle cannot do that.
    Invalid,
    /// No server answers, and nothing was sent.
    Unreachable,
    /// The server refused the login or the attachment.
    Refused,
    /// The server of an attachment has stopped.
    ServerGone,
    /// The tenant is full, or has too many views.
    OutOfMemory,
    /// The key did not appear in time.
    TimedOut,
    /// A command or a function gave an error reply.
    Command,
    /// Another attached process holds the writer lock.
    Busy,
    /// A write may or may not have happened.
    OutcomeUnknown,
    /// The tenant's memory has been overwritten.
    Corrupt,
    /// The attempt at a transaction cannot go on.
    Retry,
    /// A system call failed.
    System,
    /// A panic.
    Internal,
}

/// Why an operation failed.
#[derive(Clone, Debug)]
pub struct Error {
    /// Its kind.
    pub cause: Cause,
    /// The particulars, for people.
    pub message: String,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { cause, message }
    }

    /// The caller's mistake.
    #[cold]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Cause::Invalid, message)
    }

    /// The error that an error reply stands for.
    pub(crate) fn from_reply(text: String) -> Self {
        let is_full = text.starts_with("OOM ");
        Self::new(
            if is_full {
                Cause::OutOfMemory
            } else {
                Cause::Command
            },
            text,
        )
    }
}

impl From<hither_local::Error> for Error {
    fn from(error: hither_local::Error) -> Self {
        use hither_local::Error as Local;
        let cause = match error {
            Local::Command(text) => return Self::from_reply(text),
            Local::Unreachable { .. } => Cause::Unreachable,
            Local::Refused(_) => Cause::Refused,
            Local::ServerGone => Cause::ServerGone,
            Local::OutOfMemory(_) => Cause::OutOfMemory,
            Local::Invalid(ref text) if *text == hither_store::Error::TooManyPins.to_string() => {
                Cause::OutOfMemory
            }
            Local::Invalid(ref text) if text.contains("Options::keyspace") => {
                return Self::invalid("choose the keyspace when you attach");
            }
            Local::Invalid(_) => Cause::Invalid,
            Local::TimedOut => Cause::TimedOut,
            Local::Busy => Cause::Busy,
            Local::Corrupt => Cause::Corrupt,
            Local::Retry => Cause::Retry,
            Local::System(_) => Cause::System,
            // This promises the least, so it is also right for any kind that is added.
            _ => Cause::OutcomeUnknown,
        };
        Self::new(cause, error.to_string())
    }
}

impl From<hither_client::Error> for Error {
    fn from(error: hither_client::Error) -> Self {
        use hither_client::Error as Remote;
        let cause = match error {
            Remote::Server(reply) => return Self::from_reply(reply.to_string()),
            Remote::Misuse(text) if text.contains("`dedicated`") => {
                return Self::invalid(
                    "this command would change a connection that threads share; use the URL, a batch or a transaction",
                );
            }
            Remote::Url(_) | Remote::EmptyCommand | Remote::Misuse(_) => Cause::Invalid,
            Remote::Connect { .. } | Remote::Tls(_) | Remote::Unsent(_) | Remote::Closed => {
                Cause::Unreachable
            }
            Remote::Login(_) => Cause::Refused,
            _ => Cause::OutcomeUnknown,
        };
        Self::new(cause, error.to_string())
    }
}

/// Runs `work`, and turns a panic into an error, since none may unwind into another language.
#[inline(always)]
pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = (payload.downcast_ref::<String>().map(String::as_str))
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("no reason was given");
        Err(Error::new(
            Cause::Internal,
            format!("a bug in Hither: {text}"),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_text() {
        let error = catching::<()>(|| panic!("index {}", std::hint::black_box(7))).unwrap_err();
        assert_eq!(error.cause, Cause::Internal);
        assert_eq!(error.message, "a bug in Hither: index 7");
    }
}
