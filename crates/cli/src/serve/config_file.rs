//! The configuration file. Its values become the defaults of the flags with the same names, so each
//! setting is declared and checked in one place.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Command, FromArgMatches};
use hither_server::Settings;
use toml::{Spanned, Value};

/// The settings from the flags, the environment and the file, and the file's password.
pub fn apply(path: &Path) -> Result<(Settings, Option<String>)> {
    let text = read(path)
        .with_context(|| format!("cannot read the configuration file {}", path.display()))?;
    let place = |position: usize| {
        let line = text
            .bytes()
            .take(position)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        format!("{}, line {line}", path.display())
    };
    // The parser's own report quotes the line, which may hold the password.
    let entries: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        anyhow!(
            "{}: {}",
            place(error.span().map_or(0, |span| span.start)),
            error.message()
        )
    })?;
    let mut command = super::Args::augment_args(Command::new("serve"));
    let (mut password, mut names) = (None, BTreeSet::new());
    for (key, value) in entries {
        let name = key.get_ref().to_ascii_lowercase().replace('_', "-");
        if !names.insert(name.clone()) {
            bail!("{}: `{name}` is set twice", place(key.span().start));
        }
        // As a number, 0x10 and 1_000 would silently become other passwords.
        if name == "password" && !value.is_str() {
            bail!("{}: put the password in quotes", place(key.span().start));
        }
        let value =
            plain(value).with_context(|| format!("{}: `{name}`", place(key.span().start)))?;
        match name.as_str() {
            "password" => password = Some(value),
            _ => {
                command =
                    with_default(command, &name, value).with_context(|| place(key.span().start))?
            }
        }
    }
    let matches = command.try_get_matches_from(&crate::Invocation::current().arguments)?;
    Ok((Settings::from_arg_matches(&matches)?, password))
}

fn read(path: &Path) -> Result<String> {
    let text = String::from_utf8(fs::read(path)?)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text = text.context("it is not UTF-8 text; save it with that encoding")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn plain(value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Boolean(yes) => Ok(yes.to_string()),
        other => bail!(
            "a setting is text, a whole number, true or false, but this is of type {}",
            other.type_str()
        ),
    }
}

fn with_default(command: Command, name: &str, value: String) -> Result<Command> {
    let settings = Settings::augment_args(Command::new("serve").no_binary_name(true));
    let Some(flag) = settings
        .get_arguments()
        .find(|flag| flag.get_long() == Some(name))
    else {
        let names = settings
            .get_arguments()
            .filter_map(|flag| flag.get_long())
            .chain(["password"]);
        let nearest = names.min_by_key(|known| strsim::damerau_levenshtein(known, name));
        bail!(
            "there is no setting `{name}`; the nearest is `{}`",
            nearest.unwrap_or_default()
        );
    };
    let id = flag.get_id().clone();
    if let Err(error) = settings.try_get_matches_from([format!("--{name}={value}")]) {
        let reason = std::error::Error::source(&error)
            .map_or_else(|| error.kind().to_string(), ToString::to_string);
        bail!("`{name}` cannot be \"{value}\": {reason}");
    }
    Ok(command.mut_arg(id, |flag| flag.default_value(&*value.leak())))
}
