//! `hither fn new`: a project with a rate limiter, its test and its language's SDK.

use std::{fs, io::ErrorKind, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use hither_limits::functions::NAME_BYTES;

use serde_json::json;

use super::{project::Language, sdk};
use crate::output::{Output, tell};

/// Stands for the library's name in the templates.
const PLACEHOLDER: &str = "my_library";
/// Ends the name of a template that Git or Cargo would otherwise take for its own.
const TEMPLATE_SUFFIX: &str = ".in";

/// Starts a library in a new directory
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hither fn new limiter\n  hither fn new services/feed --lang rust --name feed"
)]
pub struct Arguments {
    /// The directory, which must be empty if it exists
    path: PathBuf,
    /// The language
    #[arg(short, long, value_enum, default_value = "js", ignore_case = true)]
    lang: Language,
    /// The library's name [default: the directory's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (directory, shown) = (&arguments.path, arguments.path.display());
    let name = library_name(arguments)?;
    match fs::read_dir(directory) {
        // A repository that was made for the project may be there already.
        Ok(mut entries) => ensure!(
            entries.all(|entry| entry.is_ok_and(|it| it.file_name() == ".git")),
            "{shown} is not empty"
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => bail!("cannot make a project in {shown}: {error}"),
    }
    let language = arguments
        .lang
        .to_possible_value()
        .context("the language has no name")?;
    let mut files = ["common", language.get_name()]
        .map(|template| sdk::carried(&format!("guest/templates/{template}")))
        .concat();
    if arguments.lang == Language::Rust {
        files.extend(sdk::carried("examples/limiter"));
    }
    for (path, text) in &mut files {
        path.truncate(path.trim_end_matches(TEMPLATE_SUFFIX).len());
        *text = text.replace(PLACEHOLDER, &name);
    }
    sdk::write(directory, &files)?;
    sdk::write(
        &directory.join(sdk::DIRECTORY),
        &sdk::files(arguments.lang)?,
    )?;
    tell!(
        "Made the library {name} in {shown}, with a rate limiter to start from. In that directory:"
    );
    tell!("    hither fn test      runs tests/hit.cases against a private store");
    tell!("    hither fn deploy    loads it into a running server");
    let data = json!({"library": name, "path": shown.to_string(), "language": language.get_name()});
    Ok(arguments.output.data(data)?)
}

/// A name that suits the server, Cargo, npm and a C macro alike.
fn library_name(arguments: &Arguments) -> Result<String> {
    let directory = std::path::absolute(&arguments.path)?;
    let own = directory.file_name().unwrap_or_default().to_string_lossy();
    let name = arguments
        .name
        .clone()
        .unwrap_or_else(|| own.replace(['-', ' ', '.'], "_"));
    ensure!(
        name.len() <= NAME_BYTES
            && name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'_')
            && name != "hither",
        "'{name}' cannot name a library. Use --name to give up to {NAME_BYTES} letters, digits and underscores \
         that start with a letter, other than 'hither'"
    );
    Ok(name)
}
