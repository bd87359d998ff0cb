//! What a library says about itself: the text of its `hither` custom sections.
//!
//! Lines may come in any order and may repeat, so that a linker can simply join the sections that
//! each function brings.

use std::fmt;

use hither_limits::functions::{LIBRARY_FUNCTIONS, NAME_BYTES};

use crate::{LoadError, abi};

const READ_ONLY_FLAG: &str = "no-writes";

/// A library's name and functions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// The library's name.
    pub library: String,
    /// Whether its calls must run on the server, never on a client.
    pub server_only: bool,
    /// At least one function, in the order of their names in lower case.
    pub functions: Vec<Function>,
}

/// One function of a library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its name. As in Redis, callers may spell it in any case.
    pub name: String,
    /// Whether it promises not to write.
    pub read_only: bool,
}

impl Function {
    /// Its flags, by the names that Redis uses.
    pub fn flags(&self) -> &'static [&'static str] {
        if self.read_only {
            &[READ_ONLY_FLAG]
        } else {
            &[]
        }
    }
}

impl Manifest {
    /// The position of the function with this name.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        position(&self.functions, name).ok()
    }

    pub(crate) fn parse(text: &str) -> Result<Self, LoadError> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(|line| {
            // A string in C brings its terminator into the section.
            let words = line.split(|it: char| it.is_whitespace() || it == '\0');
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>()
        });
        // Another version may have other lines, so the version is the error to report.
        check_version(lines.clone())?;
        let (mut library, mut functions, mut server_only) = (None, Vec::new(), false);
        for words in lines {
            match words[..] {
                [] | ["abi", _] => {}
                ["library", name] => {
                    check_name("Library", name)?;
                    if let Some(other) = library.replace(name).filter(|&other| other != name) {
                        return Err(format!(
                            "The module names two libraries, '{other}' and '{name}'"
                        )
                        .into());
                    }
                }
                ["placement", "server"] => server_only = true,
                ["function", name, ref flags @ ..] => add(&mut functions, name, flags)?,
                _ => return Err(format!("Invalid library metadata: '{}'", words.join(" ")).into()),
            }
        }
        let library = library.ok_or("Library name was not given")?.to_owned();
        if functions.is_empty() {
            return Err("No functions registered".into());
        }
        Ok(Self {
            library,
            server_only,
            functions,
        })
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(output, "abi {}\nlibrary {}", abi::VERSION, self.library)?;
        if self.server_only {
            writeln!(output, "placement server")?;
        }
        self.functions.iter().try_for_each(|function| {
            let flags = function.flags().join(" ");
            writeln!(output, "function {} {flags}", function.name)
        })
    }
}

fn position(functions: &[Function], name: &[u8]) -> Result<usize, usize> {
    functions.binary_search_by(|function| {
        let known = function.name.bytes().map(|byte| byte.to_ascii_lowercase());
        known.cmp(name.iter().map(u8::to_ascii_lowercase))
    })
}

fn check_version<'a>(lines: impl Iterator<Item = Vec<&'a str>>) -> Result<(), LoadError> {
    let mut found = Err(
        "The library's metadata has no line 'abi 1'. In C, HITHER_LIBRARY(name) writes it".into(),
    );
    for words in lines {
        match words[..] {
            ["abi", abi::VERSION] => found = Ok(()),
            ["abi", other] => {
                let own = abi::VERSION;
                return Err(format!(
                    "The library needs ABI version {other}, and this server has version {own}"
                )
                .into());
            }
            _ => {}
        }
    }
    found
}

pub(crate) fn check_name(kind: &str, name: &str) -> Result<(), LoadError> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if name.len() <= NAME_BYTES && name.bytes().all(allowed) {
        return Ok(());
    }
    Err(format!(
        "{kind} names can only contain letters, numbers, or underscores(_) and must be at most \
         {NAME_BYTES} characters long: '{name}'"
    )
    .into())
}

fn add(functions: &mut Vec<Function>, name: &str, flags: &[&str]) -> Result<(), LoadError> {
    check_name("Function", name)?;
    if let Some(flag) = flags.iter().find(|&&flag| flag != READ_ONLY_FLAG) {
        return Err(format!("Function '{name}' has the unknown flag '{flag}'").into());
    }
    let function = Function {
        name: name.to_owned(),
        read_only: !flags.is_empty(),
    };
    match position(functions, name.as_bytes()) {
        Ok(index) if functions[index] == function => {}
        Ok(_) => return Err(format!("Function {name} already exists in the library").into()),
        Err(_) if functions.len() == LIBRARY_FUNCTIONS => {
            return Err(format!("The library has more than {LIBRARY_FUNCTIONS} functions").into());
        }
        Err(index) => functions.insert(index, function),
    }
    Ok(())
}
