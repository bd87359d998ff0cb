//! Internal to Hither, with no stable API: what a call needs wherever it runs, be that the server,
//! a remote client or an attached one.

#![forbid(unsafe_code)]

pub mod data;
pub mod reply;
pub mod sandbox;
pub mod travel;
