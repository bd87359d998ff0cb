//! Internal to Hither, with no stable API: the `hither` command, for its binary and for the Python
//! package. Each subcommand is a module with an `Args` and a `run`.
//!
//! A failure is one plain message on standard error. The exit code is 1, or 2 for bad usage,
//! or 3 for an import that left something behind.

mod backups;
mod bench;
mod demo;
mod function;
mod import;
mod invocation;
mod output;
mod progress;
mod serve;
mod target;
mod tenant;

use std::io::Write;

use clap::{Parser, Subcommand};
pub use invocation::Invocation;

/// An in-memory store that speaks the Redis protocol and runs WebAssembly functions on its data.
#[derive(Parser)]
#[command(name = "hither", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Runs the server
    Serve(serve::Args),
    /// Starts a private server and shows a graph query from a client, as a function and on shared memory
    Demo(demo::Args),
    /// Starts, builds, tests and deploys libraries of storage functions
    #[command(name = "fn")]
    Function(function::Arguments),
    /// Manages tenants and their logins
    Tenant(tenant::Args),
    /// Copies tenants from a live server into a file
    Backup(backups::backup::Args),
    /// Puts tenants from a backup into a live server
    Restore(backups::restore::Args),
    /// Checks a server's directory or a backup, and changes nothing
    Check(backups::check::Args),
    /// Copies a running Redis or Valkey into a tenant
    Import(import::Args),
    /// Measures the throughput and latency of any Redis-protocol server
    Bench(bench::Args),
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Serve(args) => serve::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Function(args) => function::run(args),
        Command::Tenant(args) => tenant::run(args),
        Command::Backup(args) => backups::backup::run(args),
        Command::Restore(args) => backups::restore::run(args),
        Command::Check(args) => backups::check::run(args),
        Command::Import(args) => import::run(args),
        Command::Bench(args) => bench::run(args),
    }
}

/// Runs the command, once in a process, and returns its exit code.
pub fn main(invocation: Invocation) -> u8 {
    let arguments = invocation.enter().arguments.iter().cloned();
    let outcome = run(Cli::parse_from(std::iter::once("hither".into()).chain(arguments)).command);
    // Only a Rust binary does this by itself when it ends.
    let _ = std::io::stdout().flush();
    match outcome {
        Ok(()) => 0,
        Err(error) => {
            eprintln!("error: {error:#}");
            match error.is::<import::Incomplete>() {
                true => import::Incomplete::EXIT_CODE,
                false => 1,
            }
        }
    }
}
