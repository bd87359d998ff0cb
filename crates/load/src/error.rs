//! Why there is no result.

use std::fmt;

use hither_client::{ServerError, Value};

use crate::Reply;

/// Why a workload could not be prepared, or a run does not count.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Connecting or loading data failed.
    #[error(transparent)]
    Client(#[from] hither_client::Error),
    /// The plan or the workload makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// The server takes the functions in neither language.
    #[error("the server refused the functions as WebAssembly ({wasm}) and as Lua ({lua})")]
    NoFunctions {
        /// Its reply to the one.
        wasm: ServerError,
        /// Its reply to the other.
        lua: ServerError,
    },
    /// A connection failed during the run.
    #[error("a connection failed during the run: {0}")]
    Lost(std::io::Error),
    /// Some replies were not the expected ones.
    #[error("the run does not count: {0}")]
    Faulty(Faults),
    /// The server stopped answering.
    #[error("the server answered {answered} requests, then left {unanswered} unanswered")]
    Stalled {
        /// Replies that arrived.
        answered: u64,
        /// Replies that did not.
        unanswered: u64,
    },
    /// An open loop offered much more than the server could take.
    #[error("the server fell {0} requests behind; lower the rate")]
    Overrun(u64),
}

// Written out because `#[from]` would also make the cause a source, which then prints twice.
impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Lost(cause)
    }
}

/// The replies that a workload did not accept.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Error replies.
    pub errors: u64,
    /// Nothing, where a value was due.
    pub misses: u64,
    /// Any other reply.
    pub wrong: u64,
    /// The first of them all.
    pub first: Option<String>,
}

impl Faults {
    #[cold]
    pub(crate) fn add(&mut self, reply: &Reply) {
        match reply {
            Reply::Other(Value::Error(_)) => self.errors += 1,
            Reply::Other(Value::Null) => self.misses += 1,
            _ => self.wrong += 1,
        }
        (self.first).get_or_insert_with(|| reply.to_string().chars().take(200).collect());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.errors += other.errors;
        self.misses += other.misses;
        self.wrong += other.wrong;
        self.first = self.first.take().or(other.first);
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            errors,
            misses,
            wrong,
            first,
        } = self;
        write!(
            formatter,
            "{errors} errors, {misses} misses and {wrong} wrong replies"
        )?;
        first
            .iter()
            .try_for_each(|first| write!(formatter, "; the first was: {first}"))
    }
}
