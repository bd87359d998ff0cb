//! `hither completions`: a script with which a shell completes subcommands and flags.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  hither completions bash > ~/.local/share/bash-completion/completions/hither
  hither completions zsh > ~/.zfunc/_hither
  hither completions fish > ~/.config/fish/completions/hither.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to write it for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    // The generator would panic if its reader stopped early.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "hither",
        &mut script,
    );
    Ok(print(String::from_utf8(script)?.trim_end())?)
}
