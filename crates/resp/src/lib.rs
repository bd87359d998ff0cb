//! Internal to Hither, with no stable API: the Redis wire protocol, RESP2 and RESP3.
//!
//! This crate knows no command and owns no socket. A server reads with [`Requests`] and answers
//! with [`Writer`]; a client sends with [`encode_request`] and reads with [`Decoder`].

#![forbid(unsafe_code)]

mod args;
mod decoder;
mod double;
mod grisu;
mod inline;
mod integer;
mod protocol_error;
mod requests;
#[cfg(test)]
mod tests;
mod value;
mod writer;

pub use args::{Args, OwnedArgs, Words, begin_request, encode_request, encode_word};
pub use decoder::{DecodeError, Decoder};
pub use double::{DoubleText, format_double, parse_double, parse_double_saturating};
pub use inline::split_inline;
pub use integer::parse_integer;
pub use protocol_error::ProtocolError;
pub use requests::{Requests, Stop};
pub use value::Value;
pub use writer::{Attachment, Deferred, Mark, Protocol, Writer};
