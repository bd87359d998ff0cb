//! `hither tenant`: the `TENANT` commands. The server alone judges names and values, so this command
//! and a Redis client get the same answers.

mod show;

use std::io::{BufRead, Read};

use anyhow::{Context, Result};
use clap::{Subcommand, builder::PossibleValuesParser};
use hither_client::{ToWords, Value, Words};
use hither_limits::connections::PASSWORD_BYTES;
use serde_json::json;

use crate::{output::print, target::Target};

const EXAMPLES: &str = "\
Managing tenants takes the operator's password, from HITHER_PASSWORD or the URL.

Examples:
  hither tenant create shop --memory 64mb --weight 2
  hither tenant login-set shop web --role call-only
  hither tenant usage shop --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
    /// Prints the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Creates a tenant, and prints its password if none is given
    #[command(
        after_help = "Examples:\n  hither tenant create shop --memory 64mb --weight 2\n  hither tenant create cache --eviction allkeys-lru --json"
    )]
    Create {
        /// The tenant's name
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Changes a tenant's settings, with effect at once
    #[command(
        after_help = "Examples:\n  hither tenant set shop --memory 1GiB --cpu-limit 100\n  cat password.txt | hither tenant set shop --password -"
    )]
    #[command(mut_group("Settings", |group| group.required(true)))]
    Set {
        /// The tenant's name
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Lists the tenants and their settings
    #[command(after_help = "Examples:\n  hither tenant list\n  hither tenant list --json")]
    List,
    /// Shows what a tenant has used, in all and for each function
    #[command(
        after_help = "Examples:\n  hither tenant usage shop\n  hither tenant usage --url redis://shop@127.0.0.1 --json"
    )]
    Usage {
        /// The tenant's name [default: the tenant that logs in]
        name: Option<String>,
    },
    /// Removes a tenant with all of its data, and closes its connections
    #[command(after_help = "Examples:\n  hither tenant drop shop")]
    Drop {
        /// The tenant's name
        name: String,
    },
    /// Gives a tenant new, empty memory, even if a client has corrupted the old. Its libraries and logins stay
    #[command(after_help = "Examples:\n  hither tenant reset shop")]
    Reset {
        /// The tenant's name
        name: String,
    },
    /// Adds or changes a further login, whose user name is TENANT/LOGIN
    #[command(after_help = "Examples:\n  hither tenant login-set shop web --role call-only")]
    LoginSet {
        /// The tenant's name
        tenant: String,
        /// The login's own name
        login: String,
        /// What the login may do; a new login needs one
        #[arg(long, value_parser = PossibleValuesParser::new(["full", "read-only", "call-only"]))]
        role: Option<String>,
        /// Its password, or - to read it from standard input [default: generated for a new login]
        #[arg(long)]
        password: Option<String>,
    },
    /// Removes a further login
    #[command(after_help = "Examples:\n  hither tenant login-drop shop web")]
    LoginDrop {
        /// The tenant's name
        tenant: String,
        /// The login's own name
        login: String,
    },
}

#[derive(clap::Args)]
struct Settings {
    /// The tenant's own password, or - to read it from standard input, where other users cannot see it
    #[arg(long)]
    password: Option<String>,
    /// All the memory that it may hold, such as 64mb or 2GiB
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Its share of the CPU, relative to other tenants' weights
    #[arg(long, value_name = "N")]
    weight: Option<String>,
    /// The CPU time that one function call may use
    #[arg(long, value_name = "MS")]
    cpu_limit: Option<String>,
    /// How many connections it may have
    #[arg(long, value_name = "N")]
    connections: Option<String>,
    /// Whether its processes on the server's machine may map its memory
    #[arg(long, value_parser = PossibleValuesParser::new(["yes", "no"]))]
    attach: Option<String>,
    /// What happens when its memory is full
    #[arg(long, value_parser = PossibleValuesParser::new(["noeviction", "allkeys-lru", "volatile-lru"]))]
    eviction: Option<String>,
}

