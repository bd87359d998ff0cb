//! Statuses, and the one way from Rust's results and panics to them.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
};

use hither_handle::{Cause, Error, Result, catching};

/// How a call ended. Later versions may add negative values.
pub type hither_status = i32;

/// It worked.
pub const HITHER_OK: hither_status = 0;
/// There is no such key.
pub const HITHER_ABSENT: hither_status = 1;
/// An argument cannot be used, or this handle cannot do that.
pub const HITHER_INVALID: hither_status = -1;
/// No server answers, and nothing was sent.
pub const HITHER_UNREACHABLE: hither_status = -2;
/// The server refused the login or the attachment.
pub const HITHER_REFUSED: hither_status = -3;
/// The server of this attachment has stopped. Views stay readable.
pub const HITHER_SERVER_GONE: hither_status = -4;
/// The tenant is full, or has too many views and buffers.
pub const HITHER_OUT_OF_MEMORY: hither_status = -5;
/// The key did not appear in time.
pub const HITHER_TIMED_OUT: hither_status = -6;
/// A command or a function failed. The message is its error reply, such as "WRONGTYPE ...".
pub const HITHER_COMMAND_FAILED: hither_status = -7;
/// Another attached process has held the writer lock for seconds.
pub const HITHER_BUSY: hither_status = -8;
/// The request was cut off, and may or may not have taken effect.
pub const HITHER_OUTCOME_UNKNOWN: hither_status = -9;
/// The tenant's memory has been overwritten.
pub const HITHER_CORRUPT: hither_status = -10;
/// This attempt at a transaction cannot go on. Return from the body, which is then run again.
pub const HITHER_RETRY: hither_status = -11;
/// A system call failed.
pub const HITHER_SYSTEM: hither_status = -12;
/// A bug in Hither.
pub const HITHER_INTERNAL: hither_status = -13;
/// The value does not fit the space that was given.
pub const HITHER_TOO_SMALL: hither_status = -14;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Describes this thread's latest error. It is never NULL, and lasts until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn hither_last_error() -> *const c_char {
    // A destructor may call this when the thread's variables are gone.
    (LAST_ERROR.try_with(|text| text.borrow().as_ptr())).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn hither_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs the body of an exported function.
#[inline(always)]
pub fn report(work: impl FnOnce() -> Result<hither_status>) -> hither_status {
    catching(work).unwrap_or_else(|error| fail(status_of(&error), &error.message))
}

#[cold]
pub fn fail(status: hither_status, message: &str) -> hither_status {
    let text = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    let _ = LAST_ERROR.try_with(|last| last.replace(text));
    status
}

pub fn found(exists: bool) -> hither_status {
    if exists { HITHER_OK } else { HITHER_ABSENT }
}

fn status_of(error: &Error) -> hither_status {
    match error.cause {
        Cause::Invalid => HITHER_INVALID,
        Cause::Unreachable => HITHER_UNREACHABLE,
        Cause::Refused => HITHER_REFUSED,
        Cause::ServerGone => HITHER_SERVER_GONE,
        Cause::OutOfMemory => HITHER_OUT_OF_MEMORY,
        Cause::TimedOut => HITHER_TIMED_OUT,
        Cause::Command => HITHER_COMMAND_FAILED,
        Cause::Busy => HITHER_BUSY,
        Cause::OutcomeUnknown => HITHER_OUTCOME_UNKNOWN,
        Cause::Corrupt => HITHER_CORRUPT,
        Cause::Retry => HITHER_RETRY,
        Cause::System => HITHER_SYSTEM,
        Cause::Internal => HITHER_INTERNAL,
    }
}
