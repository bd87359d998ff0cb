//! Internal to Hither, with no stable API: the sandbox in which functions run.
//!
//! A [`Compiler`] turns a module into machine code, a [`Runtime`] shares that [`Code`] among all who
//! load it, a [`Pool`] keeps one library's instances, and an [`Instance`] runs a [`Call`]. The
//! sandbox sees data only through [`Data`]. `docs/abi.md` describes the guest's side.
//!
//! Whatever a guest does, a call yields every few tens of microseconds, stays within
//! `hither_limits::functions`, and ends in exactly one well-formed reply or a [`Failure`].

#![deny(unsafe_code)]

mod abi;
mod background;
#[allow(unsafe_code)]
mod clock;
mod code;
mod compile;
mod config;
mod data;
mod failure;
mod handoff;
mod host;
#[allow(unsafe_code)]
mod instance;
mod log;
mod manifest;
#[allow(unsafe_code)]
mod meter;
mod pool;
#[allow(unsafe_code)]
mod runtime;
#[cfg(test)]
mod tests;

pub use background::Background;
pub use code::Code;
pub use compile::{Compiler, LoadError, check_format, inspect, run_compile_child, script_name};
pub use data::{Call, Charge, Data, Sequel, Usage};
pub use failure::Failure;
pub use handoff::{Awaited, Promise, handoff};
pub use instance::Instance;
pub use log::{Level, Line, Log};
pub use manifest::{Function, Manifest};
pub use meter::Budget;
pub use pool::Pool;
pub use runtime::Runtime;
