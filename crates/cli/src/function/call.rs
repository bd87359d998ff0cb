//! `hither fn call`: one `FCALL`, without counting keys by hand.

use std::{
    ffi::OsString,
    io::{self, Write},
    os::unix::ffi::OsStrExt,
};

use anyhow::Result;

use super::{
    logs::Reader,
    show::{data, printable, show},
};
use crate::{
    exit::Exit,
    output::{Output, tell},
    target::Target,
};

/// Calls a function and shows its reply
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hither fn call hit --key user:7 2 60000\n  hither fn call get1 --key photo --raw > photo.jpg\n  hither fn call profile --key user:7 --read-only --json"
)]
pub struct Arguments {
    /// The function's name
    function: String,
    /// Its arguments. Put `--` before any that starts with a dash and is not a number
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<OsString>,
    /// One of its keys; give them in order
    #[arg(short, long = "key", value_name = "KEY", allow_hyphen_values = true)]
    keys: Vec<OsString>,
    /// Use FCALL_RO, which refuses a function that may write
    #[arg(long)]
    read_only: bool,
    /// Also show, on standard error, what the tenant's functions log meanwhile
    #[arg(long)]
    logs: bool,
    /// Write a string reply as it is, without quotes, escapes or a line break
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    // The server bounds the time of a call, at whatever the tenant's limit is.
    let mut client = arguments.target.connect_patiently()?;
    let mut reader = arguments.logs.then(Reader::default);
    if let Some(reader) = &mut reader {
        reader.read(&mut client)?;
    }
    let [keys, words] = [&arguments.keys, &arguments.arguments]
        .map(|words| words.iter().map(|it| it.as_bytes()).collect::<Vec<_>>());
    let reply = match arguments.read_only {
        true => client.fcall_ro(&arguments.function, keys, words),
        false => client.fcall(&arguments.function, keys, words),
    };
    // After a lost connection, the call's own error is the one to tell.
    let entries = reader.and_then(|mut reader| reader.read(&mut client).ok());
    entries
        .iter()
        .flatten()
        .for_each(|entry| tell!("{}", entry.show()));
    let reply = reply.map_err(|error| {
        let exit = Exit::of_client(&error).unwrap_or(Exit::Failure);
        exit.because(printable(&error.to_string()))
    })?;
    match reply.as_bytes().filter(|_| arguments.raw) {
        Some(bytes) => Ok(io::stdout().write_all(bytes)?),
        None => Ok(arguments.output.result(show(&reply), data(&reply))?),
    }
}
