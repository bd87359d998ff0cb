//! Internal to Hither, with no stable API: private servers for the demo, the benchmarks and the tests.
//!
//! A server listens on a free loopback port, stops when its [`Server`] is dropped, and is killed by
//! the kernel if this process dies first.

mod launch;
mod process;
mod server;
mod usage;
mod valkey;

pub use launch::Launch;
pub use server::Server;
pub use valkey::valkey_program;

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program of Valkey's is missing.
    #[error("{0} is not installed; run scripts/setup valkey")]
    NoValkey(String),
    /// The system refused.
    #[error("cannot start a server: {0}")]
    System(#[from] std::io::Error),
    /// The server ended, or hung, before it listened.
    #[error("the server did not become ready ({status}); it said:\n{log}")]
    NotReady {
        /// How it ended.
        status: std::process::ExitStatus,
        /// What it wrote.
        log: String,
    },
}
