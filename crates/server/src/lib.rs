//! Internal.

pub mod functions;
