//! The `hither` command. Each subcommand is a module with an `Args` and a `run`.
//!
//! A failure is one plain message on standard error. The exit code is 1, or 2 for bad usage.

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
enum Command {}

fn run(command: Command) -> anyhow::Result<()> {
    match command {}
}

fn main() -> ExitCode {
    match Cli::try_parse().map_or_else(|usage| usage.exit(), |cli| run(cli.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
