//! Where a call runs.

use std::str::FromStr;

use crate::{AsyncClient, Error, Result, Value, Words};

/// Where `fcall` and `fcall_ro` run a function. The result is the same in each case.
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

    fn from_str(name: &str) -> Result<Self> {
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
    #[expect(dead_code, reason = "the server hands no call back yet")]
    pub placement: Placement,
}

/// What a client and its clones share in order to run calls.
#[derive(Default)]
pub(crate) struct Engine {}

impl Engine {
    pub async fn call(&self, client: &AsyncClient, call: Call<'_>) -> Result<Value> {
        let command = if call.is_read_only {
            "FCALL_RO"
        } else {
            "FCALL"
        };
        let (name, keys, args) = (call.name, call.keys, call.args);
        (client.command((command, name, keys.count(), keys, args))).await
    }
}
