//! Real servers that a test starts and stops, and the ways to talk to them. Every failure panics.

#![allow(
    dead_code,
    unused_imports,
    reason = "each group of tests uses its own part"
)]

mod identity;
mod proxy;
mod raw;
mod server;

use std::process::Command;

pub use hither_client::{Client, Options, Pipeline, Protocol, Value};
pub use hither_launch::Launch;
pub use identity::Identity;
pub use proxy::Proxy;
pub use raw::Raw;
pub use server::Server;

/// The `hither` binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_hither");

/// The `hither` command, with no password or server from this process's environment.
pub fn cli() -> Command {
    let mut command = Command::new(BINARY);
    command
        .env_remove("HITHER_PASSWORD")
        .env_remove("HITHER_URL");
    command
}

/// The reply `OK`.
pub fn ok() -> Value {
    Value::Simple("OK".into())
}

/// A bulk string reply.
pub fn bulk(bytes: impl AsRef<[u8]>) -> Value {
    Value::Bulk(bytes.as_ref().to_vec())
}

/// Waits until `condition` holds, for something that the server does in its own time.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "never happened: {what}");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Long enough for the busiest machine. It only bounds how long a failing test hangs.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);
