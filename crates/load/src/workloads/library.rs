//! The same functions for every server: WebAssembly for Hither, Lua for Valkey and Redis.

use hither_client::{Client, Error::Server};

use crate::Error;

/// A library in both languages.
pub struct Library {
    wasm: &'static [u8],
    lua: &'static str,
}

impl Library {
    /// `basics`, as far as the workloads call it.
    pub const BASICS: Self = Self {
        wasm: hither_libraries::BASICS,
        lua: include_str!("basics.lua"),
    };
    /// YCSB's operations.
    pub const YCSB: Self = Self {
        wasm: hither_libraries::YCSB,
        lua: include_str!("ycsb.lua"),
    };

    /// Loads whichever form the server takes, in place of any library of that name.
    pub fn load(&self, client: &mut Client) -> Result<(), Error> {
        let wasm = match client.function_replace(self.wasm) {
            Err(Server(refusal)) => refusal,
            outcome => return Ok(outcome.map(drop)?),
        };
        match client.function_replace(self.lua) {
            Err(Server(lua)) => Err(Error::NoFunctions { wasm, lua }),
            outcome => Ok(outcome.map(drop)?),
        }
    }
}
