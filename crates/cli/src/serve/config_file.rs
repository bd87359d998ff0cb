//! The configuration file. Its values become the defaults of the flags with the same names, so each
//! setting is declared and checked in one place.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, Command, FromArgMatches};
use hither_limits::connections::PASSWORD_BYTES;
use hither_server::{Setting, Settings};
use toml::{Spanned, Value};

const PASSWORD: &str = "password";
/// Redis's name for it.
const PASSWORD_ALIAS: &str = "requirepass";

/// The settings from the flags, the environment and the file, and the file's password.
pub fn apply(path: &Path) -> Result<(Settings, Option<String>)> {
    let text = read(path)
        .with_context(|| format!("cannot read the configuration file {}", path.display()))?;
    let place = |position: usize| {
        let breaks = text.bytes().take(position).filter(|&byte| byte == b'\n');
        format!("{}, line {}", path.display(), breaks.count() + 1)
    };
    // The parser's own report quotes the line, which may hold the password.
    let entries: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        let place = place(error.span().map_or(0, |span| span.start));
        let cause = error.message().trim_end().replace('\n', ", ");
        anyhow!("{place}: {cause}. A line of TOML looks like: memory = \"8GiB\"")
    })?;
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|(key, _)| key.span().start);
    let mut file = File {
        command: super::Args::augment_args(Command::new("serve")),
        password: None,
        names: BTreeSet::new(),
    };
    for (key, value) in entries {
        file = (file.with(key.get_ref(), value)).with_context(|| place(key.span().start))?;
    }
    let arguments = &crate::Invocation::current().arguments;
    let matches = file.command.try_get_matches_from(arguments)?;
    Ok((Settings::from_arg_matches(&matches)?, file.password))
}

pub fn is_readable_by_all(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.permissions().mode() & 0o004 != 0)
}

fn read(path: &Path) -> Result<String> {
    let text = String::from_utf8(fs::read(path)?)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text = text.context("it is not UTF-8 text; save it with that encoding")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// What the lines so far have said.
struct File {
    command: Command,
    password: Option<String>,
    names: BTreeSet<&'static str>,
}

impl File {
    fn with(mut self, key: &str, value: Value) -> Result<Self> {
        ensure!(
            !value.is_table(),
            "`{key}` is a section, and the file has none; put each setting at the top"
        );
        let setting = find(key)?;
        let name = setting.map_or(PASSWORD, Setting::name);
        ensure!(self.names.insert(name), "`{name}` is set twice");
        let Some(setting) = setting else {
            // As a number, 0x10 and 1_000 would silently become other passwords.
            let password = value.as_str().context("put the password in quotes")?;
            ensure!(
                (1..=PASSWORD_BYTES).contains(&password.len()),
                "the password must have 1 to {PASSWORD_BYTES} bytes"
            );
            self.password = Some(password.to_owned());
            return Ok(self);
        };
        let value = plain(value).with_context(|| format!("`{key}`"))?;
        if let Err(reason) = setting.parse(&value) {
            bail!("`{key}` cannot be {value:?}: {reason}");
        }
        let default = &*value.leak();
        self.command = (self.command).mut_arg(setting.field(), |flag| flag.default_value(default));
        Ok(self)
    }
}

/// `None` for the password, which has no flag.
fn find(key: &str) -> Result<Option<Setting>> {
    let name = key.to_ascii_lowercase().replace('_', "-");
    if name == PASSWORD || name == PASSWORD_ALIAS {
        return Ok(None);
    }
    let unknown = || {
        let names = Setting::all().flat_map(Setting::names);
        let nearest = crate::usage::nearest(&name, names.chain([PASSWORD, PASSWORD_ALIAS]));
        format!("there is no setting `{key}`; the nearest is `{nearest}`")
    };
    Setting::find(&name).map(Some).with_context(unknown)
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
