//! The clients' errors as the exceptions of `hither._errors`.

use std::fmt::Display;

use pyo3::prelude::*;

/// An instance of the exception class `name`.
#[cold]
pub fn new(py: Python<'_>, name: &str, message: impl Display) -> PyErr {
    let class = py.import("hither._errors").and_then(|it| it.getattr(name));
    match class.and_then(|class| class.call1((message.to_string(),))) {
        Ok(instance) => PyErr::from_value(instance),
        Err(error) => error,
    }
}

/// An error reply. A full tenant is the same exception whether it is attached or remote.
pub fn reply(py: Python<'_>, text: &str) -> PyErr {
    match text.split(' ').next() {
        Some("OOM") => new(py, "OutOfMemoryError", text),
        _ => new(py, "CommandError", text),
    }
}

#[cold]
pub fn local(py: Python<'_>, error: hither_local::Error) -> PyErr {
    use hither_local::Error;
    let name = match &error {
        Error::Command(text) => return reply(py, text),
        Error::OutOfMemory(cause) => return reply(py, &format!("OOM {cause}")),
        Error::Unreachable { .. } => "UnreachableError",
        Error::Refused(_) => "RefusedError",
        Error::ServerGone => "ServerGoneError",
        Error::TimedOut => "TimedOutError",
        Error::Busy => "BusyError",
        Error::Unsaved(_) => "UnsavedError",
        Error::Interrupted | Error::Lost(_) | Error::Unpublished(_) => "OutcomeUnknownError",
        Error::Corrupt => "CorruptError",
        Error::Invalid(_) => "InvalidError",
        Error::Retry => "ConflictError",
        _ => "Error",
    };
    new(py, name, error)
}

#[cold]
pub fn remote(py: Python<'_>, error: hither_client::Error) -> PyErr {
    use hither_client::Error;
    let name = match &error {
        Error::Server(text) => return reply(py, &text.to_string()),
        // The Rust client's advice names methods that only it has.
        Error::Misuse(advice) if advice.contains('`') => {
            let advice = "this command would change a connection that other requests share. Choose \
                the login and `db` when you connect, use `pipeline(..., atomic=True)` for MULTI, a \
                function or `Store.transaction` for WATCH, and a stock Redis client to subscribe";
            return new(py, "InvalidError", advice);
        }
        Error::Url(_) | Error::EmptyCommand | Error::Misuse(_) => "InvalidError",
        Error::Connect { .. } | Error::Tls(_) | Error::Datagrams(_) | Error::Unsent(_) => {
            "UnreachableError"
        }
        Error::Login(_) => "RefusedError",
        Error::Timeout(_) => "ReplyTimeoutError",
        Error::Closed => "ServerGoneError",
        _ if error.outcome_is_unknown() => "OutcomeUnknownError",
        _ => "Error",
    };
    new(py, name, error)
}
