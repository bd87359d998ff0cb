//! A blocking client for Hither, and for any other server that speaks the Redis protocol.
//!
//! ```no_run
//! use hither_client::{Client, Pipeline};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut client = Client::connect("redis://127.0.0.1:6379")?;
//! client.set("alice", "100")?;
//! client.command(("SET", "bob", 0, "EX", 60))?;
//!
//! client.function_load(std::fs::read("target/libraries/basics.wasm")?)?;
//! let moved = client.fcall("transfer", ["alice", "bob"], 30)?;
//! assert_eq!(moved.as_integer(), Some(1));
//!
//! let mut batch = Pipeline::new();
//! batch.add(("GET", "alice")).add(("GET", "bob"));
//! for reply in client.pipeline(&batch)? {
//!     println!("{:?}", reply?.as_str());
//! }
//! # Ok(())
//! # }
//! ```
//!
//! The client never sends a request twice. When a connection fails or times out, the error says
//! so, the request may or may not have taken effect, and the caller decides what follows.

#![forbid(unsafe_code)]

mod client;
mod connection;
mod error;
mod options;
mod pipeline;
mod tls;
mod transport;
mod url;
mod words;

pub use client::Client;
pub use error::{Error, Result, ServerError};
pub use hither_resp::{Protocol, Value};
pub use options::Options;
pub use pipeline::Pipeline;
pub use words::{ToWords, Words};
