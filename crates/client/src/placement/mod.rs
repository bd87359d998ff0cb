//! Where a call runs.

#[cfg_attr(feature = "sandbox", path = "sandboxed.rs")]
#[cfg_attr(not(feature = "sandbox"), path = "plain.rs")]
mod engine;

use std::str::FromStr;

pub(crate) use engine::Engine;

use crate::{Error, Words};

/// Where `fcall` and `fcall_ro` run a function. The result is the same in each case.
///
/// Without the `sandbox` feature every call runs on the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// On the server, unless it is overloaded and hands the call back.
    #[default]
    Adaptive,
    /// Always on the server.
    Server,
    /// In this process, whenever the call can travel.
    Client,
}

impl FromStr for Placement {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "adaptive" => Ok(Self::Adaptive),
            "server" => Ok(Self::Server),
            "client" => Ok(Self::Client),
            _ => Err(Error::Misuse(
                "the placement must be adaptive, server or client",
            )),
        }
    }
}

/// One `fcall` or `fcall_ro`.
pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub keys: Words,
    pub args: Words,
    pub is_read_only: bool,
    #[cfg_attr(not(feature = "sandbox"), expect(dead_code))]
    pub placement: Placement,
    #[cfg_attr(not(feature = "sandbox"), expect(dead_code))]
    pub ships_reads: bool,
}

/// Where the calls of a client and its clones have run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlacementCounts {
    /// Calls that the server finished.
    pub on_server: u64,
    /// Calls that were finished in this process.
    pub on_client: u64,
    /// Attempts in this process that had read something out of date, and were made again.
    pub aborted: u64,
    /// Those of the server's calls that it had handed back first.
    pub returned: u64,
}