impl ToWords for Settings {
    fn push_to(&self, words: &mut Words) {
        for (name, value) in [
            ("PASSWORD", &self.password),
            ("MEMORY", &self.memory),
            ("WEIGHT", &self.weight),
            ("CPU-LIMIT", &self.cpu_limit),
            ("CONNECTIONS", &self.connections),
            ("ATTACH", &self.attach),
            ("EVICTION", &self.eviction),
        ] {
            value.as_ref().map(|value| (name, value)).push_to(words);
        }
    }
}

impl Action {
    /// Replaces the password `-` with the first line of standard input.
    fn read_password(&mut self) -> Result<()> {
        let password = match self {
            Self::Create { settings, .. } | Self::Set { settings, .. } => &mut settings.password,
            Self::LoginSet { password, .. } => password,
            _ => return Ok(()),
        };
        if password.as_deref() == Some("-") {
            // A line that this cuts short is still too long for the server.
            let mut input = std::io::stdin().lock().take(2 * PASSWORD_BYTES as u64);
            let mut line = String::new();
            (input.read_line(&mut line)).context("cannot read the password from standard input")?;
            let line = line.trim_start_matches('\u{feff}');
            *password = Some(line.trim_end_matches(['\r', '\n']).to_owned());
        }
        Ok(())
    }
}

impl ToWords for Action {
    fn push_to(&self, words: &mut Words) {
        match self {
            Self::Create { name, settings } => ("CREATE", name, settings).push_to(words),
            Self::Set { name, settings } => ("SET", name, settings).push_to(words),
            Self::List => "LIST".push_to(words),
            Self::Usage { name } => ("USAGE", name).push_to(words),
            Self::Drop { name } => ("DROP", name).push_to(words),
            Self::Reset { name } => ("RESET", name).push_to(words),
            Self::LoginSet {
                tenant,
                login,
                role,
                password,
            } => {
                let role = role.as_ref().map(|it| ("ROLE", it));
                let password = password.as_ref().map(|it| ("PASSWORD", it));
                ("LOGIN-SET", tenant, login, role, password).push_to(words);
            }
            Self::LoginDrop { tenant, login } => ("LOGIN-DROP", tenant, login).push_to(words),
        }
    }
}

pub fn run(
    Args {
        mut action,
        target,
        json,
    }: Args,
) -> Result<()> {
    action.read_password()?;
    let mut client = target.connect()?;
    // Whatever the URL says, maps must arrive as maps.
    client.command(("HELLO", 3))?;
    let reply = client.command(("TENANT", &action))?;
    let output = match action {
        Action::List | Action::Usage { .. } if json => show::json(&reply).to_string(),
        Action::List => show::list(&reply),
        Action::Usage { .. } => show::usage(&reply),
        Action::Create { name, .. } => changed("Created", &name, &reply, json),
        Action::Set { name, .. } => changed("Changed", &name, &reply, json),
        Action::Drop { name } => changed("Dropped", &name, &reply, json),
        Action::Reset { name } => changed("Emptied", &name, &reply, json),
        Action::LoginSet { tenant, login, .. } => {
            changed("Set", &format!("{tenant}/{login}"), &reply, json)
        }
        Action::LoginDrop { tenant, login } => {
            changed("Dropped", &format!("{tenant}/{login}"), &reply, json)
        }
    };
    Ok(print(output)?)
}

/// The reply to a change is a status, or else the password that the server made up.
fn changed(verb: &str, user: &str, reply: &Value, json: bool) -> String {
    match (
        reply.as_str().filter(|_| matches!(reply, Value::Bulk(_))),
        json,
    ) {
        (Some(password), true) => json!({"name": user, "password": password}).to_string(),
        (None, true) => json!({"name": user}).to_string(),
        (Some(password), false) => {
            format!("{verb} {user}. Its password is shown only this once:\n{password}")
        }
        (None, false) => format!("{verb} {user}."),
    }
}
