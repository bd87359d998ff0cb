//! `hither config`: `CONFIG GET` and `CONFIG SET`. The server alone judges names and values.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use hither_client::{Client, Error};
use serde_json::json;

use crate::{exit::Exit, output::Output, target::Target, usage::nearest};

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
        let outcome = client.command(("CONFIG", "SET", words));
        outcome.map_err(|error| explain(error, &mut client, &patterns))?;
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

/// The server words an unknown name as Redis does, which does not say what may have been meant.
fn explain(error: Error, client: &mut Client, names: &[String]) -> anyhow::Error {
    if error.to_string().starts_with("ERR Unknown option")
        && let Ok(known) = client.query::<BTreeMap<String, String>>(("CONFIG", "GET", "*"))
        && let Some(name) = (names.iter().map(|name| name.to_ascii_lowercase()))
            .find(|name| !known.contains_key(name))
    {
        let nearest = nearest(&name, known.keys().map(String::as_str));
        return anyhow!("this login sees no setting `{name}`; the nearest is `{nearest}`");
    }
    error.into()
}
