//! `hither fn`: tools for people who write storage functions.

mod build;
mod script;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Build(build::Arguments),
    /// The process in which a server compiles one module.
    #[command(hide = true)]
    Compile {
        cpu_seconds: u64,
    },
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    match arguments.command {
        Command::Build(arguments) => build::run(&arguments),
        Command::Compile { cpu_seconds } => {
            let engine = hither_libraries::JAVASCRIPT_ENGINE;
            Ok(hither_runtime::run_compile_child(cpu_seconds, engine)?)
        }
    }
}
