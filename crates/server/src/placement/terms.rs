//! The word with which a client says where a call may run.

use hither_commands::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    /// Wherever the server finds it cheapest.
    Adaptive,
    /// On the client, if it can.
    Client,
    /// On the server: it was handed back, and the client could not finish it.
    Server,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    pub policy: Policy,
    /// As for `FCALL_RO`.
    pub must_not_write: bool,
    /// Whether the client wants values with the call.
    pub ships_reads: bool,
}

impl Terms {
    #[inline]
    pub fn parse(word: &[u8]) -> Result<Self, Error> {
        let invalid = || {
            let after = "': the terms are a, c or s, and then perhaps r and b";
            Error::quoting("ERR unknown terms '", word, after)
        };
        let (policy, options) = match word {
            [b'a', options @ ..] => (Policy::Adaptive, options),
            [b'c', options @ ..] => (Policy::Client, options),
            [b's', options @ ..] => (Policy::Server, options),
            _ => return Err(invalid()),
        };
        let (must_not_write, ships_reads) = match options {
            [] => (false, true),
            [b'r'] => (true, true),
            [b'b'] => (false, false),
            [b'r', b'b'] | [b'b', b'r'] => (true, false),
            _ => return Err(invalid()),
        };
        Ok(Self {
            policy,
            must_not_write,
            ships_reads,
        })
    }
}
