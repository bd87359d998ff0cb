//! `hither fn logs`: the lines that a tenant's functions have logged.

use std::{
    io::{self, ErrorKind, Write},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use hither_client::{Client, Error, Value};
use serde_json::json;

use super::list::{items, number, text};
use crate::target::Target;

/// At the rate that a server allows, its log holds many times as much as this.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Shows what functions have logged, and the calls that the server stopped
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hither fn logs --follow\n  hither fn logs limiter --lines 20 --json"
)]
pub struct Arguments {
    /// Only the lines of this library or function
    name: Option<String>,
    /// Go on showing new lines until interrupted
    #[arg(short, long)]
    follow: bool,
    /// Start with only the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<usize>,
    /// Print each line as a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

/// What a reader comes across.
pub enum Entry {
    Line(Value),
    /// So many lines came too fast, or gave way to later ones before they were read.
    Gap(u64),
}

/// A place in a tenant's log.
#[derive(Default)]
pub struct Reader {
    /// None before the first read, when lines that are long gone are no news.
    last_id: Option<u64>,
}

impl Reader {
    /// What has been logged since the read before.
    pub fn read(&mut self, client: &mut Client) -> Result<Vec<Entry>, Error> {
        let reply = client.command(("FUNCTION", "LOGS", "AFTER", self.last_id.unwrap_or(0)))?;
        let mut entries = Vec::new();
        let mut pass = |entries: &mut Vec<Entry>, missing_until: u64, seen_until: u64| {
            let missing = self
                .last_id
                .map_or(0, |last| missing_until.saturating_sub(last));
            entries.extend((missing > 0).then_some(Entry::Gap(missing)));
            self.last_id = Some(seen_until);
        };
        for line in items(&reply, "lines") {
            let id = number(line, "id");
            pass(&mut entries, id.saturating_sub(1), id);
            entries.push(Entry::Line(line.clone()));
        }
        let last_id = number(&reply, "last_id");
        pass(&mut entries, last_id, last_id);
        Ok(entries)
    }
}

impl Entry {
    /// One line, which the server has made safe for a terminal.
    pub fn show(&self) -> String {
        let line = match self {
            Self::Line(line) => line,
            Self::Gap(count) => return format!("({count} lines were dropped)"),
        };
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(number(line, "time_ms"));
        let [level, library, function, message] =
            ["level", "library", "function", "message"].map(|it| text(line, it));
        let separator = if function.is_empty() { "" } else { "." };
        format!(
            "{} {level:7} {library}{separator}{function}: {message}",
            humantime::format_rfc3339_millis(time)
        )
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Gap(count) => json!({ "dropped": count }),
            Self::Line(line) => json!({
                "id": number(line, "id"), "time_ms": number(line, "time_ms"), "level": text(line, "level"),
                "library": text(line, "library"), "function": line.field("function").and_then(Value::as_str),
                "message": text(line, "message"),
            }),
        }
    }

    /// Nobody knows whose a dropped line was, so a gap concerns everyone.
    fn concerns(&self, name: &str) -> bool {
        let Self::Line(line) = self else { return true };
        text(line, "library") == name || text(line, "function").eq_ignore_ascii_case(name)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    // A connection that replaced itself would hide a restart.
    let mut client = Target::connect_with(&arguments.target.options()?.auto_reconnect(false))?;
    let mut reader = Reader::default();
    let mut most_lines = arguments.lines;
    loop {
        let mut entries = match reader.read(&mut client) {
            Err(Error::Lost(_) | Error::Closed | Error::Timeout(_)) if arguments.follow => {
                reconnect(&mut client)?;
                // A server that has restarted counts from 1 again.
                reader = Reader::default();
                continue;
            }
            entries => entries?,
        };
        entries.retain(|entry| {
            arguments
                .name
                .as_ref()
                .is_none_or(|name| entry.concerns(name))
        });
        let skipped = most_lines
            .take()
            .map_or(0, |most| entries.len().saturating_sub(most));
        let written = entries[skipped..]
            .iter()
            .try_for_each(|entry| match arguments.json {
                true => writeln!(io::stdout(), "{}", entry.to_json()),
                false => writeln!(io::stdout(), "{}", entry.show()),
            });
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
            Ok(()) if arguments.follow => thread::sleep(POLL_INTERVAL),
            written => return Ok(written?),
        }
    }
}

fn reconnect(client: &mut Client) -> Result<()> {
    crate::output::tell!("The connection was lost. Waiting for the server.");
    loop {
        thread::sleep(POLL_INTERVAL);
        match client.reconnect() {
            Err(Error::Connect { .. } | Error::Lost(_) | Error::Timeout(_)) => {}
            outcome => return Ok(outcome?),
        }
    }
}
