//! The SDKs and templates that this binary carries, so that a project needs no registry's copy.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::project::Language;

/// Where a project keeps its copy of the SDK.
pub const DIRECTORY: &str = "sdk";

/// A path inside a directory, and the file's text.
pub type File = (String, String);

/// The carried files below this directory of the repository.
pub fn carried(directory: &str) -> Vec<File> {
    let below = |&(path, text): &(&str, &str)| {
        let inner = path.strip_prefix(directory)?.strip_prefix('/')?;
        Some((inner.to_owned(), text.to_owned()))
    };
    hither_libraries::GUEST_FILES
        .iter()
        .filter_map(below)
        .collect()
}

/// The files of one language's SDK.
pub fn files(language: Language) -> Result<Vec<File>> {
    Ok(match language {
        Language::JavaScript | Language::TypeScript => carried("guest/javascript"),
        Language::C => carried("guest/c"),
        Language::AssemblyScript => carried("guest/assemblyscript"),
        Language::Rust => {
            let mut files = carried("guest/rust");
            for (_, text) in files
                .iter_mut()
                .filter(|(path, _)| path.ends_with("Cargo.toml"))
            {
                *text = without_workspace(text)?;
            }
            files
        }
    })
}

/// The project's own copy of the SDK if it has one, and otherwise a new one in `scratch`.
pub fn locate(language: Language, project: &Path, scratch: &Path) -> Result<PathBuf> {
    let (files, own) = (files(language)?, project.join(DIRECTORY));
    if files.iter().any(|(path, _)| own.join(path).is_file()) {
        return Ok(own.canonicalize()?);
    }
    let directory = scratch.join(DIRECTORY);
    write(&directory, &files)?;
    Ok(directory)
}

pub fn write(directory: &Path, files: &[File]) -> Result<()> {
    files.iter().try_for_each(|(path, text)| {
        let path = directory.join(path);
        fs::create_dir_all(path.parent().unwrap_or(directory))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    })
}

/// A crate's manifest, with what it inherits from this repository's workspace written out.
fn without_workspace(manifest: &str) -> Result<String> {
    let workspace = carried("guest")
        .into_iter()
        .find(|(path, _)| path == "Cargo.toml");
    let workspace: Table = workspace.context("the SDK has no workspace")?.1.parse()?;
    let mut manifest: Table = manifest.parse()?;
    manifest.remove("lints");
    let package = manifest.get_mut("package").and_then(Value::as_table_mut);
    for (name, value) in package.into_iter().flatten() {
        if value.get("workspace").is_some() {
            *value = workspace["workspace"]["package"][name].clone();
        }
    }
    Ok(manifest.to_string())
}
