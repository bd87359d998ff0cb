//! `hither fn`: tools for people who write storage functions.

mod build;
mod call;
mod deploy;
mod language;
mod list;
mod logs;
mod new;
mod project;
mod sdk;
mod show;
mod test;
mod text;

use std::path::PathBuf;

use crate::{
    output::{Output, tell},
    target::Target,
};

const EXAMPLES: &str = "\
Examples:
  hither fn new limiter --lang ts && cd limiter
  hither fn test
  hither fn deploy --watch
  hither fn call hit --key user:7 2 60000
  hither fn logs --follow";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(new::Arguments),
    Build(build::Arguments),
    Test(test::Arguments),
    Deploy(deploy::Arguments),
    List(list::Arguments),
    Call(call::Arguments),
    Logs(logs::Arguments),
    /// Removes a library from a server
    #[command(after_help = "Examples:\n  hither fn delete limiter")]
    Delete {
        /// Its name, as `list` shows it
        library: String,
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        output: Output,
    },
    /// The process in which a server compiles one module.
    #[command(hide = true)]
    Compile {
        #[arg(long)]
        engine_cache: Option<PathBuf>,
        cpu_seconds: u64,
    },
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    match arguments.command {
        Command::New(arguments) => new::run(&arguments),
        Command::Build(arguments) => build::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Deploy(arguments) => deploy::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Call(arguments) => call::run(&arguments),
        Command::Logs(arguments) => logs::run(&arguments),
        Command::Delete {
            library,
            target,
            output,
        } => {
            target
                .connect()?
                .command(("FUNCTION", "DELETE", &library))?;
            tell!("Deleted the library {library}.");
            Ok(output.data(serde_json::json!({"library": library}))?)
        }
        Command::Compile {
            engine_cache,
            cpu_seconds,
        } => {
            let (engine, cache) = (hither_libraries::JAVASCRIPT_ENGINE, engine_cache.as_deref());
            Ok(hither_runtime::run_compile_child(
                cpu_seconds,
                engine,
                cache,
            )?)
        }
    }
}
