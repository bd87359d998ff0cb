//! Builds a project in any language into what `FUNCTION LOAD` takes, and checks it as a server would.
//!
//! Compilers write their own progress and errors to standard error.

mod assemblyscript;
mod c;
mod rust;
pub mod script;

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::project::{Language, Project};

/// A built library.
pub struct Library {
    pub name: String,
    pub payload: Vec<u8>,
    /// A file that already holds the payload.
    pub file: Option<PathBuf>,
}

impl Library {
    pub fn size(&self) -> String {
        format!("{} KiB", self.payload.len().div_ceil(1024))
    }
}

pub fn build(project: &Project) -> Result<Library> {
    let source = &project.sources[0];
    let lasting = |file: PathBuf| {
        Ok(Library {
            file: Some(file.clone()),
            ..module(&file)?
        })
    };
    let with_scratch = |compile: fn(&Project, &Path) -> Result<PathBuf>| {
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        module(&compile(project, scratch.path())?)
    };
    match project.language {
        None => lasting(source.clone()),
        Some(Language::Rust) => lasting(rust::compile(source)?),
        Some(Language::C) => with_scratch(c::compile),
        Some(Language::AssemblyScript) => with_scratch(assemblyscript::compile),
        Some(language) => script::build(source, language == Language::TypeScript),
    }
}

fn module(file: &Path) -> Result<Library> {
    let payload = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let manifest =
        hither_runtime::inspect(&payload).context("a server would refuse this module")?;
    Ok(Library {
        name: manifest.library,
        payload,
        file: None,
    })
}

/// Runs a tool, and keeps standard output free for this program's own result.
fn run_tool(command: &mut Command, failure: &str) -> Result<()> {
    let status = command.stdout(io::stderr()).status();
    let status =
        status.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "{failure}");
    Ok(())
}
