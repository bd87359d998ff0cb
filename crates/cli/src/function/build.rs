//! `hither fn build`. Standard output is only the library's path, so that a script can use it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    language::{self, Library, script::SOURCE_MAP_COMMENT},
    project::{Language, Project, within},
};
use crate::output::{Output, tell};

/// Builds a library into a file for FUNCTION LOAD
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hither fn build\n  hither fn build counter.ts --output counter.js"
)]
pub struct Arguments {
    /// The project's directory, or one .js, .ts or .c file
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Where to write the library [default: in the project's build or target directory, or beside a lone file]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    format: Output,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Project::find(&arguments.path)?;
    let library = language::build(&project)?;
    let path = match arguments.output.as_ref().or(library.file.as_ref()) {
        Some(path) => path.clone(),
        None => default_output(&project, &library)?,
    };
    if !library.file.iter().any(|file| is_same(file, &path)) {
        let is_source = project.sources.iter().any(|source| is_same(source, &path));
        ensure!(!is_source, "the output would overwrite the source");
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
            .and_then(|()| fs::write(&path, &library.payload))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let (name, size) = (&library.name, library.size());
    tell!(
        "Built the library {name} ({size}). `hither fn deploy` or FUNCTION LOAD takes this file:"
    );
    let path = path.display().to_string();
    let data = json!({"library": name, "path": path, "bytes": library.payload.len()});
    Ok(arguments.format.result(path, data)?)
}

fn default_output(project: &Project, library: &Library) -> Result<PathBuf> {
    let is_script = project.language == Some(Language::TypeScript);
    let extension = if is_script { "js" } else { "wasm" };
    if !project.is_lone_file {
        return Ok(within(
            &project.directory,
            &format!("build/{}.{extension}", library.name),
        ));
    }
    let path = project.sources[0].with_extension(extension);
    let is_built =
        |earlier: Vec<u8>| String::from_utf8_lossy(&earlier).contains(SOURCE_MAP_COMMENT);
    ensure!(
        !is_script || fs::read(&path).ok().is_none_or(is_built),
        "{} exists, and was not built from TypeScript. Name the output with --output",
        path.display()
    );
    Ok(path)
}

fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize()
        .is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
