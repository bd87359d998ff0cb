//! The `hither` command. Each subcommand is a module with an `Args` and a `run`.
//!
//! A failure is one plain message on standard error. The exit code is 1, or 2 for bad usage.

mod bench;
mod demo;
mod function;
mod output;
mod serve;
mod target;
mod tenant;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    /// Builds libraries of storage functions
    #[command(name = "fn")]
    Function(function::Arguments),
    /// Manages tenants and their logins
    Tenant(tenant::Args),
    /// Measures the throughput and latency of any Redis-protocol server
    Bench(bench::Args),
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Serve(args) => serve::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Function(args) => function::run(args),
        Command::Tenant(args) => tenant::run(args),
        Command::Bench(args) => bench::run(args),
    }
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
