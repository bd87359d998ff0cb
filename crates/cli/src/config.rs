//! `hither config`: `CONFIG GET` and `CONFIG SET`. The server alone judges names and values.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{exit::Exit, output::Output, target::Target};

const EXAMPLES: &str = "\
Examples:
  hither config get
  hither config set log-level debug";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Shows the settings in effect, as far as the login may see them
    #[command(
        after_help = "Examples:\n  hither config get 'tls-*' memory\n  hither config get --json"
    )]
    Get {
        /// Names, or glob patterns
        #[arg(default_value = "*", value_name = "PATTERN")]
        patterns: Vec<String>,
    },
    /// Changes settings until the server stops. If one is bad, none changes
    #[command(
        after_help = "Examples:\n  hither config set log-level warn slowlog-log-slower-than 1000"
    )]
    Set {
        /// Names and values in turn
        #[arg(required = true, value_names = ["NAME", "VALUE"], num_args = 2.., allow_negative_numbers = true)]
        words: Vec<String>,
    },
}

pub fn run(args: Args) -> Result<()> {
    let patterns = match &args.action {
        Action::Get { patterns } => patterns.clone(),
        Action::Set { words } if words.len().is_multiple_of(2) => {
            words.iter().step_by(2).cloned().collect()
        }
        Action::Set { .. } => return Err(Exit::Usage.because("give a value after each name")),
    };
    let mut client = args.target.connect()?;
    if let Action::Set { words } = &args.action {
        client.command(("CONFIG", "SET", words))?;
    }
    let settings: BTreeMap<String, String> = client.query(("CONFIG", "GET", &patterns))?;
    ensure!(
        !settings.is_empty(),
        "no setting matches; `hither config get` lists those that this login may see"
    );
    let width = settings.keys().map(String::len).max().unwrap_or_default();
    let line = |(name, value)| format!("{name:width$}  {value}").trim_end().to_owned();
    let text = Vec::from_iter(settings.iter().map(line)).join("\n");
    Ok(args.output.result(text, json!(settings))?)
}
