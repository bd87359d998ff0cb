//! The ways in which a call ends without a reply of its own.

use hither_limits::{MIB, functions::GUEST_MEMORY_BYTES};
use wasmtime::Trap;

/// Why an attempt failed. It displays as the error reply, code included.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The transaction must start again.
    #[error("TRYAGAIN the transaction conflicted with another")]
    Conflict,
    /// A value has yet to be fetched. The sandbox waits for it, so no call ends with this.
    #[error("ERR a value has not been fetched")]
    Missing,
    /// A client cannot finish the call, so it must run on the server.
    #[error("ERR the call must run on the server")]
    NeedsServer,
    /// The account is full.
    #[error("OOM command not allowed when used memory > 'maxmemory'.")]
    OutOfMemory,
    /// The call used up its CPU time.
    #[error("ERR function exceeded its CPU time limit of {limit_ms} ms")]
    TimeLimit {
        /// The time that it had.
        limit_ms: u64,
    },
    /// The guest asked for more linear memory than an instance may have.
    #[error("ERR function exceeded its memory limit of {} MiB", GUEST_MEMORY_BYTES / MIB)]
    MemoryLimit,
    /// The guest went over another limit.
    #[error("ERR function exceeded the limit of {0} {1}")]
    Limit(usize, &'static str),
    /// A read-only call tried to write.
    #[error("ERR Write commands are not allowed from read-only scripts.")]
    ReadOnly,
    /// The guest did something that WebAssembly forbids.
    #[error("ERR function trapped: {0}")]
    Trap(String),
    /// The guest panicked, with this message.
    #[error("ERR function panicked: {0}")]
    Panic(String),
    /// The guest broke a rule of the ABI.
    #[error("ERR function {0}")]
    Misuse(&'static str),
    /// The guest or the store gave this error, which starts with its code.
    #[error("{0}")]
    Error(String),
}

impl Failure {
    /// Whether the host stopped the call for going over a limit.
    pub fn is_kill(&self) -> bool {
        matches!(
            self,
            Self::TimeLimit { .. } | Self::MemoryLimit | Self::Limit(..)
        )
    }

    /// Wraps it to unwind the guest's stack.
    #[cold]
    pub(crate) fn raise(self) -> wasmtime::Error {
        wasmtime::Error::new(self)
    }

    /// From whatever unwound the guest's stack.
    #[cold]
    pub(crate) fn caught(error: wasmtime::Error) -> Self {
        if let Some(failure) = error.downcast_ref::<Self>() {
            return failure.clone();
        }
        let Some(trap) = error.downcast_ref::<Trap>() else {
            return Self::Error(format!("ERR the function could not be run: {error:#}"));
        };
        Self::Trap(match trap {
            Trap::StackOverflow => "stack overflow".to_owned(),
            // Compilers keep a second stack at the bottom of linear memory, and let it run off.
            Trap::MemoryOutOfBounds => {
                "out-of-bounds memory access, from a bad pointer or a stack overflow".to_owned()
            }
            Trap::UnreachableCodeReached => "it aborted, or reached `unreachable`".to_owned(),
            other => other.to_string().replace("wasm trap: ", ""),
        })
    }
}
