//! Internal to Hither, with no stable API: the server.
//!
//! Each module names only those after it: `server` starts them, `web` shows the server to the metrics
//! port, `door` accepts connections, `connection`
//! runs their requests, `admin` answers those that are about the server rather than about data,
//! `attach` looks after local clients, `durability` brings tenants back from the disk,
//! `tenants` owns what they work on, `monitor` keeps their times, `functions` calls the sandbox,
//! `placement` decides which calls their clients finish, `channels` delivers messages, `datagrams` and `net` move bytes, and
//! `executor` shares the workers out.

#![deny(unsafe_code)]

mod admin;
#[allow(unsafe_code)]
mod allocator;
mod attach;
mod capacity;
mod channels;
mod connection;
mod datagrams;
mod door;
mod durability;
mod executor;
mod functions;
mod monitor;
mod net;
mod placement;
mod server;
mod settings;
mod shared;
mod size;
mod tenants;
mod web;

pub use durability::{Progress, Recovered};
pub use server::{Server, StartError};
pub use settings::{Fsync, Live, LivePath, LogFormat, LogLevel, Setting, Settings};
pub use size::{human_size, parse_size};

/// The target of lines in the log that only the operator can cause. They are the record of what was
/// done to the server, so they are not rationed as the others are.
pub const OPERATOR_LOG: &str = "operator";
