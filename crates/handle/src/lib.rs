//! Internal to Hither: one interface over an attachment, a connection and a transaction on either.
//!
//! The bindings for C and Java translate types and guard lifetimes. What an operation means, and
//! which error it gives, is decided here, so that it is the same in both.

#![forbid(unsafe_code)]

mod attached;
mod connection;
mod encode;
mod error;
mod handle;
mod nesting;
mod watched;

pub use attached::attach;
pub use connection::connect;
pub use encode::value as encode;
pub use error::{Cause, Error, Result, catching};
pub use handle::{Body, Handle, View};
pub use hither_local::Buffer;
pub use hither_resp::{OwnedArgs, Protocol, Value, Writer};
