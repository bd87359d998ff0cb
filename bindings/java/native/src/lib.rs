//! The native methods of the Java class `hither.Native`.
//!
//! That class is private to its package, whose code keeps the one contract of all these functions:
//! an address is of the kind that is asked for and is not freed during the call, a transaction's is
//! used only by its body's thread, and references are of the declared types and not null.

#![allow(clippy::missing_safety_doc)]

mod alias;
mod commands;
mod java;
mod memory;
mod store;
