//! Internal to Hither, with no stable API: private servers for the demo, the benchmarks and the tests.
//!
//! A server listens on a free loopback port, stops when its [`Server`] is dropped, and is killed by
//! the kernel if this process dies first.

#![deny(unsafe_code)]

mod http;
mod installed;
mod launch;
#[allow(unsafe_code)]
mod network;
#[allow(unsafe_code)]
mod process;
mod server;
mod usage;

pub use http::{Http, HttpAnswer};
pub use installed::{
    benchmark_python, installed_directory, learning_python, program, python_program, valkey_program,
};
pub use launch::Launch;
pub use network::{Namespace, Network};
pub use server::Server;

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program is missing.
    #[error("{name} is not installed; run scripts/setup {part}")]
    NotInstalled {
        /// The program.
        name: String,
        /// What `scripts/setup` calls its package.
        part: &'static str,
    },
    /// The system refused.
    #[error("cannot start a server")]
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
