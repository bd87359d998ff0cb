//! Internal to Hither, with no stable API: the `hither` command, for its binary and for the Python
//! package. Each subcommand is a module with an `Args` and a `run`.
//!
//! A failure is one plain message on standard error. Its exit code comes from `exit`.

#![forbid(unsafe_code)]

mod backups;
mod bench;
mod completions;
mod config;
mod demo;
mod exit;
mod function;
mod import;
mod invocation;
mod output;
mod progress;
mod serve;
mod target;
mod tenant;
mod usage;

use std::io::Write;

use clap::{Parser, Subcommand};
pub use invocation::Invocation;

use crate::{exit::Exit, output::tell};

const EXAMPLES: &str = "\
Examples:
  hither demo
  hither serve --dir data
  hither fn new limiter --lang ts
  hither tenant create shop --memory 64mb";

/// An in-memory store that speaks the Redis protocol and runs WebAssembly functions on its data.
#[derive(Parser)]
#[command(name = "hither", version, max_term_width = 100, after_help = format!("{EXAMPLES}\n\n{}", exit::HELP))]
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
    /// Shows and changes the settings of a running server
    Config(config::Args),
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
    /// Prints a script with which a shell completes this command
    Completions(completions::Args),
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
        Command::Config(args) => config::run(args),
        Command::Completions(args) => completions::run(args),
    }
}

/// Runs the command, once in a process, and returns its exit code.
pub fn main(invocation: Invocation) -> u8 {
    let arguments = invocation.enter().arguments.iter().cloned();
    let code = match Cli::try_parse_from(std::iter::once("hither".into()).chain(arguments)) {
        Ok(cli) => run(cli.command).map_or_else(|error| fail(&error), |()| 0),
        Err(error) => {
            let _ = error.print();
            if let Some(variable) = usage::variable_behind(&error) {
                tell!("That value is in the variable {variable}.");
            }
            if usage::is_about_a_password(&error) {
                tell!("Put the password in HITHER_PASSWORD, since other users can see a flag.");
            }
            u8::from(error.use_stderr()) * Exit::Usage as u8
        }
    };
    // Only a Rust binary does this by itself when it ends.
    let _ = std::io::stdout().flush();
    code
}

fn fail(error: &anyhow::Error) -> u8 {
    let message = format!("{error:#}");
    if !message.is_empty() {
        tell!("error: {message}");
    }
    Exit::of(error) as u8
}
