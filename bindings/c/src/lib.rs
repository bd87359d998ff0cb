//! Hither for C. The documentation of the exported items becomes `include/hither/store.h`.
//!
//! Every function has one contract, which the header states: a pointer is null or points to what its
//! type and size say, and a handle is not used after it is freed.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod arguments;
mod buffer;
mod commands;
mod keys;
mod reply;
mod status;
mod store;
mod view;
